import signal
import threading
import time

import pytest

from worldgen.threads import run_all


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
