"""Search for each row's first *attempt* that passes. Nothing depends on how many rows or attempts are tried at once."""

from collections.abc import Callable, Sequence
from typing import TypeAlias

import numpy as np

from .mechanisms import Rows
from .model import Mask, State

_WIDEST, _CHUNK = 4096, 2**15  # The attempts at one row, and at all rows, that are made at once.
_UNSIFTED = 8
# A pass over the graph costs about as much by itself as so many rows add: usually, and if each row is dear.
_FREE_ROWS, _FREE_DEAR_ROWS = 512, 128

# From places among the rows that are being drawn, and an attempt for each, to views and whether they pass.
Attempt: TypeAlias = Callable[[Rows, Rows], tuple[Sequence[State], Mask]]
# Leaves out, at less cost than making them, some of the attempts that would fail. It changes no result.
Sift: TypeAlias = Callable[[Rows, Rows], tuple[Rows, Rows]]


def first_passing(
    count: int,
    attempt: Attempt,
    most: int,
    sift: Sift | None = None,
    *,
    are_dear: bool = False,
    taken: Rows | None = None,
) -> tuple[Sequence[State], Mask]:
    """The views of `count` rows, and which rows found any within `most` attempts.

    If attempts `are_dear`, fewer are made at once. `taken`, which starts as zeros, gets those that passed.
    """
    views, found = attempt(np.arange(count), np.zeros(count, np.int64))
    free = _FREE_DEAR_ROWS if are_dear else _FREE_ROWS
    made, width = 1, min(max(2, free // max(1, count - int(np.count_nonzero(found)))), 16 if are_dear else _UNSIFTED)
    while made < most and not found.all():
        width, waiting = min(width, _WIDEST, most - made), np.flatnonzero(~found)
        for start in range(0, len(waiting), _CHUNK // width):
            places = waiting[start : start + _CHUNK // width]
            attempts = np.arange(made, made + width)[None].repeat(len(places), axis=0).ravel()
            places = places.repeat(width)
            if sift and width > _UNSIFTED:
                places, attempts = sift(places, attempts)
            if len(places):
                tried, passed = attempt(places, attempts)
                lucky, first = np.unique(places[passed], return_index=True)
                for view, candidates in zip(views, tried, strict=True):
                    view.put(lucky, candidates.take(np.flatnonzero(passed)[first]))
                found[lucky] = True
                if taken is not None:
                    taken[lucky] = attempts[passed][first]
        made, width = made + width, 4 * width
    return views, found


def first_sifted(count: int, sift: Sift) -> Rows:
    """Each row's first attempt that the sift keeps. A row that has none among the first few gets 0."""
    first, waiting, made = np.zeros(count, np.int64), np.arange(count), 0
    for width in 4, 16, 64:
        places, attempts = sift(waiting.repeat(width), np.tile(np.arange(made, made + width), len(waiting)))
        lucky, at = np.unique(places, return_index=True)
        first[lucky], made = attempts[at], made + width
        if not len(waiting := np.setdiff1d(waiting, lucky, assume_unique=True)):
            break
    return first
