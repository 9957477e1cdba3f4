import contextlib
import json

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

import worldgen as wg
from tests.helpers import FIXTURES, ROOT, assert_same, reference_file, scene_of
from worldgen.spec.scene import read_scene
from worldgen.spec.sources import bundled_names
from worldgen.spec.yaml_reader import from_yaml

CHAIN = (ROOT / "scenes" / "chain.yaml").read_text()
EVERY_KEY = (FIXTURES / "spec_1.yaml").read_text()


def load_bytes(tmp_path, content, name="scene.yaml"):
    (tmp_path / name).write_bytes(content)
    return wg.load(str(tmp_path / name))


@pytest.mark.parametrize("name", bundled_names())
def test_a_bundled_scene_goes_by_its_name(name):
    assert wg.load(name).name == name


@pytest.mark.parametrize("file", ["chain", "confounded", "shapes3d"])
def test_the_reference_specs_are_the_bundled_ones(file):
    world = wg.load(reference_file(f"specs/{file}.yaml"))
    assert_same(world.samples(8)[:], wg.load(world.name).samples(8)[:])


@pytest.mark.parametrize(
    "content",
    [
        CHAIN.replace("\n", "\r\n").encode(),
        CHAIN.encode("utf-8-sig"),
        CHAIN.encode("utf-16"),
        f"---\n# größer\n{CHAIN}...\n".encode(),
        json.dumps(yaml.safe_load(CHAIN), indent="\t").encode(),
        CHAIN.replace("[0.75, 1.25]", "['75e-2', +01.250]").encode(),
        CHAIN.replace("cube:     {", "cube: &row {")
        .replace("{red: 0.1, green: 0.8, blue: 0.1}", "{<<: *row, red: 0.1, green: 0.8}")
        .encode(),
    ],
    ids=["crlf", "bom", "utf-16", "markers", "json", "numbers", "merge"],
)
def test_other_spellings_give_the_same_rows(tmp_path, content):
    assert_same(load_bytes(tmp_path, content, "my scene.yml").samples(50)[:], wg.load("chain").samples(50)[:])


def test_a_mapping_gives_the_same_rows():
    assert_same(wg.load(yaml.safe_load(CHAIN)).samples(50)[:], wg.load("chain").samples(50)[:])


def test_labels_stay_text():
    spec = "worldgen: 1\nfactors:\n  a: {labels: [no, on, 1, 010, 1.0, grün, 👩\u200d🎨]}".encode()
    scene = read_scene(from_yaml(spec, "a.yaml"))
    assert scene.domains["a"].labels == ("no", "on", "1", "010", "1.0", "grün", "👩\u200d🎨")
    as_json = json.dumps(scene.canonical() | {"holdout": None}).encode()
    assert read_scene(from_yaml(as_json, "a.json")).domains == scene.domains


def test_counted_levels_are_the_decimals_one_would_write(shapes3d):
    assert shapes3d.levels["floor_hue"] == (0, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9)
    assert shapes3d.levels["orientation"][7] == 0


def test_a_spec_of_version_1_keeps_its_meaning():
    batch = wg.load(FIXTURES / "spec_1.yaml").samples(20)[:]
    expected = json.loads((FIXTURES / "spec_1.json").read_text())
    assert {key: batch[key].tolist() for key in expected} == expected


def test_the_canonical_form_is_the_same_scene():
    world = wg.load(FIXTURES / "spec_1.yaml")
    canonical = json.loads(json.dumps(world._binding.scene.canonical()))
    assert wg.load(canonical)._binding.scene.canonical() == canonical
    assert_same(wg.load(canonical).samples(200)[:], world.samples(200)[:])


ALIASES = "a0: &a0 [x, x]\n" + "".join(f"a{i + 1}: &a{i + 1} [{f'*a{i}, ' * 10}]\n" for i in range(12))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "empty"),
        ("#" * 1_000_001, "larger than"),
        ("a: " + "[" * 100_000, "nest"),
        ("a: " + "[" * 600 + "]" * 600, "nested more than"),
        (ALIASES, "counting each use of an alias"),
        (CHAIN.replace("1.1", "1+" * 2000 + "1"), "longer than"),
        (CHAIN.replace("1.1", "-" * 500 + "1"), "nested more than"),
        (CHAIN.replace("range: [0.75, 1.25]", "levels: {from: 1, to: 2, count: 1e12}"), "from 1 to 10000"),
        ("worldgen: 1\nfactors:\n" + "".join(f"  v{i}: {{range: [0, 1]}}\n" for i in range(300)), "at most 256"),
        (
            "worldgen: 1\nfactors:\n  a: &a {levels: {from: 0, to: 1, count: 999}}\n  b: {<<: *a, given: a, table: {}}",
            "cells",
        ),
    ],
    ids=lambda value: value[:20],
)
def test_limits(tmp_path, text, message):
    with pytest.raises(wg.SpecError, match=message):
        load_bytes(tmp_path, text.encode())


def test_a_mapping_that_holds_itself():
    factors = {}
    factors["a"] = factors
    with pytest.raises(wg.SpecError, match="nested more than"):
        scene_of(factors=factors)


@pytest.mark.parametrize(
    ("source", "message"),
    [("shape3d", "did you mean 'shapes3d'"), ("missing.yaml", "No such file"), (".", "directory"), (3, "a scene is")],
)
def test_no_such_scene(source, message):
    with pytest.raises(wg.WorldgenError, match=message):
        wg.load(source)


PIECES = [*"[]{}:,-'\"&*#|>\n\t 0é\\", "", "null", "1e999", "<<", "? ", "mood", "-1", "[]", "{}"]


@settings(max_examples=500)
@given(st.lists(st.tuples(st.integers(0, len(EVERY_KEY)), st.integers(0, 12), st.sampled_from(PIECES)), max_size=2))
def test_a_damaged_file_gives_finite_rows_or_a_spec_error(tmp_path_factory, edits):
    text = EVERY_KEY
    for start, length, piece in edits:
        text = text[:start] + piece + text[start + length :]
    with contextlib.suppress(wg.SpecError):
        assert abs(load_bytes(tmp_path_factory.getbasetemp(), text.encode()).samples(3)[:]["factors"]).max() <= 1e15
