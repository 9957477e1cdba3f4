"""What no bundled scene draws is pinned here, for this CPU and for one without vector extensions."""

import os

import numpy as np
from PIL import Image

from tests.helpers import ROOT, python
from tests.renderers.canvas.helpers import canvas
from tests.renderers.pins import digests
from worldgen.renderers.canvas.inputs import SHAPES

PINNED = "21f4158cda58f4cc12e0cbfa7526b09c"


def digest(picture):
    factors = {f"object1_{name}": {"range": [0, 1]} for name in ("x", "y", "width", "height", "seed", "opacity", "hue")}
    factors |= {f"object1_{axis}{i}": {"range": [-1, 1]} for i in range(1, 6) for axis in "xy"}
    factors |= {
        "object1_shape": {"labels": [*SHAPES, "own"]},
        "object1_rotation": {"range": [0, 360]},
        "object1_sides": {"range": [3, 12]},
        "object1_thickness": {"range": [0, 0.3]},
        "object1_ink": {"labels": ["all", "light", "dark"]},
        "edges": {"labels": ["smooth", "binary"]},
        "background": {"labels": ["plain", "noise", "own"]},
        "background_scale": {"range": [1, 9]},
    }
    found = digests([canvas({}, (21, 35), factors, {"own": picture}).samples(2000)[:]])
    return found["image"] + found["mask"]


def test_every_feature_gives_its_pinned_pixels(tmp_path):
    picture = str(tmp_path / "own.png")
    Image.fromarray((np.arange(75 * 131 * 4) ** 2 % 251).astype(np.uint8).reshape(75, 131, 4)).save(picture)
    assert digest(picture) == PINNED
    generic = os.environ | {"NUMBA_CPU_NAME": "generic", "NUMBA_CPU_FEATURES": ""}
    program = f"from {__name__} import digest; print(digest({picture!r}))"
    assert python("-c", program, cwd=ROOT, env=generic).stdout.strip() == PINNED
