"""The pixels that a shape can reach in an image. Kernels walk them in *strips*, which are WIDTH columns wide."""

import math
from typing import NamedTuple

import numpy as np

from worldgen.compiling import device, inline

from ...kit.lanes import WIDTH, Lanes, count_from, greatest, least, load, sqrt
from ...kit.vectors import Pencil, Vector, along, cross, dot
from .shapes import Shape

# The signs of a box's corners, x, y and z, twice over to fill the lanes.
_BOX_CORNERS = np.array([[1 if i >> axis & 1 else -1 for i in range(WIDTH)] for axis in range(3)], np.float32)


class Window(NamedTuple):
    left: int
    right: int  # Exclusive, as is `bottom`.
    top: int
    bottom: int


@inline
def strips(window: Window) -> range:
    """The image's strips that the window meets. Strip s starts at column s * WIDTH."""
    return range(window.left // WIDTH, (window.right + WIDTH - 1) // WIDTH)


@inline
def within(window: Window, x: int) -> Lanes:
    """The mask of the window's columns in the strip from x."""
    return (count_from(x) > window.left - 1) & (count_from(x) < window.right)


@inline
def _extent(axis: Vector, depth: Vector, centres: Vector, radii: Vector, pixels: int) -> tuple[int, int]:
    """The pixels that ellipsoids in front of the pencil span, when a point p is seen at (p . axis) / (p . depth)."""
    stretched_axis = axis[0] * radii[0], axis[1] * radii[1], axis[2] * radii[2]
    stretched_depth = depth[0] * radii[0], depth[1] * radii[1], depth[2] * radii[2]
    distance = dot(depth, centres)
    middle = dot(axis, centres) / distance
    # The planes that touch an ellipsoid are `offset` from its middle, where a offset^2 - 2 b offset - c = 0.
    lean = along(stretched_axis, 0.0 - middle, stretched_depth)
    a = distance * distance - dot(stretched_depth, stretched_depth)
    b = 0.0 - dot(stretched_depth, lean)
    root = sqrt(b * b + a * dot(lean, lean))
    first = math.floor(least(middle + (b - root) / a))
    last = math.floor(greatest(middle + (b + root) / a))
    return min(max(first, 0), pixels), min(max(last + 1, 0), pixels)


@device
def window_of(shape: Shape, rays: Pencil, height: int, width: int) -> Window:
    """The smallest rectangle of pixels that holds the shape, which must lie wholly in front of the pencil."""
    centres = (
        load(_BOX_CORNERS, 0, 0) * shape.box[0] - rays.origin[0],
        load(_BOX_CORNERS, 1, 0) * shape.box[1] - rays.origin[1],
        load(_BOX_CORNERS, 2, 0) * shape.box[2] - rays.origin[2],
    )
    depth = cross(rays.across, rays.down)
    left, right = _extent(cross(rays.down, rays.corner), depth, centres, shape.radii, width)
    top, bottom = _extent(cross(rays.corner, rays.across), depth, centres, shape.radii, height)
    return Window(left, right, top, bottom)
