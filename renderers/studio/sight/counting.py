"""From columns of inputs to each object's count of pixels."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..inputs import INDEX_OF, MOST_OBJECTS, OBJECT_IN, PLACES, SOLIDS, THING
from ..library import Library
from .outlines import SOLID, Outline, joined, outline_of

_BLOCK_ROWS = 256  # Their tables fit in the processor's cache.
_MOST_OUTLINES = 8192  # That a library keeps.


def visible_pixels(
    defaults: NDArray[np.float64],
    library: Library,
    inputs: Mapping[str, NDArray[Any]],
    members: Mapping[str, NDArray[Any]],
    size: tuple[int, int],
    enough: int,
) -> dict[str, NDArray[np.float64]]:
    """`inputs` have places in the table, and `members` may have the objects' indices."""
    columns = np.array(list(inputs.values()), np.float64)
    things, properties = np.array([PLACES[name] for name in inputs]).T
    is_seen = things < THING.lamp1
    counts = np.empty((columns.shape[1], MOST_OBJECTS))
    indices = np.zeros(counts.shape)
    for place in range(MOST_OBJECTS if library.shapes.collections else 0):
        indices[:, place] = members.get(INDEX_OF[f"object{place + 1}_shape"], 0.0)
    for start in range(0, len(counts), _BLOCK_ROWS):
        from .kernel import KERNEL  # Not for no rows, which is how a scene that loads asks for the names.

        block = slice(start, start + _BLOCK_ROWS)
        tables = defaults[None, : THING.lamp1].repeat(len(counts[block]), axis=0)
        tables[:, things[is_seen], properties[is_seen]] = columns[is_seen, block].T
        numbers = library.shapes.numbers(tables[:, THING.object1 :, OBJECT_IN.shape], indices[block])
        used = np.union1d(np.arange(len(SOLIDS)), numbers)  # A solid keeps its number.
        tables[:, THING.object1 :, OBJECT_IN.shape] = np.searchsorted(used, numbers)
        KERNEL.load()(tables, *joined([_outline(library, n) for n in used.tolist()]), *size, enough, counts[block])
    return {f"object{number}": column for number, column in enumerate(counts.T, 1)}


def _outline(library: Library, number: int) -> Outline:
    if number in library.shapes.plain:
        return SOLID
    if (outline := library.outlines.get(number)) is None:
        if len(library.outlines) > _MOST_OUTLINES:
            library.outlines.clear()
        outline = library.outlines[number] = outline_of(library.shapes.named(number)[1])
    return outline
