"""The rows of a store that meet `--given` and `--split`. They are searched for, and never drawn."""

import time
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from ..causal.model import State
from ..causal.regime import Regime, satisfied
from ..datasets.source import RowSource
from ..errors import WorldgenError
from ..inspection.histograms import columns_of
from ..inspection.pictures.joint import scene_of
from ..inspection.probes import typical_rows
from ..spec.interventions import Condition, read_conditions

_SECONDS = 5.0  # For one search.
_PART_ROWS, _GROWTH = 1024, 4


class Page(NamedTuple):
    numbers: list[int]
    previous: int | None  # The row at which that page starts, if there is one.
    next: int | None


class Search:
    def __init__(self, source: RowSource, flags: Iterable[tuple[str, str]]) -> None:
        self._source, self._length = source, source.manifest.rows
        self._conditions: list[Condition] = []
        self._last_page: list[int] = []
        for name, text in flags:
            self._scene = scene = scene_of(source.manifest.origin)
            is_split = name == "split"
            self._conditions += (
                Regime(scene).in_split(text).split_condition if is_split else read_conditions(scene, text)
            )
        self.text = " and ".join(condition.text for condition in self._conditions)

    def page(self, start: int, count: int) -> Page:
        """The first rows from `start` on. A search that runs out of time gives fewer, and the next page goes on."""
        if start >= self._length:
            raise WorldgenError(f"the store's last row is {self._length - 1}")
        found, left = self._first(range(start, self._length), count + 1)
        if not found:
            advice = f'; to search on, put {left.start} under "From row"' if left else ""
            last = left.start - 1 if left else self._length - 1
            raise WorldgenError(f"no stored row from {start:,} to {last:,} meets {self.text}{advice}")
        earlier, unsearched = self._first(range(start - 1, -1, -1), count)
        self._last_page = found[:count]
        previous = earlier[-1] if earlier else 0 if unsearched else None
        return Page(found[:count], previous, found[count] if found[count:] else left.start if left else None)

    def typical(self, count: int, seed: int) -> Sequence[int]:
        """Up to so many rows, from all over the store."""
        tried, end = count, time.monotonic() + _SECONDS / _GROWTH
        while len(found := self._kept(typical_rows(self._source, tried, seed))) < count:
            if tried >= self._length or time.monotonic() > end:
                return found or self._last_page or self.page(0, count).numbers
            tried *= _GROWTH
        return sorted(np.random.default_rng(seed).choice(found, count, replace=False).tolist())

    def _first(self, rows: range, count: int) -> tuple[list[int], range]:
        """The first of the rows that meet the conditions, and those that were not looked at."""
        found, end = list[int](), time.monotonic() + _SECONDS
        while rows and len(found) < count:
            found, rows = found + self._kept(rows[:_PART_ROWS]), rows[_PART_ROWS:]
            if time.monotonic() > end:
                break
        return found[:count], rows

    def _kept(self, numbers: Sequence[int]) -> list[int]:
        """As in a world, a condition has to hold in every view of a row."""
        if not self._conditions:
            return list(numbers)
        rows = np.array(numbers, np.int64)
        columns = columns_of(self._scene, self._source.describe(rows)).values
        views = State.empty(self._scene, rows.repeat(self._source.manifest.views or 1))
        views.values[:] = np.stack([columns[name] for name in self._scene.variables], axis=1)
        return list(rows[satisfied(self._scene, self._conditions, views).reshape(len(rows), -1).all(axis=1)].tolist())
