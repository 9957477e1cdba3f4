import re

import pytest

import worldgen as wg
from tests.helpers import ROOT, mistake_in, python
from worldgen.renderers.canvas.inputs import INPUTS
from worldgen.world import engine_of

START = """worldgen: 1
factors:
  turn: {range: [0, 90]}
  kind: {labels: [a, b]}
render:
  renderer: canvas
  inputs:
    object1: {rotation: turn, present: kind == a}
"""


@pytest.mark.parametrize(
    ("inputs", "message"),
    [
        ("object2: {shape: §elipse}", "did you mean 'ellipse'"),
        ("object2: {§widht: 1}", "did you mean 'object2_width'"),
        ("object33: {§x: 1}", "unknown key 'object33_x'"),
        ("object2: {width: §-1}", "outside the range of canvas's input 'object2_width'"),
        ("object2: {shape: regular_polygon, sides: §2}", "3 to 64"),
        ("object2: {opacity: §turn / 45}", "outside the range"),
        ("object2: {shape: §line}", "needs at least 2 points and has 0"),
        ("object2: {shape: §polygon if kind == a else line, x1: 0, y1: 0, x2: 1, y2: 1}", "set object2_x3 and"),
        ("object2: {shape: line, x1: 0, y1: 0, x2: §1}", "object2_y2 is not"),
        ("object2: {shape: line, x1: 0, y1: 0, x3: 1, y3: §1}", "object2_x2 is not"),
        ("object2: {x1: §0, y1: 0, x2: 1, y2: 1}", "the shape is ellipse; it is for polygon, line, curve"),
        ("object2: {shape: line, x1: 0, y1: 0, x2: 1, y2: 1, width: §1}", "no effect"),
        ("object2: {shape: circle if kind == a else square, height: §1}", "the shape is circle or square"),
        ("object2: {shape: heart, seed: §turn}", "it is for blob"),
        ("object2: {ink: §dark}", "it is for a picture"),
        ("background_scale: §2", "unless 'background' names a picture"),
        ("§object1_rotation: 3", "appears twice"),
    ],
)
def test_a_mistake_is_located(tmp_path, inputs, message):
    assert message in mistake_in(tmp_path, f"{START}    {inputs}\n")


def test_a_variable_that_feeds_by_name_is_the_place_of_its_mistake(tmp_path):
    text = START.replace("factors:\n", "factors:\n  §object1_sides: {levels: [3, 4]}\n")
    assert "it is for regular_polygon" in mistake_in(tmp_path, text)


def test_a_parameter_may_leave_an_input_without_effect(tmp_path):
    inputs = "    object2: {shape: blob if wild > 0 else circle, seed: 3}\nparameters: {wild: 0}\n"
    (tmp_path / "scene.yaml").write_text(START + inputs)
    tame, wild = (wg.load(tmp_path / "scene.yaml", parameters={"wild": n}).samples(1)[0]["image"] for n in (0, 1))
    assert (tame != wild).any()


def test_a_group_is_its_inputs_written_out():
    def scene(inputs):
        spec = {"factors": {"object1_x": {"range": [0, 1]}}, "render": {"renderer": "canvas", "inputs": inputs}}
        return engine_of(wg.load({"worldgen": 1, **spec})).scene.canonical()

    line = {"shape": "line", "for k in 1..2": {"x<k>": "<i> * <k>", "y<k>": 0}}
    flat = {f"object{i}_shape": "line" for i in (1, 2)}
    for i, k in (1, 1), (1, 2), (2, 1), (2, 2):
        flat |= {f"object{i}_x{k}": f"{i} * {k}", f"object{i}_y{k}": 0}
    assert scene({"for i in 1..2": {"object<i>": line}}) == scene(flat)


def test_loading_a_scene_needs_no_numba():
    python("-c", "import sys, worldgen; worldgen.load('flow'); assert 'numba' not in sys.modules")


def test_the_manual_names_every_input():
    page = (ROOT / "docs" / "canvas.md").read_text()
    for name, declared in INPUTS.items():
        short = re.sub(r"^object\d+_|^background_(?=red|green|blue|hue|saturation|value)", "", name)
        for word in re.sub(r"\d+", "1", short), *(declared.labels or ()):
            assert f"`{'object1' if word.startswith('object') else word}`" in page
