"""Parameters, open ranges, units, captions, repeats inside expressions, and the mistakes that each allows."""

import json
import math

import numpy as np
import pytest
import yaml

import worldgen as wg
from tests.helpers import Meter, assert_frequencies, assert_same, draw, facts, metered, mistake_in, take
from worldgen.commands.main import main
from worldgen.world import engine_of

SHORTCUT = """\
worldgen: 1
name: shortcut
parameters: {agreement: 0.95}
factors:
  shape: {labels: [cube, sphere]}
  paint:
    labels: [red, blue]
    given: [shape]
    table:
      cube:   {red: agreement, blue: 1 - agreement}
      sphere: {red: 1 - agreement, blue: agreement}
  size: {range: [-inf, inf], is: "normal(0, 1)"}
  orientation: {range: [-30, 30], unit: degree}
outcomes:
  target: {levels: [0, 1], is: shape == 'cube' and size > 0}
caption: "a {paint} {shape}"
render:
  inputs: {object_hue: "pick(paint, red=0, blue=2/3)", scale: 0.75 + 0.5 * sigmoid(size)}
"""
TARGET = "shape == 'cube' and size > 0"


@pytest.fixture
def path(tmp_path):
    (tmp_path / "shortcut.yaml").write_text(SHORTCUT)
    return tmp_path / "shortcut.yaml"


def test_a_sweep_compares_like_with_like(path):
    high, low = (facts(wg.load(path, parameters={"agreement": a}).samples(20_000)) for a in (0.9, "3/5"))
    assert_frequencies(high["paint"] == high["shape"], [True, False], [9, 1])
    assert_frequencies(low["paint"] == low["shape"], [True, False], [6, 4])
    np.testing.assert_array_equal(high["exogenous"], low["exogenous"])
    assert (high["paint"] == high["shape"])[low["paint"] == low["shape"]].all()


@pytest.mark.parametrize(
    "make",
    [
        lambda world: world.do(size="agreement").samples(9),
        lambda world: world.do(shape={"cube": "agreement", "sphere": "1 - agreement"}).samples(9),
        lambda world: world.given("size < 9 + agreement").samples(9),
        lambda world: world.counterfactual_pairs(9, do={"size": "size + agreement"}),
    ],
)
def test_a_parameter_in_a_recipe_stays_out_of_the_streams_and_survives_a_store(path, make, tmp_path):
    one, other = (make(wg.load(path, parameters={"agreement": a}, size=8)) for a in (0.9, 0.2))
    np.testing.assert_array_equal(one[:]["exogenous"], other[:]["exogenous"])
    assert (one[:]["factors"] != other[:]["factors"]).any()
    other.save(tmp_path / "a.zarr")
    assert main(["verify", str(tmp_path / "a.zarr"), "--rerender"]) == 0
    with pytest.raises(wg.WorldgenError, match="agreement"):
        one.save(tmp_path / "a.zarr", resume=True)


def test_parameters_and_constants_stand_wherever_a_number_does():
    def spec(n, turn, last, side, sigma, weight):
        return {
            "worldgen": 1,
            "factors": {
                f"for i in 1..{n}": {"object<i>_hue": {"levels": {"from": 0, "to": last, "count": 12}, "period": turn}},
                "floor_hue": {"levels": [0, last], "weights": {last: weight, 0: 1}},
                "wall_hue": {"range": [0, last], "is": f"uniform(0, {last})"},
            },
            "couplings": [{"between": ["object1_hue", "object2_hue"], "sigma": sigma}],
            "render": {"size": side, "inputs": {"object2_x": n}},
        }

    named = spec("n", "turn", "11/12 * turn", "4 * n", "1 / n", "w") | {"parameters": {"w": "n + 1", "n": 9, "turn": 1}}
    world = wg.load(named, parameters={"n": 2})
    assert_same(world.samples(50)[:], wg.load(spec(2, 1, 11 / 12, 8, 0.5, 3)).samples(50)[:])
    stored = json.loads(json.dumps(engine_of(world).scene.canonical(), allow_nan=False))
    assert wg.load(stored, parameters={"turn": 0.5}).levels["floor_hue"] == (0, 11 / 24)


