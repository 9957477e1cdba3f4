"""The canvas's inputs, and where each goes in the kernel's table: row 0 is the canvas, and row i is object i."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from worldgen import RendererInput

from ..kit.inputs import ANGLE, InputTable, hue, number, positions
from ..kit.parents import parent

STOCK_SHAPES = ("circle", "ellipse", "square", "rectangle", "triangle", "heart")  # Those with one fixed outline.
LEAST_POINTS = {"polygon": 3, "line": 2, "curve": 3}
SHAPES = (*STOCK_SHAPES, "regular_polygon", "blob", *LEAST_POINTS)  # The names of pictures follow.
BACKGROUNDS = ("plain", "noise")  # Likewise.
EDGES = ("smooth", "binary")
INKS = ("all", "light", "dark")
MOST_OBJECTS = 32
MOST_POINTS = 32
_FAR = 10_000.0

_RGB = ("red", "green", "blue")
_COLOUR = {
    **dict.fromkeys(_RGB, number(1.0)),
    "hue": hue(0.0),
    "saturation": number(0.0),
    "value": number(1.0),
}
_INDEX = number(0.0, high=0.0)  # A scene's folders of pictures widen the range.
_CANVAS = {
    **{f"background_{name}": each for name, each in _COLOUR.items()},
    "background": RendererInput("plain", labels=BACKGROUNDS),
    "background_index": _INDEX,
    "background_scale": number(1.0, 1.0, 100.0),
    **dict.fromkeys(("background_x", "background_y"), number(0.5)),
    "edges": RendererInput("smooth", labels=EDGES),
    **dict.fromkeys(("view_width", "view_height"), number(1.0, 0.01, _FAR)),
    **dict.fromkeys(("clip_left", "clip_top"), number(-_FAR, -_FAR, _FAR)),
    **dict.fromkeys(("clip_right", "clip_bottom"), number(_FAR, -_FAR, _FAR)),
    "pixel_noise": number(0.0),
}
_POINTS = [f"{axis}{each}" for each in range(1, MOST_POINTS + 1) for axis in "xy"]
_OBJECT = {
    **_COLOUR,
    "opacity": number(1.0),
    "present": number(1.0),
    "shape": RendererInput("ellipse", labels=SHAPES),
    **dict.fromkeys("xy", number(0.5, -_FAR, _FAR)),
    "rotation": ANGLE,
    **dict.fromkeys(("pivot_x", "pivot_y"), number(0.0, -_FAR, _FAR)),
    "parent": parent(MOST_OBJECTS),
    "scale": number(1.0, high=100.0),
    **dict.fromkeys(("width", "height"), number(0.25, high=_FAR)),
    "sides": number(5.0, 3.0, 64.0),
    "seed": number(0.0, high=2.0**32),
    "thickness": number(0.02, high=_FAR),
    "index": _INDEX,
    "ink": RendererInput("all", labels=INKS),
    **dict.fromkeys(_POINTS, number(0.0, -_FAR, _FAR)),
}

# The labels' positions, and the table's columns. Both kinds of row start with a colour, and end with a column that is
# no input: whether the scene gives the background a colour, and how many points it gives an object.
SHAPE, BACKGROUND, EDGE, INK, COLOUR, CANVAS, OBJECT = (
    positions(*names)
    for names in (
        SHAPES,
        BACKGROUNDS,
        EDGES,
        INKS,
        _COLOUR,
        [*_CANVAS, "is_coloured"],
        [*(name.replace("index", "picture") for name in _OBJECT), "points"],  # A record has a method `index`.
    )
)

_TABLE = InputTable({"": _CANVAS, **{f"object{each}": _OBJECT for each in range(1, MOST_OBJECTS + 1)}}, spare=1)
INPUTS, PLACES = _TABLE.inputs, _TABLE.places


class Layout(NamedTuple):
    """How the kernel fills its table for each image."""

    defaults: NDArray[np.float64]
    places: NDArray[np.int64]  # Each row has the position of a given input, and a row and column of the table.


def layout_of(given: Sequence[str]) -> Layout:
    """Lay out the table for these inputs. Some defaults follow what is given: see the manual's tables."""
    sources = {PLACES[name]: position for position, name in enumerate(given)}
    objects = {row for row, _ in sources if row} or {1}
    defaults = np.zeros((max(objects) + 1, OBJECT.size))
    for row in 0, *objects:
        columns = {column for own, column in sources if own == row}
        defaults[row] = _TABLE.defaults[row]
        if min(columns, default=COLOUR.size) <= COLOUR.blue:
            defaults[row, : len(_RGB)] = 0.0
        defaults[row, COLOUR.saturation] = COLOUR.hue in columns  # A hue would not show on white.
        if not row:
            defaults[row, CANVAS.is_coloured] = min(columns, default=COLOUR.size) < COLOUR.size
        elif max(columns, default=0) >= OBJECT.x1:
            defaults[row, [OBJECT.x, OBJECT.y, OBJECT.points]] = 0.0, 0.0, (max(columns) - OBJECT.x1) // 2 + 1
        elif OBJECT.parent in columns:
            defaults[row, [OBJECT.x, OBJECT.y]] = 0.0
        width, height = (OBJECT.width, OBJECT.height) if row else (CANVAS.view_width, CANVAS.view_height)
        if width in columns:
            sources.setdefault((row, height), sources[row, width])
    places = np.array([(position, *place) for place, position in sources.items()], np.int64)
    return Layout(defaults, places.reshape(-1, 3))
