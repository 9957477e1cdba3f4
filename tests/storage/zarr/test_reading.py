import hashlib
import json
import pickle
import shutil

import numpy as np
import pytest
import xarray
import zarr

import worldgen as wg
from tests.helpers import FIXTURES, assert_same, metered, python, take
from tests.storage.zarr.helpers import grey_world
from worldgen.commands.main import main
from worldgen.datasets.indexing import source_of
from worldgen.storage.zarr import keeping
from worldgen.storage.zarr.folders import LocalFolder
from worldgen.storage.zarr.layout import record_file
from worldgen.storage.zarr.records import faults_in

ROWS = 2100  # Two whole shards and a part of a third.
KEYS = ["image", "factors", "levels", "confounders", "noise", "exogenous", "intervened", "index"]


@pytest.fixture(scope="module")
def expected(confounded):
    return confounded.samples(ROWS, seed=5)[:]


@pytest.fixture(scope="module")
def sound(confounded, tmp_path_factory):
    path = tmp_path_factory.mktemp("store") / "a store.zarr"
    confounded.samples(ROWS, seed=5).save(path)
    return path


@pytest.fixture
def copy(sound, tmp_path):
    return shutil.copytree(sound, tmp_path / "copy.zarr")


def shard_file(store, key, number):
    path = store / key / "c" / str(number)
    return path if path.is_file() else next(file for file in path.rglob("*") if file.is_file())


def test_stored_equals_live(sound, expected):
    data = wg.open_dataset(sound)
    assert len(data) == ROWS
    for index in (
        slice(None),
        -1,
        slice(0, 0),
        np.random.default_rng(0).integers(ROWS, size=64),
        np.uint32([2050, 3, 3]),
    ):
        assert_same(data[index], take(expected, index))
    assert_same(pickle.loads(pickle.dumps(data))[:], expected)
    assert_same(data.world.samples(ROWS, seed=5)[:], expected)
    assert all(values.flags.writeable for values in data[:3].values())


@pytest.mark.parametrize(
    "make",
    [
        lambda: wg.load("shapes3d", size=8).match_pairs(1100, share=2),
        lambda: wg.load("shapes3d", size=8).restricted_labels(1100, fraction=0.5),  # With NaN.
        lambda: wg.load("mixing").samples(1100),  # No large array.
    ],
    ids=["pairs", "labels", "vectors"],
)
def test_other_kinds_of_rows(make, tmp_path):
    data = make()
    data.save(tmp_path / "a.zarr")
    rows = np.random.default_rng(0).permutation(len(data))
    assert_same(wg.open_dataset(tmp_path / "a.zarr")[rows], data[rows])
    assert main(["verify", str(tmp_path / "a.zarr"), "--rerender"]) == 0


@pytest.mark.parametrize(("most_bytes", "kept", "shards"), [(1, 0, 1), (60_000, 0, 2), (180_000, 4, 3)])
def test_a_store_larger_than_the_reader_s_memory(copy, expected, monkeypatch, most_bytes, kept, shards):
    monkeypatch.setattr(keeping, "_MOST_BYTES", most_bytes)
    data, rows = wg.open_dataset(copy), np.random.default_rng(0).integers(ROWS, size=200)
    plan = keeping.keeping_for(source_of(data).manifest, remote=False)
    assert (len(plan.arrays), plan.shards) == (kept, shards)
    for index in rows, slice(None), slice(0, 0), [7, 7]:
        assert_same(data[index], take(expected, index))
    file = shard_file(copy, "exogenous", 1)
    file.write_bytes(bytes(8) + file.read_bytes()[8:])  # It is not kept, so it is checked at every read.
    with pytest.raises(wg.WorldgenError, match="rows 1024 to 2047: exogenous/c/1/0 does not match its checksum"):
        data[[5, 1030, 2099]]


@pytest.mark.parametrize("count", [128, 129, 300])
def test_the_last_of_many_levels_is_kept_exactly(tmp_path, count):
    data = metered(factors={"x": {"levels": list(range(count))}}).grid()
    data.save(tmp_path / "a.zarr")
    assert wg.open_dataset(tmp_path / "a.zarr")[:]["levels"][:, 0].tolist() == list(range(count))


def test_a_selection_reads_only_its_own_arrays(copy, expected):
    for key in "image", "exogenous":
        shard_file(copy, key, 0).unlink()
    data = wg.open_dataset(copy)
    assert (data.select("levels")[:][0] == expected["levels"]).all()
    with pytest.raises(wg.WorldgenError, match="image/c/0/0/0/0 is missing"):
        data[0]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("consolidated", [None, False])
def test_zarr_and_xarray_read_it(sound, expected, consolidated):
    group = zarr.open_group(sound, mode="r", use_consolidated=consolidated)
    assert sorted(group.keys()) == sorted(KEYS)
    assert_same({key: group[key][:] for key in KEYS}, expected)
    dataset = xarray.open_zarr(sound, consolidated=consolidated)
    assert dataset["image"].dims == ("row", "height", "width", "channel")
    assert_same({key: dataset[key][2040:2060].values for key in KEYS}, take(expected, slice(2040, 2060)))
    origin = group.attrs["worldgen"]["origin"]
    assert (origin["labels"]["habitat"], origin["levels"]["floor_hue"][3]) == (["indoor", "outdoor"], 0.3)


