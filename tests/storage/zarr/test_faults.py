import errno
import fcntl
import itertools
import os
import resource
import shutil
import signal
import subprocess
import sys
import time
from contextlib import contextmanager, nullcontext
from pathlib import Path

import numpy as np
import pytest
import zarr

import worldgen as wg
from tests.helpers import ROOT, assert_same
from tests.storage.zarr.helpers import ROWS, Grey, contents, flip_bit, grey_world, stamps
from worldgen.commands.main import main
from worldgen.storage.zarr import job
from worldgen.storage.zarr.folders import LocalFolder


def killed_at(step, work):
    """Whether a forked process was killed before its `step`th change to the file system, or else finished `work`."""
    if not (child := os.fork()):
        steps = itertools.count()

        def watch(event, arguments):
            changes = event in ("os.mkdir", "os.rename", "os.remove", "os.rmdir", "os.chmod")
            if (changes or (event == "open" and arguments[1] == "x")) and next(steps) == step:
                os.kill(os.getpid(), signal.SIGKILL)

        try:
            sys.addaudithook(watch)
            work()
            os._exit(0)
        finally:
            os._exit(1)
    status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    assert status in (0, -signal.SIGKILL)
    return bool(status)


def readable_rows(path):
    """What worldgen reads, if anything. Plain Zarr must read the same, or nothing of a store that worldgen refuses."""
    try:
        plain = zarr.open_array(path / "image", mode="r")[::97]
    except FileNotFoundError:
        plain = None
    try:
        batch = wg.open_dataset(path)[::97]
    except wg.WorldgenError:
        return None if plain is None else plain.tobytes()
    np.testing.assert_array_equal(plain, batch["image"])
    return plain.tobytes()


@pytest.mark.filterwarnings("ignore:.*fork")
@pytest.mark.parametrize("overwrite", [False, True])
def test_a_kill_before_any_step_is_resumed(tmp_path, overwrite):
    data, previous = grey_world().samples(1030), grey_world().samples(100, seed=1)
    data.save(tmp_path / "clean" / "a.zarr")
    previous.save(tmp_path / "before" / "a.zarr")
    clean, new_rows, old_rows = contents(tmp_path / "clean"), *(d[::97]["image"].tobytes() for d in (data, previous))
    # Every step of the beginning and the end, and seeded ones among the shards, which all take the same steps.
    gaps = np.random.default_rng(int(overwrite)).integers(1, 8, 1000)
    step, seen = 0, set()
    while True:
        folder = tmp_path / str(step)
        shutil.copytree(tmp_path / "before", folder) if overwrite else folder.mkdir()
        path = folder / "a.zarr"
        if not killed_at(step, lambda path=path: data.save(path, overwrite=overwrite, threads=1)):
            break
        begun = [
            root.parent for root in (path / "zarr.json", folder / "a.zarr.replacing/new/zarr.json") if root.exists()
        ]
        completing = any((root / "image" / "zarr.json").exists() for root in begun[overwrite:])
        rows = readable_rows(path)
        delicate = completing or (len(begun) <= overwrite and rows != new_rows) or (overwrite and rows is None)
        seen.add(rows)
        if overwrite and begun == [path] and rows == old_rows:  # Nothing yet says that it was to be replaced.
            with pytest.raises(wg.WorldgenError, match="seed differs"):
                data.save(path, resume=True)
            data.save(path, overwrite=True)
        else:
            data.save(path, resume=True)
        assert contents(folder) == clean, step
        step += 1 if delicate else gaps[step]
    assert seen == ({None, new_rows, old_rows} if overwrite else {None, new_rows})


def command(path, *flags):
    return ["render", "shapes3d-confounded", str(path), "-n", "30000", "--size", "16", "--threads", "3", *flags]


