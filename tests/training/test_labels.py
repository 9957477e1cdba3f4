"""Labels are scaled by the values that occur, and a run keeps the scaling that it began with."""

import shutil

import numpy as np
import pytest

import worldgen as wg
from tests.fixtures.write_label_runs import SPEC
from tests.helpers import FIXTURES
from worldgen import training
from worldgen.training import runs


def gaussians(bound):
    factors = {name: variable | {"range": [-bound, bound]} for name, variable in SPEC["factors"].items()}
    return wg.load(SPEC | {"factors": factors})


def losses(file):
    return np.loadtxt(file, delimiter=",", skiprows=1)


def test_a_bound_that_is_never_reached_changes_no_step(tmp_path):
    for bound, steps in (100, 200), (1e6, 5), (np.inf, 5):
        training.train(gaussians(bound), tmp_path / str(bound), model="label-vae", steps=2, device="cpu")
        training.train(gaussians(bound), tmp_path / str(bound), steps=steps, resume=True, device="cpu")
        np.testing.assert_array_equal(losses(tmp_path / f"{bound}/loss.csv")[:5], losses(tmp_path / "100/loss.csv")[:5])
    assert runs.load(tmp_path / "100").spans["source1"] == pytest.approx([-3.1, 3.1], abs=0.3)
    assert wg.evaluate(training.load_encoder(tmp_path / "100"), gaussians(100), ["mcc"])["mcc"].score > 0.95


def test_bounds_that_are_reached_scale_the_labels(tmp_path):
    training.train(wg.load("causal3d", size=8), tmp_path / "a", model="label-vae", steps=1, device="cpu")
    training.train(gaussians(100).restricted_labels(999, noise=0.2), tmp_path / "b", steps=1, device="cpu")
    assert runs.load(tmp_path / "a").spans == runs.load(tmp_path / "b").spans == {}


@pytest.mark.parametrize("version", [1, 2])
def test_a_stored_run_resumes_with_its_own_scaling(tmp_path, version):
    shutil.unpack_archive(FIXTURES / f"label_run_{version}.zip", tmp_path)
    assert bool(runs.load(tmp_path).spans) == (version == 2)
    for steps in 3, 4:
        training.train(wg.load(SPEC), tmp_path, steps=steps, resume=True, device="cpu")
    np.testing.assert_allclose(losses(tmp_path / "loss.csv"), losses(tmp_path / "resumed.csv"), rtol=1e-4)
