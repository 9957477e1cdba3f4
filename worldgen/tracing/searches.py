"""Loops over numbered tries, of which each row takes as many as it needs. A trace records the body of the loop once."""

from collections.abc import Callable, Iterator
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ..columns import EVERY_ROW, is_traced
from ..portable import Floats
from .instructions import Op

Mask: TypeAlias = NDArray[np.bool_]
Integers: TypeAlias = NDArray[np.int64]
Places: TypeAlias = Integers | slice
# From m rows' places and k tries' numbers, (1, k), to the tries that are allowed, (m, k), and their values, (w, m, k).
Try: TypeAlias = Callable[[Places, Integers], tuple[Mask, Floats]]

_FIRST_TRIES, _GROWTH = 4, 8  # These change the time, and no result.
_BLOCK_TRIES = 2**14  # Of all the rows that are worked on at once.


def first_allowed(attempt: Try, counts: Integers, width: int) -> tuple[Mask, Floats]:
    """Which rows have an allowed try among their `counts`, and the values of the first, or else of try 0, (w, n)."""
    if is_traced(counts):
        found, _, values = _recorded(Op.FIRST, attempt, counts, np.zeros(1), 0)
        return found, values
    found, values = np.zeros(len(counts), bool), np.zeros((width, len(counts)))
    left, start = np.flatnonzero(counts), 0
    while len(left):
        numbers = np.arange(start, min(_GROWTH * start or _FIRST_TRIES, counts.max()))
        for some in _blocks(left, len(numbers)):
            allowed, tried = attempt(some, numbers[None])
            allowed = allowed & (numbers < counts[some, None])
            found[some] = hits = np.asarray(allowed.any(axis=1))
            taken = np.flatnonzero(hits | (start == 0))
            values[:, some[taken]] = tried[:, taken, allowed.argmax(axis=1)[taken]]
        start += len(numbers)
        left = left[~found[left] & (counts[left] > start)]
    return found, values


def least_allowed(attempt: Try, where: Mask, count: int, bound: Floats, width: int) -> tuple[Mask, Integers, Floats]:
    """Search the rows `where` for the allowed try with the least *cost*, which is its first value, below `bound`.

    This gives the rows that have one, how many tries cost less than it or than the bound, and its values, (w, n).
    The first of equals wins.
    """
    if is_traced(where):
        return _recorded(Op.LEAST, attempt, np.where(where, count, 0), bound, count)
    found, below, values = np.zeros(len(where), bool), np.zeros(len(where), np.int64), np.zeros((width, len(where)))
    for some in _blocks(np.flatnonzero(where), count):
        allowed, tried = attempt(some, np.arange(count)[None])
        costs, each = np.where(allowed, tried[0], np.inf), np.arange(len(some))
        least = costs[each, best := costs.argmin(axis=1)]
        found[some], values[:, some] = least < bound[some], tried[:, each, best]
        below[some] = np.count_nonzero(tried[0] < np.minimum(least, bound[some])[:, None], axis=1)
    return found, below, values


def _blocks(places: Integers, tries: int) -> Iterator[Integers]:
    step = max(1, _BLOCK_TRIES // tries)
    return (places[at : at + step] for at in range(0, len(places), step))


def _recorded(op: Op, attempt: Try, counts: Any, bound: Any, most: int) -> tuple[Any, Any, Any]:
    trace, array = counts.traced_in, type(counts)

    def body(number: int) -> list[int]:
        results = attempt(EVERY_ROW, array(trace, [[number]], np.int64))
        return [step for result in results for step in counts.like(result).steps.ravel().tolist()]

    with trace.only_where(counts.astype(bool).steps.item()):
        found, below, *values = trace.search(op, body, counts.steps.item(), counts.like(bound).steps.item(), most)
    return array(trace, [found], bool), array(trace, [below], np.int64), array(trace, np.c_[values], np.float64)
