import json
import pickle
import shutil

import h5py
import numpy as np
import pytest

import worldgen as wg
from tests.helpers import FIXTURES, assert_same, take

ROWS = 1100  # More than one part.


@pytest.fixture(scope="module")
def saved(confounded, tmp_path_factory):
    path = tmp_path_factory.mktemp("hdf5") / "my rows.h5"
    confounded.samples(ROWS, seed=3).save(path, threads=2)
    return path, confounded.samples(ROWS, seed=3)[:]


def test_it_has_the_layout_of_3dshapes(saved):
    path, batch = saved
    with h5py.File(path) as file:
        np.testing.assert_array_equal(file["images"], batch["image"], strict=True)
        np.testing.assert_array_equal(file["labels"], batch["factors"], strict=True)
        assert_same({key: file[key][:] for key in batch}, batch)
        assert file["images"].compression == "gzip"
        assert json.loads(file.attrs["worldgen"])["origin"]["seed"] == 3


@pytest.mark.parametrize("rows", [slice(None), slice(5, 5), slice(None, None, -3), [1099, 3, 3, 1024], 7])
def test_it_reads_back(saved, rows):
    path, batch = saved
    assert_same(wg.open_dataset(path)[rows], take(batch, rows))


def test_its_world_is_rebuilt(saved):
    path, batch = saved
    assert_same(wg.open_dataset(path).world.samples(9, seed=3)[:], take(batch, slice(9)))


def test_formats_convert_both_ways(saved, tmp_path):
    path, batch = saved
    wg.open_dataset(path).save(tmp_path / "a.zarr")
    wg.open_dataset(tmp_path / "a.zarr").save(tmp_path / "a.HDF5")
    assert_same(wg.open_dataset(tmp_path / "a.HDF5")[:], batch)
    with pytest.raises(wg.WorldgenError, match="onto itself"):
        wg.open_dataset(path).save(path, overwrite=True)


@pytest.mark.parametrize(
    "recipe",
    [
        lambda world: world.do(scale="scale + 0.1").match_pairs(9, change=1),
        lambda world: world.restricted_labels(9, fraction=0.5),
        lambda world: world.sequences(9, frames=3, intervene=0.5),
    ],
)
def test_other_recipes_keep_their_keys(confounded, tmp_path, recipe):
    data = recipe(confounded)
    data.save(tmp_path / "a.h5")
    assert_same(wg.open_dataset(tmp_path / "a.h5")[[8, 0, 4]], data[[8, 0, 4]])
    assert repr(wg.open_dataset(tmp_path / "a.h5").world) == repr(data.world)


def test_vectors_have_no_images(tmp_path):
    data = wg.load("mixing").samples(30)
    data.save(tmp_path / "a.h5")
    assert_same(wg.open_dataset(tmp_path / "a.h5")[:], data[:])
    with h5py.File(tmp_path / "a.h5") as file:
        assert {"observation", "labels", "images"} & set(file) == {"observation", "labels"}


@pytest.mark.parametrize("start", ["fork", "spawn"])
def test_workers_read_a_file_that_the_parent_has_read(saved, start):
    torch = pytest.importorskip("torch")
    path, batch = saved
    data = wg.open_dataset(path)
    data[:3]
    order = np.random.default_rng(0).permutation(ROWS)
    workers = {"num_workers": 2 if start == "fork" else 1, "multiprocessing_context": start}
    parts = list(torch.utils.data.DataLoader(data, 100, sampler=order.tolist(), **workers))
    assert_same({key: torch.cat([part[key] for part in parts]) for key in batch}, take(batch, order))


def test_a_file_of_version_1_still_opens():
    batch = wg.open_dataset(FIXTURES / "rows_1.h5")[:]
    with h5py.File(FIXTURES / "rows_1.h5") as file:
        assert_same(batch, {key: file[key][:] for key in batch})
    assert batch["image"].shape == (3, 8, 8, 3)
    assert_same(
        {"factors": wg.open_dataset(FIXTURES / "rows_1.h5").world.samples(3)[:]["factors"]},
        {"factors": batch["factors"]},
    )


def test_no_damage_goes_unseen(tmp_path):
    """A flip may fall on a byte that is never read. It must never give other values."""
    sound, batch = (FIXTURES / "rows_1.h5").read_bytes(), wg.open_dataset(FIXTURES / "rows_1.h5")[:]
    random, refused = np.random.default_rng(0), 0
    for trial in range(300):
        damaged, place = bytearray(sound), random.integers(len(sound))
        if trial % 10 == 0:
            del damaged[place:]
        elif trial % 10 == 1:
            damaged[place : place + 512] = bytes(len(damaged[place : place + 512]))
        else:
            damaged[place] ^= 1 << random.integers(8)
        (tmp_path / f"{trial}.h5").write_bytes(damaged)
        try:
            assert_same(wg.open_dataset(tmp_path / f"{trial}.h5")[:], batch)
        except wg.WorldgenError:
            refused += 1
    assert refused > 150


def remove_chunks(file):
    del file["image"], file["images"]
    file.create_dataset("image", (ROWS, 16, 16, 3), "u1", chunks=(1, 16, 16, 3))


def swap_rows(file):
    for key in set(file) - {"images", "labels"}:
        file[key][4:6] = file[key][4:6][::-1]


def describe(**changes):
    def edit(file):
        file.attrs["worldgen"] = np.bytes_(json.dumps(json.loads(file.attrs["worldgen"]) | changes))

    return edit


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (remove_chunks, "rows 0 to 9: the values do not match"),
        (swap_rows, "rows 4, 5: the values do not match"),
        (lambda file: file["labels"].__setitem__((7, 0), 0.123), "row 7: the values"),
        (lambda file: file.pop("noise"), "'noise' is missing"),
        (describe(origin={}), "rows 0 to 9"),
        (describe(rows=5), "not as the file describes"),
        (describe(arrays=[]), "not a description"),
        (describe(format_version=2), "upgrade worldgen"),
    ],
)
def test_an_edited_file_is_refused(saved, tmp_path, edit, message):
    path = shutil.copy(saved[0], tmp_path)
    with h5py.File(path, "r+") as file:
        edit(file)
    with pytest.raises(wg.WorldgenError, match=message):
        wg.open_dataset(path)[:10]


def test_a_conversion_keeps_its_shards_when_the_file_is_damaged(saved, tmp_path):
    path = shutil.copy(saved[0], tmp_path)
    with h5py.File(path, "r+") as file:
        file["labels"][1050, 0] = 0.123
    with pytest.raises(wg.WorldgenError, match="row 1050"):
        wg.open_dataset(path).save(tmp_path / "a.zarr", threads=1)
    assert (tmp_path / "a.zarr/index/done/0.json").exists()


def test_a_worker_refuses_a_file_that_was_replaced(confounded, tmp_path):
    confounded.samples(5).save(tmp_path / "a.h5")
    sent = pickle.dumps(wg.open_dataset(tmp_path / "a.h5"))
    confounded.samples(5, seed=1).save(tmp_path / "a.h5", overwrite=True)
    with pytest.raises(wg.WorldgenError, match="do not match"):
        pickle.loads(sent)[0]


@pytest.mark.parametrize(
    ("name", "message"), [("none.h5", "No such file"), ("text.h5", "not an HDF5 file"), ("folder.h5", "directory")]
)
def test_what_is_not_a_file_of_rows(tmp_path, name, message):
    (tmp_path / "text.h5").write_text("rows")
    (tmp_path / "folder.h5").mkdir()
    with pytest.raises(wg.WorldgenError, match=message):
        wg.open_dataset(tmp_path / name)
