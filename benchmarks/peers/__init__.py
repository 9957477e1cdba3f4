"""Other renderers of a scene like 3D Shapes, each timed in a process of its own.

Two OpenGL stacks cannot share a process, and Mesa reads its number of threads only once.
"""

import importlib
import multiprocessing
import os
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from functools import cache

import numpy as np
from timing import window

from .scene import random_factors

MODULES = {"moderngl": "peers.with_moderngl", "MuJoCo": "peers.with_mujoco"}


def start(
    name: str, size: int, batch: int, threads: int, seconds: float, stack: ExitStack
) -> Callable[[], float] | str:
    """A function that times one window, or else why the peer is missing. `stack` ends the process."""
    process = stack.enter_context(ProcessPoolExecutor(1, multiprocessing.get_context("spawn")))
    try:
        process.submit(_measure, name, size, batch, threads, None).result()
    except Exception as error:  # Without a library or a driver, each peer fails in a way of its own.
        return " ".join(f"{type(error).__name__}: {error}".split())[:80]
    return lambda: process.submit(_measure, name, size, batch, threads, seconds).result()


def _measure(name: str, size: int, batch: int, threads: int, seconds: float | None) -> float:
    draw = _drawer(name, size, batch, threads)
    return window(draw, batch, seconds) if seconds else 0.0


@cache
def _drawer(name: str, size: int, batch: int, threads: int) -> Callable[[], object]:
    # On the CPU, like worldgen. With no threads of its own, llvmpipe draws on the caller's.
    os.environ.update(LIBGL_ALWAYS_SOFTWARE="1", LP_NUM_THREADS=str(threads if threads > 1 else 0))
    os.environ.setdefault("MUJOCO_GL", "osmesa")
    peer = importlib.import_module(MODULES[name]).Peer(size, batch)
    for _ in range(-(-32 // batch)):  # Until each shape's program has been compiled.
        if not np.ptp(peer.render(random_factors(batch))[-1, ..., 1]):
            raise RuntimeError("it drew a blank image")
    return lambda: peer.render(random_factors(batch))
