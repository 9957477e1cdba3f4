import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.helpers import draw, scene_of
from worldgen import SpecError

PARENTS = {
    "x": {"range": [-2, 2]},
    "hue": {"levels": {"from": 0, "to": 0.9, "count": 10}, "period": 1},
    "size": {"levels": {"from": 0.75, "to": 1.25, "count": 8}},
    "paint": {"labels": ["red", "green", "no"]},
    "ink": {"labels": ["green", "red", "1"]},
}
PYTHON = {
    **{
        name: getattr(math, name)
        for name in ("floor", "sqrt", "exp", "log", "sin", "cos", "tan", "tanh", "atan2", "pi")
    },
    "clip": lambda value, low, high: min(max(value, low), high),
    "sigmoid": lambda value: 1 / (1 + math.exp(-value)),
    "pick": lambda label, **options: options[label],
}


def columns(expression, domain=None):
    return draw(300, factors=PARENTS | {"y": {**(domain or {"range": [-1e9, 1e9]}), "is": expression}})


@pytest.mark.parametrize(
    "expression",
    [
        "1 + 2 * x - hue / 3",
        "-x ** 2 + +hue ** 0.5 + 2 ** floor(x)",
        "x // 0.3 + x % 0.7",
        "abs(x) + min(x, hue, 0.5) + max(x, 0) + clip(x, -1, hue) + round(3 * x)",
        "sqrt(abs(x)) + exp(x) + log(size) + sin(pi * x) + cos(x) + tanh(x) + atan2(x, hue - 0.5) + sigmoid(x)",
        "1 if -1 < x <= hue else 2 if x > 1 or not hue >= 0.5 else 3",
        "0.9 + 0.2 * (paint == 'red' and x != hue)",
        "paint in ['red', 'no'] and ink not in ('green',)",
        "paint == ink",
        "'red' != paint",
        "hue in {0.3, 0.7}",
        "pick(paint, red=x, green=1/3, no=pick(paint, no=2, green=0, red=0))",
        "log(x) if x > 0 else 0",
        "x > 0 and log(x) < 0.3",
        "x < 0 or sqrt(x) > 1",
        "tan(x / 2)",
    ],
)
def test_means_what_it_means_in_python(expression):
    drawn = columns(expression)
    for row, got in enumerate(drawn["y"]):
        values = {name: drawn[name][row].item() for name in PARENTS}
        values |= {name: PARENTS[name]["labels"][int(values[name])] for name in ("paint", "ink")}
        assert got == pytest.approx(float(eval(expression, PYTHON | values)), rel=1e-12, abs=1e-12)


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        ("floor(hue / 0.1)", lambda k: k),
        ("hue // 0.1", lambda k: k),
        ("hue % 0.2 * 10", lambda k: k % 2),
        ("round(hue * 35)", lambda k: np.rint(k * 3.5)),
    ],
)
def test_whole_numbers_survive_rounding(expression, expected):
    drawn = columns(expression)
    np.testing.assert_allclose(drawn["y"], expected(np.rint(drawn["hue"] * 10)), atol=1e-9)


@pytest.mark.parametrize(("shift", "steps"), [(0.25, 3), (-0.05, 0), (0.05, 1), (0.75, 8)])
def test_a_rotation_by_half_a_step_is_still_a_rotation(shift, steps):
    drawn = columns(f"hue + {shift}", PARENTS["hue"])
    np.testing.assert_array_equal(np.rint(drawn["y"] * 10), (np.rint(drawn["hue"] * 10) + steps) % 10)


def test_numbers_are_equal_to_within_rounding():
    drawn = columns("(hue + 0.1 == 0.3) + 2 * (hue * 3 <= 0.3) + 4 * (size == 0.821429) + 8 * (size < 0.821429)")
    hue, size = np.rint(drawn["hue"] * 10), np.rint((drawn["size"] - 0.75) * 14)
    np.testing.assert_array_equal(drawn["y"], (hue == 2) + 2 * (hue <= 1) + 4 * (size == 1) + 8 * (size == 0))


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        ("paint", [2, 0, 1]),
        ("'no' if paint == red else green", [1, 0, 0]),
        ("pick(paint, red='dark blue', green=1, no=no)", [3, 4, 1]),
        ("dark blue", [3, 3, 3]),
    ],
)
def test_labels_go_by_text(expression, expected):
    drawn = columns(expression, {"labels": ["green", "no", "red", "dark blue", 1]})
    np.testing.assert_array_equal(drawn["y"], np.array(expected)[drawn["paint"].astype(int)])


@pytest.mark.parametrize(
    "expression", ["log(x)", "1 if log(x) > 0 else 2", "min(sqrt(x), 0)", "sqrt(x) ** 0", "normal(log(x), 1)"]
)
def test_an_undefined_step_names_variable_and_row(expression):
    first = int(np.argmax(draw(300, factors=PARENTS)["x"] < 0))
    with pytest.raises(SpecError, match=rf"factors\.y: the result is not a finite number in row {first}, where x"):
        columns(expression)


def test_a_bad_parameter_names_the_row():
    with pytest.raises(SpecError, match=r"normal needs a deviation of at least 0, but that fails in row \d+, where x"):
        columns("normal(0, x)")


@pytest.mark.parametrize(
    "expression",
    ["__import__('os')", "x.real", "[x][0]", "(lambda: 1)()", "f'{x}'", "(z := 1)", "max(*[x, x])", "1j", "None", "~1"],
)
def test_python_that_is_not_on_the_list_is_refused(expression):
    with pytest.raises(SpecError):
        columns(expression)


TOKENS = [*PARENTS, *PYTHON, "y", "normal", "beta", "red", "'red'", "1", "0", "1e400", "9" * 400, "é", "if", "else"]
TOKENS += ["and", "not", "in", "is", "==", "**", *"()()[]{},,=<-*/%.:'\"\\\n#\0"]


@given(st.lists(st.sampled_from(TOKENS), max_size=9), st.sampled_from([{"range": [0, 1]}, {"labels": ["red", "1"]}]))
def test_any_text_gives_a_scene_or_a_spec_error(tokens, domain):
    try:
        outcome = scene_of(factors=PARENTS | {"y": {**domain, "is": " ".join(tokens)}}).order
    except SpecError as error:
        outcome = error.key
    assert "y" in outcome
