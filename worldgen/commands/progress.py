"""The progress bar of commands that go through a store's rows."""

import os
from typing import TYPE_CHECKING, NoReturn

if TYPE_CHECKING:
    from tqdm import tqdm


def progress_bar(rows: int) -> "tqdm[NoReturn]":
    """On stderr, and only if that is a terminal."""
    from tqdm import tqdm

    return tqdm(total=rows, unit=" rows", unit_scale=True, disable=not os.isatty(2), leave=False)
