import errno
import signal
import subprocess
import sys
import time
import tracemalloc
from pathlib import Path

import pytest
import xarray
import zarr

import worldgen as wg
from tests.helpers import ROOT, assert_same, room
from worldgen.store import writer


def contents(folder):
    return {str(path.relative_to(folder)): path.is_file() and path.read_bytes() for path in folder.rglob("*")}


@pytest.fixture
def data(confounded):
    return confounded.samples(2100)


@pytest.fixture
def old(confounded, tmp_path):
    confounded.samples(3000, seed=9).save(tmp_path / "old.zarr")
    return tmp_path / "old.zarr"


def test_the_bytes_do_not_depend_on_threads_or_on_the_source(data, tmp_path):
    data.save(tmp_path / "one.zarr", threads=1)
    data.save(tmp_path / "new" / "folder" / "three.zarr", threads=3)
    wg.open_dataset(tmp_path / "one.zarr").save(tmp_path / "copy.zarr")
    assert contents(tmp_path / "one.zarr") == contents(tmp_path / "new" / "folder" / "three.zarr")
    assert contents(tmp_path / "one.zarr") == contents(tmp_path / "copy.zarr")


@pytest.mark.parametrize(("size", "rows"), [(8, 1024), (64, 1024), ((64, 65), 512), (1024, 4)])
def test_shards_keep_to_a_size(tmp_path, size, rows):
    data = wg.load("chain", size=size).samples(5)
    data.save(tmp_path / "a.zarr")
    assert zarr.open_array(tmp_path / "a.zarr" / "image", mode="r").shards[0] == rows
    assert_same(wg.open_dataset(tmp_path / "a.zarr")[:], data[:])


def test_no_shard_is_kept_in_memory_once_it_is_written(shapes3d, tmp_path):
    def peak(rows):
        tracemalloc.start()
        shapes3d.samples(rows).save(tmp_path / f"{rows}.zarr", threads=1)
        most = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return most

    assert peak(20_480) < 1.2 * peak(2048)


def test_a_store_is_replaced_only_when_asked(data, old):
    before = contents(old)
    with pytest.raises(wg.WorldgenError, match="--overwrite"):
        data.save(old)
    assert contents(old) == before
    with pytest.raises(wg.WorldgenError, match="True or False"):
        data.save(old, overwrite="no")
    old.chmod(0o700)
    data.save(old, overwrite=True)
    assert old.stat().st_mode & 0o777 == 0o700
    assert_same(wg.open_dataset(old)[:], data[:])
    assert list(old.parent.iterdir()) == [old]


def test_nothing_else_is_ever_replaced(data, old, tmp_path):
    (tmp_path / "file.zarr").write_text("thesis")
    (tmp_path / "folder.zarr").mkdir()
    (tmp_path / "folder.zarr" / "thesis.tex").write_text("thesis")
    zarr.create_group(tmp_path / "plain.zarr")
    derived = xarray.open_zarr(old).isel(row=slice(3)).load().drop_encoding()  # It keeps the store's attributes.
    derived.to_zarr(tmp_path / "derived.zarr", consolidated=False)
    (old / "image" / "notes.txt").write_text("mine")
    before = contents(tmp_path)
    for name, message in [
        *((name, "never overwritten") for name in ("file.zarr", "folder.zarr", "plain.zarr", "derived.zarr", ".")),
        ("old.zarr", r"notes\.txt"),
        ("file.zarr/below.zarr", "cannot write"),
        ("out.h5", r"must be \.zarr"),
    ]:
        with pytest.raises(wg.WorldgenError, match=message):
            data.save(tmp_path / name, overwrite=True)
    with pytest.raises(wg.WorldgenError, match="onto itself"):
        wg.open_dataset(old).save(old, overwrite=True)
    with pytest.raises(wg.WorldgenError, match="URLs"):
        data.save("file://out.zarr")
    assert contents(tmp_path) == before


def test_an_empty_folder_or_a_link_can_be_written(data, tmp_path):
    (tmp_path / "real").mkdir()
    (tmp_path / "link.zarr").symlink_to(tmp_path / "real")
    for overwrite in False, True:
        data.save(tmp_path / "link.zarr", overwrite=overwrite)
    assert (tmp_path / "link.zarr").is_symlink()
    assert len(wg.open_dataset(tmp_path / "real")) == 2100


def test_a_scene_that_fails_midway_leaves_things_as_they_were(old, tmp_path):
    factors = {"a": {"levels": {"from": 0, "to": 2999, "count": 3000}}}
    noise = {"scale": {"range": [1, 2], "is": "1 / (a - 2500)"}}
    (tmp_path / "empty.zarr").mkdir()
    before = contents(tmp_path)
    for path in old, tmp_path / "new.zarr", tmp_path / "empty.zarr":
        with pytest.raises(wg.SpecError, match="row 2500"):
            room(factors, 8, noise=noise).grid().save(path, overwrite=True)
    assert contents(tmp_path) == before


@pytest.mark.parametrize(
    ("failure", "raised"),
    [(OSError(errno.ENOSPC, "No space left"), wg.WorldgenError), (KeyboardInterrupt(), KeyboardInterrupt)],
)
def test_a_failed_write_keeps_the_old_store_and_never_passes_for_complete(data, old, monkeypatch, failure, raised):
    write = writer._write_whole

    def fail_late(file, content):
        if file.name == "1.json":
            raise failure
        write(file, content)

    monkeypatch.setattr(writer, "_write_whole", fail_late)
    before = contents(old.parent)
    with pytest.raises(raised):
        data.save(old, overwrite=True)
    assert contents(old.parent) == before
    with pytest.raises(raised):
        data.save(old.with_name("new.zarr"))
    with pytest.raises(wg.WorldgenError, match=r"unfinished.*rows 1024 to 2047"):
        wg.open_dataset(old.with_name("new.zarr"))


def test_a_live_writer_keeps_others_out_and_a_killed_one_does_not(data, tmp_path):
    path = tmp_path / "a.zarr"
    program = "import sys, worldgen; worldgen.load('chain').samples(10**6).save(sys.argv[1], threads=1)"
    with subprocess.Popen([sys.executable, "-c", program, path]) as process:
        try:
            while not (path / "index" / "done" / "0.json").exists():
                assert process.poll() is None
                time.sleep(0.01)
            with pytest.raises(wg.WorldgenError, match="another process is writing"):
                data.save(path, overwrite=True)
        finally:
            process.kill()
    with pytest.raises(wg.WorldgenError, match="unfinished"):
        wg.open_dataset(path)
    with pytest.raises(FileNotFoundError):  # Nor can another reader take it for zeros.
        zarr.open_array(path / "image", mode="r")
    data.save(path, overwrite=True)
    assert_same(wg.open_dataset(path)[:], data[:])


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_a_command_that_is_stopped_while_it_overwrites(old, stop):
    before = contents(old)
    command = ["render", "shapes3d-confounded", old, "-n", "100000", "--overwrite", "--threads", "4"]
    with subprocess.Popen([sys.executable, ROOT / "cli.py", *command]) as process:
        while not (old / "index" / "done" / "3.json").exists():  # The old store has three shards.
            assert process.poll() is None
            time.sleep(0.005)
        process.send_signal(stop)
    if stop == signal.SIGKILL:
        with pytest.raises(wg.WorldgenError, match="was to replace is in") as caught:
            wg.open_dataset(old)
        old = Path(str(caught.value).rpartition(" is in ")[2]) / old.name
    else:
        assert (process.returncode, list(old.parent.iterdir())) == (128 + stop, [old])
    assert contents(old) == before
