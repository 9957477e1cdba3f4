"""Painting only the edges closely must give what tracing every sample of every pixel would."""

import numba
import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from tests.renderers.room import oracle
from worldgen.renderers.kit.antialiasing import SAMPLES
from worldgen.renderers.kit.bare import bare
from worldgen.renderers.kit.lanes import WIDTH
from worldgen.renderers.kit.vectors import Pencil
from worldgen.renderers.room.classic.shot import seen_from_centre, shape_of
from worldgen.renderers.room.classic.silhouette import paint, scratch_in, scratch_shape
from worldgen.renderers.room.classic.window import window_of

SIDE = 32


@numba.njit
def paint_into(memory, kind, rays):
    shape = shape_of(kind, 1.0)
    rays = seen_from_centre(rays, shape)
    paint(shape, rays, window_of(shape, rays, SIDE, SIDE), scratch_in(bare(memory), SIDE, SIDE // WIDTH), None)


def painted(kind, rays):
    memory = np.full(scratch_shape.py_func(SIDE, SIDE // WIDTH), np.nan, np.float32)  # What it held must not show.
    coverage = memory[0].reshape(-1, SIDE + WIDTH)[:SIDE, :SIDE]
    coverage.fill(0)
    paint_into(memory, kind, rays)
    return coverage


@np.errstate(all="ignore")
def traced(name, rays):
    y, x = np.mgrid[:SIDE, :SIDE].reshape(2, -1, 1) + SAMPLES.T[::-1, None].astype(float)
    directions = rays.corner + x.reshape(-1, 1) * rays.across + y.reshape(-1, 1) * rays.down
    _, surfaces = oracle.placed(lambda key: {"shape": name, "scale": 1}.get(key, 0))
    distance, _ = oracle.nearest(surfaces, np.array(rays.origin), directions)
    return np.isfinite(distance).reshape(SIDE, SIDE, -1).mean(axis=2)


@pytest.mark.parametrize(("kind", "name"), list(enumerate(["cube", "cylinder", "sphere", "capsule"])))
@pytest.mark.parametrize("pixel", [(0.015, 0.015), (0.015, 0.08), (0.2, 0.2)], ids=["plain", "sliver", "speck"])
def test_coverage(kind, name, pixel):
    random = np.random.default_rng(0)
    wrong = covered = 0
    for angles in random.uniform((0, -60, 0), (360, 0, 360), (30, 3)):
        right, up, ahead = Rotation.from_euler("YXZ", angles * (1, -1, 1), degrees=True).as_matrix().T
        across, down = right * pixel[0], -up * pixel[1]
        corner = ahead - random.uniform(14, 18, 2) @ [across, down]
        rays = Pencil(*(tuple(vector) for vector in ((0, 0.7, 0) - 8 * ahead, corner, across, down)))
        expected = traced(name, rays)
        wrong += np.abs(painted(kind, rays) - expected).sum()
        covered += expected.sum()
    assert covered > 15
    assert wrong < 0.5  # In pixels, over all the views: rounding, and the tips of slivers thinner than a sample.
