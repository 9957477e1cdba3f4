"""Render a scene's rows into a Zarr store."""

import argparse
import os
import time

from ..errors import WorldgenError
from ..store.options import WriteOptions
from ..world import load
from . import recipe_flags
from .arguments import add_size

_DEFAULT_ROWS = 10_000


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("scene", metavar="SCENE", help="a bundled scene's name, or a YAML or JSON file")
    parser.add_argument("out", metavar="OUT", help="the store to write, ending in .zarr")
    parser.add_argument("-n", type=int, help=f"draw this many rows (default: {_DEFAULT_ROWS})")
    recipe_flags.add_arguments(parser)
    parser.add_argument("--seed", type=int, default=0, metavar="S", help="default: 0")
    add_size(parser)
    parser.add_argument("--threads", type=int, metavar="T", help="default: one for each core")
    parser.add_argument("--overwrite", action="store_true", help="replace OUT if it is a worldgen store")


def run(options: argparse.Namespace) -> None:
    from tqdm import tqdm

    if options.grid and options.n is not None:
        raise WorldgenError("-n is not allowed with --grid, which has its own length")
    world = recipe_flags.world_of(options, load(options.scene, size=options.size, threads=options.threads))
    count = _DEFAULT_ROWS if options.n is None else options.n
    data = recipe_flags.dataset_of(options, world, count, options.seed)
    started = time.perf_counter()
    with tqdm(total=len(data), unit=" rows", unit_scale=True, disable=not os.isatty(2), leave=False) as bar:
        data._save(options.out, WriteOptions(overwrite=options.overwrite, progress=bar.update))
    seconds = time.perf_counter() - started
    print(f"{options.out}: {len(data):,} rows of {world.name} in {seconds:.1f} s ({len(data) / seconds:,.0f} rows/s)")
