"""The room's inputs. Each is a *property* of a *thing*, and is named `thing_property`.

Kernels get them as a table of (rows, things, properties), in the order written here.
"""

import numpy as np

from worldgen import RendererInput

from ..kit.records import record
from . import measurements as fit

SHAPES = ("cube", "cylinder", "sphere", "capsule", "cone", "ellipsoid", "crank")
PATTERNS = ("plain", "stripes", "checks", "tiles")
MOST_OBJECTS = 8


def _share(default: float) -> RendererInput:
    return RendererInput(default, range=(0.0, 1.0))


def _hue(default: float) -> RendererInput:
    return RendererInput(default, range=(0.0, 1.0), period=1.0)


_ANGLE = RendererInput(0.0, range=(-360.0, 360.0), period=360.0)


def _surface(hue: float) -> dict[str, RendererInput]:
    return {
        "hue": _hue(hue),
        "saturation": _share(1.0),
        "value": _share(1.0),
        "pattern": RendererInput("plain", labels=PATTERNS),
        "pattern_size": RendererInput(2.0, range=(0.25, 8.0)),
        "pattern_contrast": _share(0.4),
    }


_OBJECT = {
    "present": _share(1.0),
    "shape": RendererInput("cube", labels=SHAPES),
    # The classic kernel needs a lone object and its shadow in front of the camera and off the walls. Up to 2, they are.
    "scale": RendererInput(1.0, range=(0.1, 2.0)),
    "hue": _hue(0.3),
    "saturation": _share(1.0),
    "value": _share(1.0),
    "x": RendererInput(0.0, range=(-5.0, 5.0)),
    "y": RendererInput(0.0, range=(-2.0, 5.0)),
    "z": RendererInput(0.0, range=(-5.0, 5.0)),
    **{f"rotation_{axis}": _ANGLE for axis in "xyz"},
}

THINGS = {
    "camera": {
        "azimuth": _ANGLE,
        "elevation": RendererInput(0.0, range=(0.0, 90.0)),
        "distance": RendererInput(fit.CAMERA_DISTANCE, range=(1.0, 20.0)),
        "fov": RendererInput(49.4654, range=(10.0, 120.0)),  # Twice the arc tangent of TAN_HALF_VIEW.
        "target_y": RendererInput(fit.CAMERA_HEIGHT, range=(0.1, 5.0)),
    },
    "light": {
        "azimuth": _ANGLE,
        "x": RendererInput(fit.LIGHT[0], range=(-20.0, 20.0)),
        "y": RendererInput(fit.LIGHT[1], range=(0.5, 20.0)),
        "z": RendererInput(fit.LIGHT[2], range=(-20.0, 20.0)),
        "hue": _hue(0.0),
        "saturation": _share(0.0),
        "strength": RendererInput(1.0, range=(0.0, 2.0)),
    },
    "floor": _surface(0.0),
    "wall": _surface(0.6),
    **{f"object{number}": _OBJECT for number in range(1, MOST_OBJECTS + 1)},
}

# The table's rows, and the columns of each kind of thing.
THING, CAMERA, LIGHT, SURFACE, OBJECT = (
    record(**dict.fromkeys(names, 1)) for names in (THINGS, THINGS["camera"], THINGS["light"], THINGS["floor"], _OBJECT)
)

# The names that 3D Shapes gives to four of them.
CLASSIC_NAMES = {
    "object_hue": "object1_hue",
    "scale": "object1_scale",
    "shape": "object1_shape",
    "orientation": "camera_azimuth",
}

# The inputs that the classic kernel takes, in the order of its table.
CLASSIC_COLUMNS = ("floor_hue", "wall_hue", "object_hue", "scale", "shape", "orientation", "light_azimuth")

# Each name's place in the table.
PLACES = {
    f"{thing}_{name}": (row, column)
    for row, (thing, properties) in enumerate(THINGS.items())
    for column, name in enumerate(properties)
}
INPUTS = {f"{thing}_{name}": each for thing, properties in THINGS.items() for name, each in properties.items()}

DEFAULTS = np.zeros((THING.size, OBJECT.size))
for _name, _input in INPUTS.items():
    DEFAULTS[PLACES[_name]] = (_input.labels or ()).index(_input.default) if _input.labels else _input.default

PLACES |= {classic: PLACES[name] for classic, name in CLASSIC_NAMES.items()}
INPUTS |= {classic: INPUTS[name] for classic, name in CLASSIC_NAMES.items()}
INPUTS["pixel_noise"] = _share(0.0)
