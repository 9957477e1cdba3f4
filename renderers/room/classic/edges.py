"""Keep track of the *edges* of a silhouette: the pixels that need samples of their own.

Sets of pixels are bits, a 16-bit word for each row of each strip. Testing pixels one by one would take branches that
a processor cannot predict.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from worldgen.compiling import allocating, device, inline

from ...kit.antialiasing import SAMPLES
from ...kit.lanes import WIDTH, Plane, bits, clear, lacks, trailing_zeros
from .window import Window, strips

# The samples near each side, a bit each.
_LEFT, _TOP = (sum(1 << i for i, offset in enumerate(offsets) if offset < 0.35) for offsets in SAMPLES.T)
_RIGHT, _BOTTOM = (sum(1 << i for i, offset in enumerate(offsets) if offset > 0.65) for offsets in SAMPLES.T)

_TILE_ROWS = 64 // WIDTH  # A *tile* is as many rows of a strip as make one 64-bit word.
_ROW_OF_BIT, _COLUMN_OF_BIT = np.divmod(np.arange(64, dtype=np.float32), WIDTH)


class Edges(NamedTuple):
    marked: NDArray[np.uint16]  # By strip and row: the edges that are not yet queued. Empty between silhouettes.
    tiles: NDArray[np.int64]  # The same memory.
    blank: NDArray[np.uint16]  # The pixels that no ray has shown to meet the shape, and that are not edges.
    met: NDArray[np.uint8]  # At [y + 1, x + 1], which of an edge's samples met the shape. Zero between silhouettes.
    queue: Plane  # Two rows, x and y, with room for every pixel.


@allocating
def new_edges(height: int, width: int) -> Edges:
    """The width is a multiple of WIDTH."""
    shape = width // WIDTH, (height // _TILE_ROWS + 1) * _TILE_ROWS
    marked, blank = np.zeros(shape, np.uint16), np.zeros(shape, np.uint16)
    met = np.zeros((height + 2, width + WIDTH), np.uint8)
    return Edges(marked, marked.view(np.int64), blank, met, np.empty((2, height * width + WIDTH), np.float32))


@inline
def mark(edges: Edges, strip: int, y: int, marked: int, blank: int) -> None:
    place = np.uint64(strip), np.uint64(y)  # Unsigned, so that Numba need not look for negative indices.
    edges.marked[place], edges.blank[place] = marked, blank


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
            blank = edges.blank[np.uint64(strip), np.uint64(y)]
            mark(edges, strip, y, blank & ~unreached, blank & unreached)


@device
def enqueue(edges: Edges, window: Window) -> int:
    """Move the marked pixels to the start of the queue, and count them."""
    count = 0
    for strip in strips(window):
        for tile in range(window.top // _TILE_ROWS, (window.bottom + _TILE_ROWS - 1) // _TILE_ROWS):
            place, x, y = (np.uint64(strip), np.uint64(tile)), np.float32(strip * WIDTH), np.float32(tile * _TILE_ROWS)
            word, edges.tiles[place] = edges.tiles[place], 0
            while word:
                edges.queue[0, np.uint64(count)] = x + _COLUMN_OF_BIT[trailing_zeros(word)]
                edges.queue[1, np.uint64(count)] = y + _ROW_OF_BIT[trailing_zeros(word)]
                count += 1
                word &= word - 1
    return count


@device
def forget(edges: Edges, window: Window) -> None:
    for strip in strips(window):
        for y in range(window.top, window.bottom):
            clear(edges.met, y + 1, strip * WIDTH + 1)
