import codecs
import json

import pytest
import yaml

import worldgen as wg
from tests.helpers import FIXTURES, ROOT, assert_same, reference_file
from worldgen.spec.scene import read_scene
from worldgen.spec.sources import bundled_names
from worldgen.spec.yaml_reader import from_yaml
from worldgen.world import engine_of

CHAIN = (ROOT / "scenes" / "chain.yaml").read_text()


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
        codecs.BOM_UTF16_BE + CHAIN.replace("\n", "\r").encode("utf-16-be"),
        f"---\n# größer\n{CHAIN}...\n".encode(),
        json.dumps(yaml.safe_load(CHAIN), indent="\t").encode(),
        CHAIN.replace("[0.75, 1.25]", "['75e-2', +01.250]").encode(),
        CHAIN.replace("cube:     {", "cube: &row {")
        .replace("{red: 0.1, green: 0.8, blue: 0.1}", "{<<: *row, red: 0.1, green: 0.8}")
        .encode(),
    ],
    ids=["crlf", "bom", "utf-16", "utf-16-be", "markers", "json", "numbers", "merge"],
)
def test_other_spellings_give_the_same_rows(tmp_path, content):
    assert_same(load_bytes(tmp_path, content, "my scene.yml").samples(50)[:], wg.load("chain").samples(50)[:])


def test_a_path_may_start_with_a_tilde(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("USERPROFILE", str(tmp_path))
    (tmp_path / "my scène.yml").write_text(CHAIN)
    assert wg.load("~/my scène.yml").factors == wg.load("chain").factors


@pytest.mark.parametrize(
    ("domain", "message"),
    [
        ("levels: [0,5, 1,5]", "decimals take a point"),
        ("levels: [0,5, 7]", "'0,5' could be one number or two"),
        ("levels: [0,5; 1,5]", "decimals take a point"),
        ("levels: [0,5,1,5]", "decimals take a point"),
        ("levels: ['0,5', '1,5']", "decimals with a point"),
        ("range: [0,1], weights: [0,2, 0,8]", "decimals take a point"),
        ("range: [\N{MINUS SIGN}1, 1]", "plain characters"),
    ],
)
def test_numbers_as_other_languages_write_them(domain, message):
    with pytest.raises(wg.SpecError, match=f"^a.yaml:3:.*{message}"):
        read_scene(from_yaml(f"worldgen: 1\nfactors:\n  a: {{{domain}}}".encode(), "a.yaml"))


@pytest.mark.parametrize("levels", ["[0,5,7]", "[0, 5, 7]", "[ 0,5,7 ]", "[0.0,5, 7]", "[0,5,\n    7]"])
def test_commas_that_only_separate(levels):
    spec = f"worldgen: 1\nfactors:\n  a:\n   levels: {levels}"
    assert read_scene(from_yaml(spec.encode(), "a.yaml")).domains["a"].levels == (0, 5, 7)


def with_expression(text):
    return f"worldgen: 1\nfactors:\n  é: {{range: [0, 9]}}\n  b:\n    range: [0, 9]\n    is: {text}".encode()


@pytest.mark.parametrize(
    ("text", "column"),
    [("truncnormal(0,5, 0,1)", 21), ("beta(2,5, 1,5)", 14), ("max(é, é - 0,5)", 16), ("é in [0,5, 2]", 15)],
)
def test_a_decimal_comma_that_would_pass_for_more_arguments(text, column):
    with pytest.raises(wg.SpecError, match=f"^a.yaml:6:{column}: .*'.,5' could be one number or two"):
        read_scene(from_yaml(with_expression(text), "a.yaml"))


@pytest.mark.parametrize("text", ["clip(é, 0,5)", "uniform(0,5)", "beta(2,5,1,5)", "beta(2, 5, 0,9)", "max(0,5, 0.5)"])
def test_arguments_that_can_be_read_in_one_way(text):
    assert read_scene(from_yaml(with_expression(text), "a.yaml")).variables["b"].canonical["is"] == text


def test_a_comment_as_javascript_writes_it():
    with pytest.raises(wg.SpecError, match=r"a\.json:2:3: a comment starts with '#'"):
        from_yaml(b'{\n  // a note\n  "worldgen": 1\n}', "a.json")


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
    canonical = json.loads(json.dumps(engine_of(world).scene.canonical()))
    assert engine_of(wg.load(canonical)).scene.canonical() == canonical
    assert_same(wg.load(canonical).samples(200)[:], world.samples(200)[:])


@pytest.mark.parametrize(
    ("source", "message"),
    [("shape3d", "did you mean 'shapes3d'"), ("missing.yaml", "No such file"), (".", "directory"), (3, "a scene is")],
)
def test_no_such_scene(source, message):
    with pytest.raises(wg.WorldgenError, match=message):
        wg.load(source)
