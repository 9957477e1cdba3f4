"""Arguments that several commands take."""

import argparse
import re
from pathlib import Path

from ..spec.sources import bundled_names
from ..storage.formats import HDF5_ENDINGS, ZARR_ENDING
from ..storage.paths import ending_of


def add_size(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--size", type=_size, metavar="SIDE|HxW", help="image size in pixels (default: the scene's)")


def _size(text: str) -> tuple[int, int]:
    if not (match := re.fullmatch(r"(\d{1,9})(?:[x,](\d{1,9}))?", text.lower())):
        raise argparse.ArgumentTypeError(
            f"expected a side such as 128, or height and width such as 48x64, not {text!r}"
        )
    return int(match[1]), int(match[2] or match[1])


def is_store(source: str) -> bool:
    """Whether a SCENE|STORE argument means a store."""
    try:
        has_ending = ending_of(source) in (ZARR_ENDING, *HDF5_ENDINGS)
        return source not in bundled_names() and (has_ending or Path(source).expanduser().is_dir())
    except (OSError, RuntimeError):  # Reading it as a scene will say what is wrong with the path.
        return False
