"""Other renderers of a scene like 3D Shapes, and of Causal3DIdent, each timed in a process of its own.

Two OpenGL stacks cannot share a process, and Mesa reads its number of threads only once.
"""

import importlib
import multiprocessing
import os
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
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
        return _in_a_line(error)
    return lambda: process.submit(_measure, name, size, batch, threads, seconds).result()


def start_meshes(
    file: Path, size: int, latents: NDArray[Any], seconds: float, stack: ExitStack
) -> tuple[Callable[[], float] | str, NDArray[np.uint8] | None]:
    """As `start`, for the peer that draws Causal3DIdent with the mesh in `file`. It also gives the images."""
    process = stack.enter_context(ProcessPoolExecutor(1, multiprocessing.get_context("spawn")))
    try:
        images = process.submit(_draw_meshes, file, size, latents).result()
    except Exception as error:
        return _in_a_line(error), None
    return lambda: process.submit(_measure_meshes, file, size, latents, seconds).result(), images


def _in_a_line(error: Exception) -> str:
    return " ".join(f"{type(error).__name__}: {error}".split())[:80]


def _use_llvmpipe(threads: int) -> None:
    """On the CPU, like worldgen. With no threads of its own, llvmpipe draws on the caller's."""
    os.environ.update(LIBGL_ALWAYS_SOFTWARE="1", LP_NUM_THREADS=str(threads if threads > 1 else 0))


def _measure(name: str, size: int, batch: int, threads: int, seconds: float | None) -> float:
    draw = _drawer(name, size, batch, threads)
    return window(draw, batch, seconds) if seconds else 0.0


@cache
def _drawer(name: str, size: int, batch: int, threads: int) -> Callable[[], object]:
    _use_llvmpipe(threads)
    os.environ.setdefault("MUJOCO_GL", "osmesa")
    peer = importlib.import_module(MODULES[name]).Peer(size, batch)
    for _ in range(-(-32 // batch)):  # Until each shape's program has been compiled.
        if not np.ptp(peer.render(random_factors(batch))[-1, ..., 1]):
            raise RuntimeError("it drew a blank image")
    return lambda: peer.render(random_factors(batch))


def _measure_meshes(file: Path, size: int, latents: NDArray[Any], seconds: float) -> float:
    return window(lambda: _draw_meshes(file, size, latents), len(latents), seconds)


def _draw_meshes(file: Path, size: int, latents: NDArray[Any]) -> NDArray[np.uint8]:
    return np.asarray(_mesh_peer(file, size, len(latents)).render(latents))


@cache
def _mesh_peer(file: Path, size: int, batch: int) -> Any:
    _use_llvmpipe(1)
    return importlib.import_module("peers.with_moderngl_meshes").Peer(file, size, batch)
