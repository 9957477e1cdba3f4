"""A child gives what the same scene gives when it is written out in one file."""

import json
import os
from pathlib import Path

import numpy as np
import pytest
import yaml

import worldgen as wg
from tests.assets.worlds import Shelf, jug, write_scene
from tests.helpers import assert_same
from worldgen.engine import engine_of_origin
from worldgen.recipes import Samples
from worldgen.spec.scene import stored_scene
from worldgen.world import engine_of

BASE = """\
worldgen: 1
name: base
parameters: {n: 3, top: 1}
let: {half: size / 2, wide: size > 0.7}
factors:
  for i in 1..n:
    object<i>_x: {range: [-3, 3]}
  size: {range: [0.5, top]}
  shape: {labels: [cube, sphere], weights: [3, 1]}
  tint: {levels: [0, 0.5]}
noise:
  light_azimuth: {range: [-30, 30]}
outcomes:
  big: {levels: [0, 1], is: wide}
couplings:
  - {between: [shape, tint], sigma: 0.5}
placement:
  gap: 0.1
  for i in 1..n:
    object<i>: {at: [object<i>_x], radius: half}
holdout: big == 1
caption: ["a {shape}", "the {shape}"]
render:
  size: 8
  layers: [mask]
  inputs:
    floor: {hue: tint, value: 0.5}
    object1_scale: size
"""
HEAD = "worldgen: 1\nextends: base.yaml\n"


@pytest.fixture(autouse=True)
def _base(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "base.yaml").write_text(BASE)


def write(path, text):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(text)
    return path


def child(text, **options):
    return wg.load(write("child.yaml", HEAD + text), **options)


def mistake(load="child.yaml", **files):
    """The message for some files, one of which has a `§` where the error must point."""
    for name, text in files.items():
        write(f"{name}.yaml", text.replace("§", ""))
    ((name, before),) = [(name, text[: text.index("§")]) for name, text in files.items() if "§" in text]
    with pytest.raises(wg.SpecError) as caught:
        wg.load(load)
    error = caught.value
    assert Path(error.file).samefile(f"{name}.yaml"), error
    assert (error.line, error.column) == (before.count("\n") + 1, len(before) - before.rfind("\n")), error
    return str(error)


@pytest.mark.parametrize(
    ("text", "edits"),
    [
        ("", {}),
        ("factors: {}\nrender: {inputs: {}}", {}),
        ("factors: {shape: {labels: [cone, cube]}}", {"[cube, sphere], weights: [3, 1]": "[cone, cube]"}),
        ("factors: {wall_hue: {range: [0, 1]}}", {"noise:": "  wall_hue: {range: [0, 1]}\nnoise:"}),
        ("parameters: {n: 2}", {"n: 3": "n: 2"}),
        ("parameters: {top: 2 * low, low: 0.4}", {"top: 1": "top: 2 * low, low: 0.4"}),
        ("let: {half: size / 3}", {"size / 2": "size / 3"}),
        (
            "let: {half: null}\nplacement: ~",
            {"half: size / 2, ": "", BASE[BASE.index("placement") : BASE.index("hold")]: ""},
        ),
        ("noise: NULL", {"noise:\n  light_azimuth: {range: [-30, 30]}\n": ""}),
        (
            "noise: {light_azimuth: null}\nfactors: {light_azimuth: {range: [-30, 30]}}",
            {"noise:\n": ""},
        ),
        ("placement: {gap: null}", {"  gap: 0.1\n": ""}),
        ("placement: {object3: null}", {"1..n:\n    object<i>: ": "1..2:\n    object<i>: "}),
        ("couplings: [{between: [tint, shape], weight: 2}]", {"[shape, tint], sigma: 0.5": "[tint, shape], weight: 2"}),
        (
            "couplings: []\nholdout: null",
            {"couplings:\n  - {between: [shape, tint], sigma: 0.5}\n": "", "holdout: big == 1": ""},
        ),
        ("caption: one", {'["a {shape}", "the {shape}"]': "one"}),
        ("render: {layers: [depth], size: 9}", {"[mask]": "[depth]", "size: 8": "size: 9"}),
        ("render: {layers: null}", {"[mask]": "[]"}),
        ("render: {inputs: {floor_value: 0.9}}", {"value: 0.5": "value: 0.9"}),
        ("render: {inputs: {floor: {value: null}}}", {", value: 0.5": ""}),
        ("render: {inputs: {floor: null, floor_hue: tint / 2}}", {"{hue: tint, value: 0.5}": "{hue: tint / 2}"}),
    ],
)
def test_a_child_is_its_parent_edited(text, edits):
    edited = BASE.replace("name: base", "name: child")
    for old, new in edits.items():
        assert old in edited
        edited = edited.replace(old, new)
    world, expected = child(text), wg.load(write("edited.yaml", edited))
    assert json.dumps(world.spec) == json.dumps(expected.spec)  # With the order of the columns.
    assert_same(world.samples(4)[:], expected.samples(4)[:])
    as_mapping = wg.load(yaml.safe_load(HEAD + text) | {"name": "child"})
    assert json.dumps(as_mapping.spec) == json.dumps(expected.spec)


