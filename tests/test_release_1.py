"""What the first release stored still reads, renders, resumes and trains. See fixtures/write_release_1.py."""

import json
import shutil

import h5py
import numpy as np
import pytest
from PIL import Image

import worldgen as wg
from tests.helpers import FIXTURES, assert_same
from tests.storage.zarr.helpers import contents
from worldgen import training
from worldgen.commands.main import main

UNCOMPARED = "written_by", "tables"
EITHER = pytest.mark.parametrize("name", ["pairs.zarr", "pairs.h5"])


@pytest.fixture
def old(tmp_path):
    shutil.unpack_archive(FIXTURES / "release_1.zip", tmp_path / "old")
    return tmp_path / "old"


@pytest.fixture
def rows(old):
    return dict(np.load(old / "rows.npz"))


@pytest.fixture
def pairs(old):
    """The same rows, rendered now."""
    return wg.open_dataset(old / "pairs.zarr").world.match_pairs(10, change=1, seed=3)


def described(text):
    """A format's description of its rows. The order of the keys enters checksums, so it is kept."""
    return json.loads(text, object_pairs_hook=lambda items: [item for item in items if item[0] not in UNCOMPARED])


@EITHER
def test_the_rows_read_whole(old, rows, name):
    assert {"image", "mask", "depth", "normal", "shared", "following"} < set(rows)
    assert_same(wg.open_dataset(old / name)[:], rows)
    assert main(["verify", str(old / name)]) == 0


@EITHER
def test_the_stored_world_renders_the_same_bytes(old, rows, name):
    again = wg.open_dataset(old / name).world.match_pairs(10, change=1, seed=3)[:]
    assert {key: again[key].tobytes() for key in again} == {key: rows[key].tobytes() for key in rows}


@EITHER
def test_counterfactuals_of_stored_rows(old, name):
    data = wg.open_dataset(old / name)
    got = data.world.counterfactual(data[:], {"place": "outdoor", "shape": "random()"})
    assert_same(got, dict(np.load(old / "counterfactual.npz")))


def test_a_store_is_rendered_again_and_repaired(old, rows):
    assert main(["verify", str(old / "pairs.zarr"), "--rerender"]) == 0
    (old / "pairs.zarr" / "normal/c/0/0/0/0/0").unlink()
    assert main(["verify", str(old / "pairs.zarr"), "--repair"]) == 0
    assert_same(wg.open_dataset(old / "pairs.zarr")[:], rows)


def test_an_unfinished_store_resumes_and_keeps_its_shard(old, rows, pairs):
    store = old / "unfinished.zarr"
    with pytest.raises(wg.WorldgenError, match=r"is unfinished.*lacks rows 4 to 7"):
        wg.open_dataset(store)
    shard = store / "image/c/0/0/0/0/0"
    written = shard.stat().st_ino, shard.stat().st_mtime_ns
    pairs.save(store, resume=True)
    assert (shard.stat().st_ino, shard.stat().st_mtime_ns) == written
    assert_same(wg.open_dataset(store)[:], rows)


def test_a_new_store_has_the_same_files(old, rows, pairs):
    """Only the bytes that zstd and zarr-python choose are left out: their releases may choose others."""
    before = contents(old / "pairs.zarr")
    pairs.save(old / "pairs.zarr", overwrite=True)
    after = contents(old / "pairs.zarr")
    assert set(after) == {*before, "index/worldgen.json"}
    then, now = (dict(described(files["zarr.json"]))["attributes"] for files in (before, after))
    assert now == then
    raw = [name for name in before if "/c/" in name and name.split("/")[0] in list(rows)[4:] and before[name]]
    assert len(raw) == len(rows) - 4
    assert [after[name] for name in raw] == [before[name] for name in raw]


def test_a_new_hdf5_file_has_the_same_content(old, pairs):
    def content():
        with h5py.File(old / "pairs.h5") as file:
            # The rows' checksums cover the description, and so the version that wrote it.
            arrays = {key: file[key][:].tobytes() for key in file if key != "worldgen-checksums"}
            return described(file.attrs["worldgen"]), arrays

    before = content()
    pairs.save(old / "pairs.h5", overwrite=True)
    assert content() == before


def test_a_new_png_export_has_the_same_content(old, pairs):
    readers = {
        ".png": lambda file: Image.open(file).tobytes(),
        ".npy": lambda file: np.load(file).tobytes(),
        ".csv": lambda file: file.read_bytes(),
        ".json": lambda file: described(file.read_text()),
    }

    def content():
        files = (file for file in (old / "pairs.pngs").rglob("*.*") if file.name != "metadata.jsonl")
        return {file: readers[file.suffix](file) for file in files}

    before = content()
    pairs.save(old / "pairs.pngs", overwrite=True)
    assert len(before) == 4 * 20 + 2
    assert content() == before
    assert len((old / "pairs.pngs/metadata.jsonl").read_text().splitlines()) == 10


@pytest.mark.parametrize("source", ["stored", "live"])
def test_a_run_encodes_and_resumes_as_it_did(old, rows, pairs, source):
    """PyTorch's arithmetic differs between CPUs in the last bits."""
    expected, images = np.load(old / "run.npz"), rows["image"][:, 0]
    np.testing.assert_allclose(training.load_encoder(old / "run", device="cpu")(images), expected["codes"], atol=1e-6)
    data = pairs if source == "live" else wg.open_dataset(old / "pairs.zarr")
    training.train(data, old / "run", steps=6, resume=True, device="cpu")
    losses = np.loadtxt(old / "run" / "loss.csv", delimiter=",", skiprows=1)
    np.testing.assert_allclose(losses, expected["resumed_losses"], rtol=1e-4, atol=1e-5)
    codes = training.load_encoder(old / "run", device="cpu")(images)
    np.testing.assert_allclose(codes, expected["resumed_codes"], atol=1e-4)


def test_a_run_is_evaluated(old, capsys):
    assert main(["evaluate", str(old / "run"), "--metrics", "mig", "--device", "cpu"]) == 0
    assert capsys.readouterr().out.startswith("gvae on release-1.given('scale > 0.9').do(scale='scale + 0.05'), at")
    assert "z5" in (old / "run" / "report.html").read_text()
