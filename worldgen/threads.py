"""Run jobs on threads that live no longer than the call, so that a later fork inherits none."""

import os
import sys
import threading
from collections.abc import Callable, Iterable
from typing import Any, TypeVar

from .errors import whole_number

Job = TypeVar("Job")


def checked_threads(threads: Any) -> int | None:
    return None if threads is None else whole_number("threads", threads, 1, 1024)


def thread_count(asked: int | None) -> int:
    """By default every core that the process may use; but one in a worker process, whose siblings use the rest."""
    if asked is not None:
        return asked
    if (multiprocessing := sys.modules.get("multiprocessing")) and multiprocessing.current_process().daemon:
        return 1
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def run_all(work: Callable[[Job], None], jobs: Iterable[Job], threads: int) -> None:
    """The calling thread is one of the `threads`. After an error or Ctrl-C, jobs under way finish and no more start."""
    queue = iter(jobs)
    lock = threading.Lock()
    errors: list[BaseException] = []

    def serve() -> None:
        try:
            while not errors:
                with lock:
                    job = next(queue, None)
                if job is None:
                    return
                work(job)
        except BaseException as error:
            errors.append(error)

    helpers = []
    try:
        for _ in range(threads - 1):
            helper = threading.Thread(target=serve, name="worldgen")
            helper.start()
            helpers.append(helper)
        serve()
    except BaseException as error:
        errors.append(error)
    for helper in helpers:
        helper.join()
    if errors:
        raise errors[0]
