"""Take a path for a new store without harming what is there."""

import os
import shutil
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from ..errors import WorldgenError, listing
from .manifest import ROOT_FILE, read_attribute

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
    own = {ROOT_FILE, f"{ROOT_FILE}.partial", *attribute.get("arrays", ()), *_DESKTOP_FILES}
    if strangers := sorted(path.name for path in root.iterdir() if path.name not in own):
        raise WorldgenError(f"{root} holds files that are not part of the store; move them first: {listing(strangers)}")
    return True


@contextmanager
def claim(root: Path, overwrite: bool) -> Iterator[None]:
    """Hold `root` as an empty folder that no other writer can take.

    An old store waits beside it until the block ends: it is deleted after success, and put back after a failure.
    """
    with ExitStack() as locks:
        root.mkdir(parents=True, exist_ok=True)
        locks.enter_context(_locked(root))
        if not check_destination(root, overwrite):
            yield
            return
        aside = Path(tempfile.mkdtemp(prefix=f"{root.name}.replaced-", dir=root.parent))
        try:
            root.rename(aside / root.name)
            root.mkdir()
            locks.enter_context(_locked(root))
            try:
                yield
            except BaseException:
                shutil.rmtree(root, ignore_errors=True)
                raise
        except BaseException:
            with suppress(OSError):  # Then the old store stays where it waits.
                (aside / root.name).rename(root)
            with suppress(OSError):
                aside.rmdir()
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
        os.close(descriptor)
