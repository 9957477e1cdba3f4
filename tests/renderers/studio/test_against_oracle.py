"""Random scenes, unlike the bundled ones, against a path tracer. Its own noise is near 40 dB."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.ndimage import binary_erosion

from .helpers import ASSETS, draw, psnr, random_scene
from .oracle import Oracle, shown

SIZE = [45, 60]


@pytest.mark.parametrize("seed", range(40))
def test_layers(seed):
    inputs, size = random_scene(seed), [90, 121]
    drawn, true = draw(inputs, ASSETS, size), Oracle(inputs, ASSETS, size).layers()
    assert np.mean(drawn["mask"] != true["mask"]) < 0.002
    assert np.mean(np.abs(drawn["depth"] - true["depth"]) > 0.003 * true["depth"]) < 0.005
    assert np.mean(np.abs(drawn["normal"] - true["normal"]).max(-1) > 0.15) < 0.01
    for number, box in enumerate(drawn["boxes"], 1):
        rows, columns = np.nonzero(drawn["mask"] == number)
        assert box.tolist() == (
            [columns.min(), rows.min(), columns.max() + 1, rows.max() + 1] if len(rows) else [0] * 4
        )


def test_direct_light():
    scenes = [random_scene(seed) | {"bounce": 0} for seed in range(14)]
    scores = [psnr(Oracle(each, ASSETS, SIZE).image(32, 0), draw(each, ASSETS, SIZE)["image"]) for each in scenes]
    assert min(scores) > 30
    assert np.mean(scores) > 35


def test_bounced_light_and_the_sky():
    scores = []
    for seed in range(20, 25):
        inputs = random_scene(seed) | {"sky_power": 0.2 * (seed % 2)}
        true = Oracle(inputs, ASSETS, SIZE).image(32, 2)
        scores.append([psnr(true, draw(inputs | {"bounce": bounce}, ASSETS, SIZE)["image"]) for bounce in (0, 1)])
    without, bounced = np.transpose(scores)
    assert bounced.min() > 26
    assert np.mean(bounced - without) > 4


def test_a_mesh_hides_the_sky_from_its_own_hollows():
    inputs = {"object1_shape": "scroll", "object1_scale": 3, "object1_value": 0.5, "camera_z": 5, "ground_present": 0}
    inputs |= {"lamp1_power": 0, "sky_power": 1}
    assets = {"scroll": replace(ASSETS["scroll"], colours=None)}
    drawn, true = draw(inputs, assets, SIZE), Oracle(inputs, assets, SIZE).image(64, 2)
    inside = binary_erosion(drawn["mask"])
    assert psnr(drawn["image"][inside], true[inside]) > psnr(shown(0.5), true[inside]) + 3


@pytest.mark.parametrize(
    ("mirror", "seen"), [("cube", "ring"), ("scroll", "cylinder"), ("sphere", "scroll"), ("ground", "ring")]
)
def test_metal_reflects_other_objects(mirror, seen):
    """The other object changes colour. With no bounce, that changes the metal only where it is reflected."""
    inputs = {"bounce": 0, "lamp1_power": 4, "camera_fov": 50, "camera_target_z": 0.7, "lamp1_x": 2, "lamp1_y": -4}
    inputs |= {
        "object2_shape": seen,
        "object2_scale": 1.3,
        "object2_x": 0.1,
        "object2_y": -1.6,
        "object2_z": 0.7,
        "object2_rotation_x": 50,
    }
    if mirror == "ground":
        inputs |= {"ground_material": "metal", "object2_y": 0, "object2_z": 1}
    else:
        inputs |= {"object1_shape": mirror, "object1_material": "metal", "object1_scale": 2.2, "object1_z": 1.1}
        inputs |= {
            "object1_rotation_x": 80 if mirror == "ring" else 0,
            "object1_rotation_z": 60 if mirror == "scroll" else 0,
            "object1_y": 0.5,
        }
    views = [inputs | {"object2_value": value} for value in (0, 1)]
    dark, light = (draw(view, ASSETS, SIZE) for view in views)
    oracle_dark, oracle_light = (Oracle(view, ASSETS, SIZE).image(16, 0) for view in views)
    metal = light["mask"] == (0 if mirror == "ground" else 1)
    change, true = (light["image"].astype(float) - dark["image"])[metal], (oracle_light - oracle_dark)[metal]
    assert np.sum(true > 20) > 30
    assert np.abs(change - true).sum() < 0.35 * np.abs(true).sum()


@pytest.mark.parametrize(("shape", "rounding"), [("cube", 0), ("cube", 0.5), ("cylinder", 0.3), ("sphere", 0)])
def test_a_solid_is_a_room_to_a_camera_inside(shape, rounding):
    inputs = {"object1_shape": shape, "object1_rounding": rounding, "object1_scale": 14, "object1_scale_z": 0.7}
    inputs |= {"object1_rotation_z": 20, "object1_texture": "blotches", "camera_fov": 100, "camera_target_z": 2}
    inputs |= {"object2_shape": "sphere", "object2_scale": 3, "object2_z": 1.5, "object2_material": "metal"}
    inputs |= {"lamp1_kind": "square", "lamp1_x": 3, "lamp1_y": -3, "lamp1_z": 3, "lamp1_power": 200, "bounce": 0}
    oracle, drawn = Oracle(inputs, ASSETS, SIZE), draw(inputs, ASSETS, SIZE)
    true = oracle.layers()
    assert np.mean(true["mask"] == 1) > 0.3
    assert np.mean(drawn["mask"] != true["mask"]) < 0.002
    assert np.mean(np.abs(drawn["depth"] - true["depth"]) > 0.003 * true["depth"]) < 0.005
    assert np.mean(np.abs(drawn["normal"] - true["normal"]).max(-1) > 0.15) < 0.01
    assert psnr(oracle.image(8, 0), drawn["image"]) > 28
