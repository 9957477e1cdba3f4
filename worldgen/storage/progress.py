"""The progress bar of work that goes through a data set's rows."""

import os
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from tqdm import tqdm


class PlainBar(tqdm):  # type: ignore[type-arg]
    """A progress bar that leaves no thread behind, nor fixes multiprocessing's start method as tqdm's lock would."""

    monitor_interval = 0


PlainBar.set_lock(threading.RLock())


@contextmanager
def progress_bar(rows: int, delay: float = 0.0) -> Iterator[Callable[[int], object]]:
    """Show a bar on stderr if that is a terminal, after `delay` seconds, and give the function that advances it."""
    with PlainBar(total=rows, unit=" rows", unit_scale=True, disable=not os.isatty(2), leave=False, delay=delay) as bar:
        yield bar.update
