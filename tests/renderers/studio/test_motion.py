"""Poses, cameras and flow, against the geometry of what is drawn."""

import itertools

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

import worldgen as wg
from tests.helpers import assert_same
from worldgen.renderers.studio import Studio

LAYERS = ["mask", "depth", "poses", "extrinsics", "intrinsics", "visible", "flow"]
SIZE = 75, 101
OBJECTS = {
    "object1": {
        "x": "0.3 * t - 1",
        "z": 1,
        "scale_x": "1.2 + 0.1 * t",
        "rotation": {"x": "20 * t", "z": "100 + 9 * t"},
    },
    "object2": {"shape": "sphere", "x": 0.8, "z": "1 + 0.2 * t", "rotation_y": "15 * t", "pivot_x": 0.3},
    "object4": {"shape": "cylinder", "parent": "object2", "y": -1.3, "scale": 0.7, "quaternion_x": "0.5 + 0.1 * t"},
}
CAMERA = {"x": "3 + 0.4 * t", "target_z": "0.6 + 0.1 * t", "roll": "4 * t", "fov": "50 - 2 * t"}
CASES = {"still camera": OBJECTS | {"camera_target_z": 0.9}, "moving camera": OBJECTS | {"camera": CAMERA}}
# Each solid's distance from its surface, in its own axes.
SOLIDS = {
    1: lambda p: np.abs(p).max(-1) - 0.5,
    2: lambda p: np.linalg.norm(p, axis=-1) - 0.5,
    4: lambda p: np.maximum(np.hypot(p[..., 0], p[..., 1]), np.abs(p[..., 2])) - 0.5,
}


def world_of(inputs, layers=LAYERS, size=SIZE, renderer="studio", **options):
    factors = {"t": {"range": [-1, 9], "is": "uniform(-1, 0)", "next": "prev(t) + 1"}}
    render = {"renderer": renderer, "size": list(size), "layers": layers, "inputs": inputs}
    return wg.load({"worldgen": 1, "factors": factors, "render": render}, **options)


def frames_of(inputs, **options):
    film = world_of(inputs, **options).sequences(1, frames=3)[0]
    return [{key: film[key][frame] for key in (*film.keys() & LAYERS, "factors")} for frame in range(3)]


def centres(size):
    return np.stack(np.mgrid[: size[0], : size[1]][::-1], axis=-1) + 0.5


def mapped(matrix, points):
    return points @ matrix[:3, :3].T + matrix[:3, 3]


def unprojected(view):
    size = view["depth"].shape
    rays = np.dstack([centres(size), np.ones(size)]) @ np.linalg.inv(view["intrinsics"].astype(float)).T
    return mapped(np.linalg.inv(view["extrinsics"].astype(float)), rays * view["depth"][..., None])


def projected(view, points):
    pixels = mapped(view["extrinsics"], points) @ view["intrinsics"].T
    return pixels[..., :2] / pixels[..., 2:]


@pytest.mark.parametrize("case", CASES)
def test_unprojected_depth_lands_on_the_posed_surface(case):
    for view in frames_of(CASES[case]):
        points, mask = unprojected(view), view["mask"]
        for number, distance in SOLIDS.items():
            own = mapped(np.linalg.inv(view["poses"][number - 1]), points[mask == number])
            assert len(own) == view["visible"][number - 1] > 100
            assert np.abs(distance(own)).max() < 1e-3
        assert np.abs(points[(mask == 0) & (view["depth"] < 50), 2]).max() < 1e-4
        assert not view["poses"][2].any()
        assert not view["visible"][2]


def test_poses_and_the_camera_are_those_of_the_inputs():
    view = frames_of(CASES["moving camera"])[1]
    (t,) = view["factors"]
    turn = Rotation.from_euler("y", 15 * t, degrees=True).as_matrix()  # The drawing drops a sphere's.
    expected = np.block([[turn, (np.array([0.8, 0, 1 + 0.2 * t]) - 0.3 * turn[:, 0])[:, None]], [np.eye(4)[3]]])
    np.testing.assert_allclose(view["poses"][1], expected, atol=1e-6)
    np.testing.assert_allclose(np.linalg.inv(view["extrinsics"])[:, 3], [3 + 0.4 * t, -4, 3, 1], atol=1e-5)
    focal = 50.5 / np.tan(np.radians(25 - t))
    np.testing.assert_allclose(view["intrinsics"], [[focal, 0, 50.5], [0, focal, 37.5], [0, 0, 1]], rtol=1e-6)


@pytest.mark.parametrize("size", [SIZE, (32, 48), (9, 8)])
@pytest.mark.parametrize("case", CASES)
def test_flow_follows_from_depth_mask_poses_and_cameras(case, size):
    frames = frames_of(CASES[case] | {"ground_size": 9}, size=size)
    for view, later in itertools.pairwise(frames):
        points = unprojected(view)
        for number in SOLIDS:
            motion = later["poses"][number - 1] @ np.linalg.inv(view["poses"][number - 1].astype(float))
            points[view["mask"] == number] = mapped(motion, points[view["mask"] == number])
        seen = view["depth"] > 0
        np.testing.assert_allclose(view["flow"][seen], projected(later, points[seen]) - centres(size)[seen], atol=1e-3)
        assert not view["flow"][~seen].any()
        assert view["flow"][view["mask"] == 0].any() == (case == "moving camera")
    assert not frames[-1]["flow"].any()


