import numpy as np
import pytest

from worldgen.inspection.histograms import Columns, changes, counts_of, differ, heights_of
from worldgen.spec.domains import Domain


@pytest.mark.parametrize("rows", [5, 40, 2000])
def test_chance_does_not_pass_for_a_difference(rows):
    """Also where one sample is far smaller, and most bins are rare."""
    random, shares = np.random.default_rng(0), 0.6 ** np.arange(20)
    one, other = (random.multinomial(count, shares / shares.sum(), 1000) for count in (2000, rows))
    assert not any(map(differ, one, other))


def test_a_shift_of_a_fifth_of_the_rows_is_found():
    assert differ(np.array([1000, 1000]), np.array([800, 1200]))
    assert not differ(np.array([1000, 1000]), np.array([0, 0]))


def test_a_row_has_changed_if_a_view_that_has_the_variable_has():
    """Four rows of two views."""
    before = Columns({"x": np.array([0, 0, 0, 0, 0, 0, 0, 0])}, {"x": np.array([1, 1, 1, 1, 0, 0, 1, 1], bool)})
    after = Columns({"x": np.array([0, 1, 0, 0, 1, 1, 0, 1])}, {"x": np.array([1, 1, 1, 1, 0, 0, 1, 0], bool)})
    assert [own["x"].tolist() for own in changes(before, after, 4)] == [[1, 0, 0, 0], [0, 0, 0, 1]]


@pytest.mark.parametrize("count", [7, 41, 84, 1000])
def test_uniform_levels_have_level_bars(count):
    axis = Domain(0, count - 1, levels=tuple(map(float, range(count))))
    heights = heights_of(axis, counts_of(axis, Columns({"x": axis.values}, {"x": np.ones(count, bool)}), "x"))
    assert heights == pytest.approx(1 / min(count, 40))
