import io
import json
import re

import numpy as np
import pytest
from PIL import Image, ImageDraw

import worldgen as wg
from worldgen.commands.main import main
from worldgen.datasets.indexing import source_of
from worldgen.inspection import pictures
from worldgen.inspection.pictures import sheets
from worldgen.inspection.pictures.layers import picture_of


def output(capsys, *arguments):
    assert main(list(map(str, arguments))) == 0
    return capsys.readouterr().out


@pytest.mark.parametrize(
    ("scene", "is_disentangled"), [("chain", False), ("shapes3d-confounded", True), ("shapes3d-correlated", True)]
)
def test_info_says_whether_a_factor_causes_another(capsys, scene, is_disentangled):
    assert json.loads(output(capsys, "info", scene, "--json"))["graph"]["disentangled"] is is_disentangled
    assert ("not a disentangled causal process" in output(capsys, "info", scene)) is not is_disentangled


@pytest.mark.parametrize("language", ["dot", "mermaid"])
def test_the_graph_s_drawing(capsys, language):
    text = output(capsys, "info", "chain", "--graph", language)
    names = dict(re.findall(r'(n\d+)[^"\n]*"(\w+)"', text))
    edges = {f"{names[a]} {names[b]}" for a, b in re.findall(r"(n\d+) -+> (n\d+)", text)}
    assert edges == {"shape paint", "paint scale", "shape image", "paint image", "scale image"}


TURNING = {  # In the first frame `a` causes `b`, and in the later ones `b` causes `a`.
    "worldgen": 1,
    "factors": {
        "a": {"range": [0, 1], "next": "uniform(0, b)"},
        "b": {"range": [0, 1], "is": "uniform(0, a)", "next": "(prev(a) + prev(b)) / 2"},
        "floor_hue": {"range": [0, 1], "is": "a"},
    },
    "render": {"size": 8},
}


def test_the_graphs_of_a_scene_that_moves():
    def graphs(world):
        found = world.edges, world.instantaneous_edges, world.lagged_edges
        return [{f"{cause}>{effect[0]}" for cause, effect in edges} for edges in found]

    world = wg.load(TURNING)
    assert graphs(world) == [{"a>b", "a>f"}, {"b>a", "a>f"}, {"a>b", "b>b"}]
    assert graphs(world.do(b=0.5)) == [{"a>f"}, {"b>a", "a>f"}, set()]
    assert graphs(world.do(b="b / 2", a="random()")) == [{"a>b", "a>f"}, {"a>f"}, {"a>b", "b>b"}]
    assert graphs(wg.load("chain")) == [{"shape>p", "paint>s"}] * 2 + [set()]


def test_lagged_edges_are_those_that_an_intervention_shows():
    world = wg.load("pong", size=8)
    films, shown = world.sequences(2000, frames=3, intervene={"ball_x": 0.5})[:], set()
    for column, name in enumerate(world.factors):
        moves = world.counterfactual(films, do={name: "random()"}, frame=1)["factors"] != films["factors"]
        assert not np.delete(moves[:, 1], column, axis=1).any()
        moved = moves[:, 2].any(axis=0)
        shown |= {(name, effect) for effect, did in zip(world.factors, moved, strict=True) if did}
    assert shown == set(world.lagged_edges)
    assert world.edges == world.instantaneous_edges == ()


def test_info_says_when_each_edge_acts(capsys, tmp_path):
    (path := tmp_path / "turning.json").write_text(json.dumps(TURNING))
    assert {
        "  a -> b  (in the first frame)",
        "  a -> floor_hue",
        "  b -> a  (in later frames)",
        "  a -> b  (in the next frame)",
    } <= set(output(capsys, "info", path).splitlines())
    facts, world = json.loads(output(capsys, "info", path, "--json"))["graph"], wg.load(path)
    for key in "edges", "instantaneous_edges", "lagged_edges":
        assert tuple(map(tuple, facts[key])) == getattr(world, key)
    assert "n1 -> n0 [label=later];" in output(capsys, "info", path, "--graph", "dot")
    assert "n0 -- first --> n1" in output(capsys, "info", path, "--graph", "mermaid")


def test_a_store_s_graph_is_that_of_its_intervention(capsys, tmp_path):
    wg.load("chain", size=8).do(paint="red").samples(1).save(tmp_path / "a.zarr")
    text = output(capsys, "info", tmp_path / "a.zarr", "--graph", "dot")
    assert ("n0 -> n1" in text, "n1 -> n2" in text) == (False, True)


def test_the_joint_picture_shows_the_holdout(capsys, tmp_path):
    def orange(*arguments):
        output(
            capsys,
            "preview",
            arguments[0],
            tmp_path / "a.png",
            "--joint",
            "shape,object_hue",
            "--overwrite",
            *arguments[1:],
        )
        red, _, blue = np.asarray(Image.open(tmp_path / "a.png"), int).T
        return np.mean(red - blue > 100) * red.size / 120**2

    # An eighth of the panel of both, and an eighth of each histogram, whose bars fill most of their panels.
    assert orange("shapes3d-to-range") == pytest.approx(1 / 8 + 2 / 8 / 1.1, rel=0.08)
    assert orange("shapes3d-to-range", "--split", "train", "--change", "1") == 0
    wg.load("shapes3d-to-range", size=8).split("test").samples(400).save(tmp_path / "a.zarr")
    assert orange(tmp_path / "a.zarr") > 0.6
    assert orange("shapes3d-to-element") == pytest.approx(2 * 5**2 / 120**2)  # A dot on each of two cells.


