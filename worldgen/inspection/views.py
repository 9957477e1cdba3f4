"""The views of one row, and their values in words."""

from collections.abc import Iterator, Mapping
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ..spec.scene import SECTIONS
from ..storage.manifest import Manifest

Row: TypeAlias = Mapping[str, Any]
Caption: TypeAlias = list[tuple[str, str]]  # Lines of a name and a value.

_MOST_LINES, _MOST_STEADY_LINES = 24, 8
_NO_PICTURES = ("visible", "poses", "extrinsics", "intrinsics")


def is_film(manifest: Manifest) -> bool:
    """Whether a row's views follow each other in time."""
    return "frames" in manifest.origin["recipe"] or manifest.origin["recipe"]["kind"] == "action_walks"


def layers_in(manifest: Manifest) -> dict[str, bool]:
    """The renderer's keys that are shown, each with whether it has a value for each pixel."""
    keys = list(manifest.arrays)
    layers = {key: "height" in manifest.arrays[key].dimensions for key in keys[: keys.index("factors")]}
    return {
        key: per_pixel for key, per_pixel in layers.items() if per_pixel or key == keys[0] or key not in _NO_PICTURES
    }


def runs_of(manifest: Manifest) -> list[range]:
    """The numbers of a row's views: one run, or one for each of its counterfactual videos."""
    total, length = manifest.views or 1, [1, *manifest.arrays["factors"].view_shape][-1]
    return [range(start, start + length) for start in range(0, total, length)]


def view_of(manifest: Manifest, row: Row, number: int) -> Row:
    """Counterfactual videos number the first one's frames, and then the second's."""
    at = {key: np.unravel_index(number, array.view_shape) for key, array in manifest.arrays.items() if array.views}
    return {key: values[at[key]] if key in at else values for key, values in row.items()}


def values_of(origin: Mapping[str, Any], view: Row) -> dict[str, float]:
    return {name: float(view[key][i]) for key in SECTIONS for i, name in enumerate(origin["columns"].get(key, ()))}


def shown_values(origin: Mapping[str, Any], view: Row) -> dict[str, float | None]:
    """A view's values by name. A few outcomes come first, so that a caption keeps them. An absent factor is None."""
    values, columns = values_of(origin, view), origin["columns"]
    absent = [name for name, there in zip(columns["factors"], view.get("present", ()), strict=False) if not there]
    first = outcomes if len(outcomes := columns.get("outcomes", ())) <= _MOST_STEADY_LINES else ()
    return {**dict.fromkeys(first), **values, **dict.fromkeys(absent)}


def value_text(origin: Mapping[str, Any], name: str, value: float | None) -> str:
    if value is None:
        return "absent"
    if labels := origin["labels"].get(name):
        return str(labels[int(value)])
    return f"{value:.3g} {origin.get('units', {}).get(name, '')}".strip()


def captions_of(manifest: Manifest, row: Row, count: int) -> Iterator[Caption]:
    """The captions of the first `count` views. Each after the first lists what changed."""
    origin, length = manifest.origin, len(runs_of(manifest)[0])
    values = [shown_values(origin, view_of(manifest, row, number)) for number in range(count)]
    for number in range(count):
        if number:
            is_from_first = origin["recipe"]["kind"] in ("transfer_triplets", "views") or number == length
            before = values[0 if is_from_first else number - 1]
            shown = {name: value for name, value in values[number].items() if value != before[name]}
            heading = ("changed", "" if shown else "nothing")
        else:
            shown = {name: value for name, value in values[0].items() if value is not None}
            heading = ("row", str(row["index"]))
        caption = [(name, value_text(origin, name, value)) for name, value in shown.items()]
        notes = list(_notes(manifest, row, number))
        caption = [*notes, heading, *caption] if number else [heading, *notes, *caption]
        yield _cut(caption, _MOST_LINES)


def steady_captions_of(manifest: Manifest, row: Row) -> Iterator[Caption]:
    """The captions of all views, to be played in turn. Each variable that changes in the row keeps its line."""
    origin, count, length = manifest.origin, manifest.views or 1, len(runs_of(manifest)[0])
    values = [shown_values(origin, view_of(manifest, row, number)) for number in range(count)]
    changing = [name for name in values[0] if len({own[name] for own in values}) > 1]
    for number, own in enumerate(values):
        place = "frame" if is_film(manifest) else "view", f"{number % length + 1} of {length}"
        shown = _cut([(name, value_text(origin, name, own[name])) for name in changing], _MOST_STEADY_LINES)
        yield [
            ("row", str(row["index"])),
            place,
            *shown,
            *_cut(list(_notes(manifest, row, number)), _MOST_STEADY_LINES),
        ]


def _cut(caption: Caption, most: int) -> Caption:
    return caption if len(caption) <= most else [*caption[: most - 1], (f"and {len(caption) - most + 1} more", "")]


def _notes(manifest: Manifest, row: Row, view: int) -> Iterator[tuple[str, str]]:
    """What the recipe itself says of a view."""
    origin, runs = manifest.origin, runs_of(manifest)
    factors, kind = origin["columns"]["factors"], origin["recipe"]["kind"]
    if runs[1:]:
        view //= len(runs[0])
        yield "video", ("factual", "counterfactual")[view]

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
        yield from ((f"label {name}", value_text(origin, name, value)) for name, value in labels)
