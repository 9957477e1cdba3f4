"""The canvas's kernel: for each image, fill the table of inputs, draw the background, and paint the objects."""

import math
from collections.abc import Mapping
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from worldgen.compiling import Kernel, device, inline
from worldgen.devices import Device, Plan, Scratch

from ...kit import pixel_noise
from ...kit.boxes import filling_boxes
from ...kit.lanes import WIDTH, Plane
from ...kit.padding import Outputs, draw_padded
from ...kit.teams import own_rows
from ..atlas import Atlas
from ..inputs import BACKGROUND, CANVAS, INK, OBJECT, SHAPE, Layout
from ..stock import Points, Stock
from . import winding
from .coverage import Box, Steps, Window, add_outline, sum_steps
from .outlines import MOST_PLAIN_VERTICES, Row, trace
from .painting import Brush, Bytes, colour_of, fill, fill_with_noise, paint
from .placing import View, background_in, object_in, view_of
from .stamps import picture_of, size_of, stamp
from .strokes import MOST_PATH_POINTS, MOST_VERTICES

_GRAIN = 2.0**-20  # Vertices are multiples of this, so that moving by whole pixels changes no rounding.
_BLACK = np.float32(0.0), np.float32(0.0), np.float32(0.0)
_NO_MASKS = np.zeros((1, 0, 0), np.uint8)


class _Desk(NamedTuple):
    """Room to work in."""

    table: NDArray[np.float64]  # Of one image's inputs.
    steps: Steps
    coverage: Plane
    path: Points
    outline: Points
    edges: winding.Edges
    order: winding.Order


@inline
def _snapped(length: float) -> float:
    snapped: float = np.floor(length / _GRAIN + 0.5) * _GRAIN
    return snapped


@inline
def _draw_background(image: Bytes, width: int, canvas: Row, atlas: Atlas, word: np.uint64) -> None:
    kind, colour, height = int(canvas[CANVAS.background]), colour_of(canvas), len(image)
    if kind == BACKGROUND.noise:
        fill_with_noise(image, width, colour, word)
        return
    fill(image, colour if kind == BACKGROUND.plain and canvas[CANVAS.is_coloured] else _BLACK)
    if kind != BACKGROUND.plain:
        picture = picture_of(atlas, kind - BACKGROUND.size, canvas[CANVAS.background_index])
        columns, rows = size_of(atlas, picture)
        x, y, pose = background_in(width, height, canvas, columns, rows)
        whole = Window(0, 0, width, height)
        stamp(image, image, whole, atlas, picture, (x, y), pose, Brush(colour, 1.0, 0), INK.all, False)


@inline
def _snap(outline: Points) -> Box:
    """Snap the outline's vertices, and give its bounds."""
    left = top = math.inf
    right = bottom = -math.inf
    for vertex in range(len(outline)):
        x, y = _snapped(outline[vertex, 0]), -_snapped(-outline[vertex, 1])
        outline[vertex, 0], outline[vertex, 1] = x, y
        left, top, right, bottom = min(left, x), min(top, y), max(right, x), max(bottom, y)
    return Box(left, top, right, bottom)


@device
def _cover(
    desk: _Desk, outline: Points, may_cross: bool, centre: tuple[float, float], middle: int, view: View
) -> tuple[Window, tuple[int, int]]:
    """Fill the desk's coverage. Returns the pixels to paint, and where in the image the plane of coverage starts.

    The plane moves with an object that fits within `middle` pixels of its centre, which then needs no clipping.
    """
    bounds = _snap(outline)
    is_cropped = max(-bounds.left, -bounds.top, bounds.right, bounds.bottom) > middle - 0.5
    origin = (0, 0) if is_cropped else (math.floor(centre[0]) - middle, math.floor(centre[1]) - middle)
    x, y = centre[0] - origin[0], centre[1] - origin[1]
    box, clip = Box(x + bounds.left, y + bounds.top, x + bounds.right, y + bounds.bottom), view.clip
    if is_cropped:
        box = Box(
            max(box.left, clip.left), max(box.top, clip.top), min(box.right, clip.right), min(box.bottom, clip.bottom)
        )
    if box.left >= box.right or box.top >= box.bottom:
        return Window(0, 0, 0, 0), origin
    for vertex in range(len(outline)):
        outline[vertex, 0] += x
        outline[vertex, 1] += y
    if may_cross:
        winding.add_wound(desk.steps, box, view.binary, outline, desk.edges, desk.order)
    else:
        add_outline(desk.steps, box, view.binary, is_cropped, outline)
    own = Window(int(box.left), int(box.top), int(box.right) + 1, int(box.bottom) + 1)
    sum_steps(desk.steps, own, desk.coverage)
    left, top = max(own.left + origin[0], clip.left), max(own.top + origin[1], clip.top)
    return Window(left, top, min(own.right + origin[0], clip.right), min(own.bottom + origin[1], clip.bottom)), origin


