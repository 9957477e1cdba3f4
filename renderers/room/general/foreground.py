"""Paint the objects, and their shadows on the room, into a *foreground*, anti-aliased.

One ray goes through each pixel corner. A pixel whose corners all show one face, all lit or all in shadow, takes their
mean. A pixel whose corners disagree is an *edge* and gets eight rays of its own. What a ray shows is its *mark*:
SURFACE + SHADOWED, which is 0 for the lit room, and higher for whatever lies on top.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from worldgen.compiling import device, inline

from ...kit.antialiasing import SAMPLES
from ...kit.lanes import (
    WIDTH,
    Lanes,
    Plane,
    absolute,
    bits,
    count_from,
    fence,
    load,
    maximum,
    minimum,
    repeat,
    store,
    trailing_zeros,
    where,
)
from ...kit.vectors import along, scaled
from .objects import CELL, SHADOW_WINDOW, WINDOW, Solids, next_cell
from .rays import RGB, SCATTERED, SHADOWED, SURFACE, aim, illuminate, load_vector, solids_within, trace
from .shot import Shot

# The foreground's planes. Colours are already multiplied by coverage. SHADE is the share in shadow of as much of the
# room as the objects leave to be seen. MARK is infinite, but where a pixel has been painted from its corners.
RED, GREEN, BLUE, COVERAGE, SHADE, MARK, PLANES = range(7)


_OFFSETS = np.tile(SAMPLES, (2, 1)).T.copy()  # As two rows of lanes.
# The three samples nearest to each side.
_LEFT, _TOP = (tuple(np.argsort(offsets)[:3].tolist()) for offsets in SAMPLES.T)
_RIGHT, _BOTTOM = (tuple(np.argsort(offsets)[-3:].tolist()) for offsets in SAMPLES.T)
_THIN = 3  # What lies in a window no wider than this many pixels may slip between the corners.


class Foreground(NamedTuple):
    """Between images the planes are blank: zero, but for MARK."""

    planes: Plane  # Row y of a plane is row y * PLANES + plane of this. It is a little larger than the image.
    spans: NDArray[np.int64]  # For each sixteen columns, the first row painted and the one after the last.
    edges: Plane  # A stack in two rows, x and y, with room for every pixel.
    results: Plane


@inline
def _trace_and_light(
    shot: Shot, solids: Solids, within: tuple[int, int], bundle: Plane, top: int, packets: int
) -> None:
    """Trace and light a bundle, given the solids within its pixels."""
    seen, casting = within
    met = trace(shot, solids, seen, casting != 0, bundle, top, packets)
    illuminate(solids, met, casting, bundle, top, packets)


@inline
def _mark(bundle: Plane, packet: int) -> Lanes:
    return load(bundle, packet, SURFACE) + load(bundle, packet, SHADOWED)


@inline
def _mark_to_the_right(bundle: Plane, packet: int) -> Lanes:
    return load(bundle, packet, SURFACE + 1) + load(bundle, packet, SHADOWED + 1)


@inline
def _mean_of_corners(bundle: Plane, packet: int, field: int) -> Lanes:
    above = load(bundle, packet, field) + load(bundle, packet, field + 1)
    return (above + (load(bundle, packet + 1, field) + load(bundle, packet + 1, field + 1))) * 0.25


@inline
def _push_if_below(foreground: Foreground, count: int, mark: float, y: Any, x: Any) -> int:
    """Stack a pixel that was painted from its corners, if they show something lower than `mark`."""
    if foreground.planes[np.uint32(y * PLANES + MARK), np.uint32(x)] < mark:  # Unsigned indices need no wrapping.
        foreground.planes[np.uint32(y * PLANES + MARK), np.uint32(x)] = math.inf
        foreground.edges[0, np.uint32(count)], foreground.edges[1, np.uint32(count)] = x, y
        return count + 1
    return count


@device
def _paint_cell(bundle: Plane, left: int, right: int, top: int, bottom: int, foreground: Foreground, count: int) -> int:
    """From the rays through its corners. Edges go on the stack, whose new height is returned."""
    planes, inside = foreground.planes, fence(where(count_from(left) < right, 1.0, 0.0))
    for y in range(top, bottom):
        packet, row = y - top, y * PLANES
        mark, others = (
            _mark(bundle, packet),
            (_mark_to_the_right(bundle, packet), _mark(bundle, packet + 1), _mark_to_the_right(bundle, packet + 1)),
        )
        spread = absolute(others[0] - mark) + absolute(others[1] - mark) + absolute(others[2] - mark)
        unlike, shown = bits(spread * inside > 0.0), mark * inside
        if bits(shown > 1.0):
            for channel in range(3):
                mean = _mean_of_corners(bundle, packet, RGB + channel * WIDTH)
                store(planes, row + channel, left, where(shown > 1.0, mean, 0.0))
            store(planes, row + COVERAGE, left, where(shown > 1.0, 1.0, 0.0))
        store(planes, row + SHADE, left, where(shown == 1.0, 1.0, 0.0))
        store(planes, row + MARK, left, where(inside > 0.0, mark, math.inf))
        while unlike:
            count = _push_if_below(foreground, count, math.inf, y, left + trailing_zeros(unlike))
            unlike &= unlike - 1
    for strip in range(left // WIDTH, (right - 1) // WIDTH + 1):
        spans = foreground.spans[strip]
        spans[0], spans[1] = min(spans[0], top) if spans[1] else top, max(spans[1], bottom)
    return count


@inline
def _end_of_column(solids: Solids, left: int, width: int) -> int:
    """A column of cells that is half full ends where another solid starts, so that most bundles hold only one."""
    right = min(left + CELL, width)
    for solid in range(len(solids.facts)):
        start = min(solids.facts[solid, WINDOW], solids.facts[solid, SHADOW_WINDOW])
        if left + CELL // 2 < start < right:
            right = start
    return right


@device
def paint_from_corners(shot: Shot, solids: Solids, width: int, bundle: Plane, foreground: Foreground) -> int:
    """Cover the windows with cells of up to 15 by 15 pixels, a bundle each. Returns the height of the stack."""
    count = 0
    left, _, _ = next_cell(solids, True, 0, width, 0)
    while left < width:
        right = _end_of_column(solids, left, width)
        _, top, bottom = next_cell(solids, True, left, right, 0)
        while top < bottom:
            aim(bundle, count_from(left), repeat(0.0), repeat(0.0), count_from(top))
            within = solids_within(solids, minimum(count_from(left), right - 1), repeat(top), repeat(bottom))
            _trace_and_light(shot, solids, within, bundle, top, bottom + 1 - top)
            count = _paint_cell(bundle, left, right, top, bottom, foreground, count)
            _, top, bottom = next_cell(solids, True, left, right, bottom)
        left, _, _ = next_cell(solids, True, right, width, 0)
    return _push_thin_windows(solids, foreground, count)


@device
def _push_thin_windows(solids: Solids, foreground: Foreground, count: int) -> int:
    for solid in range(len(solids.facts)):
        for window in (WINDOW, SHADOW_WINDOW):
            left, right, top, bottom = solids.facts[solid, window : window + 4]
            if min(right - left, bottom - top) <= _THIN:
                for y in range(top, bottom):
                    for x in range(left, right):
                        count = _push_if_below(foreground, count, math.inf, y, x)
    return count


@inline
def _highest(bundle: Plane, samples: tuple[int, int, int]) -> Lanes:
    return maximum(maximum(_mark(bundle, samples[0]), _mark(bundle, samples[1])), _mark(bundle, samples[2]))


@device
def _resolve_edges(bundle: Plane, x: Lanes, y: Lanes, taken: int, foreground: Foreground, count: int) -> int:
    """From a packet for each sample. A tip can enter a pixel between two corners, so neighbours may be stacked too."""
    nothing, planes, results = repeat(0.0), foreground.planes, foreground.results
    colour, covered, shaded = (nothing, nothing, nothing), nothing, nothing
    for sample in range(len(SAMPLES)):
        (red, green, blue), mark = load_vector(bundle, sample, RGB), _mark(bundle, sample)
        colour = along(
            colour, 1.0, (where(mark > 1.0, red, 0.0), where(mark > 1.0, green, 0.0), where(mark > 1.0, blue, 0.0))
        )
        covered, shaded = covered + where(mark > 1.0, 1.0, 0.0), shaded + where(mark == 1.0, 1.0, 0.0)
    shares = covered / len(SAMPLES), shaded / maximum(len(SAMPLES) - covered, 1.0)
    sides = _highest(bundle, _LEFT), _highest(bundle, _RIGHT), _highest(bundle, _TOP), _highest(bundle, _BOTTOM)
    for row, lanes in enumerate(scaled(colour, 1.0 / len(SAMPLES)) + shares + sides + (x, y)):
        store(results, row, 0, lanes)
    for lane in range(taken):
        column, line = np.uint16(results[MARK + 4, lane]), np.uint16(results[MARK + 5, lane])
        for plane in range(MARK):
            planes[np.uint32(line * PLANES + plane), column] = results[plane, lane]
        count = _push_if_below(foreground, count, results[MARK, lane], line, max(column - 1, 0))
        count = _push_if_below(foreground, count, results[MARK + 1, lane], line, column + 1)
        count = _push_if_below(foreground, count, results[MARK + 2, lane], max(line - 1, 0), column)
        count = _push_if_below(foreground, count, results[MARK + 3, lane], line + 1, column)
    return count


@device
def paint_edges(shot: Shot, solids: Solids, count: int, bundle: Plane, foreground: Foreground) -> None:
    """Work off the stack, whose height is `count`."""
    edges = foreground.edges
    while count:
        taken = min(count, WIDTH)
        count -= taken
        in_use = count_from(0.0) < taken
        x, y = (
            where(in_use, load(edges, 0, count), edges[0, count]),
            where(in_use, load(edges, 1, count), edges[1, count]),
        )
        aim(bundle, x, y, load(_OFFSETS, 0, 0), load(_OFFSETS, 1, 0))
        _trace_and_light(shot, solids, solids_within(solids, x, y, y + 1.0), bundle, SCATTERED, len(SAMPLES))
        count = _resolve_edges(bundle, x, y, taken, foreground, count)


@inline
def erase(planes: Plane, y: int, x: int) -> None:
    """Blank sixteen pixels."""
    for plane in range(MARK):
        store(planes, y * PLANES + plane, x, repeat(0.0))
    store(planes, y * PLANES + MARK, x, repeat(math.inf))
