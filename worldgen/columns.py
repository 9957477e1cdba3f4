"""Steps on columns that NumPy's own syntax cannot hand to a traced array (see `tracing`)."""

from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Some: TypeAlias = NDArray[np.bool_] | slice  # Picks rows from a column.
EVERY_ROW = slice(None)


def is_traced(array: Any) -> bool:
    return hasattr(array, "traced_in")


def may_hold(where: NDArray[np.bool_]) -> bool:
    """Whether it holds in any row, as it always may in a trace. This guards work that leaves other rows alone."""
    return is_traced(where) or bool(where.any())


def take(table: NDArray[Any], *positions: Any) -> NDArray[Any]:
    """Look up `table[positions]`. Each position is a number or has one for each row, and none is negative."""
    traced = next(filter(is_traced, positions), None)
    found: NDArray[Any] = table[positions] if traced is None else traced.look_up(table, positions)
    return found


def fill_where(column: NDArray[Any], where: Any, values_in: Callable[[Some], NDArray[Any]]) -> None:
    """Set `column[where]` to `values_in(where)`, so that the other rows cause no error. None is every row."""
    if is_traced(where):
        where.fill(column, lambda: values_in(EVERY_ROW))
    elif where is None or where.all():
        column[:] = values_in(EVERY_ROW)
    elif where.any():
        column[where] = values_in(where)
