import json
import shutil

import h5py
import numpy as np
import pytest
from PIL import Image

import worldgen as wg
from tests.explorer.helpers import ask, images_of, subject_of
from tests.helpers import FIXTURES, ROOT
from tests.inspection.test_graph_and_pictures import TURNING
from worldgen.explorer import searching
from worldgen.spec.sources import bundled_names

WAYS = ("seeing", "doing", "counterfactual")


def compared(scene, fields):
    return ask(subject_of(scene, "--size", 8), "comparison", fields)


def node_of(panel, name):
    return next(node for node in panel["graph"]["nodes"] if node["name"] == name)


@pytest.mark.parametrize(
    ("scene", "fields", "seen", "done"),
    [
        ("chain", {"at.paint": "red"}, {"shape", "scale"}, {"scale"}),
        ("chain", {"at.scale": "1.1"}, {"shape", "paint"}, set()),
        ("shapes3d", {"at.orientation": "0"}, set(), set()),
        ("shapes3d-confounded", {"at.scale": "1.25"}, {"habitat", "shape"}, set()),
        ("shapes3d-confounded", {"at.palette": "0"}, {"floor_hue", "object_hue"}, {"floor_hue", "object_hue"}),
        ("shapes3d-correlated", {"at.scale": "1.25"}, {"orientation"}, set()),
        (ROOT / "examples" / "shortcut.yaml", {"at.paint": "red"}, {"shape", "target"}, set()),
        (ROOT / "examples" / "shortcut.yaml", {"at.paint": "red", "set.agreement": "0.5"}, set(), set()),
    ],
)
def test_what_moves_is_what_the_graph_implies(scene, fields, seen, done):
    panels = compared(scene, fields)
    assert [set(panels[way]["moved"]) for way in WAYS] == [seen, done, done]


def test_the_chain_s_numbers():
    """Red has a third of the rows, and four fifths of those are cubes."""
    panels = compared("chain", {"at.paint": "red"})
    assert node_of(panels["seeing"], "shape")["bars"] == pytest.approx([0.8, 0.1, 0.1], abs=0.05)
    assert node_of(panels["doing"], "shape")["bars"] == pytest.approx([1 / 3] * 3, abs=0.05)
    assert node_of(panels["counterfactual"], "scale")["share"] == pytest.approx(2 / 3, abs=0.05)
    cut = [[edge["from"] for edge in panels[way]["graph"]["edges"] if edge["cut"]] for way in WAYS]
    assert cut == [[], ["shape"], ["shape"]]


def test_a_counterfactual_cuts_only_the_first_frame_s_arrows(tmp_path):
    (path := tmp_path / "turning.json").write_text(json.dumps(TURNING))
    panels = compared(path, {"at.a": "0.5", "at.b": "0.5"})
    cut = [sorted(edge["when"] for edge in panels[way]["graph"]["edges"] if edge["cut"]) for way in WAYS]
    assert cut == [[], ["first", "later", "next", "next"], ["first"]]


def test_a_large_graph_is_cut_down_to_what_the_variable_is_linked_to():
    nodes = compared("shapes3d-confounded", {"at.scale": "1.25"})["doing"]["graph"]["nodes"]
    assert {node["name"] for node in nodes} == {"habitat", "scale", "shape"}


def test_a_window_goes_round_a_cycle():
    bars = node_of(compared("shapes3d-confounded", {"at.palette": "0"})["seeing"], "palette")["bars"]
    assert [bars[0], bars[-1]] == pytest.approx([0.5, 0.5], abs=0.05)


@pytest.mark.parametrize("scene", bundled_names())
def test_every_bundled_scene(scene):
    subject = subject_of(scene, "--size", 8)
    world = ask(subject, "world")
    assert [control["name"] for control in world["controls"]["variables"]] == world["names"]
    name, value = world["controls"]["suggestion"]
    panels = ask(subject, "comparison", {f"at.{name}": value})
    for way in WAYS:
        assert node_of(panels[way], name)["value"] == value
        assert len(panels[way]["graph"]["nodes"]) <= 8
    json.dumps([world, panels], allow_nan=False)


