"""Searches give what a plain loop does, in NumPy and in the kernel."""

import numpy as np
import pytest

from worldgen.tracing import Program, first_allowed, least_allowed


def tries(seeds, numbers):
    """A cost with many ties, a second value, and a third that is the same in every try."""
    return (seeds + 37.0 * numbers * numbers) % 101.0, seeds + numbers, seeds + 0.0 * numbers


def attempt_for(seeds, limits):
    def attempt(places, numbers):
        cost, other, _ = tries(seeds[places, None], numbers)
        same = np.broadcast_to(seeds[places, None], cost.shape)
        return other * 7.0 % 211.0 < limits[places, None], np.stack([cost, other, same])

    return attempt


def allowed_in(seed, limit, count):
    return [number for number in range(count) if (seed + number) * 7 % 211 < limit]


def rows(count):
    random = np.random.default_rng(count)
    return random.integers(0, 1000, count).astype(float), random.choice([0.0, 1.0, 3.0, 30.0, 211.0], count), random


@pytest.mark.parametrize("count", [1, 3, 65, 300])
@pytest.mark.parametrize("path", ["plain", "compiled"])
def test_the_first_allowed_try(paths, path, count):
    def search(seeds, limits, counts):
        found, values = first_allowed(attempt_for(seeds, limits), counts, 3)
        return found, values.T

    seeds, limits, random = rows(count)
    counts = random.choice([256, 0, 1, 4, 65], count)
    found, values = getattr(paths, path)(lambda: Program()(search, seeds, limits, counts))
    assert paths.finished == (path == "compiled")
    for row in range(count):
        numbers = allowed_in(seeds[row], limits[row], counts[row])
        assert found[row] == bool(numbers)
        assert not counts[row] or tuple(values[row]) == tries(seeds[row], min(numbers, default=0))


@pytest.mark.parametrize(("count", "most"), [(1, 200), (140, 1), (140, 64), (30, 1000)])
@pytest.mark.parametrize("path", ["plain", "compiled"])
def test_the_allowed_try_that_costs_least(paths, path, count, most):
    def search(seeds, limits, where, bounds):
        found, below, values = least_allowed(attempt_for(seeds, limits), where, most, bounds, 3)
        return found, below, values.T

    seeds, limits, random = rows(count)
    where, bounds = random.random(count) < 0.8, random.choice([np.inf, 20.0, 2.0], count)
    found, below, values = getattr(paths, path)(lambda: Program()(search, seeds, limits, where, bounds))
    assert paths.finished == (path == "compiled")
    assert not found[~where].any()
    for row in np.flatnonzero(where):
        own = [tries(seeds[row], number) for number in allowed_in(seeds[row], limits[row], most)]
        best = min((values for values in own if values[0] < bounds[row]), default=None)
        assert (tuple(values[row]) if found[row] else None) == best
        assert below[row] == (tries(seeds[row], np.arange(most))[0] < (best[0] if best else bounds[row])).sum()


@pytest.mark.parametrize(("counts", "fails"), [([5, 5], True), ([5, 0], False)])
def test_a_try_that_fails_is_left_to_numpy_unless_its_row_does_not_search(paths, counts, fails):
    def search(limits, counts):
        def attempt(places, numbers):
            values = numbers + limits[places, None]
            if not (values >= 0.0).all():
                raise ValueError("negative")
            return values > 2.0, values[None]

        return (first_allowed(attempt, counts, 1)[1][0],)

    def run():
        return paths.compiled(lambda: Program()(search, np.array([0.0, -1.0]), np.array(counts)))

    if fails:
        with pytest.raises(ValueError, match="negative"):
            run()
    else:
        assert run()[0][0] == 3.0
    assert (paths.finished, paths.stopped) == (not fails, fails)
