"""Turn the labels of shapes and pictures, with the indices of members, into rows of a stock that holds them."""

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from .inputs import DEFAULTS, INDEX_OF, PLACES
from .library import Catalogue, Library, Numbers

if TYPE_CHECKING:
    from .preparing.stock import Stock

_NEW_AT_ONCE = 64  # Members that one call of the kernel may add. It bounds how far a shelf outgrows its limit.
_NAMES = {PLACES[name]: name for name in INDEX_OF}
_IS_SHAPE, _IS_PICTURE = np.zeros((2, *DEFAULTS.shape), np.bool_)
for _place, _name in _NAMES.items():
    (_IS_SHAPE if _name.endswith("_shape") else _IS_PICTURE)[_place] = True


def stocked_parts(
    library: Library,
    inputs: Mapping[str, NDArray[Any]],
    places: NDArray[np.int64],
    given: NDArray[np.float64],
    side: int,
) -> Iterator[tuple[slice, NDArray[np.float64], "Stock"]]:
    """Runs of rows, each with its values as the kernel takes them, and its stock. `given` has a row for each place."""
    kinds = [np.flatnonzero(is_kind[places[:, 0], places[:, 1]]) for is_kind in (_IS_SHAPE, _IS_PICTURE)]
    numbers: list[Numbers] = []
    catalogues: list[Catalogue[Any]] = [library.shapes, library.pictures]
    for catalogue, own in zip(catalogues, kinds, strict=True):
        numbers.append(given[own].astype(np.intp))
        for row, (thing, column) in enumerate(places[own] if catalogue.collections else ()):
            numbers[-1][row] = catalogue.numbers(numbers[-1][row], inputs.get(INDEX_OF[_NAMES[thing, column]], 0.0))
    keys, count = library.keys(*numbers), given.shape[1]
    step = max(1, _NEW_AT_ONCE // sum(map(len, kinds))) if library.lacks_members(keys, side) else max(count, 1)
    for start in range(0, count, step):
        rows = slice(start, start + step)
        keys = keys if step >= count else library.keys(*(each[:, rows] for each in numbers))
        (stock, row_of), values = library.stock(keys, side), given[:, rows].copy() if keys or step < count else given
        for is_shape, own, each in zip((True, False), kinds, numbers, strict=True):
            if found := [key for key in keys if key[0] == is_shape]:
                table = np.arange(each.max() + 1)  # What needs no preparing has its number as its row.
                table[[number for _, number in found]] = [row_of[key] for key in found]
                values[own] = table[each[:, rows]]
        yield rows, values, stock
