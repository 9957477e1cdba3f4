"""Whole worlds give the same bits and the same errors by the kernel as by NumPy.

For a longer run, set FUZZ_ROUNDS, and FUZZ_SEED for other inputs.
"""

import random
import warnings

import numpy as np
import pytest

import worldgen as wg
from tests.helpers import metered
from tests.spec.test_fuzz import ROUNDS, SEED
from worldgen.datasets.indexing import source_of

LABELS = ["p", "q", "r"]
DOMAINS = [
    {"range": [-1, 1]},
    {"range": [-9e5, 9e5]},
    {"range": [0, 1], "period": 1},
    {"range": [-30, 30], "period": 360},
    {"levels": [-1, 0, 0.5, 2]},
    {"levels": {"from": 0, "to": 0.9, "count": 10}, "period": 1},
    {"labels": LABELS},
]
FORMS = [f"({{}} {sign} {{}})" for sign in ("+", "-", "*", "/", "//", "%", "**", "<", "<=", "==", "!=")]
FORMS += [f"{name}({{}})" for name in ("abs", "floor", "round", "sqrt", "exp", "log", "sin", "tan", "tanh", "-")]
FORMS += ["min({}, {})", "max({}, {}, {})", "clip({}, {}, {})", "lerp({}, {}, 0.3)", "atan2({}, {})", "mlp(1, {})"]
FORMS += ["({} if {} > {} else {})", "({} > 0 and not {} > 0 or {} == 0)", "sum({} * <i> for i in 1..2)"]
DRAWS = ["{}", "{}", "normal({}, 0.5)", "normal(0, {})", "uniform({}, 3)", "laplace({}, 1)", "bernoulli(sigmoid({}))"]
DRAWS += ["truncnormal({}, 0.3, -1, 1)", "exponential(abs({}))", "gamma(2, abs({}))"]


def expression(choose, variables, depth):
    if depth and choose.random() < 0.8:
        return choose.choice(FORMS).format(*(expression(choose, variables, depth - 1) for _ in range(4)))
    if not variables or choose.random() < 0.25:
        return choose.choice(["0", "-0.0", "1", "2", "0.1", "-0.5", "pi"])
    if "labels" in variables[name := choose.choice(list(variables))]:
        return f"pick({name}, p=0, q=-1, r={expression(choose, variables, 0)})"
    return name


def mechanism(choose, domain, variables):
    discrete = [name for name, own in variables.items() if own.get("labels") or isinstance(own.get("levels"), list)]
    count = len(domain.get("labels", ())) or (4 if isinstance(domain.get("levels"), list) else 0)
    if count and discrete and choose.random() < 0.6:
        lines = variables[parent := choose.choice(discrete)].get("labels") or variables[parent]["levels"]
        weights = {line: [1, *choose.choices([0, 1, 5], k=count - 1)] for line in lines}
        return {"given": [parent], "table": weights}
    if "labels" in domain:
        return {"is": f"'p' if {expression(choose, variables, 1)} > 0 else 'r'"} if variables else {}
    return {"is": choose.choice(DRAWS).format(expression(choose, variables, 2))} if choose.random() < 0.8 else {}


def random_case(choose):
    """A function that makes a world, and reads rows of one of its recipes."""
    factors = {"a": dict(DOMAINS[4]), "b": dict(choose.choice(DOMAINS[4:]))}
    sections = {"couplings": [{"between": ["a", "b"], "weight": "a + 1"}]} if choose.random() < 0.3 else {}
    for name in "cde":
        domain = choose.choice(DOMAINS)
        factors[name] = domain | mechanism(choose, domain, factors)
    if "labels" not in factors["e"]:
        factors["e"]["next"] = f"normal(lerp(prev(e), {expression(choose, {'a': factors['a']}, 1)}, 0.5), 0.1)"
    if choose.random() < 0.3:
        factors["e"]["when"] = "a >= 0"
    sections["outcomes"] = {"y": {"range": [-9, 9], "is": f"normal({expression(choose, factors, 1)}, 1)"}}
    shift = {"a": choose.choice(["a + 0.5", "random()", "normal(a, 1)", "2"])}
    condition = choose.choice(["a > 0", f"a == 2 and {expression(choose, factors, 1)} > -1 or a == 0"])
    step = choose.choice([lambda w: w, lambda w: w, lambda w: w.do(**shift), lambda w: w.given(condition).do(**shift)])
    kind, options = choose.choice(
        [
            *[("samples", {})] * 3,
            ("match_pairs", {"change": "a", "redraw": choose.choice(["keep", "intervene"])}),
            ("counterfactual_pairs", {"do": [shift, {"b": "random()"}]}),
            ("environments", {"do": [shift, {"c": "random()"}]}),
            ("sequences", {"frames": 3, "intervene": 0.3}),
            ("transfer_triplets", {}),
            ("action_walks", {"length": 2, "steps": 3}),
        ]
    )
    return lambda: getattr(step(metered(factors=factors, **sections)), kind)(2**60, seed=1, **options)[:140]


