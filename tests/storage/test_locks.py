"""File systems whose locks are not those of a local disk, and the files that other systems leave in a folder."""

import errno
import fcntl
import os
import stat
import threading
from pathlib import Path

import pytest

import worldgen as wg
from tests.helpers import assert_same
from tests.storage.zarr.helpers import Grey, contents, grey_world
from worldgen.storage import atomic
from worldgen.storage.locks import LOCK_FILE, locked


@pytest.fixture
def nfs(monkeypatch):
    """As another machine sees locks: one on a folder keeps no one out, and a file must be open for writing."""
    flock = fcntl.flock

    def remote(descriptor, operation):
        if not stat.S_ISDIR(os.fstat(descriptor).st_mode):
            if fcntl.fcntl(descriptor, fcntl.F_GETFL) & os.O_ACCMODE == os.O_RDONLY:
                raise OSError(errno.EBADF, "Bad file descriptor")
            flock(descriptor, operation)

    monkeypatch.setattr(fcntl, "flock", remote)


@pytest.mark.usefixtures("nfs")
@pytest.mark.parametrize("replacing", [False, True])
@pytest.mark.parametrize("flag", ["overwrite", "resume"])
def test_a_writer_on_another_machine_is_kept_out(tmp_path, replacing, flag):
    path, renderer, refusals = tmp_path / "a.zarr", Grey(), []
    data = grey_world(renderer).samples(9)
    if replacing:
        grey_world().samples(5).save(path)

    def second():
        with pytest.raises(wg.WorldgenError, match="another process is writing") as caught:
            grey_world().samples(9).save(path, **{flag: True})
        refusals.append(caught)

    renderer.hook = second
    data.save(path, overwrite=True)
    assert (len(refusals), list(tmp_path.iterdir())) == (1, [path])
    assert_same(wg.open_dataset(path)[:], grey_world().samples(9)[:])


@pytest.mark.usefixtures("nfs")
def test_a_trainer_on_another_machine_is_kept_out(tmp_path):
    pytest.importorskip("torch")
    from worldgen.training.runs import claim

    (tmp_path / "run").mkdir()
    for name in LOCK_FILE, "._loss.csv":  # The first is a killed trainer's.
        (tmp_path / "run" / name).touch()
    (tmp_path / "link").symlink_to(tmp_path / "run")
    with claim(tmp_path / "run", resume=False), pytest.raises(wg.WorldgenError, match="another process is writing"):
        claim(tmp_path / "link", resume=True).__enter__()
    assert list(contents(tmp_path / "run")) == ["._loss.csv"]


@pytest.mark.usefixtures("nfs")
def test_a_lock_file_that_is_deleted_and_made_again_has_one_holder(tmp_path):
    holders, counts = [], []

    def contend():
        for _ in range(300):
            try:
                with locked(tmp_path):
                    holders.append(None)
                    os.sched_yield()
                    counts.append(len(holders))
                    holders.pop()
            except wg.WorldgenError:
                pass

    threads = [threading.Thread(target=contend) for _ in range(4)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert (set(counts), contents(tmp_path)) == ({1}, {})


def test_two_overwrites_lose_nothing_where_locks_keep_no_one_out(tmp_path, monkeypatch):
    """As on NFS mounted with `nolock`. The second takes the finished replacement over as the first moves it."""
    path, replace = tmp_path / "a.zarr", atomic.replace
    old, first, second = (grey_world().samples(9, seed=seed) for seed in range(3))
    old.save(path)

    def overtaken(*folders):
        monkeypatch.setattr(atomic, "replace", replace)
        with pytest.raises(ZeroDivisionError):
            grey_world(Grey(hook=lambda: 1 / 0)).samples(9, seed=2).save(path, overwrite=True)
        replace(*folders)

    monkeypatch.setattr(fcntl, "flock", lambda *_: None)
    monkeypatch.setattr(atomic, "replace", overtaken)
    with pytest.raises(wg.WorldgenError, match="left as it was"):
        first.save(path, overwrite=True)
    assert_same(wg.open_dataset(path)[:], old[:])
    second.save(path, resume=True)
    assert_same(wg.open_dataset(path)[:], second[:])
    assert list(tmp_path.iterdir()) == [path]


def test_a_store_whose_parent_cannot_be_written(tmp_path, monkeypatch):
    open_file, path = os.open, tmp_path / "a.zarr"

    def guarded(file, flags, *arguments, **options):
        if flags & os.O_CREAT and Path(file).parent == tmp_path:
            raise PermissionError(errno.EACCES, "Permission denied")
        return open_file(file, flags, *arguments, **options)

    path.mkdir()
    monkeypatch.setattr(os, "open", guarded)
    with locked(path, beside=True), pytest.raises(wg.WorldgenError, match="another process is writing"):
        grey_world().samples(9).save(path)
    grey_world().samples(9).save(path)
    assert len(wg.open_dataset(path)) == 9


@pytest.mark.parametrize("name", ["a.zarr", "a.pngs"])
@pytest.mark.parametrize("written", [False, True])
def test_what_file_managers_leave_does_not_stop_a_writer(tmp_path, name, written):
    path, data = tmp_path / "out" / name, grey_world().samples(9)
    grey_world().samples(5).save(path) if written else path.mkdir(parents=True)
    for file in list(path.rglob("*")):
        file.with_name(f"._{file.name}").write_bytes(b"\x00\x05\x16\x07")
    for litter in "._.DS_Store", "Icon\r", "zarr.json:Zone.Identifier", "@eaDir/0.png/thumb.jpg", "__MACOSX/._image":
        (path / litter).parent.mkdir(parents=True, exist_ok=True)
        (path / litter).touch()
    data.save(path, overwrite=written)
    data.save(tmp_path / "clean" / name)
    assert contents(tmp_path / "clean").items() <= contents(path.parent).items()
    assert list(path.parent.iterdir()) == [path]
