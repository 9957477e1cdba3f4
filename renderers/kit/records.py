"""Kernels keep their records in the rows of plain arrays. This gives the fields of such a row their names."""

import itertools
from collections import namedtuple
from typing import Any, cast


def record(**widths: int) -> Any:
    """Each field's offset, when they lie one after another, and the whole `size`. To a kernel they are constants.

    >>> record(centre=3, radius=1)
    Record(centre=0, radius=3, size=4)
    """
    return cast(Any, namedtuple("Record", [*widths, "size"]))(0, *itertools.accumulate(widths.values()))