def test_a_parameter_or_an_outcome_feeds_no_input():
    plain = {"worldgen": 1, "factors": {"object_hue": {"range": [0, 1]}}}
    more = plain | {"parameters": {"scale": 0.8}, "outcomes": {"wall_hue": {"range": [0, 1]}}}
    np.testing.assert_array_equal(wg.load(more).samples(4)[:]["image"], wg.load(plain).samples(4)[:]["image"])


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"agrement": 1}, "did you mean 'agreement'"),
        ({"agreement": "x"}, "expected a number"),
        ([1], "maps names"),
        ({"agreement": math.nan}, "finite"),
        ({"agreement": True}, "expected text, a number"),
        ({"agreement": 2}, "negative"),
    ],
)
def test_bad_replacements(path, given, message):
    with pytest.raises(wg.WorldgenError, match=message):
        wg.load(path, parameters=given)


def test_new_words_are_still_names():
    words = ["outcomes", "inf", "any", "sum", "tan", "gamma", "mlp", "when", "unit", "parameters", "caption"]
    factors = {name: {"levels": [2]} for name in words} | {"kind": {"labels": ["all", "exponential"], "is": "all"}}
    rows = draw(1, factors=factors | {"total": {"range": [0, "inf"], "is": " + ".join(words)}})
    assert (rows["total"][0], rows["kind"][0]) == (22, 0)


@pytest.mark.parametrize("end", ["inf", ".inf", "+.Inf", "Infinity", math.inf])
def test_an_open_range_gives_the_values_of_a_wide_one(end):
    for mechanism in "normal(3, 2)", "truncnormal(1, 2)", "truncnormal(1, 2, 0, inf)":
        rows = [draw(500, factors={"a": {"range": [0, high], "is": mechanism}})["a"] for high in (end, 1e3)]
        np.testing.assert_array_equal(*rows)


def test_what_needs_a_uniform_draw_refuses_an_open_range(path):
    world = wg.load(path, size=8)
    for call in (
        lambda: world.do(size="random()"),
        lambda: world.restricted_labels(4, noise=0.1),
        lambda: world.sequences(4, intervene=0.1),
    ):
        with pytest.raises(wg.WorldgenError, match="size has none, because its range has an infinite end"):
            call()
    assert world.sequences(4, intervene=0.1, do={"size": "normal(0, 1)"})[0]["image"].any()
    with pytest.raises(wg.WorldgenError, match="outside the domain"):
        world.counterfactual(world.samples(1)[:], {"size": [math.inf]})


def test_an_open_range_that_feeds_an_input_is_checked_row_by_row():
    def world(deviation):
        return wg.load({"worldgen": 1, "factors": {"scale": {"range": [0, "inf"], "is": f"normal(1, {deviation})"}}})

    with pytest.raises(wg.SpecError, match=r"outside the range of room's input 'scale'.* in row"):
        world(50)
    with pytest.raises(wg.SpecError, match="outside the range of room's input 'scale'"):
        world(0.01).do(scale=500).samples(1)[0]


def test_captions(path):
    spec = yaml.safe_load(SHORTCUT) | {"caption": ["a {paint} {shape}", "{{{target}}} {size:+.1f} at {agreement:.0%}"]}
    world = wg.load(spec, size=8)
    pairs = world.match_pairs(200, change=["paint"])[:]
    texts = np.array(world.captions(pairs))
    assert texts.shape == (200, 2)
    for text, (shape, paint, size, _), (target,) in zip(
        texts[:, 1], pairs["factors"][:, 1], pairs["outcomes"][:, 1], strict=True
    ):
        names = ["red", "blue"][int(paint)], ["cube", "sphere"][int(shape)]
        assert text in (f"a {names[0]} {names[1]}", f"{{{target:.0f}}} {size:+z.1f} at 95%")
    is_first = np.char.startswith(texts, "a ")
    assert_frequencies(is_first.ravel(), [True, False], [1, 1])
    assert world.captions(take(pairs, 7)) == texts[7].tolist()
    cubes = np.array(world.captions(world.counterfactual(pairs, {"shape": "cube"})))
    np.testing.assert_array_equal(np.char.endswith(cubes, " cube"), is_first)
    assert world.captions(world.samples(1)[0]) == world.captions(world.samples(1)[:])[0]
    with pytest.raises(wg.WorldgenError, match="no 'caption'"):
        wg.load("chain").captions(wg.load("chain").samples(1)[:])


