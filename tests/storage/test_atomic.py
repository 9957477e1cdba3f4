from pathlib import Path

import pytest

import worldgen as wg
from tests.storage.zarr.helpers import contents
from worldgen.storage import atomic


@pytest.fixture
def folders(tmp_path):
    for name in "new", "target":
        (tmp_path / name).mkdir()
        (tmp_path / name / "file").write_text(name)
    return tmp_path / "new", tmp_path / "target", tmp_path / "old"


def test_a_folder_is_replaced_and_kept_for_the_caller(folders, tmp_path):
    atomic.replace(*folders)
    assert contents(tmp_path) == {"target": False, "target/file": b"new", "old": False, "old/file": b"target"}


@pytest.mark.parametrize("made_again", [False, True])
def test_a_killed_replacement_is_finished(folders, tmp_path, made_again):
    _, target, old = folders
    target.rename(old)
    if made_again:
        target.mkdir()
    atomic.replace(*folders)
    assert contents(tmp_path) == {"target": False, "target/file": b"new", "old": False, "old/file": b"target"}


def test_ctrl_c_between_the_two_moves_puts_the_folder_back(folders, tmp_path, monkeypatch):
    before, rename = contents(tmp_path), Path.rename

    def interrupted(self, target):
        monkeypatch.setattr(Path, "rename", rename)
        rename(self, target)
        raise KeyboardInterrupt

    monkeypatch.setattr(Path, "rename", interrupted)
    with pytest.raises(KeyboardInterrupt):
        atomic.replace(*folders)
    assert contents(tmp_path) == before


def test_an_export_that_cannot_be_put_back_is_not_deleted(confounded, tmp_path, monkeypatch):
    confounded.samples(2).save(tmp_path / "a.pngs")
    before, rename = contents(tmp_path / "a.pngs"), Path.rename

    def refusing(self, target):
        if target.name == "a.pngs":
            raise PermissionError(13, "Permission denied")
        return rename(self, target)

    for name in "rename", "replace":
        monkeypatch.setattr(Path, name, refusing)
    with pytest.raises(wg.WorldgenError, match="Permission denied"):
        confounded.samples(3).save(tmp_path / "a.pngs", overwrite=True)
    (old,) = tmp_path.glob("*/old")
    assert contents(old) == before


def test_a_failed_check_leaves_the_file_and_no_scratch(tmp_path):
    (tmp_path / "file").write_text("old")
    with pytest.raises(ZeroDivisionError):
        atomic.write(tmp_path / "file", b"new", tmp_path / "scratch", check=lambda: 1 / 0)
    assert contents(tmp_path) == {"file": b"old"}
