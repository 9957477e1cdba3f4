"""Scenes whose light has a closed form."""

import numpy as np
import pytest
from scipy.ndimage import minimum_filter

import worldgen as wg

from .helpers import ASSETS, draw, picture_of, psnr, random_scene, sheet
from .oracle import linear, shown

SIDE, SPAN = 256, 4.0  # The camera looks straight down at so much of the ground, from below any object.
FROM_ABOVE = {
    "camera_x": 0,
    "camera_y": 0,
    "camera_z": SPAN / 2 / 3,
    "camera_fov": 2 * np.degrees(np.arctan(3.0)).item(),
    "bounce": 0,
}
X = (np.arange(SIDE) + 0.5 - SIDE / 2) * SPAN / SIDE
PLATE = {"plate": sheet(lambda u, v: (u, v, 0 * u), 1, 1)}


def lamp(kind, height, **others):
    return {f"lamp1_{key}": value for key, value in {"kind": kind, "x": 0, "y": 0, "z": height, **others}.items()}


@pytest.mark.parametrize(
    ("inputs", "irradiance"),
    [
        (lamp("sun", 3, x=4, power=2), lambda square: 2 * 0.6 + 0 * square),
        (lamp("square", 2, power=40, size=0.1), lambda square: 40 * (4 / square) / (4 * square)),
        (lamp("spot", 2, power=140, cone=170, size=0), lambda square: 140 * np.sqrt(4 / square) / (4 * np.pi * square)),
    ],
)
def test_each_lamp_s_irradiance(inputs, irradiance):
    image = draw(FROM_ABOVE | inputs | {"object1_present": 0, "ground_green": 0.25}, size=SIDE)["image"]
    light = irradiance(4 + X**2 + X[:, None] ** 2)[..., None] * [1, 0.25, 1] / np.pi
    assert np.abs(image - shown(light)).max() < 1.5


