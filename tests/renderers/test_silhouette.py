"""Painting only the edges closely must give what tracing every sample of every pixel would."""

import numba
import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from tests.renderers import oracle
from worldgen.renderers.geometry import Pencil
from worldgen.renderers.room_kernel import _seen_from_centre, _shape
from worldgen.renderers.silhouette import _SAMPLES, Layer, Scratch, paint, window_of

SIDE = 32


@numba.njit
def painted(kind, rays):
    planes = np.zeros((6, SIDE + 1, SIDE + 16), np.float32)
    edges, results = np.zeros((2, SIDE * SIDE + 16), np.float32), np.zeros((5, 16), np.float32)
    shape = _shape(kind, 1.0)
    rays = _seen_from_centre(rays, shape)
    scratch = Scratch(Layer(planes[3], planes[4], planes[5]), edges, results)
    paint(shape, rays, None, window_of(shape, rays, SIDE, SIDE), Layer(planes[0], planes[1], planes[2]), scratch)
    return planes[0, :SIDE, :SIDE]


@np.errstate(all="ignore")
def traced(name, rays):
    y, x = np.mgrid[:SIDE, :SIDE].reshape(2, -1, 1) + _SAMPLES.T[::-1, None].astype(float)
    directions = rays.corner + x.reshape(-1, 1) * rays.across + y.reshape(-1, 1) * rays.down
    distance, _ = oracle.nearest(oracle.solid(name, 1), np.array(rays.origin), directions)
    return np.isfinite(distance).reshape(SIDE, SIDE, -1).mean(axis=2)


@pytest.mark.parametrize(("kind", "name"), list(enumerate(["cube", "cylinder", "sphere", "capsule"])))
@pytest.mark.parametrize("pixel", [(0.015, 0.015), (0.015, 0.08), (0.2, 0.2)], ids=["plain", "sliver", "speck"])
def test_coverage(kind, name, pixel):
    random = np.random.default_rng(0)
    wrong = covered = 0
    for angles in random.uniform((0, -60, 0), (360, 0, 360), (100, 3)):
        right, up, ahead = Rotation.from_euler("YXZ", angles * (1, -1, 1), degrees=True).as_matrix().T
        across, down = right * pixel[0], -up * pixel[1]
        corner = ahead - random.uniform(14, 18, 2) @ [across, down]
        rays = Pencil(*(tuple(vector) for vector in ((0, 0.7, 0) - 8 * ahead, corner, across, down)))
        expected = traced(name, rays)
        wrong += np.abs(painted(kind, rays) - expected).sum()
        covered += expected.sum()
    assert covered > 50
    assert wrong < 1  # In pixels, over all the views: rounding, and the tips of slivers thinner than a sample.
