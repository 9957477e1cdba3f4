"""How kernels are compiled: serial, without the GIL, without fastmath, and cached on disk where that is possible.

A *kernel* is called from Python; *device* functions are called only from kernels and from each other.
"""

import hashlib
import logging
import os
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core import event

Function = TypeVar("Function", bound=Callable[..., Any])

# NumPy's error model drops the branch that guards each division. Device functions allocate nothing, so they do without
# reference counts (`_nrt`), which would cost a third of the time.
_DEVICE = {"error_model": "numpy", "_nrt": False, "no_cpython_wrapper": True, "no_cfunc_wrapper": True}
_KERNEL = {"error_model": "numpy", "nogil": True}

# A fork waits for a compilation in another thread, or the child would inherit Numba's locks held for good.
_compiling = threading.Lock()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=_compiling.acquire, after_in_parent=_compiling.release, after_in_child=_compiling.release
    )


def device(function: Function) -> Function:
    """Mark a function that kernels call."""
    return cast(Function, numba.njit(**_DEVICE)(function))


def inline(function: Function) -> Function:
    """Mark a device function that is always inlined, so that its vectors stay in registers."""
    return cast(Function, numba.njit(forceinline=True, **_DEVICE)(function))


class Kernel:
    """A function with one signature, compiled or read from the cache when it is first needed."""

    def __init__(self, title: str, function: Callable[..., None], signature: str) -> None:
        self._title = title
        self._function = function
        self._signature = signature
        self._compiled: Callable[..., None] | None = None
        # Numba names cache files after the function, and notices changes in the function's own file alone.
        function.__qualname__ += "_" + _hash_of_sources()

    def load(self) -> Callable[..., None]:
        if self._compiled is None:
            with _compiling, event.install_listener("numba:compile", _Announcer(self._title)):
                self._compiled = self._compiled or self._compile()
        return self._compiled

    def _compile(self) -> Callable[..., None]:
        try:
            dispatcher = numba.njit(cache=True, **_KERNEL)(self._function)
            try:
                dispatcher.compile(self._signature)
            except Exception:  # Unpickling a damaged cache file can raise anything.
                dispatcher.recompile()  # Empties the cache's index.
                dispatcher.compile(self._signature)
        except (RuntimeError, OSError):  # No cache folder can be written.
            dispatcher = numba.njit(self._signature, **_KERNEL)(self._function)
        dispatcher.disable_compile()
        return cast(Callable[..., None], dispatcher)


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
