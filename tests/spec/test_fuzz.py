"""Whatever a spec or an expression holds, the outcome is a sound world or a SpecError with a place.

For a longer run, set FUZZ_ROUNDS, and FUZZ_SEED for other inputs.
"""

import dataclasses
import json
import os
import random
import re

import numpy as np
import pytest
import yaml

import worldgen as wg
from tests.helpers import FIXTURES, assert_same
from worldgen.causal.regime import describe_regime
from worldgen.datasets.indexing import source_of
from worldgen.datasets.live import replay
from worldgen.world import engine_of

ROUNDS, SEED = int(os.environ.get("FUZZ_ROUNDS", 300)), int(os.environ.get("FUZZ_SEED", 0))
NEWER = """\
worldgen: 1
parameters: {p: 0.25}
factors:
  for i in 1..2:
    tint<i>: &tint {levels: {from: 0, to: 0.5, count: 3}, period: 1, weights: [<i>, 1, 2]}
  shape: {labels: [cube, sphere]}
  scale: {range: [0.75, 1.25], next: "normal(prev(scale), 0.1)"}
couplings:
  - {between: [tint1, tint2], sigma: 0.4}
  - {between: [shape, tint1], weight: "1 + (shape == cube) * tint1"}
holdout: tint1 == 0.25 and shape == 'cube'
render:
  size: 8
  inputs: {floor_hue: tint1, wall_hue: tint2}
"""
NEWEST = """\
worldgen: 1
parameters: {n: 2, wide: 3 / n}
factors:
  count: {levels: [1, n], weights: [wide, 1/3]}
  size: {range: [0, inf], is: "gamma(n, 0.1)", unit: m}
  for i in 1..n:
    object<i>_x: {range: [-wide, wide], when: count >= <i>}
outcomes:
  left: {levels: [0, 1], is: any(<i> <= count and object<i>_x < 0 for i in 1..n)}
  score: {range: [-inf, inf], is: "normal(mlp(1, size, left), 1)"}
placement:
  gap: 0.1
  for i in 1..n:
    object<i>: {at: [object<i>_x], radius: size / 9}
caption: ["{count} of size {size:.1f}", "{left}"]
render: {size: 8, inputs: {object2_present: count - 1, wall_hue: tanh(size)}}
"""
WITH_LETS = """\
worldgen: 1
parameters: {n: 2}
let:
  for i in 1..n:
    far<i>: abs(object<i>_x) > edge
  edge: n / 2
  other: sphere if shape == cube else cube
  drift: prev(far1) - sum(far<i> for i in 1..n)
factors:
  shape: {labels: [cube, sphere]}
  for i in 1..n:
    object<i>_x: {range: [-edge - 1, 2]}
  object2_shape: {labels: [cube, sphere], is: other, when: far2}
  wall_hue: {range: [0, 1], next: drift / 9}
holdout: other == cube and far1
render: {size: 8, layers: [mask], inputs: {floor: {hue: far1 / 2, value: 0.5}}}
"""
CHILD = """\
worldgen: 1
extends: parent.yaml
parameters: {n: 3}
let: {edge: 0.5, drift: null, size: 0.6 + far3 / 9}
factors:
  wall_hue: null
  for i in 2..n:
    object<i>_x: {levels: [-1, 1]}
noise:
  wall_hue: {range: [0, 1]}
holdout: null
render: {layers: [], inputs: {floor: null, object1: {scale: size}}}
"""
SPECS = [(FIXTURES / "spec_1.yaml").read_text(), NEWER, NEWEST, WITH_LETS]
PIECES = [*"[]{}:,-'\"&*#|>!%@`=\n\t 0é\\\ufeff", "", "null", "1e999", "<<", "? ", "mood", "-1", "[]", "{}", "<i>"]
PIECES += [
    "*tint",
    "&tint ",
    "for j in 0..1:",
    "\\ud800",
    "---\n",
    "!!",
    "1e-320",
    "😀",
    "..",
    "prev(",
    "inf",
    "wide",
    "{n}",
]
VALUES = [None, True, "", " ", 0, -1, 2, 0.5, 1e-320, 1e15, -1e15, 10**400, float("nan"), b"a", [], {}, [[]], [0]]
VALUES += [[0, 1e-320], [-1e15, 1e15], [1e308, 1], {"a": {}}, {0: 0}, "scale", "shape", "cube", "\ud800", "\0", "mask"]
VALUES += [float("inf"), "-inf", "wide", "1 / 0", "{size}", "count > 1", "edge", "other", "chain", "parent.yaml"]
ATOMS = ["scale", "shape", "tint1", "cube", "'sphere'", "pi", "0", "1", "2", "0.25", "-0.0", "1e308", "p", "inf"]
ODD_ATOMS = ["1e-320", "True", "None", "1j", "b'a'", "...", "é", "_", "''", "[]", "()", "{}", "'\\'", "0x10", "1_0"]
OPERATORS = "+ - * / // % ** < <= == != > and or in is @ | ,"
FUNCTIONS = "abs min max clip floor round sqrt exp log sin cos tanh atan2 sigmoid lerp prev pick random normal uniform"
FUNCTIONS += " truncnormal laplace beta eval tan gamma exponential bernoulli mlp any all sum"
FORMS = [f"{{}} {sign} {{}}" for sign in OPERATORS.split()]
FORMS += ["({})", "({})", "-{}", "not {}", "{} if {} else {}", "{} < {} < {}", "{} in [{}, {}]", "{} not in ({},)"]
FORMS += ["pick(shape, cube={}, sphere={})", "pick({}, **{})", "{}.real", "{}[{}]", "lambda: {}", "f'{{{}}}'", "*{}"]
FORMS += ["(a := {})", "[{} for a in {}]", "{}\n{}"]
FORMS += [
    "sum({} * tint<i> for i in 1..2)",
    "any({} > <i> for i in {}..3)",
    "all({} for i in 0..1 if {})",
    "mlp(3, {})",
]