@contextmanager
def writer_that_reached(record, *arguments):
    with subprocess.Popen([sys.executable, ROOT / "cli.py", *arguments], stderr=subprocess.DEVNULL) as process:
        try:
            while not record.exists():
                assert process.poll() is None
                time.sleep(0.001)
            process.send_signal(signal.SIGSTOP)
            yield process
        finally:
            process.kill()


@pytest.fixture(scope="module")
def long_run(tmp_path_factory):
    path = tmp_path_factory.mktemp("long") / "old.zarr"
    assert main(command(path)) == 0
    return contents(path.parent)


@pytest.mark.parametrize(("stop", "overwrite"), [("SIGKILL", False), ("SIGINT", True), ("SIGTERM", False)])
def test_a_command_that_is_stopped(old, long_run, capsys, stop, overwrite):
    stop, before = getattr(signal, stop), contents(old)
    written = Path(f"{old}.replacing/new") if overwrite else shutil.rmtree(old) or old
    record = written / "index" / "done" / f"{np.random.default_rng(stop).integers(6)}.json"
    with writer_that_reached(record, *command(old, "--overwrite")) as process:
        for flag in "--resume", "--overwrite":
            assert main(command(old, flag)) == 2
            assert "another process is writing" in capsys.readouterr().err
        process.send_signal(stop)
        process.send_signal(signal.SIGCONT)
        assert process.wait() == (-stop if stop == signal.SIGKILL else 128 + stop)
    if overwrite:
        assert contents(old) == before
    else:
        with pytest.raises(wg.WorldgenError, match=r"unfinished.*lacks rows \d+ to \d+.*--resume"):
            wg.open_dataset(old)
    records = {name: stamp for name, stamp in stamps(written).items() if name.startswith("index/done")}
    assert main(command(old, "--resume")) == 0
    assert f"({1024 * len(records):,} were there already)" in capsys.readouterr().out
    assert contents(old.parent) == long_run
    assert records.items() <= stamps(old).items()


def test_a_file_size_limit(data, clean, tmp_path):
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    for size in 100, 20_000:  # Too small for the root group, and for the images.
        resource.setrlimit(resource.RLIMIT_FSIZE, (size, limits[1]))
        try:
            with pytest.raises(wg.WorldgenError, match=r"cannot write .*a\.zarr: File too large"):
                data.save(tmp_path / "a.zarr", resume=True)
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        assert not list(tmp_path.rglob("*.partial"))
    data.save(tmp_path / "a.zarr", resume=True)
    assert contents(tmp_path / "a.zarr") == clean


@contextmanager
def disk_full_at(name):
    write = LocalFolder.write

    def failing(self, file, *arguments, **options):
        if file == name:
            raise OSError(errno.ENOSPC, "No space left on device")
        write(self, file, *arguments, **options)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(LocalFolder, "write", failing)
        with pytest.raises(wg.WorldgenError, match=r"No space left.*--resume"):
            yield


@pytest.mark.parametrize("name", ["index/done/1.json", "noise/zarr.json"])
@pytest.mark.parametrize("make_room", [False, True])
def test_a_full_disk_keeps_the_old_store_and_the_new_shards(data, clean, old, name, make_room):
    before = contents(old)
    with disk_full_at(name):
        data.save(old, overwrite=True)
    assert contents(old) == before
    if make_room:
        shutil.rmtree(old)
        with pytest.raises(wg.WorldgenError, match="unfinished replacement"):
            data.save(old)
        with pytest.raises(wg.WorldgenError, match="--resume"):
            wg.open_dataset(old)
    data.save(old, resume=True)
    assert (contents(old), list(old.parent.iterdir())) == (clean, [old])


def test_a_replacement_that_is_given_up(confounded, data, clean, old):
    with disk_full_at("index/done/4.json"):
        confounded.samples(5000, seed=4).save(old, overwrite=True)
    before = stamps(old.parent)
    confounded.samples(3000, seed=9).save(old, resume=True)  # These are the old store's rows.
    with pytest.raises(wg.WorldgenError, match=r"replacing/new: the seed differs \(4 in the store and 0 now"):
        data.save(old, resume=True)
    assert stamps(old.parent) == before
    data.save(old, overwrite=True)
    assert (contents(old), list(old.parent.iterdir())) == (clean, [old])


