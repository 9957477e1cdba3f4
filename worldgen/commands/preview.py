"""Draw a labelled contact sheet, or each factor's traversal, of a scene or a store."""

import argparse
import io
from pathlib import Path

from ..errors import WorldgenError, whole_number
from ..store.manifest import local_path
from ..world import load, open_dataset
from .arguments import add_size, is_store

_DEFAULT_ROWS, _MOST_ROWS = 24, 256


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("source", metavar="SCENE|STORE")
    parser.add_argument("out", metavar="OUT", help="a .png file, or a .gif file for moving traversals")
    kind = parser.add_mutually_exclusive_group()
    kind.add_argument("-n", type=int, help=f"images on the contact sheet (default: {_DEFAULT_ROWS})")
    kind.add_argument("--traversals", action="store_true", help="vary one factor at a time, holding the others")
    parser.add_argument("--seed", type=int, default=0, metavar="S", help="picks the rows (default: 0)")
    add_size(parser)
    parser.add_argument("--overwrite", action="store_true", help="replace OUT if it exists")


def run(options: argparse.Namespace) -> None:
    from .. import pictures

    out, ending = local_path(options.out), Path(options.out).suffix.lower()
    if ending not in (".png", ".gif"):
        raise WorldgenError(f"{options.out}: the ending picks the format, and must be .png or .gif")
    if ending == ".gif" and options.n is not None:
        raise WorldgenError("-n is for a contact sheet; a .gif shows traversals")
    count = whole_number("-n", _DEFAULT_ROWS if options.n is None else options.n, 1, _MOST_ROWS)
    if is_store(options.source):
        if options.size is not None:
            raise WorldgenError("--size is for a scene; a store's images have their size")
        data = open_dataset(options.source)
        rows = pictures.spread_rows(len(data), count, options.seed)
    else:
        data, rows = load(options.source, size=options.size).samples(count, options.seed), list(range(count))

    encoded = io.BytesIO()
    if ending == ".gif":
        first, *rest = pictures.traversal_frames(data, rows[0])
        first.save(encoded, "GIF", save_all=True, append_images=rest, duration=120, loop=0)
    elif options.traversals:
        pictures.traversal_sheet(data, rows[0]).save(encoded, "PNG")
    else:
        pictures.contact_sheet(data, rows).save(encoded, "PNG")
    _write(out, encoded.getvalue(), options.overwrite)
    print(options.out)


def _write(out: Path, content: bytes, overwrite: bool) -> None:
    try:
        if out.exists() and not overwrite:
            raise WorldgenError(f"{out} already exists; pass --overwrite to replace it")
        out.parent.mkdir(parents=True, exist_ok=True)
        out.write_bytes(content)
    except OSError as error:
        raise WorldgenError(f"cannot write {out}: {error.strerror}") from None
