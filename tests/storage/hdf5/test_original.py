"""Files with nothing but `images` and `labels`, as the original 3dshapes.h5 has."""

import pickle

import h5py
import numpy as np
import pytest

import worldgen as wg
from tests.helpers import assert_same, take
from worldgen.commands.main import main

RANDOM = np.random.default_rng(0)
IMAGES = RANDOM.integers(256, size=(40, 64, 64, 3), dtype=np.uint8)
LEVELS = RANDOM.integers([10, 10, 10, 8, 4, 15], size=(40, 6))
AXES = [*[np.arange(10) * 0.1] * 3, np.linspace(0.75, 1.25, 8), np.arange(4.0), np.linspace(-30, 30, 15)]
LABELS = np.stack([axis[column] for axis, column in zip(AXES, LEVELS.T, strict=True)], axis=1)
BATCH = {"image": IMAGES, "factors": LABELS, "levels": LEVELS, "index": np.arange(40)}


def write(path, images=IMAGES, labels=LABELS, **storage):
    with h5py.File(path, "w") as file:
        file.create_dataset("images", data=images, **storage)
        file["labels"] = labels
    return path


@pytest.mark.parametrize("storage", [{}, {"chunks": (15, 4, 4, 1), "compression": "gzip"}])
def test_rows_have_the_keys_that_can_be_known(tmp_path, storage):
    data = wg.open_dataset(write(tmp_path / "3dshapes.h5", **storage))
    assert_same(data[:], BATCH)
    assert_same(pickle.loads(pickle.dumps(data))[[39, 2, 2]], take(BATCH, [39, 2, 2]))


def test_its_world_is_shapes3d_and_survives_conversion(tmp_path, shapes3d):
    wg.open_dataset(write(tmp_path / "3dshapes.h5")).save(tmp_path / "copy.zarr")
    for name in "3dshapes.h5", "copy.zarr":
        data = wg.open_dataset(tmp_path / name)
        assert_same(data[:], BATCH)
        with pytest.warns(UserWarning, match="may differ"):
            assert_same(data.world.samples(4)[:], shapes3d.samples(4)[:])


def test_a_conversion_is_not_resumed_from_another_file(tmp_path):
    wg.open_dataset(write(tmp_path / "a.h5")).save(tmp_path / "copy.zarr")
    wg.open_dataset(tmp_path / "a.h5").save(tmp_path / "copy.zarr", resume=True)
    with pytest.raises(wg.WorldgenError, match="two kinds of rows"):
        wg.open_dataset(write(tmp_path / "b.h5", IMAGES[::-1])).save(tmp_path / "copy.zarr", resume=True)


def test_info_says_that_another_program_made_it(tmp_path, capsys):
    wg.open_dataset(write(tmp_path / "a.h5")).save(tmp_path / "copy.zarr")

    def info(name, *flags):
        assert main(["info", str(tmp_path / name), *flags]) == 0
        return capsys.readouterr().out

    assert "store" not in info("a.h5")
    assert "worldgen did not write" in info("a.h5")
    assert '"format_version": null' in info("a.h5", "--json")
    assert "format version 1, from another program" in info("copy.zarr")


@pytest.mark.parametrize("labels", [LABELS[:, :5], LABELS + 0.01, LABELS * np.nan])
def test_other_labels_are_read_but_have_no_world(tmp_path, labels):
    data = wg.open_dataset(write(tmp_path / "a.h5", labels=labels))
    assert_same(data[:], {"image": IMAGES, "factors": labels, "index": np.arange(40)})
    with pytest.raises(wg.WorldgenError, match="has no world"):
        _ = data.world


@pytest.mark.parametrize("storage", [{}, {"chunks": (1, 64, 64, 3)}])
def test_images_that_were_never_written_are_not_zeros(tmp_path, storage):
    with h5py.File(tmp_path / "a.h5", "w") as file:
        images, file["labels"] = file.create_dataset("images", IMAGES.shape, "u1", **storage), LABELS
        if storage:
            images[:39] = IMAGES[:39]
    with pytest.raises(wg.WorldgenError, match="does not hold all of 'images'"):
        wg.open_dataset(tmp_path / "a.h5")


def test_a_download_that_was_cut_short(tmp_path):
    data = wg.open_dataset(path := write(tmp_path / "a.h5"))
    data[0]
    path.write_bytes(path.read_bytes()[:100_000])
    with pytest.raises(wg.WorldgenError, match="has changed"):
        data[39]
    del data
    with pytest.raises(wg.WorldgenError, match="truncated"):
        wg.open_dataset(path)


def test_other_layouts_are_refused(tmp_path):
    with pytest.raises(wg.WorldgenError, match=r"not uint8 \(40, 64, 64, 3\) and float64 \(39, 6\)"):
        wg.open_dataset(write(tmp_path / "a.h5", labels=LABELS[1:]))
    with h5py.File(tmp_path / "b.h5", "w") as file:
        file["imgs"] = IMAGES
    with pytest.raises(wg.WorldgenError, match="it has imgs"):
        wg.open_dataset(tmp_path / "b.h5")
