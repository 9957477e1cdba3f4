"""A stream works ahead only while that makes the loop faster. The clock here moves only when a test moves it."""

import threading
import time

import numpy as np
import pytest

import worldgen as wg
from worldgen.torch import stream
from worldgen.torch.pacing import Pacing


def ways(monkeypatch, seconds_of, count, prefetch=2):
    """Whether each batch works ahead, in a loop whose steps take `seconds_of(step, works_ahead)`."""
    pacing, found, clock = Pacing(prefetch), [], [0.0]
    monkeypatch.setattr(time, "perf_counter", lambda: clock[0])
    for step in range(count):
        found.append(pacing.arrive())
        pacing.leave()
        clock[0] += seconds_of(step, found[-1])
    return np.array(found)


@pytest.mark.parametrize("prefetch", [1, 2, 64])
@pytest.mark.parametrize("gains", [True, False])
def test_nearly_all_batches_are_made_in_the_faster_way(monkeypatch, gains, prefetch):
    found = ways(monkeypatch, lambda _, ahead: 0.01 if ahead == gains else 0.011, 20_000, prefetch)
    assert 0.97 < np.mean(found == gains) < 1


def test_it_follows_a_loop_that_changes(monkeypatch):
    found = ways(monkeypatch, lambda step, ahead: 0.01 if ahead == (step > 3000) else 0.02, 7000)
    assert found[:3000].mean() < 0.03
    assert found[4000:].mean() > 0.97


def test_pauses_do_not_mislead_it(monkeypatch):
    found = ways(monkeypatch, lambda step, ahead: 60 * (step % 23 == 0) + (0.01 if ahead else 0.011), 20_000)
    assert found.mean() > 0.97


def test_ranks_that_chose_differently_still_try_each_way_at_the_same_steps(monkeypatch):
    first, second = (ways(monkeypatch, lambda _, ahead, own=own: 2 - (ahead == own), 5000) for own in (True, False))
    assert np.sum(first & second) == np.sum(second) > 0
    assert np.sum(~first & ~second) == np.sum(~first) > 0


def test_a_stream_that_changes_its_way_makes_each_batch_once_and_in_order(monkeypatch):
    made, clock = [], [0.0]
    monkeypatch.setattr(time, "perf_counter", lambda: clock[0])

    def note(batch):
        made.append((batch[0][0], threading.current_thread().name == "worldgen"))
        return batch

    batches = stream(wg.load("mixing").samples(1).select("index", transform=note), 1, prefetch=2)
    for step in range(200):
        assert next(batches)[0].item() == step
        clock[0] += 2 if made[step][1] else 1
    rows, on_thread = np.transpose(made)
    assert rows.tolist() == list(range(200))
    assert on_thread[:10].all()
    assert 30 < on_thread.sum() < 40  # One window of each of two rounds.
