import os
import signal
import threading
import time

import pytest

from worldgen.threads import Sharing, helpers, run_all


def test_each_job_runs_once():
    done = []
    run_all(done.append, range(500), threads=4)
    assert sorted(done) == list(range(500))


def test_an_error_stops_further_jobs():
    def work(job):
        if job == 3:
            raise ValueError(job)

    jobs = iter(range(10**8))
    with pytest.raises(ValueError, match="3"):
        run_all(work, jobs, threads=3)
    assert next(jobs, None) is not None


def test_no_job_outlives_the_call_however_often_it_is_interrupted():
    main, taken, finished = threading.main_thread(), threading.Event(), []

    def work(job):
        if threading.current_thread() is main:
            taken.wait()
            return
        taken.set()
        for _ in range(3):
            time.sleep(0.1)
            signal.pthread_kill(main.ident, signal.SIGINT)
        time.sleep(0.1)
        finished.append(job)

    with pytest.raises(KeyboardInterrupt):
        run_all(work, range(2), threads=2)
    assert len(finished) == 1


def two_at_once():
    """The helper that did one of two jobs which wait for each other."""
    meeting, workers = threading.Barrier(2, timeout=60), set()
    run_all(lambda _: (workers.add(threading.current_thread()), meeting.wait()), range(2), threads=2)
    (helper,) = workers - {threading.current_thread()}
    while helper.is_alive() and helper not in helpers._waiting:
        time.sleep(0.001)
    return helper


@pytest.mark.filterwarnings("ignore:.*multi-threaded.*fork")
def test_a_helper_is_used_again_until_a_fork(monkeypatch):
    monkeypatch.setattr(helpers, "_WAITING_SECONDS", 60)
    helper = two_at_once()
    assert two_at_once() is helper
    if not (child := os.fork()):
        try:
            os._exit(two_at_once() is helper)
        finally:
            os._exit(98)
    assert not helper.is_alive()
    assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == 0


def test_a_helper_without_work_ends(monkeypatch):
    monkeypatch.setattr(helpers, "_WAITING_SECONDS", 0.01)
    (helper := two_at_once()).join(60)
    assert not helper.is_alive()


class Clocks:
    """Work that takes a set time for each row, on clocks that only it moves."""

    def __init__(self, monkeypatch, row_seconds, holds_gil=False):
        self.own, self.wall, self.parts = threading.local(), 0.0, []
        self.row_seconds, self.holds_gil = row_seconds, holds_gil
        monkeypatch.setattr(time, "thread_time", lambda: getattr(self.own, "seconds", 0.0))
        monkeypatch.setattr(time, "perf_counter", lambda: self.wall)

    def work(self, part):
        part = range(self.rows)[part]
        seconds = len(part) * self.row_seconds
        self.own.seconds = time.thread_time() + seconds
        self.wall += seconds * self.holds_gil
        self.parts.append(part)

    def parts_of(self, sharing, rows, threads=16):
        self.rows, self.parts = rows, []
        sharing.run(self.work, rows, threads)
        assert sorted(row for part in self.parts for row in part) == list(range(rows))
        return len(self.parts)


@pytest.mark.parametrize(("row_seconds", "least", "most"), [(1e-6, 1, 1), (1.2e-5, 3, 3), (2e-3, 16, 64)])
def test_rows_are_shared_by_their_time_and_not_by_their_bytes(monkeypatch, row_seconds, least, most):
    clocks = Clocks(monkeypatch, row_seconds)
    for row_bytes in 1, 10**7:
        clocks.parts_of(sharing := Sharing(row_bytes), 64)
        assert least <= clocks.parts_of(sharing, 64) <= most
        assert clocks.parts_of(sharing, 64, threads=1) == 1


@pytest.mark.parametrize("threads", [2, 3, 16])
@pytest.mark.parametrize(("rows", "row_seconds"), [(4096, 1.6e-6), (1024, 6e-6), (1000, 1e-4), (65, 1e-3)])
def test_threads_that_take_the_parts_in_turn_end_together(monkeypatch, rows, row_seconds, threads):
    clocks, sharing, turn = Clocks(monkeypatch, row_seconds), Sharing(10**7), 8e-5
    for _ in range(2):
        count = clocks.parts_of(sharing, rows, threads)
    ends = [turn * number for number in range(min(count, threads))]  # They start one after another.
    for part in sorted(clocks.parts, key=lambda part: part.start):
        ends[ends.index(min(ends))] += len(part) * row_seconds
    assert max(ends) - min(ends) <= turn + 2 * row_seconds


def test_work_that_gains_nothing_from_threads_is_seldom_shared_until_it_does(monkeypatch):
    clocks, sharing = Clocks(monkeypatch, 1e-3, holds_gil=True), Sharing(10**6)
    assert sum(clocks.parts_of(sharing, 8, 2) > 1 for _ in range(200)) < 15
    clocks.holds_gil = False
    assert min([clocks.parts_of(sharing, 8, 2) for _ in range(50)][35:]) > 1