@inline
def _draw_object(
    image: Bytes,
    mask: Bytes,
    number: int,
    view: View,
    middle: int,
    stock: Stock,
    atlas: Atlas,
    desk: _Desk,
) -> None:
    thing, (x, y, pose) = desk.table[number], object_in(view, desk.table, number)
    brush = Brush(colour_of(thing), thing[OBJECT.opacity], number if len(mask) else 0)
    shape, centre = int(thing[OBJECT.shape]), (_snapped(x), _snapped(y))
    if shape >= SHAPE.size:
        picture = picture_of(atlas, shape - SHAPE.size, thing[OBJECT.picture])
        stamp(image, mask, view.clip, atlas, picture, centre, pose, brush, int(thing[OBJECT.ink]), view.binary)
    else:
        count = trace(thing, pose, stock, desk.path, desk.outline)
        window, origin = _cover(desk, desk.outline[:count], shape >= SHAPE.polygon, centre, middle, view)
        paint(image, mask, window, desk.coverage, origin, brush)


def _draw_rows(
    defaults: NDArray[np.float64],
    places: NDArray[np.int64],
    given: NDArray[np.float64],
    words: NDArray[np.uint64],
    stock_arrays: tuple[Any, Any],
    atlas_arrays: tuple[Any, Any, Any, Any],
    width: int,
    middle: int,
    images: Bytes,
    masks: Bytes,
    scratch: tuple[Any, ...],
) -> None:
    stock, atlas, desk = Stock(*stock_arrays), Atlas(*atlas_arrays), _Desk(*scratch)
    _draw_images(defaults, places, given, words, stock, atlas, desk, width, middle, images, masks)


@device
def _draw_images(
    defaults: NDArray[np.float64],
    places: NDArray[np.int64],
    given: NDArray[np.float64],
    words: NDArray[np.uint64],
    stock: Stock,
    atlas: Atlas,
    desk: _Desk,
    width: int,
    middle: int,
    images: Bytes,
    masks: Bytes,
) -> None:
    """A device function, unlike the kernel, does not count references to the arrays that it slices."""
    table = desk.table
    for thing in range(len(table)):
        for column in range(OBJECT.size):
            table[thing, column] = defaults[thing, column]
    for row in own_rows(len(images)):
        for place in range(len(places)):
            table[places[place, 1], places[place, 2]] = given[places[place, 0], row]
        image, mask, view = images[row], masks[min(row, len(masks) - 1)], view_of(table[0], width, images.shape[1])
        _draw_background(image, width, table[0], atlas, words[row])
        for number in range(1, len(table)):
            if table[number, OBJECT.present] >= 0.5 and table[number, OBJECT.opacity] > 0.0:
                _draw_object(image, mask, number, view, middle, stock, atlas, desk)


KERNEL = Kernel(
    "the canvas renderer",
    _draw_rows,
    "void(f8[:, ::1], i8[:, ::1], f8[:, ::1], u8[::1], Tuple((f8[:, ::1], i8[:, :, ::1])),"
    " Tuple((f4[:, ::1], i8[:, ::1], i8[::1], i8[::1])), i8, i8, u1[:, :, ::1], u1[:, :, ::1],"
    " Tuple((f8[:, ::1], f8[:, ::1], f4[:, ::1], f8[:, ::1], f8[:, ::1], f8[:, ::1], i8[::1])))",
)


@lru_cache(maxsize=8)
def _plan(things: int, rows: int, columns: int, has_points: bool) -> Plan:
    """The plan of a `_Desk`. Its planes have room for edges on their far sides, and for whole runs of lanes."""
    crossing = MOST_VERTICES if has_points else 1  # Only an outline that is given by points may cross itself.
    return Plan(
        Scratch((things, OBJECT.size), np.float64),
        Scratch((rows + 2, columns + WIDTH), np.float64),
        Scratch((rows + 2, columns + 2 * WIDTH)),
        Scratch((MOST_PATH_POINTS, 2), np.float64),
        Scratch((max(crossing, MOST_PLAIN_VERTICES), 2), np.float64),
        Scratch((crossing, winding.EDGE.size), np.float64),
        Scratch((crossing,), np.int64),
    )


def draw(
    on: Device,
    layout: Layout,
    inputs: Mapping[str, NDArray[Any]],
    stock: Stock,
    atlas: Atlas,
    words: NDArray[np.uint64],
    out: Outputs,
) -> None:
    """Fill the outputs from `inputs`, which are in the order that the layout was made for."""
    count, height, width, _ = out["image"].shape
    given = np.array(list(inputs.values()), np.float64).reshape(len(inputs), count)
    middle, (defaults, places) = (min(height, width) + 1) // 2 + 1, layout
    has_points = bool(np.count_nonzero(defaults[:, OBJECT.points]))
    plan = _plan(len(defaults), max(height, 2 * middle), max(width, 2 * middle), has_points)
    fixed = on.kept(*stock), on.kept(*atlas), width, middle

    def draw_rows(rows: slice, layers: Outputs) -> None:
        images = layers["image"].reshape(len(layers["image"]), height, -1)
        own = defaults, places, np.ascontiguousarray(given[:, rows]), np.array(words[rows])
        on.run(KERNEL, len(images), (*own, *fixed, images, layers.get("mask", _NO_MASKS)), plan)

    with filling_boxes(on, out) as per_pixel:
        if width < WIDTH:
            draw_padded(on, per_pixel, draw_rows)
        else:
            draw_rows(slice(None), per_pixel)
    if "pixel_noise" in inputs and inputs["pixel_noise"].any():
        pixel_noise.add_noise(on, out["image"], inputs["pixel_noise"], words)
