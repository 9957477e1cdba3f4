"""Worlds, and the two ways in: `load` a scene, or `open_dataset` on a store."""

import dataclasses
import os
import warnings
from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import formats, rng
from .causal.sampling import RENDERER_STREAM
from .causal.values import columns_from
from .datasets import Dataset, LiveDataset, StoredDataset
from .errors import SpecError, whole_number
from .recipes import Grid, Samples
from .seam.binding import Binding, check_batch_size
from .seam.protocol import Renderer
from .seam.registry import checked_renderer, find_renderer
from .spec import sources
from .spec.nodes import Node, from_python
from .spec.scene import read_scene, read_size
from .threads import checked_threads, thread_count

_PROBE_ROWS = 1024


class World:
    """A scene with its renderer, made by `load`. It is immutable."""

    __slots__ = ("_binding", "_threads")

    def __init__(self, binding: Binding, threads: int | None) -> None:
        self._binding = binding
        self._threads = threads

    def __repr__(self) -> str:
        return f"<worldgen.World {self.name}: {', '.join(self.factors)}>"

    @property
    def name(self) -> str:
        return self._binding.scene.name

    @property
    def factors(self) -> tuple[str, ...]:
        """The columns of a batch's `factors` and `levels`."""
        return self._binding.scene.names("factors")

    @property
    def confounders(self) -> tuple[str, ...]:
        """The columns of a batch's `confounders`."""
        return self._binding.scene.names("confounders")

    @property
    def noise(self) -> tuple[str, ...]:
        """The columns of a batch's `noise`."""
        return self._binding.scene.names("noise")

    @property
    def levels(self) -> dict[str, tuple[float, ...] | tuple[str, ...]]:
        """The levels or labels of each discrete variable, by position."""
        return {name: d.labels or d.levels for name, d in self._binding.scene.domains.items() if d.levels}

    def samples(self, n: int, seed: int = 0) -> Dataset:
        """`n` independent rows, rendered when they are read. Row i does not depend on `n`."""
        recipe = Samples(self._binding.scene, seed)
        return LiveDataset(self, self._binding, recipe, whole_number("n", n, 1), self._threads)

    def grid(self, seed: int = 0) -> Dataset:
        """Every combination of the factors' levels, the last factor fastest. `seed` draws confounders and noise."""
        recipe = Grid(self._binding.scene, seed)
        return LiveDataset(self, self._binding, recipe, recipe.capacity, self._threads)

    def render(self, values: Mapping[str, Any], *, seed: int = 0) -> NDArray[Any]:
        """Images, (n, H, W, 3), of exactly these values. `seed` draws the pixel noise.

        Give a list or a single value for each variable that the renderer reads. Labels go by text or position, and
        numbers may lie between levels. Numeric noise that is left out takes its median.
        """
        scene = self._binding.scene
        streams = rng.Streams(rng.checked_seed(seed), {"kind": "render"}, [RENDERER_STREAM])
        columns = columns_from(scene, values, self._binding.variables_read)
        count = len(next(iter(columns.values())))
        check_batch_size(count, self._binding.row_bytes)
        rows = np.arange(count, dtype=np.int64)
        self._binding.prepare()
        layers = self._binding.render(columns, streams.words(rows)[:, 0], rows, thread_count(self._threads))
        return layers[self._binding.main]


def load(
    scene: sources.Source,
    *,
    size: int | tuple[int, int] | None = None,
    renderer: Renderer | None = None,
    threads: int | None = None,
) -> World:
    """The world of a bundled scene's name, a YAML or JSON file, or a mapping.

    `size` (a side, or height and width) and `renderer` replace the spec's own. `threads` render large batches: by
    default one for each core, and one inside a DataLoader's worker.
    """
    return _world_of(sources.read(scene), size, renderer, checked_threads(threads))


def open_dataset(path: str | os.PathLike[str], *, renderer: Renderer | None = None) -> Dataset:
    """The rows of a store. `renderer` is needed only for `.world`, and only if it is not installed as a plug-in."""
    reader = formats.open_reader(path)
    renderer = None if renderer is None else checked_renderer(renderer)
    return StoredDataset(reader, partial(_world_of_store, os.fspath(path), reader.manifest.origin, renderer))


def replay(title: str, origin: Mapping[str, Any], rows: int) -> Dataset:
    """The live data set that a store's origin describes. Its own origin differs if a version has changed since."""
    world = _world_of(from_python(origin["spec"], title), None, None, None)
    return world.grid(origin["seed"]) if origin["recipe"]["kind"] == "grid" else world.samples(rows, origin["seed"])


def _world_of(spec: Node, size: Any, renderer: Renderer | None, threads: int | None) -> World:
    scene = read_scene(spec)
    if size is not None:
        scene = dataclasses.replace(scene, size=read_size(from_python(size, "size")))
    renderer = find_renderer(scene.renderer) if renderer is None else checked_renderer(renderer)
    scene = dataclasses.replace(scene, renderer=Node(renderer.name, scene.renderer.location))
    binding = Binding(scene, renderer)
    if binding.computes_inputs:
        try:
            probe = Samples(scene, 0).draw(np.arange(_PROBE_ROWS, dtype=np.int64))
        except SpecError:
            pass  # A mechanism that fails does so when the row is read, and names it. A grid may never run it.
        else:
            binding.inputs(probe.columns, probe.rows)
    return World(binding, threads)


def _world_of_store(title: str, origin: Mapping[str, Any], renderer: Renderer | None) -> World:
    world = _world_of(from_python(origin["spec"], title), None, renderer, None)
    then, now = origin["renderer"], world._binding.renderer
    if (then["name"], then["version"]) != (now.name, now.version):
        warnings.warn(
            f"{title} was rendered by {then['name']} version {then['version']}; its world now renders with"
            f" {now.name} version {now.version}, so new images may differ from the stored ones",
            stacklevel=3,
        )
    return world
