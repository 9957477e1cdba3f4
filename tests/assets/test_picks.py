"""Scenes that pick from collections. Each file is of one grey, so a row's pixels say which it shows."""

import shutil
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
import torch
import yaml
from PIL import Image

import worldgen as wg
from tests.assets.test_collections import write
from tests.helpers import ROOT, assert_frequencies, assert_same
from worldgen.assets import limits
from worldgen.commands.main import main
from worldgen.renderers.canvas import atlas

BIRDS = {f"land/{i}.png": 10 + i for i in range(7)} | {f"water/{i}.png": 100 + i for i in range(30)}
PLACES = {f"{kind}/{i}.png": first + i for kind, first in (("land", 150), ("water", 200)) for i in range(10)}
FACTORS = {
    "bird": {"labels": {"of": "birds"}},
    "place": {"labels": ["water", "land"]},
    "photo": {"picks": "birds", "class": "bird"},
    "view": {"picks": "places", "class": "place"},
}


def spec_in(root, inputs=None, factors=FACTORS, **sections):
    inputs = inputs or {"object1": {"shape": "photo", "width": 0.5}, "background": "view"}
    assets = {name: str(root / name) for name in ("birds", "places")}
    render = {"renderer": "canvas", "size": 16, "inputs": inputs}
    return {"worldgen": 1, "name": "birds", "assets": assets, "factors": factors, "render": render, **sections}


@pytest.fixture
def root(tmp_path):
    write(tmp_path / "birds", BIRDS)
    write(tmp_path / "places", PLACES)
    return tmp_path


def birds(batch):
    return batch["image"][..., 8, 8, 0]


def greys(batch):
    return {*birds(batch).ravel().tolist(), *batch["image"][..., 0, 0, 0].ravel().tolist()}


def test_a_pick_is_even_within_its_class_and_its_file_can_be_named(root):
    world = wg.load(spec_in(root))
    batch = world.samples(6000)[:]
    assert_frequencies(birds(batch), list(BIRDS.values()), [30] * 7 + [7] * 30)
    np.testing.assert_array_equal(birds(batch) >= 100, batch["levels"][:, 0] == world.levels["bird"].index("water"))
    np.testing.assert_array_equal(batch["image"][:, 0, 0, 0] < 200, batch["levels"][:, 1] == 1)
    assert [BIRDS[name] for name in world.files(batch)["photo"]] == birds(batch).tolist()
    with pytest.raises(wg.WorldgenError, match=r"'holdout: 0\.2' holds out"):
        world.split("test")


