"""Keep other writers out of a folder, with locks that the system drops when their process dies.

NFS tells its other machines of a lock only if it is on a file that is open for writing, so there is a *lock file*.
Windows and some network file systems have no locks at all, and others grant every request.
"""

import errno
import os
import sys
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from ..errors import WorldgenError

LOCK_FILE = ".worldgen-lock"


@contextmanager
def locked(folder: Path, *, beside: bool = False) -> Iterator[bool]:
    """Says whether there are locks. The lock file lies inside the folder, or `beside` one that may be renamed."""
    file = folder / LOCK_FILE
    if beside:  # A name may already be as long as the system allows.
        file = folder.parent / (f".{folder.name[:50]}.{zlib.crc32(os.fsencode(folder.name)):08x}{LOCK_FILE}")
    with ExitStack() as locks:
        try:
            has_locks = _lock_file(file, locks)
            with suppress(FileNotFoundError, PermissionError):  # For those who reach it by another mount point.
                _lock(_opened(folder, os.O_RDONLY, locks), locks)
        except BlockingIOError:
            raise WorldgenError(f"another process is writing {folder}") from None
        yield has_locks


def _lock_file(file: Path, locks: ExitStack) -> bool:
    """Its holder deletes it before letting go, so a lock counts only if the file is still there afterwards."""
    while True:
        with ExitStack() as attempt:
            try:
                descriptor = _opened(file, os.O_RDWR | os.O_CREAT, attempt)
            except OSError:  # If it matters that nothing can be written here, the writer will say so.
                return False
            if not _lock(descriptor, attempt):
                attempt.close()
                _delete(file)
                return False
            if _is_at(descriptor, file):
                attempt.callback(_delete, file)
                locks.push(attempt.pop_all())
                return True


def _opened(path: Path, flags: int, stack: ExitStack) -> int:
    descriptor = os.open(path, flags, 0o666)
    stack.callback(os.close, descriptor)
    return descriptor


def _lock(descriptor: int, stack: ExitStack) -> bool:
    """False if there are no locks. Raises BlockingIOError if another process has this one."""
    if sys.platform == "win32":
        return False
    import fcntl

    def unlock() -> None:
        with suppress(OSError):
            fcntl.flock(descriptor, fcntl.LOCK_UN)

    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except OSError as error:
        if isinstance(error, BlockingIOError) or error.errno == errno.ESTALE:  # Its holder has deleted it just now.
            raise BlockingIOError from None
        return False
    stack.callback(unlock)  # Closing alone would leave the lock with any child that was forked meanwhile.
    return True


def _is_at(descriptor: int, file: Path) -> bool:
    with suppress(OSError):
        return os.path.samestat(os.fstat(descriptor), file.stat())
    return False


def _delete(file: Path) -> None:
    with suppress(OSError):
        file.unlink()
