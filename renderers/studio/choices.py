"""Turn the labels of shapes and pictures, with the indices of members, into rows of a stock that holds them."""

from collections.abc import Iterator, Mapping
from functools import lru_cache
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from .inputs import INDEX_OF, PLACES
from .library import Library

if TYPE_CHECKING:
    from .preparing.stock import Stock

_NEW_AT_ONCE = 64  # Members that one call of the kernel may add. It bounds how far a shelf outgrows its limit.
_NAMES = {PLACES[name]: name for name in INDEX_OF}


@lru_cache(maxsize=64)
def _choosing(places: bytes, first_picture: int) -> tuple[NDArray[np.intp], list[str], NDArray[np.intp]]:
    """Which of these places have a shape or a picture, their inputs' names, and the numbers of their first labels."""
    names = [_NAMES.get((thing, column), "") for thing, column in np.frombuffer(places, np.int64).reshape(-1, 2)]
    own = np.flatnonzero(list(map(bool, names)))
    firsts = np.array([0 if names[row].endswith("_shape") else first_picture for row in own], np.intp)
    return own, [names[row] for row in own], firsts[:, None]


def stocked_parts(
    library: Library,
    inputs: Mapping[str, NDArray[Any]],
    places: NDArray[np.int64],
    given: NDArray[np.float64],
    side: int,
) -> Iterator[tuple[slice | None, NDArray[np.float64], "Stock"]]:
    """Runs of rows, or None for all, each with its values as the kernel takes them, and its stock.

    `given` has the values of each place, and is used up.
    """
    own, names, firsts = _choosing(places.tobytes(), library.pictures.first)
    numbers = given.take(own, axis=0).astype(np.intp) + firsts
    for row, name in enumerate(names if library.has_members else ()):
        catalogue = library.shapes if name.endswith("_shape") else library.pictures
        numbers[row] = catalogue.numbers(given[own[row]], inputs.get(INDEX_OF[name], 0.0))
    if not (library.has_members and library.lacks(numbers, side)):
        stock, given[own] = library.stock(numbers, side)
        yield None, given, stock
        return
    for start in range(0, given.shape[1], step := max(1, _NEW_AT_ONCE // len(own))):
        values = given[:, start : start + step].copy()
        stock, values[own] = library.stock(numbers[:, start : start + step], side)
        yield slice(start, start + step), values, stock