def outcome(work):
    try:
        with warnings.catch_warnings(action="ignore", category=UserWarning):
            return [(key, values.dtype, values.shape, values.tobytes()) for key, values in work().items()]
    except wg.WorldgenError as error:
        return str(error)


def test_random_worlds(paths):
    choose, outcomes = random.Random(SEED), []
    for number in range(ROUNDS // 6):
        read = random_case(choose)
        outcomes.append(paths.plain(lambda read=read: outcome(read)))
        assert paths.compiled(lambda read=read: outcome(read)) == outcomes[-1], number
    errors = [found for found in outcomes if isinstance(found, str)]
    assert len(errors) < 0.7 * len(outcomes)
    assert any(" in row " in error for error in errors)
    assert paths.finished > len(outcomes) > paths.stopped / 5 > 0


@pytest.mark.parametrize("name", ["shapes3d", "shapes3d-confounded", "shapes3d-correlated", "chain", "mixing"])
def test_a_bundled_scene_s_batch_takes_one_run_of_the_kernel(paths, name):
    expected = paths.plain(lambda: outcome(lambda: wg.load(name, size=8).samples(300)[:]))
    data = paths.compiled(lambda: wg.load(name, size=8).samples(300))
    before = paths.finished
    assert outcome(lambda: data[:]) == expected
    assert (paths.finished - before, paths.stopped) == (1, 0)


@pytest.mark.parametrize(
    ("name", "kind", "options"),
    [
        ("shapes3d-correlated", "match_pairs", {"change": "random"}),
        ("shapes3d-shared-confounder", "match_pairs", {"change": 2}),
        ("shapes3d-correlated", "action_walks", {"length": 3, "steps": 6}),
        ("multi-dsprites", "action_pairs", {}),
        ("kandinsky", "match_pairs", {"change": "random"}),
        ("kandinsky", "sequences", {"frames": 3, "intervene": 0.1}),
    ],
)
def test_coupled_and_placed_views_and_actions_are_the_same_by_the_kernel(paths, name, kind, options):
    def read():
        return outcome(lambda: source_of(getattr(wg.load(name, size=8), kind)(300, **options)).describe(np.arange(300)))

    expected = paths.plain(read)
    assert not isinstance(expected, str)
    assert paths.compiled(read) == expected
    assert paths.finished > paths.stopped == 0


def test_a_python_mechanism_gets_real_arrays_between_two_runs(paths):
    def double(u, a):
        seen.add((type(u), type(a)))
        return 2 * a

    seen, free = set(), {"range": [-9, 9]}
    factors = {
        "a": {"range": [0, 1]},
        "b": free | {"is": wg.Mechanism(double, ["a"], name="double")},
        "c": free | {"is": "b + 1"},
    }
    recipe = source_of(paths.compiled(lambda: metered(factors=factors).samples(9))).recipe
    before = paths.finished
    a, b, c = recipe.draw(np.arange(9)).views[0].values.T
    assert (seen, paths.finished - before) == ({(np.ndarray, np.ndarray)}, 2)
    np.testing.assert_array_equal([b, c], [2 * a, 2 * a + 1])


def test_an_error_keeps_its_line_and_its_row(paths, tmp_path):
    (tmp_path / "a.yaml").write_text(
        "worldgen: 1\nfactors:\n  scale: {range: [0.5, 1]}\n  floor_hue: {range: [0, 1], is: sqrt(0.999 - scale)}\n"
    )
    world = wg.load(tmp_path / "a.yaml", size=8)
    expected = paths.plain(lambda: outcome(lambda: world.samples(3000)[:]))
    assert "a.yaml:4:" in expected
    assert "not a finite number in row" in expected
    assert paths.compiled(lambda: outcome(lambda: world.samples(3000)[:])) == expected
    assert paths.stopped
