"""Any recipe on any world: live, in a loader, stored, and from the command line."""

import shlex

import numpy as np
import pytest
from PIL import Image
from torch.utils.data import DataLoader

import worldgen as wg
from tests.helpers import assert_same, facts, take
from worldgen.commands.main import main
from worldgen.datasets.indexing import source_of
from worldgen.datasets.live import replay
from worldgen.recipes import RECIPES
from worldgen.torch import stream

CASES = [
    ("samples", {}, ""),
    ("match_pairs", {"share": ["shape", "scale"]}, "--share shape,scale"),
    ("match_pairs", {"change": 2, "redraw": "intervene"}, "--change 2 --redraw intervene"),
    ("match_pairs", {"change": "random", "sampler": "dlib"}, "--change random --sampler dlib"),
    (
        "match_pairs",
        {"share": [["shape"], ["scale"]], "redraw": "condition"},
        "--share shape --share scale --redraw condition",
    ),
    ("match_pairs", {"change": 1, "distinct": False}, "--change 1 --no-distinct"),
    ("rank_pairs", {"by": ["scale"], "ties": "keep"}, "--rank scale --ties keep"),
    (
        "counterfactual_pairs",
        {"do": [{"shape": "random()", "scale": 1.25}, {"object_hue": "object_hue + 0.3"}, {}]},
        "--counterfactual shape=random() --counterfactual scale=1.25 --or object_hue=object_hue+0.3 --or none",
    ),
    (
        "views",
        {"do": [{"orientation": -30}, {}, {"orientation": 30, "floor_hue": "random()"}]},
        "--view orientation=-30 --view none --view orientation=30 floor_hue=random()",
    ),
    ("transfer_triplets", {"transfer": 2}, "--transfer 2"),
    ("restricted_labels", {"fraction": 0.5, "noise": 0.1}, "--label all --label-fraction 0.5 --label-noise 0.1"),
    (
        "environments",
        {"do": [{"shape": "cube", "scale": 0.75}, {"object_hue": "random()"}]},
        "--environment shape=cube scale=0.75 --environment object_hue=random()",
    ),
    ("sequences", {"frames": 3, "intervene": 0.4}, "--frames 3 --intervene 0.4"),
    (
        "sequences",
        {
            "frames": 3,
            "intervene": 0.2,
            "groups": [["shape", "object_hue"]],
            "one_target": True,
            "do": {"object_hue": "prev(object_hue) + 0.1"},
        },
        "--frames 3 --intervene 0.2 --group shape,object_hue --one-target --step-do object_hue=prev(object_hue)+0.1",
    ),
    ("action_pairs", {"by": ["object_hue"], "steps": 4}, "--action object_hue --action-steps 4"),
    ("action_walks", {"length": 3}, "--action all --walk 3"),
]
EACH = pytest.mark.parametrize(("kind", "options", "flags"), CASES, ids=[flags or "samples" for *_, flags in CASES])
WORLD_FLAGS = (
    "--given 'scale > 0.8' --do wall_hue=floor_hue --do scale=scale-0.07 --given 'orientation > 0' --split train"
)


@pytest.fixture(scope="module")
def world(confounded):
    world = confounded.given("scale > 0.8").do(wall_hue="floor_hue", scale="scale - 0.07")
    return world.given("orientation > 0").split("train")


def test_every_recipe_has_a_case():
    assert {kind for kind, *_ in CASES} | {"grid"} == set(RECIPES)


@EACH
@pytest.mark.filterwarnings("ignore:sharing")
def test_one_row_everywhere(world, kind, options, flags, tmp_path):
    data = getattr(world, kind)(24, seed=5, **options)
    batch = data[:]
    assert_same(data[[20, 3]], take(batch, [20, 3]))
    assert_same(data[7], take(batch, 7))
    assert_same(getattr(world, kind)(10**12, seed=5, **options)[:24], batch)
    assert_same(next(iter(DataLoader(data, batch_size=24))), batch)
    np.testing.assert_array_equal(next(stream(data, 8, start_step=2))["factors"], batch["factors"][16:])
    np.testing.assert_array_equal(world.counterfactual(batch, {})["image"], batch["image"])

    store, common = str(tmp_path / "a.zarr"), shlex.split(f"--size 16 --seed 5 {WORLD_FLAGS} {flags}")
    assert main(["render", "shapes3d-confounded", store, "-n", "24", *common]) == 0
    stored = wg.open_dataset(store)
    assert_same(stored[:], batch)
    assert_same(getattr(stored.world, kind)(24, seed=5, **options)[:], batch)
    assert_same(replay(store, source_of(stored).manifest)(np.arange(24)), batch)

    assert main(["preview", "shapes3d-confounded", str(tmp_path / "a.png"), "-n", "1", *common]) == 0
    sheet = np.asarray(Image.open(tmp_path / "a.png")).tobytes()
    for view in batch["image"][0].reshape(-1, 16, 16, 3):
        assert view[12].repeat(8, axis=0).tobytes() in sheet


@EACH
@pytest.mark.parametrize("scene", ["shapes3d-confounded", "shapes3d-to-range"])
def test_no_training_view_lies_in_the_test_region(scene, kind, options, flags):
    rows = facts(getattr(wg.load(scene).split("train"), kind)(3000, **options))
    shape, hue = rows["shape"], rows["object_hue"]
    assert not ((shape == 3) & (hue > 0.45) if scene.endswith("range") else (shape == 0) & (hue < 0.25)).any()


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--share 1 --rank scale", "one recipe"),
        ("--ties keep", "goes with --rank"),
        ("--rank scale --rank orientation", "more than once"),
        ("--share 1 --share shape", "cannot take a count"),
        ("--counterfactual shape=cube shape=sphere", "use --or"),
        ("--do shape=cub", "cube, cylinder"),
        ("--split train", "no 'holdout'"),
        ("--given 'scale > 2'", "acceptance rate"),
    ],
)
def test_bad_flags(flags, message, tmp_path, capsys):
    assert main(["render", "shapes3d", str(tmp_path / "a.zarr"), *shlex.split(flags)]) == 2
    assert message in capsys.readouterr().err
    assert not list(tmp_path.iterdir())