def expression(choose, depth):
    if not depth or choose.random() < 0.15:
        return choose.choice(ATOMS if choose.random() < 0.95 else ODD_ATOMS)
    call = f"{choose.choice(FUNCTIONS.split())}({', '.join(['{}'] * choose.choice([0, 1, 1, 1, 2, 2, 2, 3, 4]))})"
    form = call if choose.random() < 0.4 else choose.choice(FORMS)
    return form.format(*(expression(choose, depth - 1) for _ in range(4)))


def is_sound(make, given):
    """False if it is refused. A sound world's rows lie in their domains, and are those of its stored spec."""
    try:
        world = make(given)
        batch = world.samples(3)[:]
    except wg.SpecError as error:
        if not error.file or "\n" in str(error):
            raise
        return False
    scene = engine_of(world).scene
    for name, column in zip(world.factors, batch["factors"].T, strict=True):
        assert np.all((column >= scene.domains[name].low) & (column <= scene.domains[name].high))
    assert "caption" not in scene.texts or len(world.captions(batch)) == 3
    manifest = source_of(world.samples(3)).manifest
    origin = json.loads(json.dumps(manifest.origin, allow_nan=False))
    assert_same(replay("stored", dataclasses.replace(manifest, origin=origin))(np.arange(3)), batch)
    if not describe_regime(manifest.origin["recipe"]):
        assert wg.load(world.spec).spec == world.spec
    return True


def check(inputs, make):
    sound = 0
    for given in inputs:
        try:
            sound += is_sound(make, given)
        except Exception as error:
            pytest.fail(f"{error!r} from {given!r}")
    assert 0.02 * ROUNDS < sound < 0.9 * ROUNDS  # Both outcomes were tried.


def damaged_text(choose, text):
    text = re.sub(r"\d", lambda digit: choose.choice("0129") if choose.random() < 0.02 else digit[0], text)
    for _ in range(choose.choice([0, 1, 1, 1, 2])):
        start, other = choose.randrange(len(text)), choose.randrange(len(text))
        piece = choose.choice(PIECES) if choose.random() < 0.8 else text[other : other + choose.randrange(40)]
        text = text[:start] + piece + text[start + choose.choice([0, 0, 1, 1, 3, 12]) :]
    data = text.encode(choose.choice(["utf-8", "utf-8", "utf-16"]))
    return data[: choose.randrange(len(data))] if choose.random() < 0.05 else data


def test_damaged_text(tmp_path):
    choose = random.Random(SEED)

    def load(data):
        (tmp_path / "a.yaml").write_bytes(data)
        return wg.load(tmp_path / "a.yaml")

    check((damaged_text(choose, choose.choice(SPECS)) for _ in range(ROUNDS)), load)


def places(tree):
    for key in list(tree) if isinstance(tree, dict) else range(len(tree)) if isinstance(tree, list) else ():
        yield tree, key
        yield from places(tree[key])


