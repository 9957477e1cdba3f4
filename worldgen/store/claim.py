"""Take a path for a new store without harming what is there."""

import os
import re
import shutil
import sys
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from ..errors import WorldgenError, listing
from .manifest import RECORDS, REPLACED, read_attribute

_DESKTOP_FILES = {".DS_Store", "Thumbs.db", "desktop.ini"}


def check_destination(root: Path, overwrite: bool) -> bool:
    """Whether an old store is there, to be replaced. An empty folder counts as nothing."""
    if not root.exists() or (root.is_dir() and not any(root.iterdir())):
        return False
    try:
        attribute = read_attribute(root)
    except WorldgenError:
        raise WorldgenError(f"{root} exists and is not a worldgen store, so it is never overwritten") from None
    if not overwrite:
        state = "" if attribute.get("complete") else ", unfinished"
        raise WorldgenError(f"{root} already exists{state}; pass --overwrite (overwrite=True) to replace it")
    if strangers := sorted(_strangers(root, attribute.get("arrays", ()))):
        raise WorldgenError(f"{root} holds files that are not part of the store; move them first: {listing(strangers)}")
    return True


def _strangers(root: Path, keys: Iterable[str]) -> Iterator[str]:
    arrays = "|".join(map(re.escape, keys))
    own = re.compile(rf"(zarr\.json|({arrays})/(zarr\.json|c(/\d+)+)|{RECORDS}/\d+\.json)(\.partial)?")
    for folder, _, files in os.walk(root):
        inner = Path(folder).relative_to(root)
        names = ((inner / name).as_posix() for name in files if name not in _DESKTOP_FILES)
        yield from (name for name in names if not own.fullmatch(name))


@contextmanager
def claim(root: Path, overwrite: bool) -> Iterator[None]:
    """Hold `root` as an empty folder that no other writer can take.

    An old store waits beside it until the block ends: it is deleted after success, and put back after a failure.
    """
    with ExitStack() as locks:
        existed = root.exists()
        root.mkdir(parents=True, exist_ok=True)
        locks.enter_context(_locked(root))
        if not check_destination(root, overwrite):
            try:
                yield
            except WorldgenError:  # A row that cannot be made: this store could never be finished.
                for path in list(root.iterdir()) if existed else [root]:
                    shutil.rmtree(path) if path.is_dir() else path.unlink()
                raise
            return
        aside = Path(tempfile.mkdtemp(prefix=root.name + REPLACED, dir=root.parent))
        old = aside / root.name
        try:
            root.rename(old)
            root.mkdir()
            locks.enter_context(_locked(root))
            shutil.copymode(old, root)
            yield
        except BaseException:
            if old.exists():  # Renames come first: deleting takes long enough to be interrupted.
                with suppress(FileNotFoundError):
                    root.rename(aside / f"{root.name}.partial")
                old.rename(root)
            shutil.rmtree(aside)
            raise
        shutil.rmtree(aside)


@contextmanager
def _locked(folder: Path) -> Iterator[None]:
    """The system drops this lock when its process dies. Windows and some network file systems have none."""
    if sys.platform == "win32":
        yield
        return
    import fcntl

    descriptor = os.open(folder, os.O_RDONLY)
    try:
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise WorldgenError(f"another process is writing {folder}") from None
        except OSError:
            pass
        yield
    finally:
        with suppress(OSError):  # Closing alone would leave the lock with any child that was forked meanwhile.
            fcntl.flock(descriptor, fcntl.LOCK_UN)
        os.close(descriptor)