def test_a_file_that_is_put_into_a_store_while_it_is_replaced_survives(old):
    data = grey_world(Grey(hook=lambda: (old / "notes.txt").write_text("mine"))).samples(10)
    with pytest.raises(wg.WorldgenError, match=r"replacing/old holds .*notes\.txt"):
        data.save(old, overwrite=True)
    assert len(wg.open_dataset(old)) == 10
    Path(f"{old}.replacing/old/notes.txt").unlink()
    data.save(old, resume=True)
    assert list(old.parent.iterdir()) == [old]


def test_a_resume_renders_only_what_is_not_sound(tmp_path):
    path, renderer = tmp_path / "a.zarr", Grey()
    data = grey_world(renderer).samples(6 * 1024)
    data.save(path, resume=True, threads=1)
    clean, before = contents(path), stamps(path)
    data.save(path, resume=True)
    assert (stamps(path), renderer.rows) == (before, (6 + 1) * 1024)  # One shard is rendered to be compared.
    renderer.rows = 0
    # As after a power cut: the size and the record reached the disk, the pages did not.
    lost = path / "image/c/1/0/0/0"
    lost.write_bytes(bytes(lost.stat().st_size))
    (path / "index/done/2.json").write_bytes(b"")
    flip_bit(path / "factors/c/4/0")
    (path / "levels/zarr.json").unlink()
    data.save(path, resume=True, threads=1)
    assert (contents(path), renderer.rows) == (clean, (1 + 3) * 1024)


@pytest.mark.parametrize("first_shard", [lambda file: None, flip_bit, Path.unlink], ids=["sound", "damaged", "missing"])
def test_a_resume_after_a_renderer_was_edited_is_refused(tmp_path, first_shard):
    class Edited(Grey):
        def render(self, inputs, words, out):
            super().render(inputs, words, out)
            out["image"][inputs["shade"] > 0.99] = 0

    with disk_full_at("index/done/2.json"):
        grey_world().samples(ROWS).save(tmp_path / "a.zarr", threads=1)
    first_shard(tmp_path / "a.zarr/image/c/0/0/0/0")
    before = contents(tmp_path)
    with pytest.raises(wg.WorldgenError, match=r"cannot resume .* mix two kinds of rows: image/c/[01]"):
        grey_world(Edited()).samples(ROWS).save(tmp_path / "a.zarr", resume=True)
    assert contents(tmp_path) == before


def test_a_store_that_is_out_of_sight_for_a_moment_is_kept(tmp_path, monkeypatch):
    """As when one worker of a cluster loses its mount."""
    path, read = tmp_path / "a.zarr", LocalFolder.read

    def flaky(self, name):
        if (path / "index/done/1.json").exists():
            monkeypatch.undo()
            raise FileNotFoundError(name)
        return read(self, name)

    monkeypatch.setattr(LocalFolder, "read", flaky)
    with pytest.raises(wg.WorldgenError, match="replaced or removed"):
        grey_world().samples(ROWS).save(path, threads=1)
    assert len(list(path.glob("index/done/*"))) == 2