@pytest.mark.parametrize("shape", ["cube", "plate"])
@pytest.mark.parametrize("height", [1, 2.5])
@pytest.mark.parametrize(("kind", "size"), [("square", 1), ("square", 2.5), ("spot", 1.5), ("sun", 15)])
def test_a_penumbra_has_the_width_of_the_lamp_seen_past_an_edge(kind, size, height, shape):
    """The edge of a wide, thin roof lies at x = 0, under the lamp."""
    inputs = FROM_ABOVE | lamp(kind, 8, size=size, cone=120, power={"sun": 2.5, "spot": 2000, "square": 650}[kind])
    inputs |= {
        "object1_shape": shape,
        "object1_scale": 4,
        "object1_scale_z": 0.01,
        "object1_x": -2,
        "object1_z": height,
    }
    shadowed, open_ = (
        linear(draw(inputs | {"object1_present": n}, PLATE, SIDE)["image"][SIDE // 2, :, 0]) for n in (1, 0)
    )
    half = height * np.tan(np.radians(size / 2)) if kind == "sun" else size / 2 * height / (8 - height)
    edge = np.clip(X / half, -1, 1)
    true = (edge + 1) / 2 if kind == "square" else 0.5 + (edge * np.sqrt(1 - edge**2) + np.arcsin(edge)) / np.pi

    def width(visible):
        return X[np.argmax(visible > 0.9)] - X[np.argmax(visible > 0.1)]

    assert width(shadowed / open_) == pytest.approx(width(true), rel=0.1, abs=2 * SPAN / SIDE)
    assert not shadowed[-half - 0.15 > X].any()
    assert np.abs(shadowed / open_ - true)[np.abs(X) > half + 0.15].max() < 0.03


@pytest.mark.parametrize("shape", ["cube", "ring"])
def test_a_shadow_sharpens_towards_the_foot_of_its_object(shape):
    inputs = {
        "camera_x": 0,
        "camera_y": 0,
        "camera_z": 40,
        "camera_fov": 2 * np.degrees(np.arctan(SPAN / 80)).item(),
        "bounce": 0,
    }
    inputs |= lamp("sun", 1, y=1, size=12) | {
        "object1_shape": shape,
        "object1_y": 1.8,
        "object1_z": 1.6,
        "object1_scale": 3.2,
    }
    inputs |= (
        {"object1_scale_x": 0.3, "object1_scale_y": 0.02}
        if shape == "cube"
        else {"object1_rotation_x": 90, "object1_scale_z": 0.1}
    )
    row = draw(inputs, ASSETS, SIDE)["image"][..., 0].astype(float)
    partial = ((row > 40) & (row < 0.9 * row.max())).sum(axis=1)
    near, far = np.interp([1.2, -0.6], -X[::-1], partial[::-1])
    assert far > 2 * near > 0


@pytest.mark.parametrize("material", ["matte", "rubber", "metal"])
@pytest.mark.parametrize("shape", ["sphere", "ring"])
def test_a_white_object_all_but_vanishes_under_an_even_sky(shape, material):
    inputs = {
        "ground_present": 0,
        "lamp1_power": 0,
        "sky_power": 0.5,
        "object1_shape": shape,
        "object1_material": material,
    }
    drawn = draw(inputs | {"object1_scale": 2}, {"ring": sheet(lambda u, v: (np.cos(5 * u), np.sin(5 * u), v), 16, 1)})
    assert drawn["mask"].sum() > 300
    assert np.abs(linear(drawn["image"][drawn["mask"] > 0]).mean() - 0.5) < 0.04


def test_a_lamp_inside_a_closed_mesh_lights_only_its_inside():
    ball = sheet(
        lambda u, v: (
            np.cos(2 * np.pi * u) * np.cos(3.14 * (v - 0.5)),
            np.sin(2 * np.pi * u) * np.cos(3.14 * (v - 0.5)),
            np.sin(3.14 * (v - 0.5)),
        ),
        24,
        12,
    )
    inputs = {"bounce": 0, "object1_shape": "ball", "object1_scale": 2, "object1_z": 1.5} | lamp(
        "spot", 1.5, cone=180, power=20, size=0.05
    )
    assert np.mean(draw(inputs, {"ball": ball})["image"] > 0) < 0.002  # On its very outline, either side may show.
    inside = draw(inputs | {"camera_x": 0.3, "camera_y": 0, "camera_z": 1.6}, {"ball": ball})
    assert inside["mask"].all()
    assert np.abs(linear(inside["image"]) - 20 / (4 * np.pi**2)).max() < 0.04


@pytest.mark.parametrize("shape", ["cube", "sphere", "cylinder"])
def test_no_light_passes_a_solid_s_wall(shape):
    around = {"object1_shape": shape, "object1_scale": 2, "object1_z": 1.5}
    for height in 1.5, 0.6:
        assert not draw(around | lamp("spot", height, cone=180, power=200))["image"].any()
    within = around | {"camera_x": 0.3, "camera_y": 0, "camera_z": 1.6, "sky_power": 1}
    for outside in lamp("sun", 5), lamp("square", 5, power=200):
        assert not draw(within | outside)["image"].any()


def test_a_lamp_at_the_middle_of_a_sphere_lights_its_inside_evenly():
    inputs = {"bounce": 0, "object1_shape": "sphere", "object1_scale": 2, "object1_z": 1.5, "camera_x": 0.3}
    inside = draw(inputs | {"camera_y": 0, "camera_z": 1.6} | lamp("spot", 1.5, cone=180, power=20, size=0.05))
    assert np.abs(inside["image"] - shown(20 / (4 * np.pi**2))).max() < 1.5


@pytest.mark.parametrize(
    ("inputs", "irradiance"),
    [
        (lamp("sun", 0, x=5, power=2), 2),
        (lamp("spot", 0.1, x=20.5, power=9000, target_z=0.1) | {"ground_z": 0.1}, 9000 / (4 * np.pi * 20**2)),
    ],
)
def test_a_lamp_level_with_the_ground_is_on(inputs, irradiance):
    facing = {"camera_x": 2, "camera_y": 0, "camera_z": 0.6, "camera_target_z": 0.6, "camera_fov": 10, "bounce": 0}
    assert np.abs(draw(inputs | facing)["image"] - shown(irradiance / np.pi)).max() < 2


@pytest.mark.parametrize("offset", [0, 0.02])
def test_a_lamp_in_a_mesh_s_hollow_gives_it_no_more_light_than_it_has(offset):
    """The spot shines through the ring, so next to nothing bounces off it."""
    inputs = {"object1_shape": "ring", "object1_scale": 2, "object1_z": 1.5, "ground_value": 0.3}
    inputs |= lamp("spot", 1.5 + offset, power=30, cone=20, size=0)
    direct, bounced = (linear(draw(inputs | {"bounce": bounce}, ASSETS)["image"]) for bounce in (0, 1))
    assert np.mean(bounced - direct) < 0.01


def test_a_small_pool_of_light_gives_an_object_no_more_than_it_has():
    """Wherever it lies among the points at which the floor's light is measured."""
    inputs = lamp("spot", 0.1, x="x", y="y", target_x="x", target_y="y", power=3, cone=150, size=0)
    render = {"renderer": "studio", "size": 32, "layers": ["mask"], "inputs": inputs | {"object1_shape": "sphere"}}
    factors = {"x": {"range": [1, 2]}, "y": {"range": [-2, 2]}}
    drawn = wg.load({"worldgen": 1, "factors": factors, "render": render}).samples(500)[:]
    flux = 3 * (1 - np.cos(np.radians(75))) / 2
    # The most that the sphere catches from a matte floor: its centre is 0.5 above the pool, and at least 1 aside.
    caught = flux * 0.5**2 / 1.25 * np.sqrt(0.25 / 1.25)
    brightest = linear(drawn["image"][:, drawn["mask"][0] > 0]).mean(axis=(1, 2)).max()
    assert brightest < 2 * caught / np.pi / (2 * np.pi * 0.5**2)  # Twice its mean over half of the sphere.


def moving(inputs, values, size):
    """Images of a scene whose inputs may use the factor t."""
    render = {"renderer": "studio", "size": size, "inputs": inputs}
    world = wg.load({"worldgen": 1, "factors": {"t": {"range": [0, 1]}}, "render": render})
    return world.render({"t": values}).astype(int)


def test_a_highlight_on_a_rim_thinner_than_a_pixel_does_not_blink():
    """The cylinder moves by a tenth of a pixel at a time."""
    inputs = {"object1_shape": "cylinder", "object1_material": "metal", "object1_rounding": 0.05, "object1_x": "t"}
    inputs |= {"object1_value": 0.5, "object1_scale": 2, "object1_z": 1, "ground_present": 0, "bounce": 0}
    images = moving(inputs | lamp("sun", 6, x=3, y=-4, size=5), np.linspace(0, 0.3, 40), 64)
    assert images.max(axis=(1, 2, 3)).min() > 160
    assert np.abs(np.diff(images, axis=0)).max() < 40


def test_the_interpolated_ground_is_close_to_one_that_is_shaded_at_every_pixel():
    """A texture makes each pixel count, even if it is plain white."""
    assets, scores = ASSETS | {"white": picture_of(np.full((4, 4, 3), 255))}, []
    for seed in range(20):
        inputs = {key: value for key, value in random_scene(seed).items() if key != "ground_texture"}
        plain, white = (draw(inputs | more, assets, 224, [])["image"] for more in ({}, {"ground_texture": "white"}))
        scores.append(psnr(plain, white))
    assert 58 < min(scores) <= max(scores) < 80  # Two equal pictures would show nothing.


def test_a_mesh_casts_no_spots_on_the_side_that_faces_the_lamp():
    """The sun is behind a far camera, so all that is seen is lit. Shadows are cast by a coarser level of the mesh."""
    inputs = FROM_ABOVE | lamp("sun", 5, size=20, power=3) | {"camera_z": 60, "camera_fov": 1.3, "object1_z": 3}
    factors = {f"object1_rotation_{axis}": {"range": [0, 360]} for axis in "xyz"}
    factors["object1_shape"] = {"labels": ["head", "horse", "hare", "cow"]}
    render = {"renderer": "studio", "size": 96, "layers": ["mask", "normal"], "inputs": inputs}
    drawn = wg.load({"worldgen": 1, "factors": factors, "render": render}).samples(1000)[:]
    facing = minimum_filter(np.abs(drawn["normal"][..., 2]) * (drawn["mask"] > 0), (1, 9, 9)) > 0.6
    assert facing.mean() > 0.02
    assert drawn["image"][facing].min() > shown(3 * 0.6 / np.pi)


def test_a_faint_hard_shadow_stays_sharp():
    """The roof's edge lies under the sun, at several places between the points at which the ground is first shaded."""
    inputs = FROM_ABOVE | lamp("sun", 8, size=0, power=0.4) | {"sky_power": 0.3}
    inputs |= {"object1_scale": 4, "object1_scale_z": 0.4, "object1_x": "t - 2", "object1_z": 4}
    for row in moving(inputs, np.arange(4) * SPAN / 64, 64)[:, 32, 24:44, 0]:
        assert 15 < np.ptp(row) < 40
        assert np.max(row[2:] - row[:-2]) > 0.7 * np.ptp(row)
