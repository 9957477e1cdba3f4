"""Mask, depth and normal against geometry in closed form, with the camera and the sizes that the manual gives."""

import numpy as np
import pytest

from tests.renderers.room import oracle
from tests.renderers.room.helpers import EXTREMES, LAYERS, draw, random_rows, thing
from worldgen.renderers.room import measurements as fit
from worldgen.renderers.room.inputs import INPUTS, SHAPES

HALF_HEIGHTS = dict(zip(SHAPES, [0.577, 0.6195, 0.6983, 1.0711, 0.7, 0.62, 0.7], strict=True))


def camera(row, size):
    """The eye, and each pixel's direction, whose length is such that a point is eye + depth * direction."""
    azimuth, elevation, distance, fov, target_y = (
        row.get(f"camera_{name}", INPUTS[f"camera_{name}"].default)
        for name in ("azimuth", "elevation", "distance", "fov", "target_y")
    )
    a, e, pixel = np.radians(azimuth), np.radians(elevation), 2 * np.tan(np.radians(fov / 2)) / min(size)
    right = np.array([np.cos(a), 0, np.sin(a)])
    forward = np.array([-np.sin(a) * np.cos(e), -np.sin(e), np.cos(a) * np.cos(e)])
    y, x = (np.mgrid[: size[0], : size[1]][..., None] + 0.5 - np.reshape(size, (2, 1, 1, 1)) / 2) * pixel
    return [0, target_y, 0] - distance * forward, forward + x * right - (y + 0.003) * np.cross(forward, right)


def box(point, centre, halves):
    return (np.abs(point - centre) - halves).max(axis=-1)


def level(shape, point):
    """Zero on the surface of a shape of scale 1, and negative within it."""
    y, radial = point[..., 1], np.hypot(point[..., 0], point[..., 2])
    return {
        "cube": lambda: box(point, 0, 0.577),
        "cylinder": lambda: np.maximum(radial - 0.6155, np.abs(y) - 0.6195),
        "sphere": lambda: np.hypot(radial, y) - 0.6983,
        "capsule": lambda: np.hypot(radial, y - y.clip(-0.5385, 0.5385)) - 0.5326,
        "cone": lambda: np.maximum(radial - (0.7 - y) / 2, -0.7 - y),
        "ellipsoid": lambda: np.linalg.norm(point / [0.9, 0.62, 0.42], axis=-1) - 1,
        "crank": lambda: np.min([box(point, *part) for part in fit.CRANK], axis=0),
    }[shape]()


def level_of_object(row, number, point):
    own = {name.removeprefix(f"object{number}_"): value for name, value in row.items()}
    point = point - [own["x"], own["y"] + own["scale"] * HALF_HEIGHTS[own["shape"]], own["z"]]
    # Undo the turns, the last first. Each takes one axis towards another.
    for axis, (one, other) in {"y": (0, 2), "x": (2, 1), "z": (1, 0)}.items():
        turned = (point[..., one] + 1j * point[..., other]) * np.exp(-1j * np.radians(own[f"rotation_{axis}"]))
        point[..., one], point[..., other] = turned.real, turned.imag
    return level(own["shape"], point / own["scale"])