def test_the_command_line_shows_them(path, tmp_path, capsys):
    assert main(["info", str(path), "--set", "agreement=3/4", "--do", "paint=red", "--given", "target == 1"]) == 0
    shown = capsys.readouterr().out
    for part in (
        "agreement  0.75",
        "-30 to 30 degree",
        "-inf to inf",
        "do: red",
        "% of draws meet",
        "shape -> target\n",
    ):
        assert part in shown
    assert main(["info", str(path), "--json"]) == 0
    assert json.loads(capsys.readouterr().out, parse_constant=pytest.fail)["outcomes"]["target"]["is"] == TARGET

    store = str(tmp_path / "a.zarr")
    assert main(["render", str(path), store, "-n", "50", "--size", "8", "--set", "agreement=0"]) == 0
    assert (np.diff(wg.open_dataset(store)[:]["factors"][:, :2]) != 0).all()
    assert '"orientation": "degree"' in json.dumps(json.loads((tmp_path / "a.zarr" / "zarr.json").read_text()))
    assert main(["info", store, "--set", "agreement=1"]) == 2
    assert main(["info", str(path), "--set", "agreement=1", "--set", "agreement=0"]) == 2
    assert "more than once" in capsys.readouterr().err


def test_repeats_in_expressions_agree_with_python():
    factors = {"n": {"levels": [1, 2, 3, 4]}} | {f"x{i}": {"levels": [0, 1, 2]} for i in range(1, 5)}
    factors["c"] = {"labels": ["k1", "k2", "k3"]}
    cases = {
        "any(<i> <= n and x<i> == 2 for i in 1..4)": lambda n, x, c: 2 in x[:n],
        "all(x<i> > 0 for i in 1..last if i <= n)": lambda n, x, c: all(x[:n]),
        "sum(<i> * x<i> for i in 2 .. 3)": lambda n, x, c: 2 * x[1] + 3 * x[2],
        "sum(x<i> == x<j> for i in 1..4 for j in <i> + 1..4)": lambda n, x, c: sum(x[:i].count(x[i]) for i in range(4)),
        "sum(all(x<i> >= x<j> for j in 1..4) for i in 1..4)": lambda n, x, c: x.count(max(x)),
        "sum(<i> * (c == 'k<i>') + (c == k<i>) for i in 1..3)": lambda n, x, c: c + 2,
    }
    outcomes = {f"o{at}": {"range": [0, 99], "is": text} for at, text in enumerate(cases)}
    world = metered(parameters={"last": 4}, factors=factors, outcomes=outcomes)
    batch = world.samples(300)[:]
    expected = [[rule(n, x, c) for rule in cases.values()] for n, *x, c in batch["factors"].astype(int).tolist()]
    np.testing.assert_array_equal(batch["outcomes"], expected)
    for at, text in enumerate(cases):
        assert (
            world.given(f"({text}) == {expected[0][at]:d}").samples(20)[:]["outcomes"][:, at] == expected[0][at]
        ).all()


