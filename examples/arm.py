"""Film a jointed arm with its flow, and follow its tip from frame to frame by the flow alone.

python examples/arm.py
"""

from pathlib import Path

import numpy as np
from scipy.ndimage import map_coordinates

import worldgen as wg

world = wg.load(Path(__file__).with_name("arm.yaml"), layers=["flow", "poses", "extrinsics", "intrinsics"])
films = world.sequences(4, frames=24)
films.save("arm.zarr", overwrite=True)

for film in films:
    tip = film["poses"][:, 2] @ [0, -0.5, 0.35, 1]  # A point on the front of the forearm, which is object 3.
    seen = np.einsum("tij,tjk,tk->ti", film["intrinsics"], film["extrinsics"][:, :3], tip)
    track = seen[:, :2] / seen[:, 2:]

    followed = [track[0]]
    for flow in film["flow"][:-1]:
        x, y = followed[-1] - 0.5  # A pixel's centre is at +0.5.
        followed.append(followed[-1] + [map_coordinates(flow[..., axis], [[y], [x]], order=1)[0] for axis in (0, 1)])
    path, error = np.linalg.norm(np.diff(track, axis=0), axis=1).sum(), np.abs(followed - track).max()
    print(f"the tip travels {path:.0f} pixels, and flow follows it to within {error:.3f}")
