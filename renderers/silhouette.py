"""Paint what a pencil of rays sees of one convex shape into a layer, anti-aliased.

From the eye that is the object; from the light, through the floor, it is the object's shadow. One ray goes through
each pixel corner. A pixel whose corners all meet one face lies wholly on that face, the shape being convex, and takes
their mean. A pixel whose corners disagree is an *edge* and gets eight rays of its own.
"""

import math
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from .geometry import Pencil, Vector, along, cross, dot, ray_direction, saturate
from .jit import device, inline
from .lanes import (
    WIDTH,
    Lanes,
    bits,
    count_bits,
    count_from,
    greatest,
    least,
    load,
    maximum,
    repeat,
    sqrt,
    store,
    trailing_zeros,
    where,
)
from .shapes import Shape, hit

Plane: TypeAlias = NDArray[np.float32]

# Offsets (x, y) within a pixel: the usual pattern of 8x multisampling, in which no two share a row or a column.
_SAMPLES = np.array([(9, 5), (7, 11), (13, 9), (5, 3), (3, 13), (1, 7), (11, 15), (15, 1)], np.float32) / 16
# The samples near each side, a bit each.
_LEFT, _TOP = (sum(1 << i for i, offset in enumerate(offsets) if offset < 0.35) for offsets in _SAMPLES.T)
_RIGHT, _BOTTOM = (sum(1 << i for i, offset in enumerate(offsets) if offset > 0.65) for offsets in _SAMPLES.T)
# The signs of a box's corners, x, y and z, twice over to fill the lanes.
_BOX_CORNERS = np.array([[1 if i >> axis & 1 else -1 for i in range(WIDTH)] for axis in range(3)], np.float32)
_QUEUED = -1.0  # The coverage of an edge that waits for its rays.


class Lighting(NamedTuple):
    ambient: float
    head: Vector  # Towards the headlight, times its strength.
    to_light: Vector
    diffuse: float
    sheen_offset: float
    sheen_slope: float


class Layer(NamedTuple):
    """Planes a little larger than the image. Brightness and sheen are already multiplied by coverage."""

    coverage: Plane  # Zero everywhere before painting.
    brightness: Plane
    sheen: Plane


class Window(NamedTuple):
    left: int
    right: int  # Exclusive, as is `bottom`.
    top: int
    bottom: int


class Scratch(NamedTuple):
    corners: Layer  # Holds faces in the place of coverage.
    edges: Plane  # A stack in two rows, x and y, with room for every pixel.
    results: Plane  # Five rows of lanes.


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


@inline
def _shade(lighting: Lighting, face: Lanes, normal: Vector) -> tuple[Lanes, Lanes]:
    """Brightness and sheen, which are zero where the ray missed."""
    facing = dot(lighting.to_light, normal)
    brightness = lighting.ambient + maximum(dot(lighting.head, normal), 0.0) + lighting.diffuse * maximum(facing, 0.0)
    sheen = saturate(lighting.sheen_offset + lighting.sheen_slope * facing)
    return where(face > 0.0, brightness, 0.0), where(face > 0.0, sheen, 0.0)


@inline
def _mean_of_corners(plane: Plane, y: int, x: int) -> Lanes:
    return (load(plane, y, x) + load(plane, y, x + 1) + load(plane, y + 1, x) + load(plane, y + 1, x + 1)) * 0.25


@inline
def _push(edges: Plane, count: int, coverage: Plane, y: int, x: int) -> int:
    edges[0, count] = x
    edges[1, count] = y
    coverage[y, x] = _QUEUED
    return count + 1


@inline
def _follow(edges: Plane, count: int, coverage: Plane, window: Window, reached: Any, y: Any, x: Any) -> int:
    """Stack an empty pixel if its neighbour's nearest samples met the shape: a tip can enter between two corners."""
    if (reached != 0) & (coverage[y, x] == 0.0) and window.left <= x < window.right and window.top <= y < window.bottom:
        return _push(edges, count, coverage, y, x)
    return count