def test_a_repeat_in_next_reads_the_previous_frame():
    factors = {
        "for i in 1..2": {"x<i>": {"levels": [1, 2]}},
        "t": {"range": [0, 9], "next": "sum(prev(x<i>) for i in 1..2)"},
    }
    names = ["x1", "x2", "t"]
    frames = wg.load({"worldgen": 1, "factors": factors}, renderer=Meter(names)).sequences(9, frames=2)[:]["factors"]
    np.testing.assert_array_equal(frames[:, 1, 2], frames[:, 0, :2].sum(axis=1))


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("{agreement: 0.95}", "{agreement: §agreement + 1}", "form a cycle"),
        ("{agreement: 0.95}", "{agreement: 0.95, §pi: 3}", "cannot name a parameter"),
        ("{agreement: 0.95}", '{agreement: §"0,95"}', "write decimals with a point"),
        ("{agreement: 0.95}", "{agreement: §1/0}", "not a finite number"),
        ("{agreement: 0.95}", "{agreement: §inf}", "only a 'range'"),
        ("  orientation:", "  §agreement:", "already declared under 'parameters'"),
        ("[red, blue]", "[red, blue, §agreement]", "also the name of a parameter"),
        ("red: agreement", "red: §agrement", "did you mean 'agreement'"),
        ("blue: 1 - agreement", "blue: 1 - §size", "unknown name 'size'"),
        ("[-30, 30]", "[§1-5, 30]", "a span or a difference"),
        ("[-30, 30]", "[§True, 30]", "expected a number"),
        ("[-30, 30]", "§[-30, inf]", "cannot be uniform"),
        ("[-inf, inf]", "§[inf, inf]", "must be below"),
        ("[-inf, inf]", "[-inf, inf], period: §1", "cannot have a period"),
        ("[0, 1]", "[0, §inf]", "only a 'range'"),
        ("unit: degree", f"unit: §{'m' * 41}", "at most 40"),
        ("[cube, sphere]}", "[cube, sphere], unit: §m}", "labels have no unit"),
        ("unit: degree", "when: §target == 1", "is under 'outcomes'"),
        ("unit: degree", "when: §orientation > 0", "its own value"),
        ("unit: degree", "when: §size", "expected a condition"),
        ("unit: degree", "is: §target", "is under 'outcomes'"),
        ("levels: [0, 1],", "when: §size > 0, levels: [0, 1],", "only a factor can have 'when'"),
        ("outcomes:\n  target:", "  §target:", "goes under 'outcomes'"),
        ("sigmoid(size)", "§target", "is an outcome, which reaches no pixel"),
        ("a {paint}", "a {§pain}", "did you mean 'paint'"),
        ("a {paint}", "a {§paint.__class__}", "unknown name"),
        ("a {paint}", "a {§size:>999999999}", "for a number {size:.2f}"),
        ("a {paint}", "a {§paint!r}", "write {paint}"),
        ('"a {paint} {shape}"', '§"a {paint"', "a brace has no partner"),
        ('"a {paint} {shape}"', "§[]", "from 1 to 256"),
        (TARGET, '"§any(size, size)"', "write any(EXPRESSION for i in 1..3)"),
        (TARGET, "§sum(size for i in range(3))", "write sum("),
        (TARGET, "any(<i> > 0 and §size<i> > 0 for i in 1..2)", "unknown name 'size1'"),
        (TARGET, "any(size > §<j> for i in 1..2)", "outside any repeat"),
        (TARGET, "any(size > 0 for §shape in 1..2)", "in use already"),
        (TARGET, "any(size > 0 for i in §1..999)", "at most 256"),
        (TARGET, "any(size > 0 for i in §3..1)", "counts upwards"),
        (TARGET, "any(size > 0 for i in 1..§size)", "the same in every row"),
        (TARGET, "§sum(1 for i in 1..256 for j in 1..256 for k in 1..256)", "20,000 steps"),
        (TARGET, '"mlp(§size, size)"', "mlp's seed"),
        (TARGET, "§mlp(1)", "2 arguments or more"),
        (TARGET, '§"gamma(0, 1)"', "a shape from"),
        (TARGET, "§bernoulli(2)", "p from 0 to 1"),
        (TARGET, "§exponential(-1)", "a scale of at least 0"),
        (
            "  target: {levels: [0, 1], is: " + TARGET,
            "  for i in 1..2:\n    t<i>: {levels: [0], is: §sum(1 for i in 1..2)",
            "outer repeat",
        ),
    ],
)
def test_mistakes(tmp_path, old, new, message):
    assert old in SHORTCUT
    assert message in mistake_in(tmp_path, SHORTCUT.replace(old, new, 1))


def test_a_level_that_is_a_parameter_stays_out_of_the_streams():
    worlds = [metered(parameters={"p": p}, factors={"x": {"levels": [0, "p"]}}).do(x={"p": 1, 0: 2}) for p in (3, 6)]
    np.testing.assert_array_equal(2 * worlds[0].samples(30)[:]["factors"], worlds[1].samples(30)[:]["factors"])


def test_numbers_in_captions():
    factors = {"a": {"levels": [1000000]}, "b": {"range": [-1, 1], "is": "-0.012345"}, "c": {"levels": ["1/3"]}}
    world = metered(factors=factors, caption="{a} {b} {b:.1f} {b:+.1f} {c} {c:02d}")
    assert world.captions(world.samples(1)[0]) == "1000000 -0.0123 0.0 +0.0 0.333333 00"
