"""An asset's hash enters a store's origin, so its arrays may depend neither on the CPU nor on the release."""

import json
import os
from pathlib import Path

import numpy as np
import pytest
from numpy._core._multiarray_umath import __cpu_dispatch__, __cpu_features__

from tests.assets.helpers import POINTS, glb, gltf_tree, obj
from tests.helpers import ROOT, python

PROGRAM = """
import json, pathlib, sys
from worldgen.assets.packing import digest
from worldgen.assets.reading import read_asset
from worldgen.renderers.studio.meshes import MESHES
assets = {name: make() for name, make in MESHES.items()}
assets |= {path.name: read_asset(path) for path in sorted(pathlib.Path(sys.argv[1]).iterdir())}
print(json.dumps({name: digest(asset) for name, asset in assets.items()}, indent=1))
"""


def digests(folder, **variables):
    tree, data = gltf_tree(NORMAL=np.float32(POINTS) + np.float32(0.3))
    tree["nodes"] = [
        {"children": [1], "rotation": [0.1, 0.2, 0.3, 0.9], "scale": [1.1, 2.3, 0.7]},
        {"mesh": 0, "rotation": [0.5, -0.4, 0.3, 0.7], "translation": [0.1, 7, 3]},
    ]
    (folder / "turned.glb").write_bytes(glb(tree, data))
    rows = np.arange(1800).reshape(300, 6) ** 3 % 1009 / 1009
    (folder / "coloured.obj").write_text(obj(rows, np.arange(300).reshape(-1, 5)))
    return json.loads(python("-c", PROGRAM, folder, cwd=ROOT, env=os.environ | variables).stdout)


@pytest.mark.parametrize("simd", [True, False])
def test_assets_have_their_pinned_hashes(simd, tmp_path):
    disabled = " ".join(feature for feature in __cpu_dispatch__ if __cpu_features__[feature] and not simd)
    pinned = json.loads(Path(__file__).with_name("pins.json").read_text())
    assert digests(tmp_path, NPY_DISABLE_CPU_FEATURES=disabled) == pinned
