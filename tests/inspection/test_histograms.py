import numpy as np
import pytest

from worldgen.inspection.histograms import Columns, changed_shares, differ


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
    """Three rows of two views."""
    present = {"x": np.array([1, 1, 1, 1, 0, 0], bool)}
    before, after = (Columns({"x": np.array(x)}, present) for x in ([0, 0, 0, 0, 0, 0], [0, 1, 0, 0, 1, 1]))
    assert changed_shares(before, after, 3) == {"x": 1 / 3}
