"""An object's outline, in pixels from its position."""

import math
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from worldgen.compiling import device, inline

from ...kit.vectors import sine_and_cosine
from ...kit.words import random_word
from ..inputs import OBJECT, SHAPE
from ..stock import COARSEST_PIXELS, LEVELS, Points, Stock
from .strokes import flatten, put, stroke

Row: TypeAlias = NDArray[np.float64]  # Of the table of inputs.

_BLOB_DEPTH = 0.175  # The most that its waves move a blob's edge either way, as a share of its width.
_BLOB_STEPS = 36.0  # Vertices, for each square root of its size in pixels.
MOST_PLAIN_VERTICES = 4096  # Of an outline that is not given by points: a blob, or the finest heart.
_SEED_STEPS = 2.0**24  # For each unit of a seed, so that fractions are seeds too.


class Pose(NamedTuple):
    """A pose maps an object's own axes, in which y is up, to pixels."""

    width: float
    height: float
    scale: float
    sine: float
    cosine: float


@inline
def pose_of(thing: Row, zoom: float, rotation: float) -> Pose:
    shape = int(thing[OBJECT.shape])
    width, height = thing[OBJECT.width], thing[OBJECT.height]
    if shape == SHAPE.circle or shape == SHAPE.square:
        height = width
    elif SHAPE.polygon <= shape <= SHAPE.curve:
        width, height = 1.0, -1.0  # Points are given in the canvas's units, with y down.
    sine, cosine = sine_and_cosine(rotation)
    return Pose(width * zoom, height * zoom, thing[OBJECT.scale], sine, cosine)


@inline
def _put_posed(points: Points, count: int, pose: Pose, x: float, y: float) -> int:
    x, y = x * pose.width, y * pose.height
    right, up = pose.cosine * x - pose.sine * y, pose.sine * x + pose.cosine * y
    return put(points, count, pose.scale * right, -pose.scale * up)


@inline
def _turn(degrees: float) -> complex:
    sine, cosine = sine_and_cosine(degrees)
    return complex(cosine, sine)


@device
def _regular_polygon(sides: int, pose: Pose, outline: Points) -> int:
    """The polygon stands on a side."""
    corner, step = 0.5 * _turn(180.0 / sides - 90.0), _turn(360.0 / sides)
    for vertex in range(sides):
        _put_posed(outline, vertex, pose, corner.real, corner.imag)
        corner *= step
    return sides


@inline
def _wave(seed: np.uint64, waves: int) -> complex:
    """Give a wave's amplitude and phase. Shorter waves are lower."""
    word = random_word(seed, waves)
    return (1.0 + float(word >> np.uint64(32))) / waves * _turn(360.0 * float(np.uint32(word)) / 2.0**32)


@device
def _blob(seed: np.uint64, pixels: float, pose: Pose, outline: Points) -> int:
    """A circle whose radius is a sum of random waves."""
    a, b, c, d = _wave(seed, 2), _wave(seed, 3), _wave(seed, 4), _wave(seed, 5)
    total = 0.0
    for wave in a, b, c, d:
        total += math.sqrt(wave.real * wave.real + wave.imag * wave.imag)
    count = min(int(_BLOB_STEPS * math.sqrt(pixels)) + 32, MOST_PLAIN_VERTICES)
    z, step = complex(1.0, 0.0), _turn(360.0 / count)
    for vertex in range(count):
        radius = 0.5 + _BLOB_DEPTH * ((z * z * (a + z * (b + z * (c + z * d)))).real / total - 1.0)
        _put_posed(outline, vertex, pose, radius * z.real, radius * z.imag)
        z *= step
    return count


@device
def _from_points(thing: Row, pose: Pose, path: Points, outline: Points) -> int:
    shape, count = int(thing[OBJECT.shape]), int(thing[OBJECT.points])
    points = path if shape == SHAPE.line else outline
    for point in range(count):
        _put_posed(points, point, pose, thing[OBJECT.x1 + 2 * point], thing[OBJECT.y1 + 2 * point])
    if shape == SHAPE.polygon:
        return count
    if shape == SHAPE.curve:
        count = flatten(points[:count], path)
    return stroke(path[:count], 0.5 * thing[OBJECT.thickness] * pose.width * pose.scale, outline)


@inline
def trace(thing: Row, pose: Pose, stock: Stock, path: Points, outline: Points) -> int:
    """Fill the outline, and count its vertices. `path` is room to work in."""
    shape, pixels = int(thing[OBJECT.shape]), pose.scale * max(pose.width, pose.height)
    if shape >= SHAPE.polygon:
        return _from_points(thing, pose, path, outline)
    if shape == SHAPE.blob:
        return _blob(np.uint64(thing[OBJECT.seed] * _SEED_STEPS), pixels, pose, outline)
    if shape == SHAPE.regular_polygon:
        return _regular_polygon(int(thing[OBJECT.sides] + 0.5), pose, outline)
    level = 0
    while level < LEVELS - 1 and pixels > COARSEST_PIXELS * (1 << 2 * level):
        level += 1
    vertices = stock.vertices[stock.spans[shape, level, 0] : stock.spans[shape, level, 1]]
    for vertex in range(len(vertices)):
        _put_posed(outline, vertex, pose, vertices[vertex, 0], vertices[vertex, 1])
    return len(vertices)
