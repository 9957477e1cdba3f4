"""Rows of the room's inputs, and a way to draw them without a scene. A *row* maps names to numbers or labels."""

import numpy as np

from worldgen.renderers.room import Room
from worldgen.renderers.room.inputs import INPUTS, SHAPES, THINGS

LAYERS = ("mask", "depth", "normal")
# Narrower ranges, within which most objects are in the frame and lit.
FRAMED = {
    "camera": {"distance": (5, 10), "fov": (30, 60), "target_y": (0.5, 2), "elevation": (0, 60)},
    "light": {"x": (-6, 6), "y": (4, 14), "z": (-6, 6)},
    "object": {"x": (-2, 2), "y": (-0.3, 1.5), "z": (-2, 2), "scale": (0.4, 1.3), "present": (0.4, 1)},
}


def psnr(a, b):
    return 10 * np.log10(255**2 / np.square(a.astype(float) - b).mean())


def draw(rows, size, layers=()):
    """The outputs of a scene that sets the inputs that any row has."""
    columns = {}
    for name in {name for row in rows for name in row}:
        values, labels = [row.get(name, INPUTS[name].default) for row in rows], INPUTS[name].labels
        columns[name] = np.array([labels.index(value) for value in values]) if labels else np.array(values, float)
    out = {
        key: np.zeros((len(rows), *size, *Room.outputs[key].shape), Room.outputs[key].dtype)
        for key in ("image", *layers)
    }
    Room().specialised(frozenset(columns)).render(columns, np.zeros(len(rows), np.uint64), out)
    return out


def random_rows(count, objects, *, framed=False, ends=0.0, seed=0):
    """Every input is drawn. A share `ends` of the numbers are at an end of their range, or at their default."""
    random = np.random.default_rng([seed, objects])

    def value(thing, name, declared):
        if declared.labels:
            return declared.labels[random.integers(len(declared.labels))]
        low, high = (FRAMED.get(thing.rstrip("12345678"), {}) if framed else {}).get(name, declared.range)
        return (
            (low, high, declared.default)[random.integers(3)] if random.random() < ends else random.uniform(low, high)
        )

    things = list(THINGS.items())[: 4 + objects]
    return [
        {f"{thing}_{name}": value(thing, name, each) for thing, inputs in things for name, each in inputs.items()}
        for _ in range(count)
    ]


def thing(number, shape="cube", **properties):
    return {f"object{number}_{name}": value for name, value in {"shape": shape, **properties}.items()}


def _for_each_shape(camera_and_light, **properties):
    return [camera_and_light | thing(1, shape, **properties) | thing(2, "sphere", x=1, z=3) for shape in SHAPES]


_CHECKED = {"floor_pattern": "checks", "wall_pattern": "tiles"}
EXTREMES = {
    "camera inside": _for_each_shape({"camera_distance": 1, "camera_target_y": 1.3}, scale=2, z=-0.8),
    "camera almost touching": [  # It is a thousandth to the left of a face, and looks along it.
        {"camera_distance": 2, "camera_target_y": height, "camera_fov": 120} | thing(1, shape, x=half + 1e-3, z=-2)
        for shape, half, height in [("cube", 0.577, 1), ("cylinder", 0.6155, 1), ("sphere", 0.6983, 0.6983)]
    ],
    "beside the camera": _for_each_shape({"camera_fov": 120}, scale=2, x=1.7, z=-4.17),
    "behind the camera": _for_each_shape({"camera_distance": 2, "light_x": 0, "light_y": 2.5, "light_z": -12}, z=-4),
    "from straight above": _for_each_shape({"camera_elevation": 90, "camera_distance": 8} | _CHECKED),
    "light straight above": _for_each_shape({"camera_elevation": 40, "light_x": 0, "light_z": 0}, y=0.7),
    "light lower than the object": _for_each_shape({"camera_elevation": 30, "light_y": 0.5, "light_x": 3}),
    "light inside": _for_each_shape({"camera_elevation": 30, "light_x": 0, "light_y": 0.8, "light_z": 0}, scale=1.5),
    "light outside the walls": _for_each_shape({"camera_elevation": 20, "light_y": 3, "light_z": -20}),
    "light in a wall": _for_each_shape({"camera_fov": 100, "light_x": 0, "light_y": 2, "light_z": 5.716}),
    "sunk": _for_each_shape({"camera_elevation": 30}, y=-0.6, rotation_x=20),
    "through a wall": _for_each_shape({"camera_elevation": 30, "camera_distance": 9}, scale=2, y=1.5, z=5),
    "no object": [thing(1, present=0) | thing(3, present=0.49) | _CHECKED],
    "camera on the floor": [{"camera_target_y": 0.1, "camera_azimuth": turn} | _CHECKED for turn in (0, 45, 200)],
    "camera outside the walls": [
        {"camera_distance": 20, "camera_elevation": rise, "camera_azimuth": turn, "camera_fov": 120} | _CHECKED
        for rise in (0, 5, 45, 90)
        for turn in (0, 45)
    ],
}
