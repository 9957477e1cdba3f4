"""Labelled pictures of a data set, each as the bytes of a file. `seed` picks the rows."""

import contextlib
import io
from collections.abc import Sequence

import numpy as np

from ...causal.regime import Regime
from ...causal.rejection import acceptance_rate
from ...causal.spans import span_of, typical_state
from ...datasets.indexing import Indexed
from ...datasets.live import LiveRows
from ...datasets.source import RowSource
from ...datasets.table import Whole
from ...engine import Batch, Engine
from ...errors import SpecError
from ...spec.domains import Domain
from . import joint, sheets
from .page import as_png

DEFAULT_IMAGES = 24
_LIVE_ROWS, _STORED_ROWS, _MOST_DRAWS = 100_000, 20_000, 10**7  # For joint distributions.
_SPAN_ROWS = 1024


def rows_for(source: RowSource, images: int) -> int:
    """The rows that have so many images: each view is one."""
    return images // (sheets.view_count(source.manifest) or 1)


def rows_png(source: RowSource, count: int, seed: int = 0) -> bytes:
    """A contact sheet."""
    rows = _typical_rows(source, count, seed)
    return as_png(sheets.contact_sheet(source.manifest, map(Indexed(Whole(source)).__getitem__, rows)))


def traversals_png(source: RowSource, seed: int = 0) -> bytes:
    engine = source.engine()
    return as_png(sheets.traversal_sheet(engine, source.manifest, _traversals(engine, source, seed)))


def traversals_gif(source: RowSource, seed: int = 0) -> bytes:
    engine = source.engine()
    first, *rest = sheets.traversal_frames(engine, source.manifest, _traversals(engine, source, seed))
    first.save(encoded := io.BytesIO(), "GIF", save_all=True, append_images=rest, duration=120, loop=0)
    return encoded.getvalue()


def joint_png(source: RowSource, seed: int = 0, names: Sequence[str] | None = None) -> bytes:
    """The distributions of these variables, two at a time. The default is the factors and outcomes."""
    origin = source.manifest.origin
    scene = joint.scene_of(origin)
    names = joint.checked_names(scene, names)
    batch = _described(source, _LIVE_ROWS if isinstance(source, LiveRows) else _STORED_ROWS, seed)
    return as_png(joint.joint_sheet(sheets.title_of(origin), scene, names, batch))


def _described(source: RowSource, views: int, seed: int) -> Batch:
    count = max(1, rows_for(source, views))
    if _is_drawn(source):  # Rows of a rare region are slow to draw.
        count = min(count, int(_MOST_DRAWS * acceptance_rate(source.engine().regime)))
    return source.describe(np.array(_typical_rows(source, count, seed), np.int64))


def _traversals(engine: Engine, source: RowSource, seed: int) -> list[sheets.Traversal]:
    """Where factors may be absent, each takes the row that has it and most others."""
    first, batch = _first_row(source, seed), _described(source, _SPAN_ROWS, seed)
    spans = _spans(engine, batch)
    if "present" not in batch:
        return [sheets.Traversal(name, span, first) for name, span in spans.items()]
    present = batch["present"].reshape(len(batch["present"]), -1, len(spans))[:, 0]
    best = (present * present.sum(axis=1, keepdims=True)).argmax(axis=0)
    rows = [{key: values[place] for key, values in batch.items()} for place in best]
    return [sheets.Traversal(name, span, row) for (name, span), row in zip(spans.items(), rows, strict=True)]


def _spans(engine: Engine, batch: Batch) -> dict[str, Domain]:
    """Of the rows' values and the scene's own together, so that a factor that `do` sets is still traversed."""
    scene, names = engine.scene, engine.scene.names("factors")
    parts = [batch["factors"].reshape(-1, len(names))]
    with contextlib.suppress(SpecError):  # A mechanism that fails may be one that a grid or a `do` never runs.
        parts.append(typical_state(Regime(scene).model).values[:, : len(names)])
    columns = np.concatenate(parts).T
    return {name: span_of(scene.variables[name].domain, values) for name, values in zip(names, columns, strict=True)}


def _is_drawn(source: RowSource) -> bool:
    return isinstance(source, LiveRows) and source.recipe.kind != "grid"


def _typical_rows(source: RowSource, count: int, seed: int) -> Sequence[int]:
    length = source.manifest.rows
    return range(min(count, length)) if _is_drawn(source) else sheets.spread_rows(length, count, seed)


def _first_row(source: RowSource, seed: int) -> sheets.Row:
    row: sheets.Row = Indexed(Whole(source))[_typical_rows(source, DEFAULT_IMAGES, seed)[0]]
    return row
