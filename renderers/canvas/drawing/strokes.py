"""Lines and curves: from their points to a path of straight segments, and from a path to the outline of its stroke."""

import math

from worldgen.compiling import device, inline

from ..inputs import MOST_POINTS
from ..stock import Points

_TOLERANCE = 1 / 40  # Pixels between a curve and its chords.
_MOST_PIECES = 64  # For one parabola.
_SHORTEST = 1e-9  # Pixels. A shorter segment has no direction, and is left out.
MOST_PATH_POINTS = MOST_POINTS * _MOST_PIECES
# Each side takes three vertices for a point of the path. The rest is for round joins, which need far fewer.
_MOST_BEFORE_A_JOIN = 10 * MOST_PATH_POINTS
MOST_VERTICES = _MOST_BEFORE_A_JOIN + 6 * MOST_PATH_POINTS


@inline
def put(points: Points, count: int, x: float, y: float) -> int:
    points[count, 0], points[count, 1] = x, y
    return count + 1


@inline
def _between(points: Points, first: int, share: float) -> tuple[float, float]:
    x, y = points[first, 0], points[first, 1]
    return x + share * (points[first + 1, 0] - x), y + share * (points[first + 1, 1] - y)


@device
def flatten(controls: Points, path: Points) -> int:
    """A quadratic B-spline: a parabola for each inner point, which meet halfway between those points."""
    count, last = put(path, 0, controls[0, 0], controls[0, 1]), len(controls) - 2
    for inner in range(1, last + 1):
        start_x, start_y = _between(controls, inner - 1, 0.0 if inner == 1 else 0.5)
        end_x, end_y = _between(controls, inner, 1.0 if inner == last else 0.5)
        pull_x, pull_y = controls[inner, 0] - start_x, controls[inner, 1] - start_y
        bend_x, bend_y = end_x - controls[inner, 0] - pull_x, end_y - controls[inner, 1] - pull_y
        bend = math.sqrt(bend_x * bend_x + bend_y * bend_y)
        pieces = min(int(0.75 * math.sqrt(bend / _TOLERANCE)) + 4, _MOST_PIECES)
        for piece in range(1, pieces + 1):
            t = piece / pieces
            t = (
                t * t * (3.0 - 2.0 * t)
            )  # Short pieces at the ends, so that a thick stroke is cut along the true normal.
            count = put(
                path, count, start_x + t * (2.0 * pull_x + t * bend_x), start_y + t * (2.0 * pull_y + t * bend_y)
            )
    return count


@device
def stroke(path: Points, radius: float, outline: Points) -> int:
    """Out along one side and back along the other, with flat ends and round joins.

    On the inner side of a join the outline goes through the path's point, so that the nonzero rule fills it rightly.
    """
    tangent = min(max(math.sqrt(2.0 * _TOLERANCE / radius), 0.025), 0.4)  # Of half the angle of a step round a join.
    cosine, sine = (1.0 - tangent * tangent) / (1.0 + tangent * tangent), 2.0 * tangent / (1.0 + tangent * tangent)
    count = 0
    for first, last, step in (0, len(path) - 1, 1), (len(path) - 1, 0, -1):
        normal_x = normal_y = 0.0
        for point in range(first, last, step):
            x, y, end_x, end_y = path[point, 0], path[point, 1], path[point + step, 0], path[point + step, 1]
            length = math.sqrt((end_x - x) * (end_x - x) + (end_y - y) * (end_y - y))
            if length < _SHORTEST:
                continue
            next_x, next_y = (end_y - y) / length, (x - end_x) / length
            if normal_x * next_y < normal_y * next_x:
                count = put(outline, count, x, y)
            elif normal_x or normal_y:
                while normal_x * next_x + normal_y * next_y < cosine and count < _MOST_BEFORE_A_JOIN:
                    normal_x, normal_y = cosine * normal_x - sine * normal_y, sine * normal_x + cosine * normal_y
                    count = put(outline, count, x + radius * normal_x, y + radius * normal_y)
            normal_x, normal_y = next_x, next_y
            count = put(outline, count, x + radius * normal_x, y + radius * normal_y)
            count = put(outline, count, end_x + radius * normal_x, end_y + radius * normal_y)
    return count
