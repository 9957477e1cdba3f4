"""What differs between the models, as a user meets it."""

import shutil

import numpy as np
import pytest

import worldgen as wg
from tests.fixtures.write_model_runs import RUNS
from tests.helpers import FIXTURES
from tests.training.test_labels import losses
from tests.training.test_runs import checkpoint, train
from tests.training.worlds import with_a_class
from worldgen import training
from worldgen.commands.main import main


@pytest.mark.parametrize("scene", ["shapes3d-confounded", "mixing"])
@pytest.mark.parametrize("model", ["rae", "hvae", "jl1-vae", "glancenet", "ivae", "contrastive"])
def test_from_training_to_the_report(tmp_path, capsys, model, scene):
    train(with_a_class(scene, size=8), tmp_path, model=model, steps=2)
    assert main(["evaluate", str(tmp_path), "--metrics", "sap"]) == 0
    assert f"{model} on {scene}" in capsys.readouterr().out
    assert ("a traversal of z0" in (tmp_path / "report.html").read_text()) == (model != "contrastive")


def test_environments_are_segments_but_do_not_make_ivae_the_default(tmp_path):
    data = wg.load("shapes3d", size=8).environments(99, do=[{"scale": 0.75}, {"shape": "cube"}])
    train(data, tmp_path / "a", model="ivae", steps=1)
    assert checkpoint(tmp_path / "a")["network"]["priors.table"].shape == (3, 20)
    train(data, tmp_path / "b", steps=1)
    assert checkpoint(tmp_path / "b")["settings"]["model"] == "beta-vae"
    with pytest.raises(wg.WorldgenError, match="beta-vae predicts no class; a model that does is glancenet"):
        training.load_classifier(tmp_path / "b")


def test_refusals(tmp_path):
    many = {name: {"levels": {"from": 0, "to": 1, "count": 101}} for name in "ab"}
    crowded = wg.load({"worldgen": 1, "confounders": many, "factors": {"scale": {"range": [0.75, 1.25]}}}, size=8)
    world = with_a_class("shapes3d-confounded", size=8).split("train")
    for data, options, message in [
        (wg.load("shapes3d", size=8), {"model": "ivae"}, "all of one segment, but ivae needs .* --environment"),
        (crowded, {"model": "ivae"}, "10,201 combinations"),
        (world.match_pairs(9, change=1), {"model": "ivae"}, "these rows are match pairs, but ivae needs single views"),
        (world, {"model": "glancenet", "latents": 11}, "at least 12"),
    ]:
        with pytest.raises(wg.WorldgenError, match=message):
            train(data, tmp_path / "run", **options)
        assert not (tmp_path / "run").exists()


@pytest.mark.parametrize(("model", "scene"), RUNS)
def test_a_stored_run_resumes(tmp_path, model, scene):
    shutil.unpack_archive(FIXTURES / "model_runs_2.zip", tmp_path)
    run = tmp_path / f"{model}-{scene}"
    training.train(with_a_class(scene, size=8), run, steps=4, resume=True, device="cpu")
    np.testing.assert_allclose(losses(run / "loss.csv"), losses(run / "resumed.csv"), rtol=1e-3)
