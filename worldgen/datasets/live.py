"""Rows that a recipe draws and an engine renders when they are read."""

import copy
import dataclasses
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np

from ..assets.packing import PackedAssets, none_packed
from ..causal.batches import DIMENSIONS, interleaved
from ..causal.mechanisms import Rows
from ..causal.model import State
from ..engine import Batch, Engine, Rendered, engine_of_spec
from ..errors import SpecError, WorldgenError
from ..recipes import Recipe, Samples, from_canonical
from ..rendering.assets import from_store
from ..rendering.binding import check_batch_size
from ..spec import python
from ..spec.nodes import from_python
from ..storage import formats
from ..storage.differences import differences
from ..storage.manifest import Array, Manifest
from ..storage.options import ReadRows, WriteOptions
from ..storage.origin import is_imported, rendered_origin
from ..storage.paths import AnyPath
from ..threads import Sharing
from ..tracing import Arrays, Program

_MANY_ROWS = 256  # Sampling so many by the compiled program, which releases the GIL, is worth sharing among threads.
_PLACING_TURN = 1e-3  # Seconds for which sampling placed objects holds the GIL, between its runs of the kernels.


class LiveRows:
    def __init__(self, engine: Engine, recipe: Recipe, length: int) -> None:
        self._engine = engine.under(recipe.regime)
        self.recipe, self._program = recipe, Program()
        self._placing = Sharing(0, _PLACING_TURN)
        self.manifest = self._manifest_of(length)
        self.light_keys = [*engine.binding.without_pixels, *self.manifest.describing_keys]
        check_batch_size(1, self.manifest.row_bytes)
        engine.prepare()

    def engine(self) -> Engine:
        return self._engine

    def wanting(self, device: Any) -> "LiveRows":
        """Give the same rows, with the pixels that a GPU draws as tensors. See `Engine.wanting`."""
        rows = copy.copy(self)
        rows._engine = self._engine.wanting(device)  # noqa: SLF001
        rows.engine().prepare()
        return rows

    def read(self, rows: Rows) -> Batch:
        return self._batch(self._engine, rows)

    def read_some(self, rows: Rows, keys: frozenset[str]) -> Batch:
        if keys.isdisjoint(self._engine.binding.outputs):
            return self.describe(rows)
        if len(rows) and keys.issubset([*self.light_keys, "following"]):
            return drawn(self._engine, self.recipe, rows, "without pixels")
        return self.read(rows)

    def describe(self, rows: Rows) -> Batch:
        return self._batch(self._engine, rows, rendered=False)

    def shard_reader(self) -> ReadRows:
        """A reader that renders on one thread, because a writer gives each of its own threads a shard."""
        return partial(self._batch, self._engine.on_one_thread())

    def packed_asset(self, digest: str) -> bytes:
        return self._engine.packed_asset(digest)

    def save(self, path: AnyPath, options: WriteOptions) -> None:
        options = dataclasses.replace(
            options, threads=options.threads or self._engine.threads, assets=self.packed_asset
        )
        formats.write(path, self.manifest, self.shard_reader(), options)

    def _batch(self, engine: Engine, rows: Rows, rendered: bool = True) -> Batch:
        if rendered and self.recipe.is_one_pass:  # One program then does it all, which halves the cost of a call.
            if len(rows) >= _MANY_ROWS and engine.threads != 1 and engine.where is None and self._program.is_compiled:
                with suppress(SpecError):  # It is raised again below, for the same row on any number of threads.
                    return engine.completed_in_parts(partial(self._program, self._prepared), rows) | {"index": rows}
            batch = engine.completed(self._program(self._prepared, rows))
            batch["index"] = rows
            return batch
        if rendered and len(rows) >= _MANY_ROWS and engine.threads != 1 and self._is_placed_sample:
            with suppress(WorldgenError):  # Likewise.
                return engine.batch(self._placed_in_parts(rows, engine.threads)) | {"index": rows}
        return drawn(engine, self.recipe, rows, rendered)

    @property
    def _is_placed_sample(self) -> bool:
        """Whether sampling is mostly the searches of placement, which release the GIL."""
        scene = self.recipe.scene
        return self.recipe.kind == Samples.kind and scene.placement is not None and not scene.functions

    def _placed_in_parts(self, rows: Rows, threads: int | None) -> State:
        parts: dict[int, State] = {}

        def sample(part: slice) -> None:
            (parts[part.start or 0],) = self.recipe.draw(rows[part]).views

        self._placing.run(sample, len(rows), threads)
        states = [parts[start] for start in sorted(parts)]
        return State._make(map(np.concatenate, zip(*states, strict=True))) if states[1:] else states[0]

    def _prepared(self, rows: Rows) -> Arrays:
        return self._engine.prepared(self.recipe.draw(rows).views[0])

    def _manifest_of(self, length: int) -> Manifest:
        recipe, binding = self.recipe, self._engine.binding
        view = list(recipe.view_axes)
        dimensions = {key: view + names for key, names in (DIMENSIONS | binding.dimensions).items()}
        dimensions |= recipe.dimensions | {"index": []}
        large = [key for key, output in binding.outputs.items() if output.per_pixel]
        arrays = {
            key: Array(values.dtype.name, list(values.shape[1:]), dimensions[key], key in large)
            for key, values in self.read(np.empty(0, np.int64)).items()
        }
        name, version = binding.renderer.name, binding.renderer.version
        origin = rendered_origin(binding.scene, recipe.canonical, recipe.seed, name, version)
        return Manifest(length, arrays, origin)


def drawn(engine: Engine, recipe: Recipe, rows: Rows, rendered: Rendered) -> Batch:
    """A batch of a recipe's rows. The engine is under the recipe's regime."""
    views, extra = recipe.draw(rows)
    lead = (len(rows), *(recipe.view_shape or [len(views)])) if recipe.view_axes else None
    extra = {key: np.ascontiguousarray(values) for key, values in extra.items()}  # A state's may lie by column.
    return engine.batch(interleaved(views), lead, rendered=rendered) | extra | {"index": rows}


def replay(title: str, stored: Manifest, packed: PackedAssets = none_packed) -> ReadRows:
    """Render a store's rows again. It is refused if they would not be the same, as after a renderer's new version."""
    origin = stored.origin
    if is_imported(origin):
        raise WorldgenError(f"{title} holds rows that worldgen did not render, so it cannot render them again")
    engine = engine_of_spec(from_python(python.restored(title, origin, ())["spec"], title), decode=from_store(packed))
    live = LiveRows(engine, from_canonical(engine.scene, origin["recipe"], origin["seed"]), stored.rows)
    if difference := differences(stored, live.manifest):
        raise WorldgenError(f"cannot render the rows of {title} again: {difference}")
    return live.shard_reader()
