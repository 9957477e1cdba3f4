import numpy as np
import pytest
from scipy import stats

from tests.helpers import scene_of
from worldgen.causal.regime import Regime
from worldgen.causal.spans import span_of, typical_state


def span(rows=None, **variable):
    scene = scene_of(factors={"x": variable})
    return span_of(scene.variables["x"].domain, typical_state(Regime(scene).model).values[:rows, 0])


def ends(**variable):
    found = span(**variable)
    return found.low, found.high


@pytest.mark.parametrize("rows", [30, 1000, None])
def test_ends_that_are_reached_are_kept(rows):
    assert ends(rows=rows, range=[0.75, 1.25]) == (0.75, 1.25)
    assert ends(rows=rows, range=[-1, 1], **{"is": "normal(0, 1)"}) == (-1, 1)
    assert span(rows, levels=[1, 2, 5]).levels == (1, 2, 5)


def test_an_end_that_is_never_reached_changes_nothing():
    narrow, wide = (ends(range=[-bound, bound], **{"is": "normal(2, 3)"}) for bound in (100, 1e6))
    assert narrow == wide == pytest.approx(stats.norm(2, 3).ppf([0.001, 0.999]), abs=0.5)
    assert ends(range=[0, 1e6], **{"is": "normal(0, 1)"}) == (0, pytest.approx(3.09, abs=0.2))


def test_levels_that_never_occur_are_left_out():
    found = span(levels={"from": -500, "to": 500, "count": 1001}, **{"is": "uniform(-2.4, 3.4)"})
    assert found.levels == (-2, -1, 0, 1, 2, 3)


def test_cycles_constants_and_rare_values():
    assert ends(range=[0, 360], period=360, **{"is": "normal(90, 1)"}) == (0, 360)
    assert ends(range=[-9, 9], **{"is": "2"}) == (2, 2)
    domain = scene_of(factors={"x": {"range": [-9, 9]}}).variables["x"].domain
    assert span_of(domain, np.append(np.zeros(9999), 1)).high == 1
