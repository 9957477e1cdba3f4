"""Labelled pictures of a data set, each as the bytes of a file. `seed` picks the rows."""

from collections.abc import Iterator, Sequence

from ...datasets.indexing import Indexed
from ...datasets.live import LiveRows
from ...datasets.source import RowSource
from ...datasets.table import Whole
from ...engine import Engine
from ..probes import Effort, described, spans_of, typical_rows
from ..views import Row
from . import joint, sheets
from .page import as_png

DEFAULT_IMAGES = 24
_LIVE, _STORED = Effort(100_000), Effort(20_000)  # For joint distributions.
_FOR_SPANS = Effort(1024)


def rows_png(source: RowSource, count: int, seed: int = 0) -> bytes:
    """A contact sheet."""
    return as_png(sheets.contact_sheet(source.manifest, _rows(source, count, seed)))


def rows_gif(source: RowSource, count: int, seed: int = 0) -> bytes:
    """Rows that have several views, each playing them in turn."""
    return sheets.rows_film(source.manifest, _rows(source, count, seed))


def traversals_png(source: RowSource, seed: int = 0) -> bytes:
    engine = source.engine()
    return as_png(sheets.traversal_sheet(engine, source.manifest, _traversals(engine, source, seed)))


def traversals_gif(source: RowSource, seed: int = 0) -> bytes:
    engine = source.engine()
    return sheets.traversal_film(engine, source.manifest, _traversals(engine, source, seed))


def joint_png(source: RowSource, seed: int = 0, names: Sequence[str] | None = None) -> bytes:
    """The distributions of these variables, two at a time. The default is the factors and outcomes."""
    origin = source.manifest.origin
    scene = joint.scene_of(origin)
    names = joint.checked_names(scene, names)
    batch = described(source, _LIVE if isinstance(source, LiveRows) else _STORED, seed)
    return as_png(joint.joint_sheet(sheets.title_of(origin), scene, names, batch))


def _traversals(engine: Engine, source: RowSource, seed: int) -> list[sheets.Traversal]:
    """A traversal of each factor. Where factors may be absent, each takes the row that has it and most others."""
    first, batch = next(_rows(source, DEFAULT_IMAGES, seed)), described(source, _FOR_SPANS, seed)
    spans = spans_of(engine.scene, batch, engine.scene.names("factors"))
    if "present" not in batch:
        return [sheets.Traversal(name, span, first) for name, span in spans.items()]
    present = batch["present"].reshape(len(batch["present"]), -1, len(spans))[:, 0]
    best = (present * present.sum(axis=1, keepdims=True)).argmax(axis=0)
    rows = [{key: values[place] for key, values in batch.items()} for place in best]
    return [sheets.Traversal(name, span, row) for (name, span), row in zip(spans.items(), rows, strict=True)]


def _rows(source: RowSource, count: int, seed: int) -> Iterator[Row]:
    return map(Indexed(Whole(source)).__getitem__, typical_rows(source, count, seed))
