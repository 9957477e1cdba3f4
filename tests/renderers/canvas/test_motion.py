"""Parents, pivots and flow, against closed forms and the next picture."""

import numpy as np
import pytest
from PIL import Image

import worldgen as wg
from tests.renderers.studio.test_motion import SIZE, centres, frames_of, share_carried_within, world_of
from worldgen.renderers.canvas.inputs import LEAST_POINTS, STOCK_SHAPES

ON_CANVAS = {"renderer": "canvas", "layers": ["mask", "visible", "flow"]}
_POINTS = {"x1": "0.2 + 0.05 * t", "y1": 0.2, "x2": 0.7, "y2": "0.3 + 0.08 * t", "x3": "0.4 - 0.04 * t", "y3": 0.8}
_POSE = {"x": "0.5 + 0.05 * t", "rotation": "25 * t", "scale": "1 + 0.1 * t"}
SHAPES = {
    "ellipse": {"object1": _POSE | {"width": "0.5 - 0.1 * t", "height": 0.3, "pivot_y": 0.2}},
    "child": {"object1": {"shape": "heart", "parent": "object2", "x": 0.2}, "object2": _POSE | {"present": 0}},
    "zoom": {"object1_shape": "rectangle", "view_width": "1 + 0.2 * t"},
    "rigid polygon": {"object1": _POSE | {"shape": "polygon", "y": 0.5, "x1": 0, "y1": 0, "x2": 0.3, "y2": 0}
                      | {"x3": 0, "y3": 0.2}},
    "concave polygon": {"object1": _POINTS | {"shape": "polygon", "x4": 0.45, "y4": "0.4 + 0.04 * t"}},
    "line": {"object1": _POINTS | {"shape": "line", "thickness": "0.09 - 0.02 * t"}},
    "curve": {"object1": _POINTS | {"shape": "curve", "x4": 0.9, "y4": "0.8 - 0.1 * t", "thickness": 0.06}},
}  # fmt: skip


@pytest.mark.parametrize("name", SHAPES)
def test_flow_carries_each_mask_onto_the_next_to_an_eighth_of_a_pixel(name):
    inputs = SHAPES[name] | {"edges": "binary"}
    view, later, last = frames_of(inputs, **ON_CANVAS)
    finer = world_of(inputs, size=(8 * SIZE[0], 8 * SIZE[1]), **ON_CANVAS).render(
        {"t": later["factors"]}, layers="mask"
    )
    assert share_carried_within(view, finer["mask"][0], 1) == 1
    assert share_carried_within(view | {"flow": view["flow"] + 1}, finer["mask"][0], 1) < 1
    assert view["visible"][0] == (view["mask"] == 1).sum() > 100
    assert not view["flow"][view["mask"] == 0].any()
    assert not last["flow"].any()


@pytest.mark.parametrize("has_points", [False, True])
def test_flow_reaches_every_pixel_of_any_shape(has_points):
    shapes = list(LEAST_POINTS) if has_points else [*STOCK_SHAPES, "regular_polygon", "blob"]
    lengths = ["thickness"] if has_points else ["width", "height"]
    factors = {f"object1_{name}": {"range": [0, 0.9]} for name in [*lengths, "scale", "pivot_x"]}
    factors |= {f"object1_{axis}{i}": {"range": [-0.5, 0.5]} for axis in "xy" for i in (1, 2, 3) if has_points}
    factors |= {"object1_shape": {"labels": shapes}, "object1_rotation": {"range": [0, 360]}}
    factors |= {"object1_x": {"range": [0, 1], "is": 0.5, "next": 0.75}, "object1_y": {"range": [0, 1]}}
    films = wg.load({"worldgen": 1, "factors": factors, "render": ON_CANVAS}, size=128).sequences(300, frames=2)[:]
    assert films["mask"].mean() > 0.01
    assert np.abs(films["flow"][:, 0] - films["mask"][:, 0, ..., None] * np.float32([32, 0])).max() < 1e-4


