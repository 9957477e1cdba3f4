"""Contact sheets, films of rows, and traversals.

A *traversal* varies one factor of one row, and holds all else, pixel noise too.
"""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from PIL import Image

from ...causal.regime import describe_regime
from ...causal.spans import spread_over
from ...causal.values import state_at
from ...engine import Engine
from ...spec.domains import Domain
from ...storage.manifest import Manifest
from ..views import (
    Caption,
    Row,
    captions_of,
    is_film,
    layers_in,
    runs_of,
    shown_values,
    steady_captions_of,
    value_text,
    values_of,
    view_of,
)
from .layers import fastest_in, picture_of
from .page import Tile, as_gif, page, wrapped

_STEPS, _FRAMES = 10, 30  # The most values in a still traversal, and the frames of a moving one.
_ACROSS, _MOST_VIEWS = 8, 16
_FRAME_TIME, _VIEW_TIME = 120, 800  # In milliseconds. Views that are no film take longer to compare.


class Traversal(NamedTuple):
    factor: str
    span: Domain
    row: Row  # One whose first view has the factor, if there is any.


def title_of(origin: Mapping[str, Any]) -> str:
    seed = "" if origin["seed"] is None else f", seed {origin['seed']}"
    return f"{origin['spec']['name']}{describe_regime(origin['recipe'])}: {origin['recipe']['kind']}{seed}"


def contact_sheet(manifest: Manifest, rows: Iterable[Row]) -> Image.Image:
    """Lay out each row's views side by side, and its videos one above the other.

    Each view after the first is captioned with what changed.
    """
    runs = runs_of(manifest)
    total, views = len(runs[0]), min(len(runs[0]), _MOST_VIEWS)
    numbers, tiles = [number for run in runs for number in run[:views]], list[Tile]()
    for row in rows:
        captions = list(captions_of(manifest, row, numbers[-1] + 1))
        tiles += _tiles(manifest, row, {number: captions[number] for number in numbers})
    abreast = 1 if runs[1:] else max(1, max(_ACROSS, math.isqrt(len(tiles))) // views)
    cut = f"; the first {views} of {total:,} views, all of which a .gif plays" if views < total else ""
    return page(title_of(manifest.origin) + cut, wrapped(tiles, abreast * views), together=views)


def rows_film(manifest: Manifest, rows: Iterable[Row]) -> bytes:
    """A GIF that plays each row's views in turn, and its videos side by side."""
    runs = runs_of(manifest)
    tiles = (list(_tiles(manifest, row, dict(enumerate(steady_captions_of(manifest, row))))) for row in rows)
    films = [own[run.start : run.stop] for own in tiles for run in runs]
    across = max(_ACROSS, math.isqrt(len(films))) // len(runs) * len(runs)
    return as_gif(title_of(manifest.origin), films, across, _FRAME_TIME if is_film(manifest) else _VIEW_TIME)


def _tiles(manifest: Manifest, row: Row, captions: Mapping[int, Caption]) -> Iterator[Tile]:
    per_pixel, fastest = layers_in(manifest), fastest_in(row)
    for number, caption in captions.items():
        view = view_of(manifest, row, number)
        yield Tile(picture_of({key: view[key] for key in per_pixel}, per_pixel, fastest), caption)


def traversal_sheet(engine: Engine, manifest: Manifest, wanted: Sequence[Traversal]) -> Image.Image:
    rows = " or ".join(dict.fromkeys(str(traversal.row["index"]) for traversal in wanted))
    title = f"{engine.scene.name}: each factor of row {rows} in turn, with all else held"
    return page(title, list(_traversals(engine, manifest, wanted, _STEPS)))


def traversal_film(engine: Engine, manifest: Manifest, wanted: Sequence[Traversal]) -> bytes:
    traversals = _traversals(engine, manifest, wanted, _FRAMES)
    films = [[tiles[frame * len(tiles) // _FRAMES] for frame in range(_FRAMES)] for tiles in traversals]
    return as_gif(engine.scene.name, films, _ACROSS, _FRAME_TIME)


def _traversals(engine: Engine, manifest: Manifest, wanted: Sequence[Traversal], most: int) -> Iterator[list[Tile]]:
    origin, key = manifest.origin, engine.binding.main
    per_pixel = {key: engine.binding.outputs[key].per_pixel}
    engine.prepare()
    for name, span, row in wanted:
        view, steps = view_of(manifest, row, 0), spread_over(span, most)
        columns = {other: np.full(len(steps), value) for other, value in values_of(origin, view).items()}
        words = np.full(len(steps), view["exogenous"][-1] if "exogenous" in view else 0, np.int64).view(np.uint64)
        state = state_at(engine.scene, columns | {name: steps}, words, np.full(len(steps), row["index"]))
        note = [("absent in this row", "")] if shown_values(origin, view)[name] is None else []
        yield [
            Tile(picture_of({key: array}, per_pixel), [(name, value_text(origin, name, step)), *note])
            for array, step in zip(engine.observe(state), steps, strict=True)
        ]
