import json
import shutil
from pathlib import Path

import h5py
import numpy as np
import pytest
import zarr

import worldgen as wg
from tests.helpers import FIXTURES
from tests.storage.zarr.helpers import contents, flip_bit, stamps
from worldgen.commands.main import main
from worldgen.datasets.live import replay
from worldgen.renderers.room import Room
from worldgen.storage import repair
from worldgen.storage.locks import locked
from worldgen.storage.progress import progress_bar


@pytest.fixture(scope="module")
def sound(confounded, tmp_path_factory):
    path = tmp_path_factory.mktemp("verify") / "a.zarr"
    confounded.samples(3100, seed=2).save(path)
    return path


@pytest.fixture
def store(sound, tmp_path):
    return shutil.copytree(sound, tmp_path / "a.zarr")


@pytest.fixture
def verify(capsys):
    def run(path, *flags, status):
        got = main(["verify", str(path), *flags])
        text = "".join(capsys.readouterr())
        assert got == status, text
        return text

    return run


def test_a_sound_store_is_left_alone(store, verify):
    zarr.open_group(store, mode="r+", use_consolidated=False)["image"].attrs["note"] = "mine"
    zarr.open_group(store, mode="r+", use_consolidated=False).attrs["note"] = "mine"
    before = stamps(store)
    assert "sound; 3,100 rows in 4 shards" in verify(store, status=0)
    assert "and so does a new render" in verify(store, "--rerender", "--repair", "--threads", "3", status=0)
    assert stamps(store) == before


DAMAGE = {
    "image/c/1/0/0/0": (flip_bit, "rows 1024 to 2047: image/c/1/0/0/0 does not match its SHA-256"),
    "factors/c/3/0": (Path.unlink, "rows 3072 to 3099: factors/c/3/0 is missing"),
    "index/c/0": (lambda file: file.write_bytes(b""), "rows 0 to 1023: index/c/0 has 0 bytes instead of"),
    "index/done/2.json": (lambda file: file.write_text("{"), "rows 2048 to 3071: index/done/2.json is damaged"),
    "levels/zarr.json": (
        lambda f: f.write_text(f.read_text().replace("3100", "3101")),
        "levels/zarr.json is missing or",
    ),
    "zarr.json": (lambda f: f.write_text(f.read_text().replace("little", "big")), "zarr.json is missing or damaged"),
    "noise": (shutil.rmtree, "rows 3072 to 3099: noise/c/3/0 is missing"),
}


@pytest.mark.parametrize("name", DAMAGE)
def test_damage_is_named_and_repaired(sound, store, verify, name):
    damage, message = DAMAGE[name]
    damage(store / name)
    before = stamps(store)
    assert message in verify(store, status=1)
    assert stamps(store) == before
    assert "repaired" in verify(store, "--repair", status=0)
    assert contents(store) == contents(sound)
    images = {name for name, stamp in stamps(store).items() if name.startswith("image/c") and stamp != before[name]}
    assert len(images) == (4 if name == "noise" else 0 if name.endswith("zarr.json") else 1)


def test_verifying_and_repairing_from_python(sound, store, capsys):
    flip_bit(store / "image/c/1/0/0/0")
    found = repair.verify_zarr(store, None, 1, progress_bar)
    assert (found.problems, found.damaged) == ([DAMAGE["image/c/1/0/0/0"][1]], [1])
    with pytest.raises(wg.WorldgenError, match="not those that its recipe renders"):
        repair.repair(found._replace(differs=True), replay, 1, progress_bar)
    assert repair.repair(found, replay, 1, progress_bar) == []
    assert repair.verify_zarr(store, replay, 1, progress_bar).problems == []
    assert contents(store) == contents(sound)
    assert not capsys.readouterr().out


def test_every_flipped_bit_of_a_shard_or_its_record_fails(store, verify):
    random = np.random.default_rng(0)
    files = [store / "image/c/3/0/0/0", store / "intervened/c/3/0", *[store / "index/done/3.json"] * 3]
    for file in files * 6:
        flip = random.integers(file.stat().st_size), random.integers(8)
        flip_bit(file, *flip)
        assert "rows 3072 to 3099" in verify(store, status=1)
        flip_bit(file, *flip)


