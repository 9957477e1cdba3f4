import shutil
from pathlib import Path

import pytest

import worldgen as wg
from tests.helpers import FIXTURES, assert_same
from worldgen import training
from worldgen.training import runs, scoring

from .worlds import jug

SETTINGS = {"steps": 2, "batch_size": 4, "device": "cpu"}


def rows_of(run):
    return scoring.world_of(runs.load(Path(run)), run).samples(30)[:]


@pytest.mark.parametrize("stored", [False, True])
def test_a_run_has_its_world_without_the_files_or_the_store(scene, stored):
    data = wg.load(scene).samples(30)
    data.save(scene.parent / "a.zarr")
    for steps in 1, 2:
        source = wg.open_dataset(scene.parent / "a.zarr") if stored else data
        training.train(source, "run", **SETTINGS | {"steps": steps}, resume=True)
    shutil.rmtree(scene.parent)
    assert_same(rows_of("run"), data[:])


def test_an_edited_asset_makes_a_resume_refuse(scene):
    training.train(wg.load(scene), "run", **SETTINGS)
    (scene.parent / "things" / "jug.obj").write_text(jug(2))
    with pytest.raises(wg.WorldgenError, match=r"assets\.jug"):
        training.train(wg.load(scene), "run", **SETTINGS, resume=True)


def test_runs_with_assets_open_for_good(scene):
    shutil.unpack_archive(FIXTURES / "assets_1.zip", "old")
    assert_same(rows_of("old/run"), wg.load(scene).samples(30)[:])
