import itertools
import pickle
import socket
import sys
from contextlib import nullcontext
from pathlib import Path

import numpy as np
import pytest

import worldgen as wg
from tests.helpers import assert_same, take
from tests.storage.zarr.helpers import Grey, files_of, grey_world, objects
from worldgen.commands.main import main
from worldgen.storage.zarr import job
from worldgen.storage.zarr.bucket import Bucket

pytestmark = pytest.mark.usefixtures("s3")


@pytest.fixture
def prefix(request):
    return f"some [folder]/{request.node.name}.zarr"


@pytest.fixture
def url(prefix):
    return f"s3://data/{prefix}"


@pytest.fixture(scope="module")
def stored(s3, data):
    data.save("s3://data/stored.zarr")
    return wg.open_dataset("s3://data/stored.zarr/")


def interrupt_at(monkeypatch, method, call):
    original, calls = getattr(Bucket, method), itertools.count()

    def interrupted(*arguments, **options):
        if next(calls) == call:
            raise KeyboardInterrupt
        return original(*arguments, **options)

    monkeypatch.setattr(Bucket, method, interrupted)
    return pytest.raises(KeyboardInterrupt)


def test_a_bucket_holds_the_same_files_and_rows(s3, stored, data, clean):
    assert objects(s3, "stored.zarr") == files_of(clean)
    expected = data[:]
    for rows in slice(None), slice(0, 0), np.random.default_rng(0).integers(len(data), size=64):
        assert_same(stored[rows], take(expected, rows))
    assert_same(pickle.loads(pickle.dumps(stored))[7], data[7])
    with pytest.raises(wg.WorldgenError, match="onto itself"):
        stored.save("s3://data/stored.zarr", overwrite=True)


@pytest.mark.filterwarnings("ignore:.*fork")
def test_forked_workers_read_after_their_parent(stored, data):
    torch = pytest.importorskip("torch")
    stored[0]
    rows = [[5, 2099, 1030], [1, 2], [2000]]
    options = {"num_workers": 2, "multiprocessing_context": "fork", "timeout": 60}
    for batch, some in zip(torch.utils.data.DataLoader(stored, batch_sampler=rows, **options), rows, strict=True):
        assert_same(batch, data[some])
    assert_same(stored[1500], data[1500])


def test_an_interrupted_store_is_resumed(s3, url, prefix, monkeypatch):
    renderer = Grey()
    data = grey_world(renderer).samples(2100)
    with interrupt_at(monkeypatch, "write", 18):  # The root group twice, two shards of seven files, and two files more.
        data.save(url, threads=1)
    with pytest.raises(wg.WorldgenError, match=r"unfinished.*rows 2048 to 2099"):
        wg.open_dataset(url)
    with pytest.raises(wg.WorldgenError, match="seed differs"):
        grey_world().samples(2100, seed=1).save(url, resume=True)
    with pytest.raises(wg.WorldgenError, match="--resume"):
        data.save(url)
    s3.delete_object(Bucket="data", Key=f"{prefix}/levels/c/0/0")
    renderer.rows = 0
    data.save(url, resume=True, threads=1)
    assert renderer.rows == 1024 + 1024 + 52  # One shard to compare, and two to write.
    assert_same(wg.open_dataset(url)[:], data[:])


def test_damage_is_named_and_repaired(s3, url, prefix, capsys):
    assert main(["render", "chain", url, "-n", "1100", "--size", "8"]) == 0
    sound, name = objects(s3, prefix), "image/c/1/0/0/0"
    flipped = bytes([sound[name][0] ^ 1]) + sound[name][1:]
    for content in None, b"", sound[name][:-9], sound[name] + b"more", flipped:
        place = {"Bucket": "data", "Key": f"{prefix}/{name}"}
        s3.delete_object(**place) if content is None else s3.put_object(**place, Body=content)
        with pytest.raises(wg.WorldgenError, match=f"rows 1024 to 1099: {name} (is missing|has .* bytes|does not)"):
            wg.open_dataset(url)[1024]
    assert [main(["verify", url, *flags]) for flags in ([], ["--repair"])] == [1, 0]
    assert objects(s3, prefix) == sound
    assert main(["info", url]) == 0
    assert "1,100 rows of chain" in capsys.readouterr().out


def test_an_overwrite_that_is_interrupted_leaves_nothing_of_the_old_store(s3, url, prefix, confounded, monkeypatch):
    confounded.samples(1100).save(url)
    before, data = objects(s3, prefix), grey_world().samples(9)
    with pytest.raises(ZeroDivisionError):
        grey_world(Grey(hook=lambda: 1 / 0)).samples(9).save(url, overwrite=True)
    s3.put_object(Bucket="data", Key=f"{prefix}/notes.txt", Body=b"mine")
    with pytest.raises(wg.WorldgenError, match=r"notes\.txt"):
        data.save(url, overwrite=True)
    assert objects(s3, prefix) == before | {"notes.txt": b"mine"}
    s3.delete_object(Bucket="data", Key=f"{prefix}/notes.txt")
    with interrupt_at(monkeypatch, "delete", 1):
        data.save(url, overwrite=True)
    data.save(url, resume=True)
    data.save("s3://data/fresh.zarr")
    assert objects(s3, prefix) == objects(s3, "fresh.zarr")


