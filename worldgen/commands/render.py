"""Render a scene's rows into a Zarr store."""

import argparse
import os
import time

from ..world import load
from .arguments import add_size

_DEFAULT_ROWS = 10_000


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("scene", metavar="SCENE", help="a bundled scene's name, or a YAML or JSON file")
    parser.add_argument("out", metavar="OUT", help="the store to write, ending in .zarr")
    rows = parser.add_mutually_exclusive_group()
    rows.add_argument("-n", type=int, help=f"draw this many rows (default: {_DEFAULT_ROWS})")
    rows.add_argument("--grid", action="store_true", help="render every combination of the factors' levels")
    parser.add_argument("--seed", type=int, default=0, metavar="S", help="default: 0")
    add_size(parser)
    parser.add_argument("--threads", type=int, metavar="T", help="default: one for each core")
    parser.add_argument("--overwrite", action="store_true", help="replace OUT if it is a worldgen store")


def run(options: argparse.Namespace) -> None:
    from tqdm import tqdm

    world = load(options.scene, size=options.size, threads=options.threads)
    count = _DEFAULT_ROWS if options.n is None else options.n
    data = world.grid(options.seed) if options.grid else world.samples(count, options.seed)
    started = time.perf_counter()
    with tqdm(total=len(data), unit=" rows", unit_scale=True, disable=not os.isatty(2), leave=False) as bar:
        data._save(options.out, options.overwrite, None, bar.update)
    seconds = time.perf_counter() - started
    print(f"{options.out}: {len(data):,} rows of {world.name} in {seconds:.1f} s ({len(data) / seconds:,.0f} rows/s)")
