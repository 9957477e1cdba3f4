"""Keep track of the *edges* of a silhouette: the pixels that need samples of their own.

Sets of pixels are bits, a 16-bit word for each row of each strip. Testing pixels one by one would take branches that
a processor cannot predict.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from worldgen.compiling import device, inline

from ...kit.antialiasing import SAMPLES
from ...kit.bare import from_row, recast
from ...kit.lanes import WIDTH, Plane, bits, clear, lacks, trailing_zeros
from .window import Window, strips

# The samples near each side, a bit each.
_LEFT, _TOP = (sum(1 << i for i, offset in enumerate(offsets) if offset < 0.35) for offsets in SAMPLES.T)
_RIGHT, _BOTTOM = (sum(1 << i for i, offset in enumerate(offsets) if offset > 0.65) for offsets in SAMPLES.T)

_TILE_ROWS = 64 // WIDTH  # A *tile* is as many rows of a strip as make one 64-bit word.
_ROW_OF_BIT, _COLUMN_OF_BIT = np.divmod(np.arange(64, dtype=np.float32), WIDTH)


class Edges(NamedTuple):
    """Bare arrays."""

    marked: NDArray[np.uint16]  # By strip and row: the edges that are not yet queued. Empty between silhouettes.
    tiles: NDArray[np.int64]  # The same memory.
    blank: NDArray[np.uint16]  # The pixels that no ray has shown to meet the shape, and that are not edges.
    met: NDArray[np.uint8]  # At [y + 1, x + 1], which of an edge's samples met the shape. Zero between silhouettes.
    queue: Plane  # Two rows, x and y, with room for every pixel.


@inline
def edges_in(memory: Plane, height: int, width: int) -> Edges:
    """`memory` is three bare rows of (height + 2) * (width + WIDTH) floats. The width is a multiple of WIDTH."""
    tiles, met_bytes = height // _TILE_ROWS + 1, (height + 2) * (width + WIDTH)
    met, marked = recast(memory, np.uint8, width + WIDTH), from_row(recast(memory, np.uint8, met_bytes), 1)
    for start in range(0, 2 * met_bytes, WIDTH):
        clear(met, 0, start)
    return Edges(
        recast(marked, np.uint16, tiles * _TILE_ROWS),
        recast(marked, np.int64, tiles),
        recast(from_row(marked, 1), np.uint16, tiles * _TILE_ROWS),
        met,
        from_row(memory, 1),
    )


@inline
def mark(edges: Edges, strip: int, y: int, marked: int, blank: int) -> None:
    edges.marked[strip, y], edges.blank[strip, y] = marked, blank


@device
def mark_all(edges: Edges, window: Window) -> None:
    for strip in strips(window):
        for y in range(window.top, window.bottom):
            mark(edges, strip, y, edges.blank[strip, y], 0)


@device
def mark_tips(edges: Edges, window: Window) -> None:
    """Mark the blank pixels whose neighbour's nearest samples met the shape: a tip can enter between two corners."""
    met = edges.met
    for strip in strips(window):
        x = strip * WIDTH
        for y in range(window.top, window.bottom):
            beside = lacks(met, y + 1, x, _RIGHT) & lacks(met, y + 1, x + 2, _LEFT)
            unreached = bits(beside & lacks(met, y, x + 1, _BOTTOM) & lacks(met, y + 2, x + 1, _TOP))
            blank = edges.blank[strip, y]
            mark(edges, strip, y, blank & ~unreached, blank & unreached)


@device
def enqueue(edges: Edges, window: Window, count: int) -> int:
    """Move the marked pixels to the queue, after the `count` that it has, and count them all."""
    for strip in strips(window):
        for tile in range(window.top // _TILE_ROWS, (window.bottom + _TILE_ROWS - 1) // _TILE_ROWS):
            x, y = np.float32(strip * WIDTH), np.float32(tile * _TILE_ROWS)
            word, edges.tiles[strip, tile] = edges.tiles[strip, tile], 0
            while word:
                edges.queue[0, count] = x + _COLUMN_OF_BIT[trailing_zeros(word)]
                edges.queue[1, count] = y + _ROW_OF_BIT[trailing_zeros(word)]
                count += 1
                word &= word - 1
    return count


@device
def forget(edges: Edges, window: Window) -> None:
    for strip in strips(window):
        for y in range(window.top, window.bottom):
            clear(edges.met, y + 1, strip * WIDTH + 1)