def test_a_slider_s_stops_are_values_that_its_variable_takes(tmp_path):
    factors = {
        "scale": {"levels": {"from": 0.75, "to": 1.25, "count": 1000}},
        "open": {"range": [-np.inf, np.inf], "is": "normal(1000, 0.001)"},
    }
    spec = {"worldgen": 1, "factors": factors, "render": {"size": 8, "inputs": {"floor_hue": "sigmoid(open - 1000)"}}}
    (tmp_path / "a.yaml").write_text(json.dumps(spec).replace("Infinity", "inf"))
    controls = ask(subject_of(tmp_path / "a.yaml"), "world")["controls"]
    levels, span = (control["stops"] for control in controls["variables"])
    world = wg.load(spec)
    assert [world.do(scale=stop).samples(1)[0]["levels"][0] for stop in levels[::999]] == [0, 999]
    assert all(world.given(f"scale == {stop}") for stop in levels)
    assert (float(span[0]), float(span[-1])) == pytest.approx((999.9969, 1000.0031), abs=3e-4)


def test_layers_and_captions_are_on_the_sheet(tmp_path):
    text = (ROOT / "scenes" / "three-objects.yaml").read_text()
    (spec := tmp_path / "a.yaml").write_text(text + "caption: ['a {object1_shape}', 'one {object2_shape}']")
    tiles = ask(subject_of(spec, "--size", 8), "world", {"recipe": "--change 9"})["tiles"]
    assert [name for name, _ in tiles[0]["views"][1]["layers"]] == ["image", "mask", "depth"]
    world = wg.load(spec, size=8)
    texts = world.captions(world.match_pairs(len(tiles), change=9)[:])
    assert [[view["text"] for view in tile["views"]] for tile in tiles] == texts


def captions_in(line):
    return [dict(tile["views"][0]["caption"]) for tile in line]


@pytest.mark.parametrize("paired", [{}, {"paired": 1}])
def test_every_panel_shows_rows_that_have_the_object_and_the_counterfactual_those_that_change(paired):
    panels = compared("kandinsky", {"at.object6_color": "red", **paired})
    for way in WAYS:
        assert {own["object6_color"] for own in captions_in(panels[way]["lines"][-1])} == {"red"}
    assert {own["object6_color"] for own in captions_in(panels["counterfactual"]["lines"][0])} == {"yellow", "blue"}
    assert node_of(panels["seeing"], "count")["bars"] == [0, 0, 0, 0, 1]


def test_objects_that_come_or_go_are_named():
    panels = compared("multi-dsprites", {"at.count": "2"})
    assert [(panels[way]["moved"], panels[way]["toggled"]) for way in WAYS] == [
        ([], ["object2", "object3", "object4"])
    ] * 3


@pytest.mark.parametrize("seconds", [5, 0])
def test_a_store_s_own_rows_are_filtered_and_paged(tmp_path, monkeypatch, seconds):
    """Without time, a search ends after one part of the store, and the next page goes on from there."""
    monkeypatch.setattr(searching, "_SECONDS", seconds)
    monkeypatch.setattr(searching, "_PART_ROWS", 30)
    spec = {"worldgen": 1, "extends": "chain", "holdout": "shape == cube"}
    (data := wg.load(spec, size=8).match_pairs(200, change=["paint", "scale"], seed=5)).save(tmp_path / "a.zarr")
    shape, paint = (data.select(name)[:][0] for name in ("shape", "paint"))
    wanted = np.flatnonzero(((shape != 0) & (paint != 0)).all(axis=1)).tolist()
    subject, fields = subject_of(tmp_path / "a.zarr"), {"given": "paint != red", "split": "train"}
    pages = [ask(subject, "world", fields)]
    while row := pages[-1]["page"]["next"]:
        pages.append(ask(subject, "world", fields | {"row": row}))
    tiles = [tile for page in pages for tile in page["tiles"]]
    assert [int(tile["row"]) for tile in tiles] == wanted
    np.testing.assert_array_equal(images_of(tiles), data[wanted]["image"])
    assert node_of(pages[0], "paint")["bars"][0] == node_of(pages[0], "shape")["bars"][0] == 0
    assert [page["page"]["previous"] for page in pages[:2]] == [None, wanted[0]]
    advice = ask(subject, "world", {"given": "scale > 9"})["error"]
    assert ("from 0 to 199" if seconds else "put 30 under") in advice
    assert "last row is 199" in ask(subject, "world", {"row": 200})["error"]
    assert "newly drawn" in ask(subject, "world", {"recipe": "--do paint=red"})["title"]


