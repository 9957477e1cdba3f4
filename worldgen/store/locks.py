"""A lock on a folder, which the system drops when its process dies. Windows and some network file systems have none."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from ..errors import WorldgenError


@contextmanager
def locked(folder: Path, title: Path | None = None) -> Iterator[os.stat_result]:
    """Gives the identity of what was locked, which a rename may have moved since. `title` names it in the refusal."""
    if sys.platform == "win32":
        yield folder.stat()
        return
    import fcntl

    descriptor = os.open(folder, os.O_RDONLY)
    try:
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise WorldgenError(f"another process is writing {title or folder}") from None
        except OSError:
            pass
        yield os.fstat(descriptor)
    finally:
        with suppress(OSError):  # Closing alone would leave the lock with any child that was forked meanwhile.
            fcntl.flock(descriptor, fcntl.LOCK_UN)
        os.close(descriptor)
