"""Expressions that are short, but would take very long to read."""

import pytest

import worldgen as wg
from tests.helpers import draw, scene_of

UNIT = {"range": [0, 1]}
LONG = f"max({'0,' * 900}0)"


@pytest.mark.parametrize("text", ["(0 < " * 30 + "a" + " < 1)" * 30, "(" * 12 + "a" + " in [0, 1, 0, 1, 0, 1])" * 12])
def test_comparisons_that_multiply(text):
    with pytest.raises(wg.SpecError, match="more than 20,000 steps"):
        scene_of(factors={"a": UNIT, "b": UNIT | {"is": text}})


@pytest.mark.parametrize("mechanism", [{"is": LONG}, {"next": LONG}, {"next": {"is": LONG}}])
def test_many_long_expressions(mechanism):
    with pytest.raises(wg.SpecError, match="100,000 characters in all"):
        scene_of(factors={f"v{i}": UNIT | mechanism for i in range(200)})


def test_the_steps_of_all_variables_count_together():
    costly = UNIT | {"is": "(0 < " * 11 + "a" + " < 1)" * 11}
    with pytest.raises(wg.SpecError, match=r"factors\.v\d: .* and those before it have more than 20,000 steps"):
        scene_of(factors={"a": UNIT} | {f"v{i}": costly for i in range(250)})


def test_a_long_name():
    with pytest.raises(wg.SpecError, match="at most 200 characters"):
        scene_of(factors={"a" * 201: UNIT})


def test_a_long_list_from_many_labels():
    labels = [f"l{i}" for i in range(10_000)]
    columns = draw(500, factors={"a": {"labels": labels}, "b": UNIT | {"is": f"a in [{', '.join(labels[:300])}]"}})
    assert columns["b"].any()
    assert (columns["b"] == (columns["a"] < 300)).all()