def test_tensorstore_reads_it(sound, expected):
    program = """if True:
        import hashlib, sys, tensorstore
        for key in sys.argv[2:]:
            array = tensorstore.open({"driver": "zarr3", "kvstore": {"driver": "file", "path": f"{sys.argv[1]}/{key}"}})
            print(hashlib.sha256(array.result().read().result()).hexdigest())
    """  # In a process of its own: tensorstore aborts in the child of a later fork.
    assert python("-c", program, sound, *KEYS).stdout.split() == [hashlib.sha256(expected[k]).hexdigest() for k in KEYS]


def test_the_record_holds_each_file_s_sha256(sound):
    record = json.loads((sound / "index" / "done" / "2.json").read_text())
    for key in KEYS:
        assert record["arrays"][key]["sha256"] == hashlib.sha256(shard_file(sound, key, 2).read_bytes()).hexdigest()


DAMAGE = {
    "missing": lambda file, _: file.unlink(),
    "empty": lambda file, _: file.write_bytes(b""),
    "truncated": lambda file, _: file.write_bytes(file.read_bytes()[:-9]),
    "zeroed": lambda file, _: file.write_bytes(bytes(file.stat().st_size)),
    "swapped": lambda file, first: shutil.copy(first, file),
}


@pytest.mark.parametrize(
    ("key", "damage"),
    [(key, damage) for key in KEYS for damage in DAMAGE if (key, damage) != ("intervened", "swapped")],
)
def test_a_damaged_shard_names_its_rows_and_spares_the_rest(copy, expected, key, damage):
    DAMAGE[damage](shard_file(copy, key, 1), shard_file(copy, key, 0))
    data = wg.open_dataset(copy)
    with pytest.raises(wg.WorldgenError, match=f"rows 1024 to 2047: {key}/c/1"):
        data[1500]
    assert_same(data[[5, 2099]], take(expected, [5, 2099]))


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_record(copy, damage):
    DAMAGE[damage](copy / "index" / "done" / "1.json", copy / "index" / "done" / "0.json")
    with pytest.raises(wg.WorldgenError, match="rows 1024 to 2047"):
        wg.open_dataset(copy)[1500]


def test_no_flipped_bit_gives_wrong_rows(copy, expected):
    random = np.random.default_rng(0)
    shards = [shard_file(copy, key, 2) for key in KEYS]
    for file in [*shards, copy / "zarr.json", copy / "index" / "done" / "2.json"] * 25:
        original = file.read_bytes()
        damaged = bytearray(original)
        damaged[random.integers(len(damaged))] ^= 1 << random.integers(8)
        file.write_bytes(damaged)
        try:
            batch = wg.open_dataset(copy)[2048:]
        except wg.WorldgenError:
            pass
        else:  # Part of the metadata is for other readers, and part is white space.
            assert file not in shards
            assert_same(batch, take(expected, slice(2048, None)))
        file.write_bytes(original)


def test_a_store_replaced_under_its_reader(copy, confounded):
    data = wg.open_dataset(copy)
    data[0]
    confounded.samples(ROWS, seed=6).save(copy, overwrite=True)
    for row in 0, 2000:
        with pytest.raises(wg.WorldgenError, match="cannot read rows"):
            data[row]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [('"format_version": 1', '"format_version": 2', "upgrade worldgen"), ('"seed": 5', '"seed": 6', "checksum")],
)
def test_an_altered_description(copy, old, new, message):
    (copy / "zarr.json").write_text((copy / "zarr.json").read_text().replace(old, new))
    with pytest.raises(wg.WorldgenError, match=message):
        wg.open_dataset(copy)


def test_opening_what_is_not_a_store_creates_nothing(tmp_path):
    zarr.create_group(tmp_path / "plain.zarr")
    for name in "missing.zarr", "plain.zarr", "plain.zarr/zarr.json", ".":
        with pytest.raises(wg.WorldgenError, match="not a worldgen store"):
            wg.open_dataset(tmp_path / name)
    assert [path.name for path in tmp_path.iterdir()] == ["plain.zarr"]


@pytest.mark.filterwarnings("ignore:.*was rendered by")
def test_a_store_of_format_1_opens(tmp_path):
    shutil.unpack_archive(FIXTURES / "store_1.zip", tmp_path)
    data = wg.open_dataset(tmp_path)
    batch, expected = data[:], json.loads((FIXTURES / "spec_1.json").read_text())
    assert {key: batch[key].tolist() for key in expected} == expected
    assert_same(batch, {key: zarr.open_array(tmp_path / key, mode="r")[:] for key in KEYS})
    assert data.world.samples(20)[:]["factors"].tolist() == expected["factors"]


def test_every_bit_of_a_record_is_checked(tmp_path):
    grey_world().samples(2).save(tmp_path / "a.zarr")
    folder, manifest = LocalFolder(tmp_path / "a.zarr"), source_of(wg.open_dataset(tmp_path / "a.zarr")).manifest
    record = folder.path / record_file(0)
    sound = record.read_bytes()
    assert b'=="' in sound
    assert not faults_in(folder, manifest, 0)
    for bit in range(8 * len(sound)):
        record.write_bytes((int.from_bytes(sound) ^ 1 << bit).to_bytes(len(sound)))
        assert faults_in(folder, manifest, 0), record.read_bytes()