def test_a_notebook_shows_worlds_and_data_sets(confounded):
    pairs = confounded.match_pairs(3, change=1)
    for thing, image in (confounded, confounded.samples(1)[0]["image"]), (pairs, pairs[2]["image"][1]):
        assert image[12].repeat(8, axis=0).tobytes() in Image.open(io.BytesIO(thing._repr_png_())).tobytes()


def test_a_warning_is_one_plain_line(capsys, tmp_path):
    assert main(["preview", "chain", str(tmp_path / "a.png"), "--change", "shape", "--size", "8"]) == 0
    assert re.fullmatch(r"warning: sharing paint [^\n]*\n", capsys.readouterr().err)


def gaussian(bound, **more):
    size = {"range": [-bound, bound], "is": "normal(0, 1)"}
    return {
        "worldgen": 1,
        "name": "gaussian",
        "factors": {"size": size, "floor_hue": {"range": [0, 1], "period": 1}},
        "render": {"size": 16, "inputs": {"scale": "0.75 + 0.5 * sigmoid(size)"}},
        **more,
    }


@pytest.mark.parametrize("draw", [pictures.traversals_png, pictures.traversals_gif, pictures.joint_png])
def test_a_bound_that_is_never_reached_changes_no_picture(draw):
    assert len({draw(source_of(wg.load(gaussian(bound)).samples(2000))) for bound in (100, 1e6, np.inf)}) == 1


def test_a_traversal_covers_the_values_that_occur(monkeypatch):
    def traversed(world):
        shown = []
        monkeypatch.setattr(sheets, "page", lambda _, lines: shown.extend(lines) or Image.new("RGB", (1, 1)))
        pictures.traversals_png(source_of(world.samples(2000)))
        return [float(shown[0][end].caption[0][1]) for end in (0, -1)]

    world = wg.load(gaussian(100))
    assert traversed(world) == pytest.approx([-3.1, 3.1], abs=0.2)
    assert traversed(world.do(size=0)) == pytest.approx([-3.1, 3.1], abs=0.2)
    assert traversed(world.do(size="uniform(0, 50)")) == pytest.approx([-3.1, 49], abs=1)
    assert pictures.joint_png(source_of(world.do(size=0).samples(100)))


@pytest.fixture
def study():
    spec = gaussian(np.inf, outcomes={"target": {"labels": ["small", "big"], "is": "'big' if size > 0 else 'small'"}})
    spec["factors"]["size"]["unit"] = "dB"
    spec["factors"]["floor_hue"]["when"] = "size > 1"
    return wg.load(spec)


def test_captions_show_outcomes_and_units_but_no_absent_factor(monkeypatch, study):
    lines = []
    monkeypatch.setattr(sheets, "page", lambda _, new, **__: lines.extend(new) or Image.new("RGB", (1, 1)))
    data = study.do(size=-1).views(1, do=[{}, {"size": 2}, {"floor_hue": 0}])
    pictures.rows_png(source_of(data), 1)
    assert [tile.caption for tile in lines.pop()] == [
        [("row", "0"), ("target", "small"), ("size", "-1 dB")],
        [
            ("do", "size"),
            ("changed", ""),
            ("target", "big"),
            ("size", "2 dB"),
            ("floor_hue", f"{data[0]['factors'][1, 1]:.3g}"),
        ],
        [("do", "floor_hue"), ("changed", "nothing")],
    ]
    for world, note in (study, []), (study.do(size=0), [("absent in this row", "")]):
        pictures.traversals_png(source_of(world.samples(100)))
        assert lines[-1][0].caption == [("floor_hue", "0"), *note]


def test_the_joint_picture_names_every_label_on_both_axes(monkeypatch):
    labels, written = [f"kind {number}" for number in range(14)], []
    spec = gaussian(100)
    spec["outcomes"] = {"kind": {"labels": labels}}
    monkeypatch.setattr(ImageDraw.ImageDraw, "text", lambda _, place, text, *rest, **more: written.append(text))
    pictures.joint_png(source_of(wg.load(spec).samples(100)), names=["size", "kind"])
    assert [written.count(label) for label in labels] == [2] * 14


def test_the_joint_picture_leaves_out_absent_values_and_shows_outcomes(study):
    def panels(world, names=None):
        picture = np.asarray(Image.open(io.BytesIO(pictures.joint_png(source_of(world.samples(3000)), names=names))))
        is_inked = picture[..., 2].astype(int) - picture[..., 0] > 5
        return picture.shape[0] // 128, is_inked.sum() / 120**2

    assert panels(study)[0] == 3
    assert panels(study.do(size=0), ["floor_hue"])[1] == 0
    assert panels(study.do(size=2), ["floor_hue"])[1] > 0.7


@pytest.mark.parametrize("with_mask", [False, True])
def test_boxes_are_drawn_as_outlines(with_mask):
    layers = {"image": np.zeros((8, 8, 3), np.uint8)} | ({"mask": np.zeros((8, 8), np.uint8)} if with_mask else {})
    layers["boxes"] = np.array([[0, 0, 0, 0], [1, 2, 5, 6]], np.int32)
    expected = np.zeros((16, 8, 3), np.uint8)
    expected[10:14, 1:5], expected[11:13, 2:4] = 255, 0
    np.testing.assert_array_equal(picture_of(layers, {key: key != "boxes" for key in layers}), expected)


def test_each_object_of_a_mask_has_its_own_colour():
    colours = picture_of({"mask": np.arange(256, dtype=np.uint8)[None]}, {"mask": True})[0].astype(int)
    gaps = np.linalg.norm(colours[:, None] - colours, axis=2) + 1000 * np.eye(256)
    assert gaps.min() > 20
    assert gaps[:17, :17].min() > 60
