"""How kernels are compiled: serial, without the GIL, without fastmath, and cached on disk where that is possible.

A *kernel* is called from Python; *device* functions are called only from kernels and from each other.
"""

import hashlib
import logging
import os
import pickle
import sys
import threading
import uuid
from collections.abc import Callable
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core import event, serialize

from .jit_device import dispatcher_of

Function = TypeVar("Function", bound=Callable[..., Any])

# NumPy's error model drops the branch that guards each division. Device functions allocate nothing, so they do without
# reference counts (`_nrt`), which would cost a third of the time.
_DEVICE = {"error_model": "numpy", "_nrt": False, "no_cpython_wrapper": True, "no_cfunc_wrapper": True}
_KERNEL = {"error_model": "numpy", "nogil": True, "no_cfunc_wrapper": True}

# A fork waits for a compilation in another thread, or the child would inherit Numba's locks held for good.
_compiling = threading.Lock()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=_compiling.acquire, after_in_parent=_compiling.release, after_in_child=_compiling.release
    )


def device(function: Function) -> Function:
    """Mark a function that kernels call."""
    return cast(Function, dispatcher_of(function, **_DEVICE))


def inline(function: Function) -> Function:
    """Mark a device function that is always inlined, so that its vectors stay in registers."""
    return cast(Function, dispatcher_of(function, forceinline=True, **_DEVICE))


def allocating(function: Function) -> Function:
    """Mark a function that a kernel calls to make its arrays."""
    return cast(Function, dispatcher_of(function, **_DEVICE | {"_nrt": True}))


class Kernel:
    """A function with one signature, compiled or read from the cache when it is first needed."""

    def __init__(self, title: str, function: Callable[..., None], signature: str) -> None:
        self._title = title
        self._function = function
        self._signature = signature
        self._compiled: Callable[..., None] | None = None
        self._sources = _hash_of_sources()  # Numba itself notices changes in the function's own file alone.

    def load(self) -> Callable[..., None]:
        if self._compiled is None:
            with _compiling, event.install_listener("numba:compile", _Announcer(self._title)), ExitStack() as claims:
                self._compiled = self._compiled or self._compile(claims)
        return self._compiled

    def _compile(self, claims: ExitStack) -> Callable[..., None]:
        dispatcher = numba.njit(**_KERNEL)(self._function)
        with suppress(RuntimeError, OSError):  # No cache folder can be written.
            dispatcher.enable_caching()
            name = f"{self._function.__module__.rpartition('.')[2]}.{self._function.__name__}"
            dispatcher._cache._cache_file = _CacheFiles(Path(dispatcher.stats.cache_path), name, self._sources, claims)
        try:
            dispatcher.compile(self._signature)
        except OSError:  # The cache folder became unusable while Numba compiled. The result is in memory.
            dispatcher.compile(self._signature)
        dispatcher.disable_compile()
        return cast(Callable[..., None], dispatcher)


class _CacheFiles:
    """Stands in for Numba's index and data files: one file for each build of a kernel, which starts with a checksum.

    Numba's own have none, so a flipped bit would be run as machine code. And two kinds of CPU that share a folder
    can race for one entry of its index, and then load each other's code.

    Of the processes that miss one build, such as a loader's workers, one compiles it and the others wait until that
    one's `claims` end.
    """

    def __init__(self, folder: Path, name: str, sources: str, claims: ExitStack) -> None:
        self._folder = folder
        self._claims = claims
        self._name = name
        self._versions = sources, numba.__version__, np.__version__, sys.version

    def _path(self, key: object) -> Path:
        """Numba's `key` holds the signature, and the CPU with its features."""
        build = hashlib.sha256(repr((key, self._versions)).encode()).hexdigest()[:24]
        return self._folder / f"{self._name}-{build}.nbc"

    def load(self, key: object) -> Any:
        path = self._path(key)
        if not os.path.exists(path):  # noqa: PTH110 (Path.exists raises in a folder that cannot be read.)
            self._claim_or_wait(path.with_suffix(".lock"))
        try:
            content = path.read_bytes()
        except OSError:
            return None
        checksum, build = content[:32], content[32:]
        return pickle.loads(build) if checksum == _checksum(path, build) else None

    def _claim_or_wait(self, path: Path) -> None:
        with suppress(ImportError, OSError):  # Without locks, each process compiles for itself.
            import fcntl

            lock = self._claims.enter_context(path.open("a+b"))
            self._claims.callback(_remove, path)
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                fcntl.flock(lock, fcntl.LOCK_SH)

    def save(self, key: object, data: Any) -> None:
        path, build = self._path(key), serialize.dumps(data)
        partial = path.with_suffix(f".{uuid.uuid4().hex}.partial")
        with suppress(OSError):  # On a full disk the kernel still runs.
            try:
                partial.write_bytes(_checksum(path, build) + build)
                partial.replace(path)
            finally:
                partial.unlink(missing_ok=True)


def _remove(path: Path) -> None:
    with suppress(OSError):
        path.unlink()


def _checksum(path: Path, build: bytes) -> bytes:
    return hashlib.sha256(path.name.encode() + build).digest()


class _Announcer(event.Listener):  # type: ignore[misc]
    """Explains the pause, once, when the cache does not hold the kernel."""

    def __init__(self, title: str) -> None:
        self._title = title
        self._said = False

    def on_start(self, _: object) -> None:
        if not self._said:
            self._said = True
            logging.getLogger("worldgen").warning("worldgen: compiling %s for this machine ...", self._title)

    def on_end(self, _: object) -> None:
        pass


def _hash_of_sources() -> str:
    sources = b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py")))
    return hashlib.sha256(sources).hexdigest()[:12]