def test_repeats_expand_before_keys_merge():
    world = child(
        "factors:\n  object2_x: {range: [0, 1]}\n  for k in n..n:\n    object<k>_x: null\n"
        "placement:\n  for k in n..n:\n    object<k>: null"
    )
    assert world.factors == ("object1_x", "object2_x", "size", "shape", "tint")
    assert world.spec["factors"]["object2_x"] == {"range": [0, 1]}
    assert list(world.spec["placement"]) == ["gap", "object1", "object2"]


def test_a_study_of_clevr():
    text = """\
worldgen: 1
extends: clevr
parameters: {least_pixels: 0}
factors:
  count: {levels: [3, 4]}
let:
  apart: abs(object1_x - object2_x)
outcomes:
  close: {levels: [0, 1], is: apart < 1}
"""
    world = wg.load(write("study.yaml", text))
    assert world.factors == wg.load("clevr").factors
    (state,), _ = Samples(engine_of(world).regime, 0).draw(np.arange(200))
    rows = state.columns(engine_of(world).scene)
    assert set(rows["count"]) == {3, 4}
    assert 0 < rows["close"].sum() < 200
    assert (rows["close"] == (abs(rows["object1_x"] - rows["object2_x"]) < 1)).all()


def test_the_caller_has_the_last_word_on_parameters():
    world = child("parameters: {n: 2}", parameters={"n": 4, "top": 0.9})
    assert world.factors[:5] == ("object1_x", "object2_x", "object3_x", "object4_x", "size")
    assert world.spec["parameters"] == {"n": 4, "top": 0.9}


def test_a_name_is_not_inherited():
    assert child("").name == child("name: null").name == "child"
    assert wg.load({"worldgen": 1, "extends": "chain"}).name == "spec"


def test_paths_start_from_the_file_that_has_them(tmp_path, monkeypatch):
    write("a/middle.yaml", "worldgen: 1\nextends: ../base.yaml\nparameters: {n: 2}")
    write("a/b/last.yaml", "worldgen: 1\nextends: ../middle.yaml\nrender: {size: 9}")
    expected = wg.load("base.yaml", parameters={"n": 2}, size=9).spec | {"name": "last"}
    assert wg.load("a/b/last.yaml").spec == expected
    monkeypatch.chdir("a")
    assert wg.load("b/last.yaml").spec == wg.load(tmp_path / "a/b/last.yaml").spec == expected
    assert wg.load({"worldgen": 1, "name": "last", "extends": "b/last.yaml"}).spec == expected
    monkeypatch.setenv("HOME", str(tmp_path))
    assert wg.load({"worldgen": 1, "name": "last", "extends": tmp_path / "a/b/last.yaml"}).spec == expected
    assert wg.load({"worldgen": 1, "name": "last", "extends": "~/a/b/last.yaml"}).spec == expected


def test_a_file_may_have_its_bundled_parents_name():
    assert wg.load(write("chain.yaml", "worldgen: 1\nextends: chain")).spec == wg.load("chain").spec