@pytest.mark.parametrize("holdout", [0.2, "bird != place", {"where": "bird != place", "files": 0.2}])
def test_no_picture_is_on_both_sides(root, holdout):
    world = wg.load(spec_in(root, holdout=holdout))
    train, test = (world.split(side).samples(3000)[:] for side in ("train", "test"))
    assert greys(train).isdisjoint(greys(test))
    assert greys(train) | greys(test) == {*BIRDS.values(), *PLACES.values()}
    assert Counter(grey // 50 for grey in greys(test)) == {0: 1, 2: 6, 3: 2, 4: 2}
    for batch in train, test:  # The classes keep their shares, and each side its evenness.
        shown = sorted(set(birds(batch).tolist()))
        sizes = Counter(grey >= 100 for grey in shown)
        assert_frequencies(birds(batch), shown, [1 / sizes[grey >= 100] for grey in shown])
    assert wg.load(world.spec).spec == world.spec


def test_a_copy_under_another_name_class_or_asset_stays_on_its_side(root):
    write(root / "birds", {f"{kind}/copy{i}.bmp": 100 + i for kind in ("land", "water") for i in range(30)})
    write(root / "places", {f"land/copy{i}.tif": 100 + i for i in range(30)})
    world = wg.load(spec_in(root, holdout=0.3))
    assert greys(world.split("train").samples(4000)[:]).isdisjoint(greys(world.split("test").samples(4000)[:]))


def test_every_recipe_and_edit_keeps_to_its_side(root):
    factors = FACTORS | {"x": {"range": [0.45, 0.55], "next": "prev(x)"}}
    noise = {"view": factors.pop("view")}
    inputs = {"object1": {"shape": "photo", "width": 0.5, "x": "x"}, "background": "view"}
    world = wg.load(spec_in(root, inputs, factors, noise=noise, holdout=0.2))
    test = world.split("test")
    allowed, batch = greys(test.samples(1000)[:]), test.samples(50)[:]
    for data in (
        test.match_pairs(50, change=1),
        test.sequences(20, frames=3, intervene=0.3),
        test.counterfactual_pairs(50, do={"photo": "random()"}),
        test.environments(50, do=[{}, {"bird": "land"}]),
        test.do(photo="random()").samples(50),
    ):
        assert greys(data[:]) <= allowed
    assert greys(test.step(batch)) <= allowed
    with pytest.raises(wg.WorldgenError, match="test split"):
        test.counterfactual(batch, {"photo": 0.1})


def test_a_counterfactual_keeps_the_other_picture_even_across_the_holdout(root):
    world = wg.load(spec_in(root, holdout="bird != place"))
    batch = world.split("test").samples(200)[:]
    moved = world.counterfactual(batch, {"place": "bird"})
    np.testing.assert_array_equal(birds(moved), birds(batch))
    np.testing.assert_array_equal(moved["image"][:, 0, 0, 0] >= 200, birds(batch) >= 100)
    assert greys(moved) <= greys(batch)
    np.testing.assert_array_equal(world.render(dict(zip(world.factors, batch["factors"].T))), batch["image"])  # noqa: B905


def test_twelve_picks_need_no_luck_and_are_traced(root):
    factors = {f"p{i}": {"picks": "birds"} for i in range(1, 13)}
    inputs = {f"object{i}": {"shape": f"p{i}", "x": i / 13} for i in range(1, 13)}
    world = wg.load(spec_in(root, inputs, factors, holdout=0.2))
    data = world.split("test").samples(100)
    first = data[:]
    assert len({name for names in world.files(first).values() for name in names}) == 7
    for _ in range(20):
        last = data[:]
    assert_same(last, first)


def test_choices_among_picks_one_class_and_numbered_classes(root):
    pixels = np.arange(6, dtype=np.uint8)[:, None, None].repeat(5, 1).repeat(5, 2) + 60
    factors = {
        "digit": {"levels": [3, 7]},
        "kind": {"labels": ["a", "b", "c"]},
        "writing": {"picks": "places", "class": "digit"},
        "photo": {"picks": "birds", "class": "land"},
    }
    spec = spec_in(root, {"object1": {"shape": "pick(kind, a=writing, b=photo, c=square)", "width": 0.5}}, factors)
    given = torch.tensor(pixels), [7, 3, 5, 7, 3, 3]
    for world in (
        wg.load(spec, assets={"places": given}),
        wg.load(spec | {"assets": spec["assets"] | {"places": given}}),
    ):
        cases = {(3, "a"): {61, 64, 65}, (7, "a"): {60, 63}, (3, "b"): {*range(10, 17)}, (3, "c"): {255}}
        for (digit, kind), expected in cases.items():
            assert set(birds(wg.load(world.spec).do(digit=digit, kind=kind).samples(100)[:]).tolist()) == expected


def test_an_index_never_wraps_and_never_leaks(root):
    def load(inputs, count, **sections):
        factors = {"bird": {"labels": ["land", "water"]}, "index": {"levels": list(range(count))}}
        assets = {kind: str(root / "birds" / kind) for kind in ("land", "water")}
        return wg.load(spec_in(root, {"object1": inputs}, factors, assets=assets, **sections))

    inputs = {"shape": "bird", "index": "index"}
    with pytest.raises(wg.SpecError, match=r"object1.index: 'land' has only 7 files"):
        load(inputs, 30, holdout="index >= 24")
    with pytest.raises(wg.SpecError, match="'land' has only 7 files"):
        load({"shape": "bird", "index": "index * 6.6 * (index < 2)"}, 7)
    with pytest.raises(wg.SpecError, match=r"and so does the train split\. A variable with 'picks'"):
        load(inputs | {"x": "0.5"}, 7, holdout="noisy > 0.5", outcomes={"noisy": {"range": [0, 1]}})
    load(inputs, 7, holdout={"where": "noisy > 0.5", "files": 0}, outcomes={"noisy": {"range": [0, 1]}})
    load(inputs, 7, holdout="index >= 5")
    shutil.copy(root / "birds/land/0.png", root / "birds/water/6.png")
    with pytest.raises(wg.SpecError, match=r"shows '6.png' of 'water', .* as its copy '0.png' of 'land'"):
        load(inputs, 7, holdout="index >= 5")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"holdout": "photo > 0.8"}, "give the share of files"),
        ({"holdout": 20}, "a share of files is from"),
        ({"holdout": {"files": 0}}, "holds nothing out"),
        ({"factors": FACTORS | {"bird": {"labels": ["land", "watr"]}}}, "did you mean 'water'"),
        ({"factors": FACTORS | {"bird": {"range": [0, 1]}}}, "continuous"),
        ({"factors": FACTORS | {"bird": {"labels": {"of": "brds"}}}}, "unknown asset 'brds'"),
        ({"factors": FACTORS | {"photo": {"picks": "birds", "class": "brd"}}}, "did you mean 'bird'"),
        ({"factors": FACTORS | {"photo": {"picks": "birds", "is": 0.5}}}, "takes no 'is'"),
        ({"factors": FACTORS | {"photo": {"class": "bird"}}}, "goes with 'picks'"),
        ({"inputs": {"object1": {"shape": "birds", "index": "photo"}, "background": "view"}}, "a pick, and no index"),
        ({"inputs": {"object1": {"shape": "photo", "index": 1}, "background": "view"}}, "leave this out"),
        ({"inputs": {"edges": "photo", "background": "view"}}, "which this input cannot show"),
    ],
)
def test_mistakes(root, change, message):
    with pytest.raises(wg.SpecError, match=message):
        wg.load(spec_in(root, **change))