def damaged_structure(choose, sound):
    spec = json.loads(sound)
    (tree, key), (other, other_key) = choose.sample(list(places(spec)), 2)
    match choose.randrange(5):
        case 0:
            del tree[key]
        case 1:
            tree[other_key if type(tree) is type(other) is dict else key] = json.loads(json.dumps(other[other_key]))
        case _:
            tree[key] = choose.choice(VALUES)
    return spec


def test_damaged_structure():
    choose, sound = random.Random(SEED), [json.dumps(yaml.safe_load(text)) for text in SPECS]
    check((damaged_structure(choose, choose.choice(sound)) for _ in range(ROUNDS)), wg.load)


def test_a_damaged_child_or_parent(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    choose, child = random.Random(SEED), json.dumps(yaml.safe_load(CHILD))

    def damaged():
        match choose.randrange(3):
            case 0:
                return damaged_text(choose, WITH_LETS), CHILD.encode()
            case 1:
                return WITH_LETS.encode(), damaged_text(choose, CHILD)
        return WITH_LETS.encode(), damaged_structure(choose, child)

    def load(pair):
        (tmp_path / "parent.yaml").write_bytes(pair[0])
        if isinstance(pair[1], dict):
            return wg.load(pair[1])
        (tmp_path / "child.yaml").write_bytes(pair[1])
        return wg.load("child.yaml")

    check((damaged() for _ in range(ROUNDS)), load)


def test_a_let_means_its_expression_in_brackets():
    choose, sound, agreed = random.Random(SEED), json.dumps(yaml.safe_load(NEWER)), 0

    def rows(lets, text, as_condition):
        spec = json.loads(sound) | {"let": lets}
        try:
            if as_condition:
                return wg.load(spec).given(f"scale < 1.24 or {text}").samples(3)[:]
            return wg.load(spec | {"outcomes": {"o": {"range": [-9, 9], "is": text}}}).samples(3)[:]
        except wg.SpecError:
            return None

    for _ in range(ROUNDS):
        inner, as_condition = expression(choose, choose.randint(0, 2)), choose.random() < 0.3
        middle, outer = (choose.choice(FORMS).format(*choose.choices(["§", "§", *ATOMS[:3], "1"], k=4)) for _ in "ab")
        as_condition &= " for " not in middle + outer  # In a repeat a let keeps its name, which seeds other rows.
        inner = re.sub(r"\bi\b", "k", inner)  # Written out, one repeat may stand within another.
        middle = re.sub(r"\bi\b", "j", middle)
        lets = {"u": inner, "v": middle.replace("§", "u")}
        outer += " > 0" * as_condition
        if (got := rows(lets, outer.replace("§", "v"), as_condition)) is not None:
            written = outer.replace("§", f"({middle})").replace("§", f"({inner})")
            expected = rows({}, written, as_condition)
            assert expected is not None, (lets, outer)
            assert_same(got, expected)
            agreed += 1
    assert agreed > 0.02 * ROUNDS


def test_expressions_in_a_spec():
    choose, sound = random.Random(SEED), json.dumps(yaml.safe_load(NEWER))

    def with_expression():
        spec, text = json.loads(sound), expression(choose, choose.randint(1, 3))
        domain = choose.choice([{"range": [-9, 9]}, {"levels": [-9, 0, 1], "period": 360}])
        factors, inputs = spec["factors"], spec["render"]["inputs"]
        factors |= {"orientation": domain, "kind": {"labels": ["cube", "sphere"]}}
        inputs["object_hue"] = "0.5 * (kind == shape)"
        places = [(domain, "is"), (domain, "is"), (domain, "next"), (factors["kind"], "is"), (spec, "holdout")]
        tree, key = choose.choice([*places, (spec["couplings"][1], "weight"), (inputs, "light_azimuth")])
        tree[key] = text
        return spec

    check((with_expression() for _ in range(ROUNDS)), wg.load)


def test_interventions():
    choose, world = random.Random(SEED), wg.load(yaml.safe_load(NEWER))
    targets = ({choose.choice(world.factors): expression(choose, choose.randint(0, 3))} for _ in range(ROUNDS))
    check(targets, lambda target: world.do(**target))


def test_conditions():
    choose, world = random.Random(SEED), wg.load(yaml.safe_load(NEWER))
    # The first part nearly always holds, so that no time goes on conditions that no row meets.
    parts = (f"({expression(choose, choose.randint(1, 3))}){choose.choice(['', ' > 0'])}" for _ in range(ROUNDS))
    conditions = (f"scale < 1.24 or {part}" for part in parts)
    check(conditions, world.given)
