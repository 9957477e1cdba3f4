"""Worlds, and the two ways in: `load` a scene, or `open_dataset` on a store."""

import dataclasses
import os
import warnings
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray

from . import recipes, rng
from .causal.model import RENDERER_STREAM
from .causal.regime import Regime, describe_regime
from .causal.values import columns_from
from .datasets.indexing import Dataset, LiveDataset, StoredDataset
from .errors import SpecError, WorldgenError, whole_number
from .rendering.binding import Binding, check_batch_size
from .rendering.protocol import Renderer
from .rendering.registry import checked_renderer, find_renderer
from .revisions import Revision
from .spec import sources
from .spec.interventions import read_changes, read_conditions
from .spec.nodes import Node, from_python
from .spec.scene import read_scene, read_size
from .storage import formats
from .threads import checked_threads, thread_count

Names: TypeAlias = str | Sequence[str]
Subset: TypeAlias = Names | int | Sequence[Sequence[str]]  # Names, a count, "random", or groups to pick one from.
Targets: TypeAlias = Mapping[str, Any]

_PROBE_ROWS = 1024
_IMPORTED = "imported"  # The recipe of a file that another program wrote.


class World:
    """A scene with its renderer, made by `load`. It is immutable."""

    __slots__ = ("_binding", "_regime", "_threads")

    def __init__(self, binding: Binding, regime: Regime, threads: int | None) -> None:
        self._binding = binding
        self._regime = regime
        self._threads = threads

    def __repr__(self) -> str:
        return f"<worldgen.World {self.name}{describe_regime(self._regime.canonical())}: {', '.join(self.factors)}>"

    def _repr_png_(self) -> bytes | None:
        """How a notebook shows it. A world that is too rare to sample has a grid all the same, and shows as text."""
        try:
            return self.samples(8)._repr_png_()
        except WorldgenError:
            return None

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

    def do(self, /, **targets: Any) -> "World":
        """Intervene: replace the mechanisms of some variables. Their descendants follow, and nothing else does.

        A target takes a value, "random()", weights as a mapping, or an expression, in which its own name is the value
        that it would have had: `world.do(shape="cube", scale="scale + 0.1")`.
        """
        return self._under(self._regime.do(read_changes(self._binding.scene, targets)))

    def given(self, condition: str) -> "World":
        """Observe: keep the rows in which a condition holds. Unlike `do`, this also tells of a variable's causes."""
        return self._under(self._regime.given(read_conditions(self._binding.scene, condition)))

    def split(self, name: Literal["train", "test"] | None) -> "World":
        """The rows in which the scene's `holdout` holds ("test"), or the others ("train"). None lifts a split."""
        return self._under(
            dataclasses.replace(self._regime, split=None) if name is None else self._regime.in_split(name)
        )

    def counterfactual(
        self, batch: Mapping[str, Any], do: Targets, *, seed: int = 0, frame: int | None = None
    ) -> dict[str, Any]:
        """The same rows, with the same noise, after an intervention. Tensors come back as tensors, on their device.

        `do` takes what `World.do` takes, or an array with a value for each row. `seed` is for its own draws. In a batch
        of sequences it acts in one `frame`, by default the first.
        """
        return self._revision(batch).counterfactual(do, seed, frame)

    def act(self, batch: Mapping[str, Any], action: Any) -> dict[str, Any]:
        """The same rows with factors moved by whole steps: `{"floor_hue": 1}`, or an array like a batch's `action`."""
        return self._revision(batch).act(action)

    def samples(self, n: int, seed: int = 0) -> Dataset:
        """`n` independent rows, rendered when they are read. Row i does not depend on `n`."""
        return self._data("samples", n, seed)

    def grid(self, seed: int = 0) -> Dataset:
        """Every combination of the factors' levels, the last factor fastest. `seed` draws confounders and noise."""
        recipe = recipes.RECIPES["grid"](self._regime, seed)
        return self._rows_of(recipe, recipe.capacity)

    def match_pairs(
        self,
        n: int,
        *,
        share: Subset | None = None,
        change: Subset | None = None,
        redraw: Literal["keep", "intervene", "condition"] = "keep",
        distinct: bool | None = None,
        sampler: Literal["dlib"] | None = None,
        seed: int = 0,
    ) -> Dataset:
        """Pairs that share some factors and redraw the others, and the noise.

        `redraw` keeps the confounders, intervenes with an independent row's values, or conditions on the shared
        factors. With `distinct`, the default for a count, every changed factor really differs.
        """
        options = {"share": share, "change": change, "redraw": redraw, "distinct": distinct, "sampler": sampler}
        return self._data("match_pairs", n, seed, **options)

    def rank_pairs(self, n: int, *, by: Names, ties: Literal["redraw", "keep"] = "redraw", seed: int = 0) -> Dataset:
        """Pairs of independent rows, with the sign of first minus second on each factor in `by`."""
        return self._data("rank_pairs", n, seed, by=by, ties=ties)

    def counterfactual_pairs(self, n: int, *, do: Targets | Sequence[Targets], seed: int = 0) -> Dataset:
        """Rows with their counterfactuals. Of a list of interventions, each row picks one; `{}` is none."""
        return self._data("counterfactual_pairs", n, seed, do=do)

    def transfer_triplets(self, n: int, *, transfer: Subset = 1, seed: int = 0) -> Dataset:
        """A source, a donor, and the source with the donor's values on the `transfer` factors."""
        return self._data("transfer_triplets", n, seed, transfer=transfer)

    def restricted_labels(
        self, n: int, *, of: Names | None = None, fraction: float = 1.0, noise: float = 0.0, seed: int = 0
    ) -> Dataset:
        """Rows of which a `fraction` has labels, `of` some factors. A label is a random value with chance `noise`."""
        return self._data("restricted_labels", n, seed, of=of, fraction=fraction, noise=noise)

    def environments(self, n: int, *, do: Targets | Sequence[Targets], seed: int = 0) -> Dataset:
        """Unpaired rows, in turn of this world (environment 0) and of each intervention on it."""
        return self._data("environments", n, seed, do=do)

    def sequences(
        self, n: int, *, frames: int = 8, intervene: float | Mapping[str, float] = 0.0, seed: int = 0
    ) -> Dataset:
        """Frames that follow the scene's `next`. At each step, `intervene` is a factor's chance to be set at random."""
        return self._data("sequences", n, seed, frames=frames, intervene=intervene)

    def action_pairs(self, n: int, *, by: Names | None = None, steps: int = 1, seed: int = 0) -> Dataset:
        """A row, and the same row with one of the factors in `by` moved by up to `steps` levels either way."""
        return self._data("action_pairs", n, seed, by=by, steps=steps)

    def action_walks(self, n: int, *, length: int, by: Names | None = None, steps: int = 1, seed: int = 0) -> Dataset:
        """A row, and `length` actions one after another."""
        return self._data("action_walks", n, seed, length=length, by=by, steps=steps)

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

    def _under(self, regime: Regime) -> "World":
        return World(self._binding, regime, self._threads)

    def _revision(self, batch: Any) -> Revision:
        return Revision(self._binding, self._regime, batch, thread_count(self._threads))

    def _data(self, kind: str, n: Any, seed: int, **options: Any) -> Dataset:
        length, recipe = whole_number("n", n, 1), recipes.RECIPES[kind](self._regime, seed, **options)
        if recipe.caveat:
            warnings.warn(recipe.caveat, stacklevel=3)
        return self._rows_of(recipe, length)

    def _rows_of(self, recipe: recipes.Recipe, length: int) -> Dataset:
        return LiveDataset(self, self._binding, recipe, length, self._threads)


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
    if origin["recipe"]["kind"] == _IMPORTED:
        raise WorldgenError(f"{title} holds rows that worldgen did not render, so it cannot render them again")
    world = _world_of(from_python(origin["spec"], title), None, None, None)
    recipe = recipes.from_canonical(world._binding.scene, origin["recipe"], origin["seed"])
    return world._under(recipe.regime)._rows_of(recipe, rows)