@pytest.mark.parametrize("objects", [1, 3, 8])
def test_each_pixel_s_point_is_the_first_on_a_surface(objects):
    size, rows = (27, 37), random_rows(24 // objects + 2, objects, framed=True)
    out = draw(rows, size, LAYERS)
    for row, mask, depth, normal in zip(rows, *(out[key] for key in LAYERS), strict=True):
        eye, directions = camera(row, size)
        points = eye + depth[..., None] * directions
        on_the_way = eye + np.linspace(0.2, 0.999, 30)[:, None, None, None] * (points - eye)
        present = [number for number in range(1, objects + 1) if row[f"object{number}_present"] >= 0.5]
        assert set(np.unique(mask)) <= {0, *present}
        for number in present:
            assert level_of_object(row, number, on_the_way).min() > -1e-3
            own = points[mask == number]
            assert np.abs(level_of_object(row, number, own)).max(initial=0) < 1e-3
            steps = 1e-6 * np.eye(3)
            slope = level_of_object(row, number, own[:, None] + steps) - level_of_object(row, number, own[:, None])
            wrong = np.abs(slope / np.linalg.norm(slope, axis=1, keepdims=True) - normal[mask == number]) > 2e-3
            assert wrong.any(axis=1).sum() <= 1  # A point may lie on a crease.

        # The floor is at 0, and each wall 5.716 from the middle or else 0.5 behind the eye.
        sky = (mask == 0) & (depth == 50)
        assert not normal[sky].any()
        inward, points = normal[(mask == 0) & ~sky], points[(mask == 0) & ~sky]
        assert (np.sort(np.abs(inward), axis=1) == [0, 0, 1]).all()
        offsets = np.where(inward[:, 1], 0, np.maximum(5.716, 0.5 - inward @ eye))
        np.testing.assert_allclose(-(points * inward).sum(axis=1), offsets, atol=1e-4)
        assert -1e-4 < points[:, 1].min() <= points[:, 1].max() < 3.2524


def test_a_sphere():
    row, size = {"camera_elevation": 25, "camera_azimuth": 130} | thing(4, "sphere", x=0.5, y=0.4, z=-0.3), (90, 121)
    mask, depth, normal = (draw([row | thing(1, present=0)], size, LAYERS)[key][0] for key in LAYERS)
    eye, directions = camera(row, size)
    to_centre, lengths = [0.5, 0.4 + 0.6983, -0.3] - eye, np.linalg.norm(directions, axis=-1)
    ahead = directions @ to_centre / lengths
    half_chord_squared = 0.6983**2 - (to_centre @ to_centre - ahead**2)
    np.testing.assert_array_equal(mask, 4 * (half_chord_squared > 0))
    met = mask > 0
    expected = (ahead[met] - np.sqrt(half_chord_squared[met])) / lengths[met]
    assert met.sum() > 500
    np.testing.assert_allclose(depth[met], expected, atol=1e-4)
    np.testing.assert_allclose(normal[met], (expected[:, None] * directions[met] - to_centre) / 0.6983, atol=2e-4)


def test_a_classic_cube_seen_face_on():
    mask, depth, normal = (draw([{"scale": 1.5}], (64, 64), LAYERS)[key][0] for key in LAYERS)
    # Its face is 4.17 - 0.8655 away, where a pixel is 0.04757 wide. It spans 1.2498 below the eye and 0.4812 above.
    expected = np.zeros((64, 64), np.uint8)
    expected[22:58, 14:50] = 1
    np.testing.assert_array_equal(mask, expected)
    np.testing.assert_allclose(depth[mask == 1], 3.3045, atol=1e-5)
    assert (normal[mask == 1] == [0, 0, -1]).all()
    assert (depth[0, 0], depth[25, 2]) == (50, pytest.approx(4.17 + 5.716))


@pytest.mark.parametrize(
    ("change", "right", "down"),
    [
        ({"x": 1}, 1, 0),
        ({"y": 1.5}, 0, -1),
        ({"rotation_z": 90}, -1, -1),
        ({"rotation_z": 90, "rotation_y": 180}, 1, -1),
    ],
)
def test_directions_in_the_image(change, right, down):
    """A cone's bulk is at its base. A quarter turn about z points its tip to the right."""
    masks = draw([thing(1, "cone", y=0.55), thing(1, "cone", **{"y": 0.55} | change)], (64, 64), ["mask"])["mask"]
    moved = np.argwhere(masks[1]).mean(axis=0) - np.argwhere(masks[0]).mean(axis=0)
    assert np.sign(np.round(moved / 4)).tolist() == [down, right]


@pytest.mark.parametrize("case", [*EXTREMES, "anywhere"])
def test_extremes_agree_with_the_slow_renderer(case):
    rows, size = EXTREMES.get(case) or random_rows(20, 4), (25, 33)
    out = draw(rows, size, LAYERS)
    for index, row in enumerate(rows):
        expected = oracle.render(size, row, 1)
        wrong = (out["mask"][index] != expected["mask"]) | (np.abs(out["depth"][index] - expected["depth"]) > 1e-3)
        assert wrong.sum() <= 1, row
        # Where two walls meet, a ray may take either's normal.
        assert (np.abs(out["normal"][index] - expected["normal"]) > 2e-3).any(axis=-1).mean() < 0.03, row