@device
def _paint_interior(
    shape: Shape, rays: Pencil, lighting: Lighting | None, window: Window, layer: Layer, scratch: Scratch
) -> int:
    """Paint the pixels whose corners agree, and stack the others. Returns the height of the stack."""
    left, right, top, bottom = window
    corners = scratch.corners
    faces = corners.coverage
    for x in range(left, right + 1, WIDTH):
        for y in range(top, bottom + 1):
            face, normal = hit(shape, rays.origin, ray_direction(rays, count_from(x), repeat(y)))
            if lighting is None:
                store(faces, y, x, where(face > 0.0, 1.0, 0.0))  # Unlit, the creases between faces do not show.
            else:
                brightness, sheen = _shade(lighting, face, normal)
                store(faces, y, x, face)
                store(corners.brightness, y, x, brightness)
                store(corners.sheen, y, x, sheen)

    count = 0
    for x in range(left, right, WIDTH):
        inside = count_from(x) < right
        for y in range(top, bottom):
            face = load(faces, y, x)
            alike = (face == load(faces, y, x + 1)) & (face == load(faces, y + 1, x))
            unlike = bits(inside) & ~bits(alike & (face == load(faces, y + 1, x + 1)))
            store(layer.coverage, y, x, where(inside & (face > 0.0), 1.0, 0.0))
            if lighting is not None:
                store(layer.brightness, y, x, _mean_of_corners(corners.brightness, y, x))
                store(layer.sheen, y, x, _mean_of_corners(corners.sheen, y, x))
            while unlike:
                count = _push(scratch.edges, count, layer.coverage, y, x + trailing_zeros(unlike))
                unlike &= unlike - 1

    if count == 0:  # The shape may be so small that it falls between the corners.
        for y in range(top, bottom):
            for x in range(left, right):
                if layer.coverage[y, x] == 0.0:
                    count = _push(scratch.edges, count, layer.coverage, y, x)
    return count


@inline
def _supersample(shape: Shape, rays: Pencil, lighting: Lighting | None, x: Lanes, y: Lanes, results: Plane) -> None:
    """Of sixteen pixels, write x, y, which samples met the shape (a bit each), and the mean brightness and sheen."""
    met = brightness = sheen = repeat(0.0)
    for sample in range(len(_SAMPLES)):
        direction = ray_direction(rays, x + _SAMPLES[sample, 0], y + _SAMPLES[sample, 1])
        face, normal = hit(shape, rays.origin, direction)
        met = met + where(face > 0.0, 1 << sample, 0.0)
        if lighting is not None:
            sample_brightness, sample_sheen = _shade(lighting, face, normal)
            brightness, sheen = brightness + sample_brightness, sheen + sample_sheen
    for row, values in enumerate((x, y, met, brightness / len(_SAMPLES), sheen / len(_SAMPLES))):
        store(results, row, 0, values)


@device
def paint(
    shape: Shape, rays: Pencil, lighting: Lighting | None, window: Window, layer: Layer, scratch: Scratch
) -> None:
    """Without `lighting`, paint the coverage alone."""
    coverage, edges, results = layer.coverage, scratch.edges, scratch.results
    count = _paint_interior(shape, rays, lighting, window, layer, scratch)
    while count:
        taken = min(count, WIDTH)
        count -= taken
        _supersample(shape, rays, lighting, load(edges, 0, count), load(edges, 1, count), results)
        for lane in range(taken):
            # Unsigned, so that Numba need not look for negative indices.
            x, y, met = np.uint16(results[0, lane]), np.uint16(results[1, lane]), np.uint16(results[2, lane])
            coverage[y, x] = count_bits(met) / len(_SAMPLES)
            if lighting is not None:
                layer.brightness[y, x], layer.sheen[y, x] = results[3, lane], results[4, lane]
            count = _follow(edges, count, coverage, window, met & _LEFT, y, max(x - 1, 0))
            count = _follow(edges, count, coverage, window, met & _RIGHT, y, x + 1)
            count = _follow(edges, count, coverage, window, met & _TOP, max(y - 1, 0), x)
            count = _follow(edges, count, coverage, window, met & _BOTTOM, y + 1, x)


@device
def erase(coverage: Plane, window: Window) -> None:
    for y in range(window.top, window.bottom):
        for x in range(window.left, window.right, WIDTH):
            store(coverage, y, x, repeat(0.0))
