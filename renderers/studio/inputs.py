"""The studio's inputs. Each is a *property* of a *thing*, and most are named `thing_property`.

The kernel gets them as a table of (rows, things, properties), in the order written here.
"""

import numpy as np

from worldgen import RendererInput

from ..kit.records import record

SOLIDS = ("cube", "sphere", "cylinder")
MATERIALS = ("matte", "rubber", "metal")
LAMP_KINDS = ("sun", "spot", "square")
NO_PICTURE = "none"
MOST_OBJECTS = 16
MOST_LAMPS = 8


def _number(default: float, low: float = 0.0, high: float = 1.0) -> RendererInput:
    return RendererInput(default, range=(low, high))


def _point(prefix: str, *default: float) -> dict[str, RendererInput]:
    return {prefix + axis: _number(value, -1000.0, 1000.0) for axis, value in zip("xyz", default, strict=True)}


_ANGLE = RendererInput(0.0, range=(-360.0, 360.0), period=360.0)
_PICTURE = RendererInput(NO_PICTURE, labels=(NO_PICTURE,))

# Every thing that has a colour starts with these, and so does every surface with the next.
_COLOUR = {
    **dict.fromkeys(("red", "green", "blue"), _number(1.0, high=2.0)),
    "hue": RendererInput(0.0, range=(0.0, 1.0), period=1.0),
    "saturation": _number(0.0),
    "value": _number(1.0),
    "present": _number(1.0),
}
_SURFACE = {
    **_COLOUR,
    "material": RendererInput("matte", labels=MATERIALS),
    "texture": _PICTURE,
    "texture_size": _number(1.0, 0.01, 1000.0),
}
_OBJECT = {
    **_SURFACE,
    "shape": RendererInput("cube", labels=SOLIDS),
    **_point("", 0.0, 0.0, 0.5),
    **{f"rotation_{axis}": _ANGLE for axis in "xyz"},
    **dict.fromkeys(("scale", "scale_x", "scale_y", "scale_z"), _number(1.0, 0.01, 100.0)),
    **{f"pivot_{axis}": _number(0.0, -10.0, 10.0) for axis in "xyz"},
    "rounding": _number(0.0),
}
_LAMP = {
    **_COLOUR,
    "kind": RendererInput("sun", labels=LAMP_KINDS),
    **_point("", 4.0, -2.0, 6.0),
    **_point("target_", 0.0, 0.0, 0.0),
    "power": _number(2.5, high=1e9),
    "size": _number(0.5, high=100.0),
    "cone": _number(45.0, 1.0, 180.0),
    "blend": _number(0.15),
}

THINGS = {
    "camera": {
        **_point("", 3.0, -4.0, 3.0),
        **_point("target_", 0.0, 0.0, 0.0),
        "roll": _ANGLE,
        "fov": _number(40.0, 1.0, 150.0),
    },
    "": {"bounce": _number(1.0), "backdrop": _PICTURE, "pixel_noise": _number(0.0)},
    "sky": {**{name: each for name, each in _COLOUR.items() if name != "present"}, "power": _number(0.0, high=100.0)},
    "sweep": {
        "bend": _number(0.0, high=10.0),
        "azimuth": _ANGLE,
        "start": _number(3.0, -1000.0, 1000.0),
        "length": _number(10.0, 0.1, 1000.0),
        "height": _number(20.0, 0.1, 1000.0),
    },
    "ground": {**_SURFACE, "z": _number(0.0, -1000.0, 1000.0), "size": _number(1e5, 0.1, 1e5)},
    **{f"object{number}": _OBJECT for number in range(1, MOST_OBJECTS + 1)},
    **{f"lamp{number}": _LAMP for number in range(1, MOST_LAMPS + 1)},
}

# The table's rows, and the columns of each kind of thing.
THING = record(**{thing or "world": 1 for thing in THINGS})
CAMERA_IN, WORLD_IN, SKY_IN, SWEEP_IN, GROUND_IN, OBJECT_IN, LAMP_IN = (
    record(**dict.fromkeys((name.replace("size", "extent") for name in THINGS[thing]), 1))  # A record has its own size.
    for thing in ("camera", "", "sky", "sweep", "ground", "object1", "lamp1")
)

# Each name's place in the table.
PLACES = {
    f"{thing}_{name}".lstrip("_"): (row, column)
    for row, (thing, properties) in enumerate(THINGS.items())
    for column, name in enumerate(properties)
}
INPUTS = dict(zip(PLACES, (each for properties in THINGS.values() for each in properties.values()), strict=True))

DEFAULTS = np.zeros((THING.size, OBJECT_IN.size))
for _name, _input in INPUTS.items():
    DEFAULTS[PLACES[_name]] = (_input.labels or ()).index(_input.default) if _input.labels else _input.default
