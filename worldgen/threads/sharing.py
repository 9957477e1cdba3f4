"""Share the rows of a batch among as many threads as its measured time repays."""

import math
import time
from collections.abc import Callable, Iterator

from ..columns import EVERY_ROW
from .jobs import run_all, thread_count

# About as long as each thread holds the GIL for its part. With n threads, work of w seconds takes w / n + n times this.
_TURN_SECONDS = 8e-5
_KEPT_BACK = 0.15  # Of the rows that are left, for the next round of parts.
_PART_TURNS = 4  # Nothing is kept back for parts that would be shorter than so many turns.
_LEAST_GAIN = 1.1  # Cores kept busy. Work that keeps fewer busy holds the GIL, or the other cores are taken.
_FREE_FAILURES, _LONGEST_REST = 2, 32  # Calls.
_BYTES_PER_SECOND = 1e9  # A first guess, before any row has been timed.


class Sharing:
    """The timings of one kind of work. They decide only which thread does which rows."""

    def __init__(self, row_bytes: int, turn_seconds: float = _TURN_SECONDS) -> None:
        self._row_seconds, self._turn_seconds = row_bytes / _BYTES_PER_SECOND, turn_seconds
        self._failures = self._rest = 0

    def run(self, work: Callable[[slice], None], rows: int, threads: int | None) -> None:
        """Call `work` on parts that cover each row once, on at most so many threads. One part is `EVERY_ROW`."""
        if rows < 2 or threads == 1:
            work(EVERY_ROW)
            return
        repaid = min(rows, int(math.sqrt(rows * self._row_seconds / self._turn_seconds)))
        threads = 1 if repaid < 2 or self._rest else min(repaid, thread_count(threads))
        seconds: list[float] = []

        def timed(part: slice) -> None:
            start = time.thread_time()  # Unlike the wall clock, it does not grow while threads wait for each other.
            work(part)
            seconds.append(time.thread_time() - start)

        if threads == 1:
            self._rest = max(0, self._rest - 1)
            timed(EVERY_ROW)
        else:
            start = time.perf_counter()
            run_all(timed, self._parts(rows, threads), threads)
            self._failures = 0 if sum(seconds) > _LEAST_GAIN * (time.perf_counter() - start) else self._failures + 1
            self._rest = min(max(0, self._failures - _FREE_FAILURES) ** 2, _LONGEST_REST)
        if total := sum(seconds):  # The clock of Windows is too coarse for short work.
            self._row_seconds = total / rows

    def _parts(self, rows: int, threads: int) -> Iterator[slice]:
        """Rounds of a part for each thread. They shrink, so that the threads finish together although rows differ."""
        turn, start = self._turn_seconds / self._row_seconds, 0  # In rows.
        while start < rows:
            share, first = (rows - start) / threads, start
            if share * _KEPT_BACK >= max(_PART_TURNS * turn, 0.5):
                share *= 1.0 - _KEPT_BACK
            delay = 0.0 if first else turn  # At first, each thread starts a turn after the one before.
            for count in range(1, threads + 1):
                end = min(rows, first + math.ceil(count * (share + delay * (threads - count) / 2)))
                if end > start:
                    yield slice(start, start := end)