def test_info_counts_the_files(root, capsys):
    shutil.copy(root / "birds/land/0.png", root / "birds/land/again.png")
    (root / "a.yaml").write_text(yaml.safe_dump(spec_in(root, holdout=0.5)))
    assert main(["info", str(root / "a.yaml")]) == 0
    printed = " ".join(capsys.readouterr().out.split())
    assert "a file of birds, of the class bird" in printed
    assert "land 8 files (1 copied," in printed
    assert "water 30 files (15 held out) places: 20 files (10 held out) in 2 classes" in printed


def test_a_class_of_copies_cannot_be_split(root):
    write(root / "birds", {"owl/1.png": 1, "owl/2.png": 1})
    with pytest.raises(wg.SpecError, match="the class 'owl' of 'birds' has no file for the test split"):
        wg.load(spec_in(root, holdout=0.2))


def test_a_collection_beyond_the_memory_draws_the_same(root, monkeypatch):
    random = np.random.default_rng(0)
    for i in range(5):
        Image.fromarray(random.integers(256, size=(70 + i, 131, 4), dtype=np.uint8)).save(
            root / f"places/land/n{i}.png"
        )
    inputs = {"object1_shape": "photo", "object2": {"shape": "view if photo < 0.5 else heart", "x": 0.2}}
    spec = spec_in(root, inputs | {"background": "view", "object3": {"shape": "one", "y": 0}, "pixel_noise": 0.1})
    spec["assets"]["one"] = str(root / "places/land/n0.png")
    whole = wg.load(spec, layers=["mask", "boxes"]).samples(150)[:]
    for module, name in (limits, "KEPT_PIXELS"), (atlas, "MOST_PIXELS"), (atlas, "_PIXELS_AT_ONCE"):
        monkeypatch.setattr(module, name, 30_000)
    assert_same(wg.load(spec, layers=["mask", "boxes"]).samples(150)[:], whole)


@pytest.mark.parametrize(("ending", "kept"), [("zarr", 1), ("h5", 10**6)])
def test_the_command_writes_a_store_that_needs_no_files(root, ending, kept, monkeypatch):
    monkeypatch.setattr(limits, "KEPT_PIXELS", kept)
    monkeypatch.chdir(root)
    Path("birds.yaml").write_text(yaml.safe_dump(spec_in(Path(), holdout=0.2), sort_keys=False))
    store = f"test.{ending}"
    assert main(["render", "birds.yaml", store, "-n", "40", "--split", "test"]) == 0
    live = wg.load("birds.yaml").split("test")
    batch = live.samples(40)[:]
    edited, files = live.counterfactual(batch, {"bird": "water"}), live.files(batch)
    for name in "birds", "places":
        shutil.rmtree(name)
    data = wg.open_dataset(store)
    assert_same(data[:], batch)
    assert_same(data.world.counterfactual(data[:], {"bird": "water"}), edited)
    assert data.world.files(data[:]) == files
    assert main(["verify", store, *["--rerender"] * (ending == "zarr")]) == main(["info", store]) == 0


def test_workers_draw_from_a_folder_on_the_disk(root, monkeypatch):
    monkeypatch.setattr(limits, "KEPT_PIXELS", 1)
    data = wg.load(spec_in(root, holdout=0.2)).split("train").samples(8)
    (batch,) = torch.utils.data.DataLoader(data, batch_size=8, num_workers=1, multiprocessing_context="spawn")
    np.testing.assert_array_equal(batch["image"], data[:]["image"])


def test_stored_collections_open_whole(tmp_path):
    shutil.unpack_archive(ROOT / "tests/fixtures/collections_1.zip", tmp_path)
    wraps, picks = (wg.open_dataset(tmp_path / f"{name}.zarr") for name in ("wraps", "picks"))
    assert wraps[:]["image"][:, 0, 0, 0].tolist() == [20, 21, 20, 21, 20, 125, 126, 127, 128, 129]
    assert_same(wraps.world.grid()[:], wraps[:])
    assert_same(picks.world.samples(12)[:], picks[:])
    assert set(picks.world.files(picks[:])["object1_shape"]) == {"x_test[0]"}


def test_the_studio_draws_a_pick_as_it_draws_that_file(root):
    def studio(textures, factors, **sections):
        inputs = dict(zip(("object1_texture", "ground_texture", "backdrop"), textures, strict=True))
        render = {"renderer": "studio", "size": 16, "inputs": inputs | {"ground_size": 3}}
        return wg.load(spec_in(root, factors=factors, **sections) | {"render": render})

    world = studio(["photo", "view", "sky"], FACTORS | {"sky": {"picks": "places"}}, holdout=0.2).split("test")
    world.samples(3).save(root / "a.zarr")
    stored = wg.open_dataset(root / "a.zarr")
    batch = stored.world.counterfactual(stored[:], {"bird": "water", "place": "land"})
    for image, *names in zip(batch["image"], *world.files(batch).values(), strict=True):
        paths = [str(root / folder / name) for folder, name in zip(("birds", "places", "places"), names, strict=True)]
        alone = studio("abc", {"object1_x": {"levels": [0]}}, assets=dict(zip("abc", paths, strict=True)))
        np.testing.assert_array_equal(image, alone.samples(1)[0]["image"])
