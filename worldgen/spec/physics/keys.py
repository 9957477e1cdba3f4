"""The keys of the section `physics`, with each number's default and its limits. A value beyond them is a mistake."""

import math
from typing import NamedTuple


class Bounded(NamedTuple):
    default: float  # It may lie beyond the limits, to tell the solver that nothing was given.
    low: float
    high: float


FARTHEST = 1e6
SIZE = Bounded(1.0, 1e-3, 1e4)
_PLACE, _GRAVITY = Bounded(0.0, -FARTHEST, FARTHEST), Bounded(0.0, -1e6, 1e6)
_SWITCH, _RATE = Bounded(1.0, 0.0, 1.0), Bounded(0.0, 0.0, 1e9)
_FRICTION, _RESTITUTION = Bounded(1.0, 0.0, 100.0), Bounded(1.0, 0.0, 1.0)

WALLS = {
    f"walls_{axis}_{end}": _PLACE._replace(default=far)
    for axis in "xy"
    for end, far in [("min", -math.inf), ("max", math.inf)]
}
FLAT_SPACE = {
    "gravity_x": _GRAVITY,
    "gravity_y": _GRAVITY,
    **WALLS,
    "walls_friction": _FRICTION,
    "walls_restitution": _RESTITUTION,
}
SPACE = {
    "gravity": _GRAVITY._replace(default=9.81),
    "floor_present": _SWITCH,
    "floor_z": _PLACE,
    "floor_friction": _FRICTION,
    "floor_restitution": _RESTITUTION,
    **FLAT_SPACE,
}

SIZES = dict.fromkeys(("scale", "scale_x", "scale_y", "scale_z", "width", "height"), SIZE)
_ANY_BODY = {
    "present": _SWITCH,
    **SIZES,
    "friction": _FRICTION._replace(default=0.5),
    "restitution": _RESTITUTION._replace(default=0.0),
}
KINDS = {
    "dynamic": {
        **_ANY_BODY,
        "density": Bounded(1.0, 1e-6, 1e6),
        "mass": Bounded(0.0, 1e-6, 1e9),
        "inertia": Bounded(0.0, 1e-9, 1e12),
        **{f"centre_{axis}": Bounded(math.nan, -SIZE.high, SIZE.high) for axis in "xyz"},
        "damping": _RATE,
        "spin_damping": _RATE,
    },
    "driven": {
        **_ANY_BODY,
        **{f"target_{axis}": _PLACE for axis in "xyz"},
        "stiffness": Bounded(0.0, 0.0, 1e6),
        "drag": Bounded(0.0, 0.0, 1e6),
    },
}
DRAWN = ("shape", "present", *SIZES)  # A body shares these with the renderer's object of its name.

QUATERNION = tuple(f"quaternion_{axis}" for axis in "wxyz")
ROTATIONS = tuple(f"rotation_{axis}" for axis in "xyz")
STATE = ("x", "y", "z", *QUATERNION, *(f"{vector}_{axis}" for vector in ("velocity", "spin") for axis in "xyz"))
FLAT_STATE = ("x", "y", "angle", "velocity_x", "velocity_y", "spin")
TURNING = ("angle", "rotation", "quaternion", "spin")  # How the names of those numbers start.

# The solid that each name stands for. The canvas's figures are 1 thick.
FIGURES = {"circle": "cylinder", "ellipse": "cylinder", "square": "cube", "rectangle": "cube"}
SOLIDS = {"cube": "cube", "sphere": "sphere", "cylinder": "cylinder", **FIGURES}