def share_carried_within(view, finer, number):
    """The share of an object's pixels that flow carries onto it, in a next mask that is eight times as fine."""
    x, y = (8 * (centres(view["mask"].shape) + view["flow"])[view["mask"] == number]).astype(int).T
    return np.mean(np.max([finer[y + down, x + right] == number for down in (-1, 0, 1) for right in (-1, 0, 1)], 0))


@pytest.mark.parametrize("case", CASES)
@pytest.mark.parametrize("number", SOLIDS)
def test_flow_carries_each_mask_onto_the_next_to_an_eighth_of_a_pixel(case, number):
    inputs = CASES[case] | {f"object{other}_present": 0 for other in SOLIDS if other != number}
    view, later, _ = frames_of(inputs)
    finer = world_of(inputs, size=(8 * SIZE[0], 8 * SIZE[1])).render({"t": later["factors"]}, layers=["mask"])["mask"][
        0
    ]
    assert share_carried_within(view, finer, number) == 1
    assert share_carried_within(view | {"flow": view["flow"] + 1}, finer, number) < 1


def test_a_spinning_ball_has_flow_although_its_pixels_stay():
    camera = {"x": 0, "y": -10, "z": 0, "fov": 10}
    ball = {"shape": "sphere", "z": 0, "rotation_z": "5 * t"}
    film = world_of({"object1": ball, "camera": camera, "ground_present": 0}, size=(65, 65)).sequences(1, frames=2)[0]
    np.testing.assert_array_equal(*film["image"])
    turn = np.radians(5)
    right = film["intrinsics"][0, 0, 0] * 0.5 * np.sin(turn) / (10 - 0.5 * np.cos(turn))
    np.testing.assert_allclose(film["flow"][0, 32, 32], [right, 0], atol=1e-4)


def test_the_ground_s_flow_follows_its_height_and_its_turn():
    view, later, _ = frames_of({"object1_present": 0, "ground_z": "0.1 * t", "sweep_azimuth": "3 * t"})
    points = Rotation.from_euler("z", 3, degrees=True).apply(unprojected(view).reshape(-1, 3)) + np.array([0, 0, 0.1])
    np.testing.assert_allclose(view["flow"], projected(later, points).reshape(*SIZE, 2) - centres(SIZE), atol=1e-3)


@pytest.mark.parametrize("leaving", [{"present": "t < 0"}, {"x": "0 if t < 0 else 6", "y": "0 if t < 0 else -8"}])
def test_a_point_that_is_gone_or_behind_the_camera_has_no_flow(leaving):
    view, later, _ = frames_of({"object1": leaving | {"rotation_z": "10 * t"}})
    assert view["visible"][0]
    assert not later["visible"][0]
    assert not view["flow"].any()


def test_layers_change_no_pixel_and_need_no_other_layer():
    every = world_of(CASES["moving camera"]).sequences(2, frames=3)[:]
    for layer in LAYERS:
        alone = world_of(CASES["moving camera"], [layer]).sequences(2, frames=3)[:]
        assert_same(alone, {key: every[key] for key in every if key == layer or key not in LAYERS})


def test_a_selection_of_poses_and_the_camera_draws_nothing(monkeypatch):
    keys = "poses", "extrinsics", "intrinsics"
    data = world_of(CASES["moving camera"]).sequences(3, frames=2)
    huge = world_of(OBJECTS, size=(1024, 1024)).samples(10_000)
    expected = data[:]
    monkeypatch.setattr(Studio, "draw_on", None)
    assert_same(dict(zip(keys, data.select(*keys, "t")[:], strict=False)), {key: expected[key] for key in keys})
    assert huge.select("poses")[:][0].shape == (10_000, 4, 4, 4)


class Shifted(Studio):
    def render(self, inputs, words, out):
        super().render({**inputs, "object1_x": 2 * inputs["object1_x"]}, words, out)


class OwnFlow(Studio):
    outputs = {**Studio.outputs, "flow": wg.RendererOutput("int32", (3,), per_pixel=False)}  # noqa: RUF012

    def render(self, inputs, words, out):
        super().render(inputs, words, out)
        out["flow"][:] += 7


def test_a_subclass_s_changes_reach_poses_and_flow():
    changed = wg.load(world_of({"object1_x": "t"}).spec, renderer=Shifted()).sequences(2, frames=2)
    plain = world_of({"object1_x": "2 * t"}).sequences(2, frames=2)[:]
    np.testing.assert_array_equal(changed[:]["flow"], plain["flow"])
    np.testing.assert_array_equal(changed.select("poses")[:][0], plain["poses"])


def test_a_subclass_keeps_its_own_output_of_a_layer_s_name():
    world = wg.load(world_of({"object1_x": "t"}).spec, renderer=OwnFlow())
    assert world.samples(1)[0]["flow"].tolist() == [7, 7, 7]
