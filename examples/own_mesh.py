"""Make a data set of your own mesh on a textured floor, save it, and open it again without the files.

python examples/own_mesh.py [MESH [PICTURE]]
"""

import sys

import trimesh
from PIL import Image

import worldgen as wg

if len(sys.argv) > 1:
    mesh = sys.argv[1]
else:  # A stand-in for your own file.
    mesh = "ring.glb"
    trimesh.creation.torus(30, 10).export(mesh)
if len(sys.argv) > 2:
    picture = sys.argv[2]
else:
    picture = "tile.png"
    Image.radial_gradient("L").save(picture)

spec = {
    "worldgen": 1,
    "name": "turntable",
    "assets": {"mine": mesh, "tile": picture},
    "factors": {
        "object1_shape": {"labels": ["mine", "teapot"]},
        "object1_rotation_z": {"range": [0, 360], "period": 360},
        "object1_hue": {"range": [0, 1], "period": 1},
        "object1_material": {"labels": ["rubber", "metal"]},
    },
    "render": {
        "renderer": "studio",
        "size": 96,
        "layers": ["mask"],
        "inputs": {
            "object1": {"scale": 2.4, "z": 1.2, "rotation_x": "90 if object1_shape == 'mine' else 0"},
            "camera_target_z": 1,
            "ground_texture": "tile",
            "sky_power": 0.3,
        },
    },
}
wg.load(spec).samples(64).save("turntable.zarr", overwrite=True)

stored = wg.open_dataset("turntable.zarr")  # The store carries the mesh and the picture.
batch = stored[:8]
turned = stored.world.counterfactual(batch, do={"object1_rotation_z": "object1_rotation_z + 90"})
print(f"a quarter turn changes {(turned['mask'] != batch['mask']).mean():.0%} of the mask")
