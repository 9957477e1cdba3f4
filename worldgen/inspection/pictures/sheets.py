"""Contact sheets and traversals. A *traversal* varies one factor of one row, and holds all else, pixel noise too."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from ... import rng
from ...causal.regime import describe_regime
from ...causal.spans import spread_over
from ...causal.values import state_at
from ...engine import Engine
from ...spec.domains import Domain
from ...spec.scene import SECTIONS
from ...storage.manifest import Manifest
from .layers import picture_of
from .page import Tile, page

Row: TypeAlias = Mapping[str, Any]
Spans: TypeAlias = Mapping[str, Domain]  # Of the factors.

_STEPS, _FRAMES = 10, 30  # The most values in a still traversal, and the frames of a moving one.
_ACROSS, _MOST_VIEWS, _MOST_LINES = 8, 16, 24


def spread_rows(length: int, count: int, seed: int) -> list[int]:
    """One row from each of `count` equal parts, because the first rows of a grid are all alike."""
    count = min(count, length)
    words = rng.Streams(rng.checked_seed(seed), {"kind": "preview"}, ["row"]).words(np.arange(count))[:, 0].tolist()
    starts = [length * part // count for part in range(count + 1)]
    return [start + word % (end - start) for start, end, word in zip(starts, starts[1:], words, strict=False)]


def title_of(origin: Mapping[str, Any]) -> str:
    seed = "" if origin["seed"] is None else f", seed {origin['seed']}"
    return f"{origin['spec']['name']}{describe_regime(origin['recipe'])}: {origin['recipe']['kind']}{seed}"


def view_count(manifest: Manifest) -> int | None:
    factors = manifest.arrays["factors"]
    return factors.shape[0] if factors.dimensions[0] == "view" else None


def contact_sheet(manifest: Manifest, rows: Iterable[Row]) -> Image.Image:
    """A row's views stand side by side, and each after the first is captioned with what changed."""
    views = min(view_count(manifest) or 1, _MOST_VIEWS)
    tiles = [tile for row in rows for tile in _tiles(manifest, row, views)]
    across = max(_ACROSS, math.isqrt(len(tiles)))
    return page(title_of(manifest.origin), _wrapped(tiles, max(1, across // views) * views), together=views)


def _tiles(manifest: Manifest, row: Row, count: int) -> Iterator[Tile]:
    origin = manifest.origin
    keys = list(manifest.arrays)
    per_pixel = {key: "height" in manifest.arrays[key].dimensions for key in keys[: keys.index("factors")]}
    views = [_view(manifest, row, number) for number in range(count)]
    values = [_values_of(origin, view) for view in views]
    for number, view in enumerate(views):
        if number:
            before = values[0 if origin["recipe"]["kind"] == "transfer_triplets" else number - 1]
            shown = {name: value for name, value in values[number].items() if value != before[name]}
            heading = ("changed", "" if shown else "nothing")
        else:
            shown, heading = values[0], ("row", str(row["index"]))
        caption = [(name, _text(value, origin["labels"].get(name))) for name, value in shown.items()]
        notes = list(_notes(origin, row, number))
        caption = [*notes, heading, *caption] if number else [heading, *notes, *caption]
        if len(caption) > _MOST_LINES:
            caption[_MOST_LINES - 1 :] = [(f"and {len(caption) - _MOST_LINES + 1} more", "")]
        yield Tile(picture_of({key: view[key] for key in per_pixel}, per_pixel), caption)


def _notes(origin: Mapping[str, Any], row: Row, view: int) -> Iterator[tuple[str, str]]:
    """What the recipe itself says of a view."""
    factors, kind = origin["columns"]["factors"], origin["recipe"]["kind"]

    def of_step(key: str) -> NDArray[Any]:
        return np.asarray(row[key][view - 1] if row[key].ndim == 2 else row[key])

    if "environment" in row:
        yield "environment", str(row["environment"])
    if kind == "transfer_triplets":
        yield "view", ("source", "donor", "result")[view]
    if "targets" in row and (kind == "environments" or view > (kind == "transfer_triplets")):
        yield from (("do", name) for name, is_set in zip(factors, of_step("targets"), strict=True) if is_set)
    if "action" in row and view:
        yield from (("steps", f"{steps:+}") for steps in of_step("action") if steps)
    if "rank" in row and not view:
        signs = zip(origin["recipe"]["by"], row["rank"].tolist(), strict=True)
        yield from ((f"rank {name}", f"{sign:+}" if sign else "0") for name, sign in signs)
    if "label" in row:
        labels = ((name, value) for name, value in zip(factors, row["label"], strict=True) if not np.isnan(value))
        yield from ((f"label {name}", _text(value, origin["labels"].get(name))) for name, value in labels)


def traversal_sheet(engine: Engine, manifest: Manifest, row: Row, spans: Spans) -> Image.Image:
    title = f"{engine.scene.name}: each factor of row {row['index']} in turn, with all else held"
    return page(title, list(_traversals(engine, manifest, row, spans, _STEPS)))


def traversal_frames(engine: Engine, manifest: Manifest, row: Row, spans: Spans) -> list[Image.Image]:
    traversals = list(_traversals(engine, manifest, row, spans, _FRAMES))
    frames = ([tiles[frame * len(tiles) // _FRAMES] for tiles in traversals] for frame in range(_FRAMES))
    pages = (page(engine.scene.name, _wrapped(tiles, _ACROSS)) for tiles in frames)
    # Pillow's default way to a GIF's 256 colours loses the rare ones, which are the anti-aliased edges.
    return [frame.quantize(method=Image.Quantize.MAXCOVERAGE) for frame in pages]


def _traversals(engine: Engine, manifest: Manifest, row: Row, spans: Spans, most: int) -> Iterator[list[Tile]]:
    view, key = _view(manifest, row, 0), engine.binding.main
    values, per_pixel = _values_of(manifest.origin, view), {key: engine.binding.outputs[key].per_pixel}
    word = view["exogenous"][-1] if "exogenous" in view else 0
    engine.prepare()
    for name, span in spans.items():
        steps = spread_over(span, most)
        columns = {other: np.full(len(steps), value) for other, value in values.items()} | {name: steps}
        words, rows = np.full(len(steps), word, np.int64).view(np.uint64), np.full(len(steps), row["index"])
        yield [
            Tile(picture_of({key: array}, per_pixel), [(name, _text(step, span.labels))])
            for array, step in zip(engine.observe(state_at(engine.scene, columns, words, rows)), steps, strict=True)
        ]


def _view(manifest: Manifest, row: Row, number: int) -> Row:
    return {key: row[key][number] if a.dimensions[:1] == ["view"] else row[key] for key, a in manifest.arrays.items()}


def _values_of(origin: Mapping[str, Any], view: Row) -> dict[str, float]:
    return {name: float(view[key][i]) for key in SECTIONS for i, name in enumerate(origin["columns"].get(key, ()))}


def _text(value: float, labels: Sequence[str] | None) -> str:
    return labels[int(value)] if labels else f"{value:.3g}"


def _wrapped(tiles: list[Tile], width: int) -> list[list[Tile]]:
    return [tiles[start : start + width] for start in range(0, len(tiles), width)]
