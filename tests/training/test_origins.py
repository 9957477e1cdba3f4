import pytest

import worldgen as wg
from worldgen.training import runs, scoring, train
from worldgen.training.origins import manifest_of
from worldgen.training.rows import has_test_rows


def test_a_run_on_a_sum_sees_every_part_and_knows_them_again(tmp_path):
    world = wg.load("mixing")
    name, run = world.factors[0], tmp_path / "run"
    low, high = (world.do(**{name: value}).restricted_labels(20) for value in (0.25, 0.75))
    low.save(tmp_path / "low.zarr")
    train(low + high, run, model="label-vae", steps=1, batch_size=8)
    train(wg.open_dataset(tmp_path / "low.zarr") + high, run, steps=2, resume=True)
    done = runs.load(run)
    assert (done.step, done.data["rows"], done.spans[name]) == (2, 40, [0.25, 0.75])
    assert repr(scoring.world_of(done, "run")) == repr(world)
    with pytest.raises(wg.WorldgenError, match=r"cannot resume.*parts"):
        train(high + low, run, steps=3, resume=True)


def test_a_sum_s_origin_has_what_its_parts_share():
    world = wg.load("shapes3d-to-range", size=8).given("floor_hue < 0.5")
    seen, unseen = world.split("train"), world.split("test")
    origin = manifest_of(seen.samples(3) + seen.do(wall_hue=0.2).samples(4, seed=1)).origin
    assert origin["recipe"] == manifest_of(seen.samples(3)).origin["recipe"]
    assert [(part["seed"], part["rows"], len(part["world"])) for part in origin["parts"]] == [(0, 3, 1), (1, 4, 2)]
    assert has_test_rows(manifest_of(seen.samples(3) + unseen.samples(3)).origin)


def test_parts_of_different_scenes_or_recipes_are_refused(tmp_path):
    world, other = wg.load("shapes3d", size=8), wg.load("shapes3d-correlated", size=8)
    for data, message in [
        (world.samples(3) + other.samples(3), "spec.name is 'shapes3d' in one"),
        (world.rank_pairs(3, by="scale") + world.rank_pairs(3, by="orientation"), "recipe.by"),
    ]:
        with pytest.raises(wg.WorldgenError, match=message):
            train(data, tmp_path / "run")
    assert not list(tmp_path.iterdir())