def _world_of(spec: Node, size: Any, renderer: Renderer | None, threads: int | None) -> World:
    scene = read_scene(spec)
    if size is not None:
        scene = dataclasses.replace(scene, size=read_size(from_python(size, "size")))
    renderer = find_renderer(scene.renderer) if renderer is None else checked_renderer(renderer)
    scene = dataclasses.replace(scene, renderer=Node(renderer.name, scene.renderer.location))
    binding, regime = Binding(scene, renderer), Regime(scene)
    if binding.computes_inputs:
        try:
            (probe,), _ = recipes.Samples(regime, 0).draw(np.arange(_PROBE_ROWS, dtype=np.int64))
        except SpecError:
            pass  # A mechanism that fails does so when the row is read, and names it. A grid may never run it.
        else:
            binding.inputs(probe.columns(scene), probe.rows)
    return World(binding, regime, threads)


def _world_of_store(title: str, origin: Mapping[str, Any], renderer: Renderer | None) -> World:
    if "factors" not in origin["spec"]:
        raise WorldgenError(f"{title} has no world: it names no scene, and its labels are not those of 3D Shapes")
    world = _world_of(from_python(origin["spec"], title), None, renderer, None)
    then, now = origin["renderer"], world._binding.renderer
    if origin["recipe"]["kind"] == _IMPORTED:
        warnings.warn(f"{title} was not rendered by worldgen, so its world's images may differ from it", stacklevel=3)
    elif (then["name"], then["version"]) != (now.name, now.version):
        warnings.warn(
            f"{title} was rendered by {then['name']} version {then['version']}; its world now renders with"
            f" {now.name} version {now.version}, so new images may differ from the stored ones",
            stacklevel=3,
        )
    return world._under(Regime.from_canonical(world._binding.scene, origin["recipe"]))
