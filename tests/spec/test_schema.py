"""The JSON Schema for editors agrees with the parser."""

import json
from importlib import resources

import jsonschema
import pytest
import yaml

import worldgen as wg
from tests.helpers import ROOT
from tests.spec.test_fuzz import CHILD, SPECS
from tests.test_docs import EXAMPLE, PAGES
from worldgen.spec import sources
from worldgen.spec.nodes import Node
from worldgen.spec.picks import with_classes
from worldgen.spec.scene import read_scene

SCHEMA = json.loads((resources.files("worldgen.spec") / "scene.schema.json").read_text())
VALIDATOR = jsonschema.Draft7Validator(SCHEMA)
FILES = [*sorted((ROOT / "scenes").glob("*.yaml")), *sorted((ROOT / "examples").glob("*.yaml"))]
IN_THE_MANUAL = [code for page in PAGES for language, code in EXAMPLE.findall(page.read_text()) if language == "yaml"]


def problems(spec):
    return [f"{error.json_path}: {error.message}" for error in VALIDATOR.iter_errors(json.loads(json.dumps(spec)))]


def parts(tree):
    if isinstance(tree, dict):
        yield tree
    for inner in tree.values() if isinstance(tree, dict) else tree if isinstance(tree, list) else ():
        yield from parts(inner)


def test_it_is_a_schema():
    jsonschema.Draft7Validator.check_schema(SCHEMA)


@pytest.mark.parametrize("file", FILES, ids=lambda file: file.name)
def test_each_scene_fits_as_written_and_as_stored(file):
    assert problems(yaml.safe_load(file.read_text())) == []
    assert problems(read_scene(sources.read(file)).canonical()) == []


def test_other_specs_fit():
    assert [problem for text in [*SPECS, CHILD, *IN_THE_MANUAL] for problem in problems(yaml.safe_load(text))] == []


def test_it_has_the_keys_that_the_parser_takes(monkeypatch):
    """Every mapping with fixed keys is read by `Node.fields`, and the bundled scenes have one of each kind."""
    taken, fields = set(), Node.fields

    def watched(node, allowed, required=()):
        if not node.location.key.startswith("physics"):  # Its keys go by its dimensions and by a body's kind.
            taken.add(frozenset(allowed))
        return fields(node, allowed, required)

    monkeypatch.setattr(Node, "fields", watched)
    for name in sources.bundled_names():
        read_scene(sources.read(name))
    picks = {"a": {"labels": {"of": "b"}}, "c": {"picks": "b"}}
    spec = sources.read({"worldgen": 1, "factors": picks, "holdout": {"files": 0.5}})
    read_scene(with_classes(spec, ["factors"], lambda _: ["x"]))
    closed = [own for own in parts(SCHEMA) if own.get("additionalProperties") is False]
    assert {frozenset(own["properties"]) for own in closed if "bodies" not in own["properties"]} == taken


@pytest.mark.parametrize(
    "mistake",
    [
        {"worldgen": 2},
        {"factor": {}},
        {"extends": ["chain"]},
        {"let": {"a": [1]}},
        {"factors": {"scale": {"rnage": [1, 2]}}},
        {"factors": {"scale": {"range": [1, 2], "levels": [1]}}},
        {"factors": {"for i in 1..2": {"object<i>_x": {"range": [1]}}}},
        {"factors": {"scale": {"levels": {"from": 1, "to": 2}}}},
        {"factors": {"scale": {"levels": [1], "next": {"given": ["scale"]}}}},
        {"couplings": [{"between": ["a", "b"]}]},
        {"placement": {"ball": {"at": ["scale"]}}},
        {"physics": {"gravitation": 1, "bodies": {"ball": {}}}},
        {"physics": {"bodies": {"ball": {"kind": "heavy"}}}},
        {"render": {"layers": "mask"}},
        {"render": {"inputs": {"object1": {"x": [1]}}}},
    ],
    ids=str,
)
def test_both_refuse(mistake):
    sound = {"worldgen": 1, "factors": {"scale": {"levels": [1]}}}
    assert not problems(sound)
    assert problems(sound | mistake)
    with pytest.raises(wg.SpecError):
        wg.load(sound | mistake)
