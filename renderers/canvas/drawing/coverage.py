"""From the edges of a region to each pixel's coverage: the exact share of its area that lies inside.

Each piece of an edge adds the signed area below it to a plane of *steps*, in its own pixel and the one under that. A
running sum down each column then gives the coverage. Edges that run to the left have the region below them.
"""

import math
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from worldgen.compiling import device, inline

from ...kit.lanes import WIDTH, Plane, carry_down, store

Steps: TypeAlias = NDArray[np.float64]  # All zeros between objects.


class Box(NamedTuple):
    left: float
    top: float
    right: float
    bottom: float


class Window(NamedTuple):
    """Whole pixels. The right and the bottom are exclusive."""

    left: int
    top: int
    right: int
    bottom: int


@inline
def clamped(value: float, low: float, high: float) -> float:
    return min(max(value, low), high)


@inline
def _add_piece(steps: Steps, column: int, row: int, width: float, sum_of_ends: float) -> None:
    above = width * (0.5 * sum_of_ends - row)
    steps[np.uint64(row), np.uint64(column)] += width - above  # Unsigned: Numba need not look for negative indices.
    steps[np.uint64(row + 1), np.uint64(column)] += above


@inline
def _add_line(steps: Steps, x: float, y: float, end_x: float, end_y: float) -> None:
    """Walk the pixels that the line crosses. The pixels of `sprites` depend on this order of operations."""
    column, row, end_column, end_row = int(x), int(y), int(end_x), int(end_y)
    across, down = end_x - x, end_y - y
    while column != end_column or row != end_row:
        side, level = column + (across > 0.0), row + (down > 0.0)
        if row == end_row or (column != end_column and abs((side - x) * down) < abs((level - y) * across)):
            next_x, next_y = float(side), y + (side - x) * down / across
            _add_piece(steps, column, row, x - next_x, y + next_y)
            column += 1 if across > 0.0 else -1
        else:
            next_x, next_y = x + (level - y) * across / down, float(level)
            _add_piece(steps, column, row, x - next_x, y + next_y)
            row += 1 if down > 0.0 else -1
        x, y = next_x, next_y
    _add_piece(steps, column, row, x - end_x, y + end_y)


@device
def _add_clipped(steps: Steps, box: Box, x: float, y: float, end_x: float, end_y: float) -> None:
    """What lies beside the box is dropped. What lies above or below it is moved onto its top or bottom."""
    first, last = clamped(x, box.left, box.right), clamped(end_x, box.left, box.right)
    if first == last:
        return
    slope = (end_y - y) / (end_x - x)
    first_y, last_y = y + (first - x) * slope, y + (last - x) * slope
    entry_y, exit_y = clamped(first_y, box.top, box.bottom), clamped(last_y, box.top, box.bottom)
    entry_x, exit_x = first, last
    if entry_y != exit_y:
        entry_x = clamped(first + (entry_y - first_y) / slope, box.left, box.right)
        exit_x = clamped(last + (exit_y - last_y) / slope, box.left, box.right)
    xs, ys = (first, entry_x, exit_x, last), (entry_y, entry_y, exit_y, exit_y)
    for piece in range(3):
        _add_line(steps, xs[piece], ys[piece], xs[piece + 1], ys[piece + 1])


@inline
def _add_crossings(steps: Steps, box: Box, x: float, y: float, end_x: float, end_y: float) -> None:
    """For binary edges: a whole step, at the first pixel centre below the line in each column."""
    first = math.ceil(clamped(min(x, end_x), box.left, box.right) - 0.5)
    last = math.ceil(clamped(max(x, end_x), box.left, box.right) - 0.5)
    slope, step = (end_y - y) / (end_x - x), 1.0 if end_x < x else -1.0
    for column in range(first, last):
        row = math.ceil(clamped(y + (column + 0.5 - x) * slope, box.top, box.bottom) - 0.5)
        steps[np.uint64(row), np.uint64(column)] += step


@device
def add_edge(steps: Steps, box: Box, binary: bool, x: float, y: float, end_x: float, end_y: float) -> None:
    """It changes only the box's pixels and the row below them."""
    if binary:
        _add_crossings(steps, box, x, y, end_x, end_y)
    else:
        _add_clipped(steps, box, x, y, end_x, end_y)


@device
def add_outline(steps: Steps, box: Box, binary: bool, is_cropped: bool, outline: NDArray[np.float64]) -> None:
    """Of one that runs anticlockwise and does not cross itself."""
    x, y = outline[-1, 0], outline[-1, 1]
    for vertex in range(len(outline)):
        next_x, next_y = outline[vertex, 0], outline[vertex, 1]
        if binary:
            _add_crossings(steps, box, x, y, next_x, next_y)
        elif is_cropped:
            _add_clipped(steps, box, x, y, next_x, next_y)
        else:
            _add_line(steps, x, y, next_x, next_y)
        x, y = next_x, next_y


@device
def sum_steps(steps: Steps, window: Window, coverage: Plane) -> None:
    """Move the window into `coverage`, which has WIDTH spare columns on the left."""
    for column in range(window.left, window.right, WIDTH):
        for row in range(window.top, window.bottom):
            store(coverage, row, column + WIDTH, carry_down(steps, row, column))
        for lane in range(WIDTH):
            steps[np.uint64(window.bottom), np.uint64(column + lane)] = 0.0