def test_an_unfinished_store_fails_and_can_be_finished(sound, store, verify):
    root = json.loads((store / "zarr.json").read_text())
    root["attributes"]["worldgen"]["complete"] = False
    (store / "zarr.json").write_text(json.dumps(root))
    for file in *store.glob("*/zarr.json"), *store.glob("index/done/[123].json"):
        file.unlink()
    assert verify(store, status=1).splitlines()[:2] == [
        "the store is unfinished",
        "rows 1024 to 3099: index/done/1.json is missing, and so are the next 2 records",
    ]
    with locked(store):
        assert "another process is writing" in verify(store, "--repair", status=1)
    assert "rendered 3 of 4 shards" in verify(store, "--repair", status=0)
    assert contents(store) == contents(sound)


def test_a_renderer_that_changed_without_a_new_version(store, verify, monkeypatch):
    render = Room.render

    def changed(self, inputs, words, out):
        render(self, inputs, words, out)
        out["image"][5:7, 3, 3, 0] ^= 1

    monkeypatch.setattr(Room, "render", changed)
    verify(store, status=0)
    text = verify(store, "--rerender", status=1)
    assert "rows 1024 to 2047: image/c/1/0/0/0 differs from a new render in 2 rows, from 1029" in text
    (store / "image/c/0/0/0/0").unlink()
    before = stamps(store)
    assert "would mix two kinds of rows" in verify(store, "--repair", status=1)
    assert stamps(store) == before


def test_another_renderer_version_checks_hashes_only(store, verify, monkeypatch):
    monkeypatch.setattr(Room, "version", Room.version + 1)
    verify(store, status=0)
    assert "the renderer differs (version" in verify(store, "--rerender", status=2)
    flip_bit(store / "image/c/0/0/0/0")
    assert "the renderer differs (version" in verify(store, "--repair", status=1)


def test_a_damaged_description_fails_and_a_wrong_path_is_bad_input(store, verify, tmp_path):
    text = (store / "zarr.json").read_text()
    for damaged in text.replace('"seed": 2', '"seed": 3'), text[:100]:
        (store / "zarr.json").write_text(damaged)
        with pytest.raises(wg.WorldgenError, match=r"damaged.*--repair restores it"):
            wg.open_dataset(store)
        assert "zarr.json is missing or damaged" in verify(store, "--repair", status=0)
        assert json.loads((store / "zarr.json").read_text()) == json.loads(text)
    (store / "index/worldgen.json").write_text(text[:100])
    assert "index/worldgen.json is missing or damaged" in verify(store, status=1)
    (store / "zarr.json").write_text(text[:100])
    assert "--resume" in verify(store, "--repair", status=1)
    assert "does not exist" in verify(tmp_path / "nowhere.zarr", "--repair", status=2)
    assert list(tmp_path.iterdir()) == [store]


def test_a_store_of_format_1_is_sound(tmp_path, verify):
    shutil.unpack_archive(FIXTURES / "store_1.zip", tmp_path)
    verify(tmp_path, status=0)
    assert len(wg.open_dataset(tmp_path)) == 20


def test_an_hdf5_file(confounded, tmp_path, verify):
    path = tmp_path / "a.h5"
    confounded.samples(20).save(path)
    assert "sound; 20 rows" in verify(path, status=0)
    assert "for Zarr stores" in verify(path, "--repair", status=2)
    with h5py.File(path, "r+") as file:
        file["images"][7] = 0
    assert "row 7" in verify(path, status=1)
    with h5py.File(path, "w") as file:
        file["images"], file["labels"] = np.ones((2, 8, 8, 3), np.uint8), np.eye(2)
    assert "no checksums" in verify(path, status=2)
    path.write_bytes(path.read_bytes()[:-100])
    assert "damaged" in verify(path, status=1)
    verify(tmp_path / "nowhere.h5", status=2)