def test_each_asset_is_found_from_its_own_file(tmp_path):
    parent = write_scene(tmp_path / "parent")
    write("study/things/jug.obj", jug(3))
    text = "worldgen: 1\nextends: ../parent/shelf.yaml\n"
    for own, assets in ("", {}), ("assets: {jug: things/jug.obj}", {"jug": "study/things/jug.obj"}):
        world = wg.load(write("study/mine.yaml", text + own), renderer=Shelf())
        assert_same(world.samples(20)[:], wg.load(parent, assets=assets, renderer=Shelf()).samples(20)[:])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("factors: {§sise: null}", "unknown key 'sise' (did you mean 'size'?)"),
        ("factors: {§big: null}", "unknown key 'big'"),
        ("confounders: {§size: null}", "unknown key 'size'"),
        ("§assets: null", "unknown key 'assets'"),
        ("render: {inputs: {§wall: null}}", "unknown key 'wall'"),
        ("§noise:\n  # nothing yet", "write null to remove"),
        ("factors:\n  §size:\n", "write null to remove"),
        ("factors: {size: §null}", "'size' is removed here, but base.yaml:4:13: let.half still reads it"),
        ("factors: {tint: §null}", "base.yaml:16:23: couplings.between still reads it"),
        ("factors: {object3_x: §null}", "placement.object3.at still reads it"),
        ("factors: {shape: §null}\ncouplings: null", "caption still reads it"),
        ("factors: {tint: §null}\ncouplings: null", "render.inputs.floor_hue still reads it"),
        ("outcomes: §null", "'big' is removed here, but base.yaml:21:10: holdout still reads it"),
        ("let: {wide: §null}", "outcomes.big still reads it"),
        ("parameters: {top: §null}", "factors.size.range still reads it"),
        ("parameters: §null", "'n' is removed here"),
        ("let: {wide: null}\noutcomes: {big: {levels: [0, 1], is: §wide}}", "unknown name 'wide'"),
        ("noise: {§tint: {levels: [0]}}", "to move it, also write 'tint: null' under 'factors'"),
        ("factors: {§light_azimuth: {levels: [0]}}", "also write 'light_azimuth: null' under 'noise'"),
        ("let: {§top: 1}", "already declared under 'parameters' in the parent"),
        ("parameters: {§size: 1}", "already declared under 'factors' in the parent"),
        ("let: {§cube: 1}", "the label 'cube' is also the name of a let"),
        ("outcomes: {o: {labels: [§size]}}", "the label 'size' is also the name of a variable"),
        ("factors: {size: {range: [0.5, 1], is: §half}}", "the graph has a cycle"),
        ("factors: {size: {range: [0.5, 1], is: §tnit}}", "did you mean 'tint'?"),
        ("factors:\n  §for size in 1..2:\n    a<size>: {levels: [0]}", "a repeat cannot count with it"),
        ("factors: §[size]", "expected a mapping"),
        ("caption: §{shape: 1}", "a caption is text"),
        ("§extend: chain", "did you mean 'extends'?"),
    ],
)
def test_a_mistake_in_the_child(text, message):
    assert message in mistake(child=HEAD + text)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("worldgen: 1", "worldgen: §2"),
        ("size / 2", "§sise / 2"),
        ("[-30, 30]", "[-30, §thirty]"),
        ("hue: tint", "hue: §tnit"),
        ("holdout:", "§hold_out:"),
        ("[mask]", "[§musk]"),
        ("name: base", "§\tname: base"),
    ],
)
def test_a_mistake_in_a_grandparent(old, new):
    mistake(base=BASE.replace(old, new), middle=HEAD, child="worldgen: 1\nextends: middle.yaml\nrender: {size: 9}")


def test_a_child_that_reads_what_its_parent_removed_is_to_blame():
    middle = HEAD + "noise: null"
    mistake(middle=middle, child="worldgen: 1\nextends: middle.yaml\nholdout: §light_azimuth > 0")


def test_an_error_in_a_bundled_parent_names_a_file_that_can_be_opened():
    with pytest.raises(wg.SpecError, match="no row for shape = cone") as caught:
        wg.load(
            {
                "worldgen": 1,
                "extends": "chain",
                "factors": {"shape": {"labels": ["cube", "cylinder", "sphere", "cone"]}},
            }
        )
    assert "cube:" in Path(caught.value.file).read_text().splitlines()[caught.value.line - 1]


