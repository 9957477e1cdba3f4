"""Proposition 1 of Suter et al. 2019, on a confounded scene with no edge between factors."""

import numpy as np
import pytest
from scipy import stats

from tests.helpers import correlation, facts, room

N = 12_000
HUE = {"levels": [0, 0.3], "given": ["mood"], "table": {"calm": [9, 1], "wild": [1, 9]}}
SHAPE = {"labels": ["cube", "sphere"], "given": ["mood"], "table": {"calm": [8, 2], "wild": [2, 8]}}
REST = {"size": 8, "noise": {"light_azimuth": {"range": [-60, 60]}}, "inputs": {"pixel_noise": 0.05}}


@pytest.fixture(scope="module")
def world():
    return room({"floor_hue": HUE, "shape": SHAPE}, confounders={"mood": {"labels": ["calm", "wild"]}}, **REST)


@pytest.fixture(scope="module")
def unconfounded():
    return room({"floor_hue": {"levels": [0, 0.3], "weights": [1, 3]}, "shape": {"labels": ["cube", "sphere"]}}, **REST)


def look(batch):
    """One number for each image: the brightness of the floor and the object, which both factors and the noise move."""
    return batch["image"][:, 5:].mean(axis=(1, 2, 3))


def alike(a, b):
    return stats.ks_2samp(a, b).pvalue > 1e-3


def test_images_given_the_factors_do_not_depend_on_how_the_factors_are_distributed(world, unconfounded):
    batches = world.samples(N)[:], unconfounded.samples(N, seed=1)[:]
    assert not alike(*map(look, batches))
    for cell in np.ndindex(2, 2):
        assert alike(*(look(batch)[(batch["levels"] == cell).all(axis=1)] for batch in batches))


def test_factors_are_dependent_but_independent_given_the_confounder(world):
    rows = facts(world.samples(N))
    assert correlation(rows["floor_hue"], rows["shape"]) == pytest.approx(0.8 * 0.6, abs=0.03)
    for mood in 0, 1:
        assert abs(correlation(*(rows[name][rows["mood"] == mood] for name in world.factors))) < 0.04


def test_intervening_leaves_other_factors_alone_and_conditioning_does_not(world):
    assert facts(world.do(floor_hue=0.3).samples(N))["shape"].mean() == pytest.approx(0.5, abs=0.015)
    assert facts(world.given("floor_hue == 0.3").samples(N))["shape"].mean() == pytest.approx(0.74, abs=0.015)


def test_an_intervention_is_the_adjustment_over_the_other_factors(world):
    observed = world.samples(4 * N)[:]
    has_hue, is_sphere = observed["levels"].T == 1
    count = (has_hue & ~is_sphere).sum()  # Cubes and spheres are equally common, so take as many of each.
    adjusted = np.concatenate([look(observed)[has_hue & (is_sphere == shape)][:count] for shape in (False, True)])
    intervened = look(world.do(floor_hue=0.3).samples(N)[:])
    assert alike(intervened, adjusted)
    assert not alike(intervened, look(observed)[has_hue])


def test_without_a_confounder_intervening_is_conditioning(unconfounded):
    worlds = unconfounded.do(shape="sphere"), unconfounded.given("shape == 'sphere'")
    assert alike(*(look(world.samples(N)[:]) for world in worlds))
