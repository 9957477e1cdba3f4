"""Where the view, the objects and a background picture lie in the image."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from worldgen.compiling import inline

from ...kit.vectors import sine_and_cosine
from ..inputs import CANVAS, EDGE, OBJECT
from .coverage import Window, clamped
from .outlines import Pose, Row, pose_of


class View(NamedTuple):
    """A view maps the canvas's units to the image's pixels."""

    zoom: float
    left: float
    top: float
    clip: Window
    binary: bool


@inline
def _nearest(position: float, pixels: int) -> int:
    return int(clamped(position, 0.0, float(pixels)) + 0.5)


@inline
def view_of(canvas: Row, width: int, height: int) -> View:
    zoom = min(width / canvas[CANVAS.view_width], height / canvas[CANVAS.view_height])
    left, top = 0.5 * (width - zoom * canvas[CANVAS.view_width]), 0.5 * (height - zoom * canvas[CANVAS.view_height])
    clip = Window(
        _nearest(left + zoom * canvas[CANVAS.clip_left], width),
        _nearest(top + zoom * canvas[CANVAS.clip_top], height),
        _nearest(left + zoom * canvas[CANVAS.clip_right], width),
        _nearest(top + zoom * canvas[CANVAS.clip_bottom], height),
    )
    return View(zoom, left, top, clip, canvas[CANVAS.edges] == EDGE.binary)


@inline
def object_in(view: View, table: NDArray[np.float64], number: int) -> tuple[float, float, Pose]:
    """An object's centre in pixels, and its pose, by way of its parents and its pivot."""
    thing = table[number]
    x, y, rotation, parent = thing[OBJECT.x], thing[OBJECT.y], thing[OBJECT.rotation], int(thing[OBJECT.parent])
    for _ in range(len(table)):  # No chain is longer.
        if not 0 < parent < len(table):
            break
        sine, cosine = sine_and_cosine(table[parent, OBJECT.rotation])
        x, y = table[parent, OBJECT.x] + cosine * x + sine * y, table[parent, OBJECT.y] + cosine * y - sine * x
        rotation, parent = rotation + table[parent, OBJECT.rotation], int(table[parent, OBJECT.parent])
    pose = pose_of(thing, view.zoom, rotation)
    right, down = pose.scale * thing[OBJECT.pivot_x] * pose.width, pose.scale * thing[OBJECT.pivot_y] * abs(pose.height)
    x, y = view.left + view.zoom * x, view.top + view.zoom * y
    return x - (pose.cosine * right + pose.sine * down), y - (pose.cosine * down - pose.sine * right), pose


@inline
def background_in(width: int, height: int, canvas: Row, columns: int, rows: int) -> tuple[float, float, Pose]:
    """The centre and the pose of a background picture with so many columns and rows."""
    zoom = max(width / columns, height / rows) * canvas[CANVAS.background_scale]
    x = 0.5 * width + (0.5 - canvas[CANVAS.background_x]) * (zoom * columns - width)
    y = 0.5 * height + (0.5 - canvas[CANVAS.background_y]) * (zoom * rows - height)
    return x, y, Pose(zoom, zoom, float(max(columns, rows)), 0.0, 1.0)