def test_a_condition_that_cannot_be_met_fails_alone():
    panels = compared("chain", {"at.paint": "red", "given": "paint == 'blue'"})
    assert "acceptance rate is 0" in panels["seeing"]["error"]
    assert panels["doing"]["moved"] == ["scale"]


def test_the_distributions_follow_the_choice_of_rows():
    subject = subject_of("chain", "--size", 8)
    pictures = {ask(subject, "joint", {"at.paint": "red", "of": way})["picture"] for way in ("", "seeing", "doing")}
    assert len(pictures) == 3
    assert ask(subject, "joint", {"joint": "scale,gone"})["names"] == ["scale"]


def test_a_saved_spec_or_asset_is_read_again(tmp_path):
    spec = tmp_path / "a.yaml"
    text = "worldgen: 1\nassets: {wall: a.png}\nfactors: {object1_hue: {range: [0, 1]}}\n"
    spec.write_text(text := text + "render: {renderer: canvas, size: 8, inputs: {background: wall}}")
    Image.new("RGB", (8, 8), "red").save(tmp_path / "a.png")
    subject = subject_of(spec)
    assert images_of(ask(subject, "world")["tiles"])[0, 0, 0, 0].tolist() == [255, 0, 0]
    Image.new("RGB", (16, 16), "blue").save(tmp_path / "a.png")
    assert images_of(ask(subject, "world", {"set.gone": 1})["tiles"])[0, 0, 0, 0].tolist() == [0, 0, 255]
    assert ask(subject, "comparison", {"at.gone": 1}) == {}
    spec.write_text(text.replace("range", "rnge"))
    mistake = ask(subject, "world")
    assert mistake["error"].startswith(f"{spec}:3:25: ")
    assert mistake["excerpt"] == f"factors: {{object1_hue: {{rnge: [0, 1]}}}}\n{' ' * 24}^"


def test_files_of_other_programs_and_of_the_first_release(tmp_path):
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file["images"], file["labels"] = np.full((3, 8, 8, 1), 7, np.uint8), np.eye(3, 2)
    world = ask(subject_of(tmp_path / "a.h5"), "world")
    assert (len(world["tiles"]), world["graph"]) == (3, None)
    assert "has no world" in world["notes"][0]
    shutil.copy(FIXTURES / "rows_1.h5", tmp_path)
    assert ask(subject_of(tmp_path / "rows_1.h5"), "world")["graph"]["nodes"]


@pytest.mark.parametrize(
    ("size", "fields", "message"),
    [
        (1024, {"recipe": "--frames 40"}, "the page takes at most"),
        (8, {"recipe": "--frames 99999"}, "from 2 to 1024"),
        (8, {"recipe": "--size 1024"}, "unrecognized arguments"),
        (8, {"recipe": "--help"}, "unrecognized arguments"),
        (8, {"at.scale": "normal(1, 1)"}, "takes a number"),
    ],
)
def test_refusals(size, fields, message):
    part = "comparison" if "at.scale" in fields else "world"
    assert message in ask(subject_of("chain", "--size", size), part, fields)["error"]


def test_a_long_sequence_shows_its_first_frames():
    world = ask(subject_of("mixing"), "world", {"recipe": "--frames 70"})
    assert (len(world["tiles"][0]["views"]), world["notes"]) == (64, ["The first 64 of each row's 70 views are shown."])
