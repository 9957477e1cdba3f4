"""Render a scene's rows into a store."""

import argparse
import time
from contextlib import nullcontext

from ..datasets.indexing import source_of
from ..errors import WorldgenError
from ..storage.options import WriteOptions
from ..storage.progress import progress_bar
from . import recipe_flags
from .arguments import add_scene_flags, scene_of

_DEFAULT_ROWS = 10_000


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("scene", metavar="SCENE", help="a bundled scene's name, or a YAML or JSON file")
    parser.add_argument(
        "out", metavar="OUT", help="a .zarr store (also at s3://), an .h5 file, or a .parquet, .tar or .pngs folder"
    )
    parser.add_argument("-n", type=int, help=f"draw this many rows (default: {_DEFAULT_ROWS})")
    recipe_flags.add_arguments(parser)
    parser.add_argument("--seed", type=int, default=0, metavar="S", help="default: 0")
    add_scene_flags(parser)
    parser.add_argument("--threads", type=int, metavar="T", help="default: one for each core")
    parser.add_argument("--device", metavar="D", help="draw on cpu, cuda or such as cuda:1 (default: cpu)")
    parser.add_argument("--scheduler", metavar="ADDRESS", help="render on this Dask cluster, as tcp://HOST:8786")
    existing = parser.add_mutually_exclusive_group()
    existing.add_argument("--resume", action="store_true", help="keep the sound shards of OUT, and render the others")
    existing.add_argument("--overwrite", action="store_true", help="replace OUT if worldgen wrote it")


def run(options: argparse.Namespace) -> None:
    from ..storage.zarr.cluster import connected

    if options.grid and options.n is not None:
        raise WorldgenError("-n is not allowed with --grid, which has its own length")
    if options.scheduler is not None and options.threads is not None:
        raise WorldgenError("--threads is not allowed with --scheduler, whose workers have their own")
    world = recipe_flags.world_of(options, scene_of(options, options.scene, options.threads, options.device))
    count = _DEFAULT_ROWS if options.n is None else options.n
    data = recipe_flags.dataset_of(options, world, count, options.seed)
    kept = 0

    def keep(rows: int) -> None:
        nonlocal kept
        kept += rows

    cluster = nullcontext() if options.scheduler is None else connected(options.scheduler)
    with cluster as client, progress_bar(len(data)) as advance:
        started = time.perf_counter()
        how = WriteOptions(options.overwrite, options.resume, client=client, progress=advance, kept=keep)
        source_of(data).save(options.out, how)
        seconds = time.perf_counter() - started
    pace = f"{kept:,} were there already" if kept else f"{len(data) / seconds:,.0f} rows/s"
    print(f"{options.out}: {len(data):,} rows of {world.name} in {seconds:.1f} s ({pace})")
