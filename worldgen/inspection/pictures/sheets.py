"""Contact sheets and traversals. A *traversal* varies one factor of one row, and holds all else, pixel noise too."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple, TypeAlias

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

_STEPS, _FRAMES = 10, 30  # The most values in a still traversal, and the frames of a moving one.
_ACROSS, _MOST_VIEWS, _MOST_LINES = 8, 16, 24


class Traversal(NamedTuple):
    factor: str
    span: Domain
    row: Row  # One whose first view has the factor, if there is any.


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
    values = [_shown_values(origin, view) for view in views]
    for number, view in enumerate(views):
        if number:
            before = values[0 if origin["recipe"]["kind"] in ("transfer_triplets", "views") else number - 1]
            shown = {name: value for name, value in values[number].items() if value != before[name]}
            heading = ("changed", "" if shown else "nothing")
        else:
            shown = {name: value for name, value in values[0].items() if value is not None}
            heading = ("row", str(row["index"]))
        caption = [(name, _text(origin, name, value)) for name, value in shown.items()]
        notes = list(_notes(origin, row, number))
        caption = [*notes, heading, *caption] if number else [heading, *notes, *caption]
        if len(caption) > _MOST_LINES:
            caption[_MOST_LINES - 1 :] = [(f"and {len(caption) - _MOST_LINES + 1} more", "")]
        yield Tile(picture_of({key: view[key] for key in per_pixel}, per_pixel), caption)


def _notes(origin: Mapping[str, Any], row: Row, view: int) -> Iterator[tuple[str, str]]:
    """What the recipe itself says of a view."""
    factors, kind = origin["columns"]["factors"], origin["recipe"]["kind"]

    def of_step(key: str) -> NDArray[Any]:
        return np.asarray(row[key][view if kind == "views" else view - 1] if row[key].ndim == 2 else row[key])

    if "environment" in row:
        yield "environment", str(row["environment"])
    if kind == "transfer_triplets":
        yield "view", ("source", "donor", "result")[view]
    if "targets" in row and (kind in ("environments", "views") or view > (kind == "transfer_triplets")):
        yield from (("do", name) for name, is_set in zip(factors, of_step("targets"), strict=True) if is_set)
    if "action" in row and view:
        yield from (("steps", f"{steps:+}") for steps in of_step("action") if steps)
    if "rank" in row and not view:
        signs = zip(origin["recipe"]["by"], row["rank"].tolist(), strict=True)
        yield from ((f"rank {name}", f"{sign:+}" if sign else "0") for name, sign in signs)
    if "label" in row:
        labels = ((name, value) for name, value in zip(factors, row["label"], strict=True) if not np.isnan(value))
        yield from ((f"label {name}", _text(origin, name, value)) for name, value in labels)


def traversal_sheet(engine: Engine, manifest: Manifest, wanted: Sequence[Traversal]) -> Image.Image:
    rows = " or ".join(dict.fromkeys(str(traversal.row["index"]) for traversal in wanted))
    title = f"{engine.scene.name}: each factor of row {rows} in turn, with all else held"
    return page(title, list(_traversals(engine, manifest, wanted, _STEPS)))


def traversal_frames(engine: Engine, manifest: Manifest, wanted: Sequence[Traversal]) -> list[Image.Image]:
    traversals = list(_traversals(engine, manifest, wanted, _FRAMES))
    frames = ([tiles[frame * len(tiles) // _FRAMES] for tiles in traversals] for frame in range(_FRAMES))
    pages = (page(engine.scene.name, _wrapped(tiles, _ACROSS)) for tiles in frames)
    # Pillow's default way to a GIF's 256 colours loses the rare ones, which are the anti-aliased edges.
    return [frame.quantize(method=Image.Quantize.MAXCOVERAGE) for frame in pages]


def _traversals(engine: Engine, manifest: Manifest, wanted: Sequence[Traversal], most: int) -> Iterator[list[Tile]]:
    origin, key = manifest.origin, engine.binding.main
    per_pixel = {key: engine.binding.outputs[key].per_pixel}
    engine.prepare()
    for name, span, row in wanted:
        view, steps = _view(manifest, row, 0), spread_over(span, most)
        columns = {other: np.full(len(steps), value) for other, value in _values_of(origin, view).items()}
        words = np.full(len(steps), view["exogenous"][-1] if "exogenous" in view else 0, np.int64).view(np.uint64)
        state = state_at(engine.scene, columns | {name: steps}, words, np.full(len(steps), row["index"]))
        note = [("absent in this row", "")] if _shown_values(origin, view)[name] is None else []
        yield [
            Tile(picture_of({key: array}, per_pixel), [(name, _text(origin, name, step)), *note])
            for array, step in zip(engine.observe(state), steps, strict=True)
        ]


def _view(manifest: Manifest, row: Row, number: int) -> Row:
    has_views = {key for key, array in manifest.arrays.items() if array.dimensions[:1] == ["view"]}
    return {key: values[number] if key in has_views else values for key, values in row.items()}


def _values_of(origin: Mapping[str, Any], view: Row) -> dict[str, float]:
    return {name: float(view[key][i]) for key in SECTIONS for i, name in enumerate(origin["columns"].get(key, ()))}


def _shown_values(origin: Mapping[str, Any], view: Row) -> dict[str, float | None]:
    """Outcomes come first, so that a long caption keeps them. An absent factor is None."""
    values, columns = _values_of(origin, view), origin["columns"]
    absent = [name for name, there in zip(columns["factors"], view.get("present", ()), strict=False) if not there]
    return {**dict.fromkeys(columns.get("outcomes", ())), **values, **dict.fromkeys(absent)}


def _text(origin: Mapping[str, Any], name: str, value: float | None) -> str:
    if value is None:
        return "absent"
    if labels := origin["labels"].get(name):
        return str(labels[int(value)])
    return f"{value:.3g} {origin.get('units', {}).get(name, '')}".strip()


def _wrapped(tiles: list[Tile], width: int) -> list[list[Tile]]:
    return [tiles[start : start + width] for start in range(0, len(tiles), width)]
