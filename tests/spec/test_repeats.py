import pytest
import yaml

import worldgen as wg
from tests.helpers import assert_same
from worldgen.spec import sources
from worldgen.spec.scene import read_scene
from worldgen.world import engine_of

REPEATED = """\
worldgen: 1
name: hues
confounders:
  for i in 1..2:
    mood<i>: {range: [0, <i>]}
factors:
  shape: {labels: [cube, sphere]}
  for i in 1..2:
    hue<i>:
      range: [0, 1]
      is: normal(mood<i> / <i>, 0.1)
    for j in 1..<i>:
      tint<i>_<j>: {labels: [warm<i>, cold<j>], weights: {warm<i>: <j>, cold<j>: 1}}
  scale: {range: [0.75, 1.25]}
render:
  inputs:
    floor_hue: hue1 * (tint1_1 == warm1)
    wall_hue: hue2 * (tint2_1 == warm2) * (tint2_2 == cold2)
"""
WRITTEN_OUT = """\
worldgen: 1
name: hues
confounders:
  mood1: {range: [0, 1]}
  mood2: {range: [0, 2]}
factors:
  shape: {labels: [cube, sphere]}
  hue1: {range: [0, 1], is: "normal(mood1 / 1, 0.1)"}
  tint1_1: {labels: [warm1, cold1], weights: {warm1: 1, cold1: 1}}
  hue2: {range: [0, 1], is: "normal(mood2 / 2, 0.1)"}
  tint2_1: {labels: [warm2, cold1], weights: {warm2: 1, cold1: 1}}
  tint2_2: {labels: [warm2, cold2], weights: {warm2: 2, cold2: 1}}
  scale: {range: [0.75, 1.25]}
""" + REPEATED[REPEATED.index("render:") :]


@pytest.fixture
def file_of(tmp_path):
    def write(text):
        (tmp_path / "a.yaml").write_text(text)
        return tmp_path / "a.yaml"

    return write


def test_a_repeat_is_the_scene_written_out(file_of):
    expected = wg.load(yaml.safe_load(WRITTEN_OUT))
    for source in file_of(REPEATED), yaml.safe_load(REPEATED):
        world = wg.load(source)
        assert engine_of(world).scene.canonical() == engine_of(expected).scene.canonical()
        assert_same(world.samples(20)[:], expected.samples(20)[:])


def test_inputs_repeat_too():
    inputs = {"for k in 9..10": {"object<k>_x": "a + <k>"}}
    spec = {"worldgen": 1, "factors": {"a": {"range": [0, 1]}}, "render": {"inputs": inputs}}
    assert read_scene(sources.read(spec)).canonical()["render"]["inputs"] == {
        "object9_x": "a + 9",
        "object10_x": "a + 10",
    }


def test_comparisons_and_labels_keep_their_brackets():
    unit = {"range": [0, 1]}
    factors = {
        "a": unit,
        "b": unit,
        "word": {"labels": ["<i>", "<unk>"]},
        "c": unit | {"is": "a<b>a or a<pi>b or word == '<unk>'"},
        "for i in 1..1": {"d<i>": unit | {"is": "a<b>c"}},
    }
    read = read_scene(sources.read({"worldgen": 1, "factors": factors})).canonical()["factors"]
    plain = {name: value for name, value in factors.items() if " " not in name} | {"d1": unit | {"is": "a<b>c"}}
    assert {name: (v.get("is"), v.get("labels")) for name, v in read.items()} == {
        name: (v.get("is"), v.get("labels")) for name, v in plain.items()
    }


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("mood<i> / <i>, 0.1", "mood<i> / <i> + §mod<i>, 0.1", "factors.hue1: unknown name 'mod1'"),
        ("mood<i> / <i>", "mood<i> / mood§<j>", "'<j>' stands outside any repeat"),
        ("  scale:", "  scale§<i>:", "'<i>' stands outside any repeat"),
        ("floor_hue: hue1", "floor_hue: hue§<i>", "'<i>' stands outside any repeat"),
        ("    mood<i>:", "    §mood:", "needs the repeat's number"),
        ("  scale:", "  §hue2:", "'hue2' appears twice (first on line 9)"),
        ("for j in 1..<i>", "§for i in 1..2", "already counts with 'i'"),
        ("  scale:", "  §for shape in 1..1:\n    scale:", "is the name of a variable"),
        ("for j in 1..<i>", "§for j in range(3)", "reads like 'for i in 1..3'"),
        ("for j in 1..<i>", "§for j in 3..1", "counts upwards"),
        ("for j in 1..<i>", "§for j in 1..999999999", "at most 256"),
        ("  scale:", "  §for k in 1..2:\n  scale:", "indented under the repeat"),
        ("[0, <i>]", "§[1, <i>]", "confounders.mood1.range: the range's low end"),
    ],
)
def test_a_mistake_keeps_its_place(file_of, old, new, message):
    text = REPEATED.replace(old, new)
    before = text[: text.index("§")].split("\n")
    with pytest.raises(wg.SpecError) as caught:
        wg.load(file_of(text.replace("§", "")))
    assert message in str(caught.value)
    assert (caught.value.line, caught.value.column) == (len(before), len(before[-1]) + 1)


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ({"for j in 1..256": {"for k in 1..256": {"a<i>_<j>_<k>": {}}}}, "at most 1,024 variables"),
        ({"a<i>": {"levels": list(range(1000))}}, "more than 50,000 values"),
        ({"a<i>": {"labels": ["<i>" + "x" * 100_000]}}, "more than 4,000,000 characters"),
        ({f"{name}<i>": {"range": [0, 1]} for name in "abcde"}, "at most 1,024 variables"),
    ],
)
def test_the_limits_count_what_is_written_out(body, message):
    with pytest.raises(wg.SpecError, match=message):
        wg.load({"worldgen": 1, "factors": {"for i in 1..256": body}})