def test_a_spinning_disc_has_flow_and_what_stays_or_leaves_has_none():
    inputs = {"object1": {"shape": "circle", "rotation": "90 * t"}, "object2_x": 0.1, "object3_y": "0.1 + 0.1 * t"}
    view = frames_of(inputs | {"object3_present": "t < 0"}, **ON_CANVAS)[0]
    x, y = np.moveaxis(centres(SIZE) - (50.5, 37.5), -1, 0)
    assert view["visible"].all()
    np.testing.assert_allclose(view["flow"], np.dstack([y - x, -x - y]) * (view["mask"] == 1)[..., None], atol=1e-5)


@pytest.mark.parametrize("shape", ["polygon", "line", "curve"])
def test_points_that_move_together_give_the_flow_of_the_whole_shape(shape):
    points = {"x1": 0.1, "y1": 0.1, "x2": 0.8, "y2": 0.2, "x3": 0.5, "y3": 0.4, "x4": 0.3, "y4": 0.8}
    turn = "cos(t / 9) * {x} + sin(t / 9) * {y}", "cos(t / 9) * {y} - sin(t / 9) * {x}"
    moved = {name: turn[name[0] == "y"].format(x=points[f"x{name[1]}"], y=points[f"y{name[1]}"]) for name in points}
    one, other = (
        frames_of({"object1": {"shape": shape} | own}, **ON_CANVAS)[0]
        for own in (moved, points | {"rotation": "t / 9 * 180 / pi"})
    )
    assert np.abs(one["flow"]).max() > 3
    np.testing.assert_allclose(one["flow"], other["flow"], atol=1e-4)


def test_flow_carries_a_background_picture_and_a_stamp(tmp_path):
    Image.fromarray(np.random.default_rng(0).integers(256, size=(32, 96, 3), dtype=np.uint8)).save(tmp_path / "a.png")
    inputs = {"background": "wall", "background_x": "0.5 + t / 32", "object1": {"shape": "wall", "y": "0.5 + t / 16"}}
    spec = world_of({"object1_x": "t"}, size=(32, 32), **ON_CANVAS).spec | {"assets": {"wall": str(tmp_path / "a.png")}}
    spec["render"]["inputs"] = inputs
    film = wg.load(spec).sequences(1, frames=2)[0]
    assert film["mask"][0].any()
    np.testing.assert_allclose(film["flow"][0], np.where(film["mask"][0, ..., None], (0, 2), (-2, 0)), atol=1e-5)
    np.testing.assert_allclose(film["image"][1, :8, :-2], film["image"][0, :8, 2:], atol=1)


def test_an_arm_is_drawn_as_the_same_boxes_without_parents():
    box = {"shape": "rectangle", "width": 0.3, "height": 0.08}
    arm = {
        "object1": box | {"parent": "object3", "x": 0.3, "pivot_x": -0.5, "rotation": "-50 * t"},
        "object2": {"x": 0.2, "y": 0.7, "scale": 0.5, "rotation": 10},
        "object3": box | {"parent": "object2", "pivot_x": -0.5, "rotation": "30 * t - 10"},
    }
    upper, lower = ({"cos": f"cos({a} * t * pi / 180)", "sin": f"sin({a} * t * pi / 180)"} for a in (30, -20))
    plain = {
        "object1": box
        | {"x": f"0.2 + 0.3 * {upper['cos']} + 0.15 * {lower['cos']}", "rotation": "-20 * t"}
        | {"y": f"0.7 - 0.3 * {upper['sin']} - 0.15 * {lower['sin']}"},
        "object2": arm["object2"],
        "object3": box
        | {"x": f"0.2 + 0.15 * {upper['cos']}", "y": f"0.7 - 0.15 * {upper['sin']}", "rotation": "30 * t"},
    }
    one, other = (world_of(own, **ON_CANVAS).sequences(2, frames=4)[:] for own in (arm, plain))
    assert one["visible"].min() > 30
    np.testing.assert_allclose(one["image"], other["image"], atol=1)
    np.testing.assert_allclose(one["flow"], other["flow"], atol=1e-4)
