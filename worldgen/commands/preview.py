"""Draw a scene's or a store's rows, traversals or joint distributions."""

import argparse
import io
from pathlib import Path

from ..causal.rejection import acceptance_rate
from ..datasets.indexing import Dataset
from ..errors import WorldgenError, listing, whole_number
from ..inspection.pictures import joint, page, sheets
from ..recipes import MOST_ROWS
from ..storage.paths import local_path
from ..world import load, open_dataset
from . import recipe_flags
from .arguments import add_size, is_store

_DEFAULT_IMAGES, _MOST_ROWS = 24, 256
_LIVE_ROWS, _STORED_ROWS, _MOST_DRAWS = 100_000, 20_000, 10**7  # For joint distributions.


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("source", metavar="SCENE|STORE")
    parser.add_argument("out", metavar="OUT", help="a .png file, or a .gif file for moving traversals")
    kind = parser.add_mutually_exclusive_group()
    kind.add_argument("-n", type=int, help=f"rows on the contact sheet (default: about {_DEFAULT_IMAGES} images)")
    kind.add_argument("--traversals", action="store_true", help="vary one factor at a time, holding the others")
    kind.add_argument(
        "--joint", nargs="?", const="all", metavar="NAMES", help="draw the factors' joint distributions, two at a time"
    )
    parser.add_argument("--seed", type=int, default=0, metavar="S", help="picks the rows (default: 0)")
    add_size(parser)
    parser.add_argument("--overwrite", action="store_true", help="replace OUT if it exists")
    recipe_flags.add_arguments(parser)


def run(options: argparse.Namespace) -> None:
    out, ending = local_path(options.out), Path(options.out).suffix.lower()
    if ending not in (".png", ".gif"):
        raise WorldgenError(f"{options.out}: the ending picks the format, and must be .png or .gif")
    if ending == ".gif" and (options.n is not None or options.joint is not None):
        raise WorldgenError("-n and --joint are for a .png; a .gif shows traversals")
    data = _data_of(options)
    manifest = data._manifest
    if options.joint is not None:
        content = _joint(data, options)
    elif ending == ".gif" or options.traversals:
        binding, row = data.world._binding, data[data._typical_rows(_DEFAULT_IMAGES, options.seed)[0]]
        binding.prepare()
        if ending == ".gif":
            first, *rest = sheets.traversal_frames(binding, manifest, row)
            first.save(encoded := io.BytesIO(), "GIF", save_all=True, append_images=rest, duration=120, loop=0)
            content = encoded.getvalue()
        else:
            content = page.as_png(sheets.traversal_sheet(binding, manifest, row))
    else:
        default = max(3, _DEFAULT_IMAGES // (sheets.view_count(manifest) or 1))
        count = whole_number("-n", default if options.n is None else options.n, 1, _MOST_ROWS)
        content = page.as_png(sheets.contact_sheet(manifest, data.__getitem__, data._typical_rows(count, options.seed)))
    _write(out, content, options.overwrite)
    print(options.out)


def _data_of(options: argparse.Namespace) -> Dataset:
    if not is_store(options.source):
        world = recipe_flags.world_of(options, load(options.source, size=options.size))
        return recipe_flags.dataset_of(options, world, MOST_ROWS, options.seed)
    if flags := ["--size"] * (options.size is not None) + recipe_flags.given_flags(options):
        raise WorldgenError(f"{listing(flags)} is for a scene; a store's rows are already made")
    return open_dataset(options.source)


def _joint(data: Dataset, options: argparse.Namespace) -> bytes:
    origin = data._manifest.origin
    scene = joint.scene_of(origin)
    names = joint.checked_names(scene, None if options.joint == "all" else recipe_flags.names(options.joint))
    count = _STORED_ROWS if is_store(options.source) else _LIVE_ROWS
    count //= sheets.view_count(data._manifest) or 1
    if not is_store(options.source) and not options.grid:  # Rows of a rare region are slow to draw.
        count = min(count, int(_MOST_DRAWS * acceptance_rate(data.world._regime)))
    batch = data._describe_rows(data._typical_rows(count, options.seed))
    return page.as_png(joint.joint_sheet(sheets.title_of(origin), scene, names, batch))


def _write(out: Path, content: bytes, overwrite: bool) -> None:
    try:
        if out.exists() and not overwrite:
            raise WorldgenError(f"{out} already exists; pass --overwrite to replace it")
        out.parent.mkdir(parents=True, exist_ok=True)
        out.write_bytes(content)
    except OSError as error:
        raise WorldgenError(f"cannot write {out}: {error.strerror}") from None