def test_an_interrupted_overwrite_with_the_same_rows_is_repaired(s3, url, prefix, confounded, monkeypatch):
    confounded.samples(9).save(url)
    before = objects(s3, prefix)
    with interrupt_at(monkeypatch, "delete", 1):
        confounded.samples(9).save(url, overwrite=True)
    assert main(["verify", url, "--repair"]) == 0
    assert objects(s3, prefix) == before


@pytest.mark.parametrize("seed", [0, 1])
def test_two_writers(url, monkeypatch, seed):
    """The second does all of its work after the first has checked that the store is its own."""
    first, second = grey_world().samples(100), grey_world().samples(100, seed)
    pack, calls = job.pack, itertools.count()

    def interrupted(*arguments):
        if next(calls) == 0:
            second.save(url, resume=seed == 0, overwrite=seed != 0)
        return pack(*arguments)

    monkeypatch.setattr(job, "pack", interrupted)
    with pytest.raises(wg.WorldgenError, match="has replaced or removed") if seed else nullcontext():
        first.save(url)
    assert_same(wg.open_dataset(url)[:], second[:])


def test_a_writer_stops_when_the_same_rows_are_begun_again(url, monkeypatch):
    """Or it would call the store complete, when its first shards have been deleted."""
    renderer, batches = Grey(), itertools.count()
    data = grey_world(renderer).samples(1100)

    def overwrite_and_die():
        if next(batches) == 1:
            with interrupt_at(monkeypatch, "write", 2):
                grey_world().samples(1100).save(url, overwrite=True, threads=1)

    renderer.hook = overwrite_and_die
    with pytest.raises(wg.WorldgenError, match="has replaced or removed"):
        data.save(url, threads=1)
    with pytest.raises(wg.WorldgenError, match="unfinished"):
        wg.open_dataset(url)


def test_two_writers_that_both_find_nothing(url, monkeypatch):
    first = grey_world().samples(9)
    first.save(url)
    monkeypatch.setattr(Bucket, "entries", lambda self: [])
    with pytest.raises(wg.WorldgenError, match="another process is writing"):
        grey_world().samples(9, seed=1).save(url)
    assert_same(wg.open_dataset(url)[:], first[:])


def test_what_is_not_a_store(s3, data, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    s3.put_object(Bucket="data", Key="thesis.zarr/thesis.tex", Body=b"mine")
    for path, message in [
        ("s3://data/thesis.zarr", "never overwritten"),
        ("s3://no-such-bucket/a.zarr", "bucket does not exist"),
        ("s3://a.zarr", "expected a URL"),
        (Path("s3://data/a.zarr"), "as text"),
    ]:
        with pytest.raises(wg.WorldgenError, match=message):
            data.save(path, overwrite=True)
    with pytest.raises(wg.WorldgenError, match="does not exist"):
        wg.open_dataset("s3://data/nowhere.zarr")
    assert (objects(s3, "thesis.zarr"), list(tmp_path.iterdir())) == ({"thesis.tex": b"mine"}, [])


def test_reading_needs_no_permission_to_list(stored, data, monkeypatch):
    def denied(*arguments, **options):
        raise PermissionError("Access Denied")

    monkeypatch.setattr(Bucket, "_listed", denied)
    assert_same(wg.open_dataset("s3://data/stored.zarr")[9], data[9])


def test_a_store_without_a_spare_description_is_verified_where_missing_means_denied(s3, url, prefix, monkeypatch):
    grey_world().samples(9).save(url)
    s3.delete_object(Bucket="data", Key=f"{prefix}/index/worldgen.json")

    def denying(method):
        def call(self, name):
            try:
                return method(self, name)
            except FileNotFoundError:
                raise PermissionError("Access Denied") from None

        return call

    for name in "read", "size":
        monkeypatch.setattr(Bucket, name, denying(getattr(Bucket, name)))
    assert main(["verify", url]) == 0


def test_a_server_that_is_down(monkeypatch):
    import s3fs

    monkeypatch.setenv("AWS_MAX_ATTEMPTS", "1")
    monkeypatch.setattr(s3fs.S3FileSystem, "retries", 1)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        monkeypatch.setenv("AWS_ENDPOINT_URL", f"http://127.0.0.1:{closed.getsockname()[1]}")
        with pytest.raises(wg.WorldgenError, match=r"cannot read s3://data/a\.zarr: Could not connect"):
            wg.open_dataset("s3://data/a.zarr")


def test_the_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "s3fs", None)
    with pytest.raises(wg.WorldgenError, match=r"\.\[s3\]"):
        wg.open_dataset("s3://data/a.zarr")