@pytest.mark.parametrize(
    ("parent", "message"),
    [
        ("clvr", "did you mean 'clevr'?"),
        ("base", "a file is named with its ending"),
        ("clevr.yaml", "the bundled scene is 'clevr'"),
        ("gone/base.yaml", "No such file"),
        ("base.yaml/a.yaml", "Not a directory"),
        (".", "not a regular file"),
        ("notes.txt", "'notes.txt' is not a scene: it has no key 'worldgen'"),
        ("pipe", "not a regular file"),
        ("s3://bucket/a.yaml", "never read from the network"),
        ("[base.yaml, chain]", "expected a single value"),
        ("x" * 5000, "too long"),
        ("child.yaml", "cycle: child.yaml -> child.yaml"),
        ("sub/../child.yaml", "cycle"),
        ("link.yaml", "cycle"),
    ],
    ids=lambda text: text[:20],
)
def test_a_parent_that_cannot_be_read(parent, message, tmp_path):
    os.mkfifo("pipe")
    write("notes.txt", "private words")
    (tmp_path / "sub").mkdir()
    (tmp_path / "link.yaml").symlink_to("child.yaml")
    assert message in mistake(child=f"worldgen: 1\nextends: §{parent}")


def test_a_longer_cycle():
    files = {"child": "worldgen: 1\nextends: a.yaml", "a": "worldgen: 1\nextends: b.yaml"}
    assert "child.yaml -> a.yaml -> b.yaml -> a.yaml" in mistake(**files, b="worldgen: 1\nextends: §./a.yaml")


def test_the_depth_of_a_chain():
    files = {f"s{n}": f"worldgen: 1\nextends: s{n - 1}.yaml" for n in range(2, 18)}
    assert "at most 16 parents" in mistake("s17.yaml", s1="worldgen: 1\nextends: §base.yaml", **files)
    assert wg.load("s16.yaml").factors == wg.load("base.yaml").factors


@pytest.mark.parametrize(
    ("section", "message"),
    [
        (lambda p: {"outcomes": {f"{p}{n}": {"levels": [0]} for n in range(520)}}, "at most 1,024 variables"),
        (lambda p: {"parameters": {f"{p}{n}": 0 for n in range(130)}}, "at most 256 parameters"),
        (lambda p: {"let": {"for i in 1..3": {"for j in 1..200": {f"{p}<i>_<j>": 0}}}}, "1,024"),
        (lambda p: {"assets": {f"{p}{n}": "a.obj" for n in range(2100)}}, "4,096"),
        (lambda p: {"outcomes": {f"{p}{n}": {"levels": list(range(9000))} for n in range(3)}}, "50,000 values"),
    ],
)
def test_limits_hold_for_the_whole(section, message):
    write("middle.json", json.dumps({"worldgen": 1, "extends": "base.yaml"} | section("a")))
    with pytest.raises(wg.SpecError, match=message) as caught:
        wg.load({"worldgen": 1, "extends": "middle.json"} | section("b"))
    assert caught.value.file in ("<spec>", "middle.json")


@pytest.mark.parametrize("name", ["rows.zarr", "rows.h5"])
def test_a_store_needs_no_parent(name, tmp_path):
    world = child("parameters: {n: 2}")
    world.samples(4).save(name)
    (tmp_path / "base.yaml").unlink()
    stored = wg.open_dataset(name).world
    assert stored.spec == world.spec
    assert_same(stored.given("wide").samples(4)[:], world.given("wide").samples(4)[:])


def test_a_stored_spec_that_names_a_parent_is_refused():
    spec = child("").spec | {"extends": "base.yaml"}
    with pytest.raises(wg.SpecError, match="never read"):
        engine_of_origin("a.zarr", {"spec": spec, "recipe": {}})
    with pytest.raises(wg.SpecError, match="never read"):
        stored_scene(spec, "a.zarr")


def test_the_new_words_are_still_names():
    world = child("outcomes: {let: {labels: [a, b]}, extends: {levels: [0, 1], is: let == a}}\nholdout: extends == 1")
    assert world.split("test").samples(9)[:]["outcomes"][:, 1:].tolist() == [[0, 1]] * 9
    world = child("outcomes: {word: {labels: [let, extends], is: let if wide else extends}}")
    assert set(world.samples(30)[:]["outcomes"].sum(axis=1)) == {1}
