"""Decide by the clock whether a stream works ahead. The batches are the same either way.

Another thread gains while the caller waits for a GPU, and loses while the caller's own Python needs the GIL. So a
*round* times one window of batches in each way, and keeps the faster for its other windows. Rounds go by the count of
batches alone: ranks wait for each other, so they all have to try the same way at once.
"""

import math
import time

_LEAST_ABSENCE = 5e-4  # Seconds. Handing a batch from one thread to another can take as long.
_TIMED = 12  # The last batches of a window. The ones before them may have been made in the other way.
_FIRST_WINDOWS, _GROWTH, _MOST_WINDOWS = 6, 4, 64  # Of a round. The first are short, since a loop starts slowly.


class Pacing:
    def __init__(self, prefetch: int) -> None:
        self._window, self._windows, self._count = prefetch + 1 + _TIMED, _FIRST_WINDOWS, 0
        self._arrived_at = self._left_at = -math.inf
        self._periods: tuple[list[float], list[float]] = [], []  # With work ahead, and without.
        self._gains = True

    def arrive(self) -> bool:
        """Note that the caller wants a batch, and say whether to begin later ones."""
        if self._count == self._window * self._windows:
            self._windows, self._count, self._periods = min(_GROWTH * self._windows, _MOST_WINDOWS), 0, ([], [])
        now, window = time.perf_counter(), self._count // self._window
        if window < 2:
            self._periods[window].append(now - self._arrived_at)
        elif self._count == 2 * self._window:
            # Without the longest, which may hold a validation or a checkpoint.
            ahead, plain = (sum(sorted(own[-_TIMED:])[:-1]) for own in self._periods)
            self._gains = ahead <= plain
        self._count, self._arrived_at = self._count + 1, now
        return (window == 0 if window < 2 else self._gains) and now - self._left_at > _LEAST_ABSENCE

    def leave(self) -> None:
        self._left_at = time.perf_counter()
