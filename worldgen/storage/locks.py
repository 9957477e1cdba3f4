"""A lock on a folder, which the system drops when its process dies. Windows and some network file systems have none."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from ..errors import WorldgenError


@contextmanager
def locked(folder: Path, title: Path | None = None) -> Iterator[os.stat_result | None]:
    """Gives the identity of what was locked, or None if there are no locks. `title` names it in the refusal."""
    if sys.platform == "win32":
        yield None
        return
    import fcntl

    descriptor = os.open(folder, os.O_RDONLY)
    try:
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
            identity = os.fstat(descriptor)
        except BlockingIOError:
            raise WorldgenError(f"another process is writing {title or folder}") from None
        except OSError:
            identity = None
        yield identity
    finally:
        with suppress(OSError):  # Closing alone would leave the lock with any child that was forked meanwhile.
            fcntl.flock(descriptor, fcntl.LOCK_UN)
        os.close(descriptor)
