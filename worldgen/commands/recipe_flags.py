"""The flags that turn a world into a data set, which `render`, `preview` and `train` share."""

import argparse

from ..datasets import Dataset
from ..world import World


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--grid", action="store_true", help="every combination of the factors' levels")


def names_recipe(options: argparse.Namespace) -> bool:
    """Whether the flags ask for something other than plain samples."""
    return bool(options.grid)


def given_flags(options: argparse.Namespace) -> list[str]:
    """Those of these flags that were used, for refusing them where the rows already exist."""
    return ["--grid"] * options.grid


def world_of(options: argparse.Namespace, world: World, default_split: str | None = None) -> World:
    """The world after --do, --given and --split. `default_split` applies only to a scene with a holdout."""
    return world


def dataset_of(options: argparse.Namespace, world: World, n: int, seed: int) -> Dataset:
    """The recipe that the flags name, or plain samples, on a world from `world_of`. A grid has its own length."""
    return world.grid(seed) if options.grid else world.samples(n, seed)
