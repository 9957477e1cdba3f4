"""Labelled pictures of a data set, each as the bytes of a file. `seed` picks the rows."""

import io
from collections.abc import Sequence

import numpy as np

from ...causal.rejection import acceptance_rate
from ...datasets.indexing import Indexed
from ...datasets.live import LiveRows
from ...datasets.source import RowSource
from . import joint, sheets
from .page import as_png

DEFAULT_IMAGES = 24
_LIVE_ROWS, _STORED_ROWS, _MOST_DRAWS = 100_000, 20_000, 10**7  # For joint distributions.


def rows_for(source: RowSource, images: int) -> int:
    """The rows that have so many images: each view is one."""
    return images // (sheets.view_count(source.manifest) or 1)


def rows_png(source: RowSource, count: int, seed: int = 0) -> bytes:
    """A contact sheet."""
    rows = _typical_rows(source, count, seed)
    return as_png(sheets.contact_sheet(source.manifest, map(Indexed(source).__getitem__, rows)))


def traversals_png(source: RowSource, seed: int = 0) -> bytes:
    return as_png(sheets.traversal_sheet(source.engine(), source.manifest, _first_row(source, seed)))


def traversals_gif(source: RowSource, seed: int = 0) -> bytes:
    first, *rest = sheets.traversal_frames(source.engine(), source.manifest, _first_row(source, seed))
    first.save(encoded := io.BytesIO(), "GIF", save_all=True, append_images=rest, duration=120, loop=0)
    return encoded.getvalue()


def joint_png(source: RowSource, seed: int = 0, names: Sequence[str] | None = None) -> bytes:
    """The distributions of these variables, two at a time. The default is the factors."""
    origin = source.manifest.origin
    scene = joint.scene_of(origin)
    names = joint.checked_names(scene, names)
    count = rows_for(source, _LIVE_ROWS if isinstance(source, LiveRows) else _STORED_ROWS)
    if _is_drawn(source):  # Rows of a rare region are slow to draw.
        count = min(count, int(_MOST_DRAWS * acceptance_rate(source.engine().regime)))
    batch = source.describe(np.array(_typical_rows(source, count, seed), np.int64))
    return as_png(joint.joint_sheet(sheets.title_of(origin), scene, names, batch))


def _is_drawn(source: RowSource) -> bool:
    return isinstance(source, LiveRows) and source.recipe.kind != "grid"


def _typical_rows(source: RowSource, count: int, seed: int) -> Sequence[int]:
    length = source.manifest.rows
    return range(min(count, length)) if _is_drawn(source) else sheets.spread_rows(length, count, seed)


def _first_row(source: RowSource, seed: int) -> sheets.Row:
    return Indexed(source)[_typical_rows(source, DEFAULT_IMAGES, seed)[0]]
