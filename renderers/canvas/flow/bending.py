"""Where a place on a polygon, a line or a curve goes when the shape's own points move. Places are complex numbers."""

import math

from worldgen.compiling import device, inline

from ..drawing.outlines import Row
from ..inputs import SHAPE
from .frames import FRAME

_PIECES = 16  # For each parabola of a curve.


@inline
def pair_at(frame: Row, column: int) -> complex:
    return complex(frame[column], frame[column + 1])


@inline
def squared(z: complex) -> float:
    return z.real * z.real + z.imag * z.imag


@inline
def _point(frame: Row, number: int) -> complex:
    return pair_at(frame, FRAME.size + 2 * number)


@device
def _within_polygon(place: complex, before: Row, after: Row) -> complex:
    """By mean value coordinates (Hormann and Floater 2006), which follow any affine map and each side exactly."""
    count, moved, total = int(before[FRAME.points]), 0j, 0.0
    for first in range(count):
        second = (first + 1) % count
        a, b = _point(before, first) - place, _point(before, second) - place
        to_a, to_b, between = math.sqrt(squared(a)), math.sqrt(squared(b)), a.conjugate() * b
        steps = to_b * (_point(after, first) - _point(before, first))
        steps += to_a * (_point(after, second) - _point(before, second))
        if to_a * to_b + between.real <= 1e-12 * to_a * to_b and to_a + to_b > 0.0:  # It lies on this side.
            return place + steps * (1.0 / (to_a + to_b))
        if to_a * to_b > 0.0:
            weight = between.imag / ((to_a * to_b + between.real) * to_a * to_b)
            moved, total = moved + weight * steps, total + weight * (to_a + to_b)
    return place + moved * (1.0 / total) if total != 0.0 else place


@device
def _on_path(frame: Row, step: int) -> complex:
    """A line's point, or the end of so many pieces of a curve."""
    if frame[FRAME.shape] == SHAPE.line:
        return _point(frame, step)
    last = int(frame[FRAME.points]) - 2
    inner = min(step // _PIECES + 1, last)
    t, start, pull = step / _PIECES - (inner - 1), _point(frame, inner - 1), _point(frame, inner)
    start = start if inner == 1 else 0.5 * (start + pull)
    end = _point(frame, inner + 1) if inner == last else 0.5 * (pull + _point(frame, inner + 1))
    return (1.0 - t) * ((1.0 - t) * start + 2.0 * t * pull) + t * t * end


@device
def _along_stroke(place: complex, before: Row, after: Row) -> complex:
    """The place keeps its share of the nearest piece's length, and of the thickness."""
    points, least, moved = int(before[FRAME.points]), math.inf, place
    for step in range(points - 1 if before[FRAME.shape] == SHAPE.line else _PIECES * (points - 2)):
        start = _on_path(before, step)
        way = _on_path(before, step + 1) - start
        if squared(way) == 0.0:
            continue
        share = min(max(((place - start) * way.conjugate()).real / squared(way), 0.0), 1.0)
        aside = place - start - share * way
        if squared(aside) < least:
            least, start = squared(aside), _on_path(after, step)
            next_way = _on_path(after, step + 1) - start
            turn = next_way * way.conjugate() if squared(next_way) > 0.0 else 1.0 + 0j
            thicker = after[FRAME.thickness] / before[FRAME.thickness]
            moved = start + share * next_way + aside * turn * (thicker / math.sqrt(squared(turn)))
    return moved


@inline
def bent(place: complex, before: Row, after: Row) -> complex:
    """Both frames have one shape, and the places are in the shape's own axes."""
    if before[FRAME.shape] == SHAPE.polygon:
        return _within_polygon(place, before, after)
    return _along_stroke(place, before, after)
