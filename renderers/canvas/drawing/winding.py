"""Fill an outline that may cross itself, by the nonzero winding rule.

Signed areas would count an overlap twice. So a sweep from left to right cuts the outline into *slabs*, in which no edge
ends or crosses another, and keeps only the edges between the inside and the outside.
"""

from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from worldgen.compiling import device, inline

from ...kit.records import record
from ..stock import Points
from .coverage import Box, Steps, add_edge

EDGE = record(left=1, right=1, y=1, slope=1, winding=1)  # `y` is that of the left end.
Edges: TypeAlias = NDArray[np.float64]
Order: TypeAlias = NDArray[np.int64]  # Positions among the edges.

_SLIVER = 1e-5  # Pixels. A crossing as near as this to the side of a slab is left in it.


@inline
def _y_at(edges: Edges, edge: int, x: float) -> float:
    y: float = edges[edge, EDGE.y] + (x - edges[edge, EDGE.left]) * edges[edge, EDGE.slope]
    return y


@device
def _list_edges(outline: Points, edges: Edges, order: Order) -> int:
    """Those that are not vertical. `order` gets them by their left ends."""
    count = 0
    for vertex in range(len(outline)):
        x, y, end_x, end_y = outline[vertex - 1, 0], outline[vertex - 1, 1], outline[vertex, 0], outline[vertex, 1]
        if x != end_x:
            edges[count, EDGE.left], edges[count, EDGE.right] = min(x, end_x), max(x, end_x)
            edges[count, EDGE.y], edges[count, EDGE.winding] = (y, 1.0) if x < end_x else (end_y, -1.0)
            edges[count, EDGE.slope] = (end_y - y) / (end_x - x)
            order[count] = count
            count += 1
    gap = count
    while gap > 1:  # Shell's sort, which allocates nothing.
        gap = gap // 3 + 1
        for start in range(gap, count):
            edge, place = order[start], start
            while place >= gap and edges[order[place - gap], EDGE.left] > edges[edge, EDGE.left]:
                order[place] = order[place - gap]
                place -= gap
            order[place] = edge
    return count


@device
def _end_of_slab(edges: Edges, active: Order, start: float, end: float) -> float:
    """Shorten the slab until no edges cross in it, and leave `active` sorted from the top down."""
    while True:
        middle, nearest = 0.5 * (start + end), end
        for unsorted in range(1, len(active)):
            edge, place = active[unsorted], unsorted
            while place and _y_at(edges, active[place - 1], middle) > _y_at(edges, edge, middle):
                active[place] = active[place - 1]
                place -= 1
            active[place] = edge
        for place in range(1, len(active)):
            first_gap = _y_at(edges, active[place], start) - _y_at(edges, active[place - 1], start)
            last_gap = _y_at(edges, active[place], end) - _y_at(edges, active[place - 1], end)
            if min(first_gap, last_gap) < -_SLIVER:
                crossing = start + (end - start) * first_gap / (first_gap - last_gap)
                if start + _SLIVER < crossing < end - _SLIVER:
                    nearest = min(nearest, crossing)
        if nearest == end:
            return end
        end = nearest


@device
def add_wound(steps: Steps, box: Box, binary: bool, outline: Points, edges: Edges, order: Order) -> None:
    """The active edges gather at the front of `order`, in the places of those that the sweep has reached."""
    count = _list_edges(outline, edges, order)
    start, reached, active = box.left, 0, 0
    while start < box.right:
        while reached < count and edges[order[reached], EDGE.left] <= start:
            order[active] = order[reached]
            reached, active = reached + 1, active + 1
        end, kept = min(edges[order[reached], EDGE.left], box.right) if reached < count else box.right, 0
        for place in range(active):
            if edges[order[place], EDGE.right] > start:
                end = min(end, edges[order[place], EDGE.right])
                order[kept] = order[place]
                kept += 1
        active = kept
        end, winding = _end_of_slab(edges, order[:active], start, end), 0.0
        for place in range(active):
            edge, was_outside = order[place], winding == 0.0
            winding += edges[edge, EDGE.winding]
            if was_outside or winding == 0.0:
                x, end_x = (end, start) if was_outside else (start, end)
                add_edge(steps, box, binary, x, _y_at(edges, edge, x), end_x, _y_at(edges, edge, end_x))
        start = end
