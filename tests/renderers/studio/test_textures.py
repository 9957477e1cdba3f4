import numpy as np
import pytest

from worldgen.assets.decoded import Picture
from worldgen.assets.reading import read_asset

from .helpers import draw, picture_of
from .oracle import linear, shown

NOTHING = {"object1_present": 0, "ground_present": 0, "backdrop": "photo"}
EVEN = {"lamp1_power": 0, "sky_power": 1, "bounce": 0}  # Whatever faces up shows its own colour.
CHECKS = picture_of(np.indices((64, 64)).sum(0)[..., None].repeat(3, 2) % 2 * 255)


def noise(height, width):
    return np.random.default_rng(0).integers(0, 256, (height, width, 3))


@pytest.mark.parametrize("spare", [(0, 0), (0, 6), (10, 0)])
def test_a_backdrop_of_the_image_s_scale_is_shown_as_it_is(spare):
    photo = noise(37 + 2 * spare[0], 50 + 2 * spare[1])
    drawn = draw(NOTHING, {"photo": picture_of(photo)}, [37, 50])
    assert np.array_equal(drawn["image"], photo[spare[0] :, spare[1] :][:37, :50])
    assert not any(drawn[layer].any() for layer in ("mask", "depth", "normal", "boxes"))


def test_a_large_backdrop_is_averaged_in_linear_light():
    photo = noise(128, 256)
    image = draw(NOTHING, {"photo": picture_of(photo)}, [16, 32])["image"]
    assert np.abs(image - shown(linear(photo).reshape(16, 8, 32, 8, 3).mean((1, 3)))).max() < 1


@pytest.mark.parametrize("size", [(1, 1), (1, 9), (37, 5), (255, 129)])
def test_a_picture_of_any_size_fades_to_its_mean(size):
    photo = noise(*size)
    inputs = EVEN | {"object1_present": 0, "ground_texture": "photo", "ground_texture_size": 0.01, "camera_z": 50}
    image = draw(inputs, {"photo": picture_of(photo)})["image"]
    assert np.abs(image - shown(linear(photo).mean((0, 1)))).max() < 1


@pytest.mark.parametrize("height", [0.3, 3])
def test_checks_finer_than_pixels_are_an_even_grey(height):
    """Also at a grazing angle, and on an object. Unfiltered, they would be noise that changes with every small move."""
    inputs = EVEN | {
        "ground_texture": "checks",
        "camera_z": height,
        "camera_target_z": height - 2.5,
        "camera_target_x": 0.01,
    }
    inputs |= {"object1_texture": "checks", "object1_texture_size": 0.2, "object1_present": 0}
    assert np.abs(draw(inputs | {"ground_texture_size": 0.1}, {"checks": CHECKS})["image"] - shown(0.5)).max() < 1.5
    sphere = draw(
        inputs | {"object1_present": 1, "object1_shape": "sphere", "object1_z": height - 2.5, "ground_present": 0},
        {"checks": CHECKS},
    )
    assert np.abs(np.median(sphere["image"][sphere["mask"] > 0]) - shown(0.5)) < 1
    assert sphere["image"].min() > shown(0.5) - 2


def test_stripes_that_run_away_from_the_camera_stay_sharp():
    stripes = picture_of(np.tile([0] * 16 + [255] * 16, (32, 1))[..., None].repeat(3, 2))
    inputs = EVEN | {"object1_present": 0, "ground_texture": "stripes", "camera_x": 0, "camera_y": -8, "camera_z": 1}
    row = draw(inputs, {"stripes": stripes})["image"][32, :, 0]  # A stripe is five pixels wide, and a pixel eight long.
    assert (row.min(), row.max()) == (0, 255)


def test_a_picture_is_upright_on_the_ground_and_on_a_cube_and_clear_where_it_is_transparent():
    quarters = np.array([[[255, 0, 0, 255], [0, 255, 0, 255]], [[0, 0, 255, 255], [0, 0, 0, 0]]], np.uint8)
    assets = {"quarters": Picture(quarters.repeat(8, 0).repeat(8, 1))}
    ground = {"object1_present": 0, "ground_texture": "quarters", "camera_x": 0, "camera_y": 0, "camera_z": 1.4}
    cube = {"ground_present": 0, "object1_texture": "quarters", "object1_z": 0, "camera_z": 0}
    for inputs in ground, cube | {"camera_x": 0, "camera_y": -1.9}, cube | {"camera_x": -1.9, "camera_y": 0}:
        image = draw(EVEN | inputs, assets)["image"]
        assert image[16::32, 16::32].tolist() == [[[255, 0, 0], [0, 255, 0]], [[0, 0, 255], [255, 255, 255]]]


def test_a_scene_s_texture_follows_the_coordinates_in_a_mesh_s_file(tmp_path):
    """The file has no texture of its own. Its coordinates take the right half of the picture."""
    (tmp_path / "a.obj").write_text(
        "v 0 0 0\nv 1 0 0\nv 1 1 0\nv 0 1 0\nvt .6 0\nvt .9 0\nvt .9 1\nvt .6 1\nf 1/1 2/2 3/3 4/4\n"
    )
    halves = picture_of(np.array([[[255, 0, 0]] * 16 + [[0, 0, 255]] * 16] * 32))
    inputs = EVEN | {"ground_present": 0, "object1_shape": "own", "camera_x": 0, "camera_y": 0, "camera_z": 1.5}
    assets = {"own": read_asset(tmp_path / "a.obj"), "halves": halves}
    assert draw(inputs, assets)["image"].min() > 200
    image = draw(inputs | {"object1_texture": "halves"}, assets)["image"]
    assert image[..., 0].max() == 0
    assert image[..., 2].min() > 200
