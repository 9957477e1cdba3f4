"""The studio's inputs. Its kernel gets them as a table of (rows, things, properties)."""

from worldgen import RendererInput

from ..kit.inputs import ANGLE, InputTable, hue, number, positions
from ..kit.parents import parent

SOLIDS = ("cube", "sphere", "cylinder")
MATERIALS = ("matte", "rubber", "metal")
LAMP_KINDS = ("sun", "spot", "square")
NO_PICTURE = "none"
MOST_OBJECTS = 16
MOST_LAMPS = 8


def _point(prefix: str, *default: float) -> dict[str, RendererInput]:
    return {prefix + axis: number(value, -1000.0, 1000.0) for axis, value in zip("xyz", default, strict=True)}


_PICTURE = RendererInput(NO_PICTURE, labels=(NO_PICTURE,))

# Every thing that has a colour starts with these, and so does every surface with the next.
_COLOUR = {
    **dict.fromkeys(("red", "green", "blue"), number(1.0, high=2.0)),
    "hue": hue(0.0),
    "saturation": number(0.0),
    "value": number(1.0),
    "present": number(1.0),
}
_SURFACE = {
    **_COLOUR,
    "material": RendererInput("matte", labels=MATERIALS),
    "texture": _PICTURE,
    "texture_size": number(1.0, 0.01, 1000.0),
}
_OBJECT = {
    **_SURFACE,
    "shape": RendererInput("cube", labels=SOLIDS),
    **_point("", 0.0, 0.0, 0.5),
    **{f"rotation_{axis}": ANGLE for axis in "xyz"},
    **dict.fromkeys(("scale", "scale_x", "scale_y", "scale_z"), number(1.0, 0.01, 100.0)),
    **{f"pivot_{axis}": number(0.0, -10.0, 10.0) for axis in "xyz"},
    "rounding": number(0.0),
    "emission": number(0.0, high=1000.0),
}
_LAMP = {
    **_COLOUR,
    "kind": RendererInput("sun", labels=LAMP_KINDS),
    **_point("", 4.0, -2.0, 6.0),
    **_point("target_", 0.0, 0.0, 0.0),
    "power": number(2.5, high=1e9),
    "size": number(0.5, high=100.0),
    "cone": number(45.0, 1.0, 180.0),
    "blend": number(0.15),
}

THINGS = {
    "camera": {
        **_point("", 3.0, -4.0, 3.0),
        **_point("target_", 0.0, 0.0, 0.0),
        "roll": ANGLE,
        "fov": number(40.0, 1.0, 150.0),
    },
    "": {"bounce": number(1.0), "backdrop": _PICTURE, "pixel_noise": number(0.0)},
    "sky": {**{name: each for name, each in _COLOUR.items() if name != "present"}, "power": number(0.0, high=100.0)},
    "sweep": {
        "bend": number(0.0, high=10.0),
        "azimuth": ANGLE,
        "start": number(3.0, -1000.0, 1000.0),
        "length": number(10.0, 0.1, 1000.0),
        "height": number(20.0, 0.1, 1000.0),
    },
    "ground": {**_SURFACE, "z": number(0.0, -1000.0, 1000.0), "size": number(1e5, 0.1, 1e5)},
    **{f"object{each}": _OBJECT for each in range(1, MOST_OBJECTS + 1)},
    **{f"lamp{each}": _LAMP for each in range(1, MOST_LAMPS + 1)},
}

# The table's rows, and the columns of each kind of thing.
THING = positions(*(thing or "world" for thing in THINGS))
CAMERA_IN, WORLD_IN, SKY_IN, SWEEP_IN, GROUND_IN, OBJECT_IN, LAMP_IN = (
    positions(*(name.replace("size", "extent") for name in THINGS[thing]))  # A record has its own size.
    for thing in ("camera", "", "sky", "sweep", "ground", "object1", "lamp1")
)

_TABLE = InputTable(THINGS)

# What says where an object is. `joints` folds the quaternion and the parent into the rest, so the table lacks those.
_JOINT = {
    **{name: _OBJECT[name] for name in ("x", "y", "z", "rotation_x", "rotation_y", "rotation_z")},
    "quaternion_w": number(1.0, -1000.0, 1000.0),
    **_point("quaternion_", 0.0, 0.0, 0.0),
    "parent": parent(MOST_OBJECTS),
}
JOINT_IN, JOINTS = positions(*_JOINT), InputTable({f"object{each}": _JOINT for each in range(1, MOST_OBJECTS + 1)})

# For each input whose label may be a collection, the input that says which member. The table lacks those too.
INDEX_OF = {
    name: f"{name.removesuffix('_shape')}_index"
    for name in _TABLE.inputs
    if name.endswith(("shape", "texture", "backdrop"))
}

INPUTS = _TABLE.inputs | JOINTS.inputs | dict.fromkeys(INDEX_OF.values(), number(0.0))
PLACES, DEFAULTS = _TABLE.places, _TABLE.defaults