@pytest.mark.parametrize(
    ("other", "message"),
    [
        (lambda: grey_world(top=0.5).samples(9), r"the scene differs \(factors.shade.range is \[0.*1.*0\.5\] now\)$"),
        (lambda: grey_world().samples(9, seed=3), r"the seed differs \(0 in the store and 3 now\)$"),
        (lambda: grey_world(Grey(2)).samples(9), r"the renderer differs \(version is 1 in the store and 2 now\)$"),
        (lambda: grey_world().samples(10), r"the number of rows differs \(9 in the store and 10 now\)$"),
        (lambda: wg.load("shapes3d", size=8).grid(), r"the recipe differs \(kind is 'samples' in the store and 'grid'"),
    ],
)
def test_a_resume_with_other_rows_is_refused(tmp_path, other, message):
    with disk_full_at("index/done/0.json"):
        grey_world().samples(9).save(tmp_path / "a.zarr")
    before = contents(tmp_path)
    with pytest.raises(wg.WorldgenError, match=message):
        other().save(tmp_path / "a.zarr", resume=True)
    assert contents(tmp_path) == before


def test_a_copy_goes_on_once_its_source_is_repaired(old, tmp_path):
    flip_bit(old / "image/c/2/0/0/0")
    with pytest.raises(wg.WorldgenError, match="rows 2048 to 2999"):
        wg.open_dataset(old).save(tmp_path / "copy.zarr", threads=1)
    first = stamps(tmp_path / "copy.zarr")["image/c/0/0/0/0"]
    assert main(["verify", str(old), "--repair"]) == 0
    wg.open_dataset(old).save(tmp_path / "copy.zarr", resume=True)
    assert stamps(tmp_path / "copy.zarr")["image/c/0/0/0/0"] == first
    assert contents(tmp_path / "copy.zarr") == contents(old)


def test_what_cannot_be_resumed(data, old, tmp_path):
    with pytest.raises(wg.WorldgenError, match="not both"):
        data.save(old, resume=True, overwrite=True)
    (old / "zarr.json").unlink()
    before = contents(tmp_path)
    with pytest.raises(wg.WorldgenError, match="the seed differs"):
        data.save(old, resume=True)
    assert contents(tmp_path) == before


@pytest.fixture
def no_locks(monkeypatch):
    def unsupported(*_):
        raise OSError(errno.ENOLCK, "No locks available")

    monkeypatch.setattr(fcntl, "flock", unsupported)


@pytest.mark.usefixtures("no_locks")
def test_one_replacement_at_a_time_where_there_are_no_locks(data, clean, old):
    with disk_full_at("index/done/1.json"):
        data.save(old, overwrite=True)
    with pytest.raises(wg.WorldgenError, match="another process may be writing"):
        data.save(old, overwrite=True)
    data.save(old, resume=True)
    assert contents(old) == clean


@pytest.mark.usefixtures("no_locks")
def test_two_writers_that_both_swap_the_replacement_in(old, monkeypatch):
    """The second does so just before the first moves what it takes for the old store."""
    data, rename = grey_world().samples(9), Path.rename

    def overtaken(self, target):
        monkeypatch.setattr(Path, "rename", rename)
        data.save(old, resume=True)
        target.parent.mkdir()  # A network file system may still show it.
        return rename(self, target)

    monkeypatch.setattr(Path, "rename", overtaken)
    with pytest.raises(wg.WorldgenError, match="cannot write"):
        data.save(old, overwrite=True)
    assert_same(wg.open_dataset(old)[:], data[:])


@pytest.mark.usefixtures("no_locks")
@pytest.mark.parametrize("seed", [0, 1])
def test_two_writers_where_there_are_no_locks(tmp_path, monkeypatch, seed):
    """The second does all of its work while the first is between two files of a shard."""
    first, second, path = grey_world().samples(ROWS), grey_world().samples(ROWS, seed), tmp_path / "a.zarr"
    pack, calls = job.pack, itertools.count()

    def interrupted(*arguments):
        if next(calls) == 8:
            second.save(path, resume=seed == 0, overwrite=seed != 0, threads=1)
        return pack(*arguments)

    monkeypatch.setattr(job, "pack", interrupted)
    with pytest.raises(wg.WorldgenError, match="has replaced or removed") if seed else nullcontext():
        first.save(path, threads=1)
    assert_same(wg.open_dataset(path)[:], second[:])
    assert main(["verify", str(path)]) == 0
