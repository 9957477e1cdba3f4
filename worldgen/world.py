"""The public front: `World`, `Dataset`, and the two ways in, `load` and `open_dataset`. The work is done below it."""

import dataclasses
import os
from collections.abc import Mapping, Sequence
from typing import Any, Literal, TypeAlias, overload

from numpy.typing import NDArray

from .causal.regime import Regime, describe_regime
from .datasets.indexing import Indexed, source_of
from .datasets.joining import Joined
from .datasets.live import LiveRows
from .datasets.selection import Selection, Transform
from .datasets.stored import StoredRows
from .datasets.table import Table, Whole
from .engine import Engine, engine_of_spec
from .errors import OperandError, WorldgenError, quoted, warn, whole_number
from .inspection.graph import graph_facts
from .queries import likelihood
from .queries.captions import captions
from .queries.edits import BatchEditor, arrays_of
from .queries.files import files
from .recipes import RECIPES, recipe_of
from .rendering.assets import from_files, with_arrays_held
from .rendering.protocol import Renderer
from .spec import sources
from .spec.assets import read_replacements
from .spec.held import held_in
from .spec.interventions import read_changes, read_conditions
from .spec.python import Mechanism
from .storage.options import WriteOptions
from .tensors import in_form_of
from .threads import checked_threads

Names: TypeAlias = str | Sequence[str]
Subset: TypeAlias = Names | int | Sequence[Sequence[str]]  # Names, a count, "random", or groups to pick one from.
Targets: TypeAlias = Mapping[str, Any]


class Dataset(Indexed):
    """Rows from a `World` or from `open_dataset`. It is also a map-style PyTorch data set.

    `data[7]` is one row; `data[:256]`, `data[[5, 1, 5]]` and `data[mask]` are batches.
    """

    def __init__(self, table: Table, world: "World | None" = None) -> None:
        super().__init__(table)
        self._world = world

    def __repr__(self) -> str:
        return f"<worldgen.Dataset: {self._table}>"

    def _repr_png_(self) -> bytes | None:
        """How a notebook shows it. A selection or a sum shows as text."""
        from .inspection.pictures import rows_png
        from .inspection.probes import rows_for

        if not isinstance(self._table, Whole):
            return None
        return rows_png(source_of(self), max(2, rows_for(source_of(self), 8)))

    def __add__(self, other: "Dataset") -> "Dataset":
        """Join these rows and the other's. Keys, shapes and meanings must match; `index` stays each part's own."""
        if not isinstance(other, Dataset):
            raise OperandError(
                f"+ joins worldgen's data sets, and {quoted(other)} is none; for others use PyTorch's ConcatDataset"
            )
        return Dataset(Joined([self._table, other._table]))

    @property
    def world(self) -> "World":
        """The world that the rows come from."""
        self._world = self._world or World(self._table.source(".world").engine())
        return self._world

    def select(self, *names: str, transform: Transform | None = None) -> "Dataset":
        """Give the rows as tuples of these batch keys, variables and texts: `data.select("image", "shape")`.

        A key wins over a variable of its name, which is then written as "factors.label". Labels come as int64
        positions, whole-number levels as int64 values, and texts as lists of strings ("texts.NAME" if the name is
        taken). With views, each row has a list of texts, which a DataLoader collates view first.

        `transform` maps a whole batch's tuple to a tuple of arrays, tensors or lists with an entry for each row. For
        spawned workers it must be picklable. A selection keeps its `world`, but cannot be saved or selected from again.
        """
        return Dataset(Selection(self._table, names, transform), self._world)

    def save(
        self,
        path: str | os.PathLike[str],
        *,
        overwrite: bool = False,
        resume: bool = False,
        threads: int | None = None,
        client: Any = None,
    ) -> None:
        """Write all rows in the format that the path's ending picks, with a progress bar on a terminal.

        `overwrite` lets them replace what worldgen wrote there, and nothing else. `resume` finishes a Zarr store that
        was interrupted. `client`, of dask.distributed, spreads the work over its cluster.
        """
        from .storage.progress import progress_bar

        with progress_bar(len(self), delay=1.0) as advance:
            source_of(self, "save").save(path, WriteOptions(overwrite, resume, threads, client, advance))


class World:
    """A scene with its renderer, made by `load`. It is immutable."""

    __slots__ = ("_engine",)

    def __init__(self, engine: Engine) -> None:
        self._engine = engine

    def __repr__(self) -> str:
        return (
            f"<worldgen.World {self.name}{describe_regime(self._engine.regime.canonical())}: {', '.join(self.factors)}>"
        )

    def _repr_png_(self) -> bytes | None:
        """How a notebook shows it. A world that is too rare to sample has a grid all the same, and shows as text."""
        try:
            return self.samples(8)._repr_png_()
        except WorldgenError:
            return None

    @property
    def name(self) -> str:
        """The scene's name."""
        return self._engine.scene.name

    @property
    def spec(self) -> dict[str, Any]:
        """The scene's whole spec, merged with its parents, as a new mapping from which `load` makes this world again.

        A spec cannot express `do`, `given` or `split`, so a world that was made by one of them refuses.
        """
        if calls := describe_regime(self._engine.regime.canonical()):
            raise WorldgenError(
                f"{self.name}{calls} has no spec, because a spec cannot express do, given or split. Take .spec of the"
                " world before those calls; for a store, `worldgen info STORE --json` prints the scene's spec"
            )
        return self._engine.loadable_spec()

    @property
    def factors(self) -> tuple[str, ...]:
        """The columns of a batch's `factors` and `levels`."""
        return self._engine.scene.names("factors")

    @property
    def confounders(self) -> tuple[str, ...]:
        """The columns of a batch's `confounders`."""
        return self._engine.scene.names("confounders")

    @property
    def noise(self) -> tuple[str, ...]:
        """The columns of a batch's `noise`."""
        return self._engine.scene.names("noise")

    @property
    def outcomes(self) -> tuple[str, ...]:
        """The columns of a batch's `outcomes`."""
        return self._engine.scene.names("outcomes")

    @property
    def edges(self) -> tuple[tuple[str, str], ...]:
        """Each cause with each of its direct effects, after any `do`: the acyclic graph of a sample or first frame.

        `networkx.DiGraph` takes it. Couplings are left out.
        """
        return self._edges("edges")

    @property
    def instantaneous_edges(self) -> tuple[tuple[str, str], ...]:
        """The acyclic graph within each later frame of a sequence. It is `edges` unless some variable has a `next`."""
        return self._edges("instantaneous_edges")

    @property
    def lagged_edges(self) -> tuple[tuple[str, str], ...]:
        """Each cause in the frame before with its effect, after any `do`: one for each prev(cause) in a `next`."""
        return self._edges("lagged_edges")

    @property
    def levels(self) -> dict[str, tuple[float, ...] | tuple[str, ...]]:
        """The levels or labels of each discrete variable, by position."""
        return {name: d.labels or d.levels for name, d in self._engine.scene.domains.items() if d.levels}

    def do(self, /, **targets: Any) -> "World":
        """Intervene: replace the mechanisms of some variables. Their descendants follow, and nothing else does.

        A target takes a value, "random()", weights as a mapping, a `Mechanism`, or an expression, in which its own name
        is the value that it would have had: `world.do(shape="cube", scale="scale + 0.1")`.
        """
        return self._under(self._engine.regime.do(read_changes(self._engine.scene, targets)))

    def given(self, condition: str) -> "World":
        """Observe: keep the rows in which a condition holds. Unlike `do`, this also tells of a variable's causes."""
        return self._under(self._engine.regime.given(read_conditions(self._engine.scene, condition)))

    def split(self, name: Literal["train", "test"] | None) -> "World":
        """The rows in which the scene's `holdout` holds ("test"), or the others ("train"). None lifts a split."""
        regime = self._engine.regime
        return self._under(dataclasses.replace(regime, split=None) if name is None else regime.in_split(name))

    def counterfactual(
        self, batch: Mapping[str, Any], do: Targets, *, seed: int = 0, frame: int | None = None
    ) -> dict[str, Any]:
        """Give a batch's rows, with the same noise, after an intervention. Tensors come back on their device.

        `do` takes what `World.do` takes, or an array with a value for each row. `seed` is for its own draws. In a batch
        of sequences it acts in one `frame`, by default the first.
        """
        return BatchEditor(self._engine, batch).counterfactual(do, seed, frame)

    def act(self, batch: Mapping[str, Any], action: Any) -> dict[str, Any]:
        """Move a batch's factors by whole steps: `{"floor_hue": 1}`, or an array like a batch's `action`."""
        return BatchEditor(self._engine, batch).act(action)

    def step(self, batch: Mapping[str, Any], do: Targets | None = None, *, seed: int = 0) -> dict[str, Any]:
        """Give each row's next frame, as a batch. Tensors come back on their device. A sequence goes on from its end.

        `do` sets variables in the new frame, as in `counterfactual`, and may read prev(x). The frame's noise follows
        from the batch's and from `seed`, never from `do`, so two policies from one start are counterfactuals.
        """
        return BatchEditor(self._engine, batch).step(do, seed)

    def captions(self, batch: Mapping[str, Any], name: str = "caption") -> Any:
        """One of the scene's texts for each row: a list of strings, or with views of lists. One row gives one."""
        return captions(self._engine, arrays_of(self._engine.scene, batch), name)

    def files(self, batch: Mapping[str, Any]) -> dict[str, Any]:
        """For each variable with `picks`, the name of the file that each row shows, in lists as from `captions`."""
        return files(self._engine, arrays_of(self._engine.scene, batch))

    def log_prob(self, batch: Mapping[str, Any]) -> Any:
        """Each variable's log density or log mass given its parents, (n, V); a row sums to the log of the joint.

        A deterministic or set value gets 0. Where the columns would not sum to the joint, as under `given`, it raises.
        """
        result = likelihood.log_prob(self._engine.regime, arrays_of(self._engine.scene, batch))
        return in_form_of(batch["factors"], result)

    def uniforms(self, batch: Mapping[str, Any]) -> Any:
        """Each variable's noise, (n, V), as the uniform number that its quantile function or `Mechanism` gets."""
        result = likelihood.uniforms(self._engine.regime, arrays_of(self._engine.scene, batch))
        return in_form_of(batch["exogenous"], result)

    def samples(self, n: int, seed: int = 0) -> Dataset:
        """`n` independent rows, rendered when they are read. Row i does not depend on `n`."""
        return self._data("samples", n, seed)

    def grid(self, seed: int = 0) -> Dataset:
        """Every combination of the factors' levels, the last factor fastest. `seed` draws confounders and noise."""
        recipe = RECIPES["grid"](self._engine.regime, seed)
        return Dataset(Whole(LiveRows(self._engine, recipe, recipe.capacity)), self)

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

    def counterfactual_pairs(
        self, n: int, *, do: Targets | Sequence[Targets], frames: int | None = None, seed: int = 0
    ) -> Dataset:
        """Rows with their counterfactuals. Of a list of interventions, each row picks one; `{}` is none.

        With `frames`, both go on as videos with the same noise, (n, 2, frames, ...). `do` acts in the first frame.
        """
        return self._data("counterfactual_pairs", n, seed, do=do, **{} if frames is None else {"frames": frames})

    def views(self, n: int, *, do: Sequence[Targets], seed: int = 0) -> Dataset:
        """Each row under every intervention of a list, with the same noise, as from two cameras. `{}` is none."""
        return self._data("views", n, seed, do=do)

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
        self,
        n: int,
        *,
        frames: int = 8,
        intervene: float | Mapping[str, float] = 0.0,
        groups: Sequence[Sequence[str]] | None = None,
        one_target: bool = False,
        do: Targets | None = None,
        seed: int = 0,
    ) -> Dataset:
        """Frames that follow the scene's `next`. At each step, `intervene` is a factor's chance to be set at random.

        The factors of one of the `groups` are set together. With `one_target`, a step sets at most one factor or group.
        `do` says how some factors are set, in place of a uniform draw.
        """
        options = {"intervene": intervene, "groups": groups, "one_target": one_target, "do": do}
        return self._data("sequences", n, seed, frames=frames, **options)

    def action_pairs(self, n: int, *, by: Names | None = None, steps: int = 1, seed: int = 0) -> Dataset:
        """A row, and the same row with one of the factors in `by` moved by up to `steps` levels either way."""
        return self._data("action_pairs", n, seed, by=by, steps=steps)

    def action_walks(self, n: int, *, length: int, by: Names | None = None, steps: int = 1, seed: int = 0) -> Dataset:
        """A row, and `length` actions one after another."""
        return self._data("action_walks", n, seed, length=length, by=by, steps=steps)

    @overload
    def render(self, values: Mapping[str, Any], *, seed: int = 0, layers: None = None) -> NDArray[Any]: ...
    @overload
    def render(self, values: Mapping[str, Any], *, seed: int = 0, layers: Names) -> dict[str, NDArray[Any]]: ...
    def render(self, values: Mapping[str, Any], *, seed: int = 0, layers: Names | None = None) -> Any:
        """Images, (n, H, W, 3), of exactly these values. `seed` draws the pixel noise.

        Give a list or a single value for each variable that the renderer reads. No mechanism is run on them, and
        numbers may lie between levels. Numeric noise that is left out takes its median, and a constant confounder its
        value. Labels go by text or position. Where labels look like numbers, write the text, "2"; an array of numbers
        holds positions, as a batch does.

        With `layers`, such as ["mask"], the result is a dict of `image` and those.
        """
        engine = self._engine if layers is None else self._engine.with_layers(layers)
        state = engine.state_at(values, seed)
        engine.prepare()
        if layers is not None:
            engine.warn_of_single_views("render")
        return engine.observe(state) if layers is None else engine.render(state)

    def _edges(self, graph: str) -> tuple[tuple[str, str], ...]:
        return tuple((cause, effect) for cause, effect in graph_facts(self._engine.regime)[graph])

    def _under(self, regime: Regime) -> "World":
        return World(self._engine.under(regime))

    def _data(self, kind: str, n: Any, seed: int, **options: Any) -> Dataset:
        length, recipe = whole_number("n", n, 1), recipe_of(kind, self._engine.regime, seed, options)
        for caveat in recipe.caveats:
            warn(caveat)
        return Dataset(Whole(LiveRows(self._engine, recipe, length)), self)


def load(
    scene: sources.Source,
    *,
    parameters: Mapping[str, float | str] | None = None,
    assets: Mapping[str, Any] | None = None,
    size: int | tuple[int, int] | None = None,
    layers: Names | None = None,
    renderer: Renderer | None = None,
    threads: int | None = None,
    device: Any = None,
) -> World:
    """The world of a bundled scene's name, a YAML or JSON file, or a mapping.

    `parameters`, `size` (a side, or height and width), `layers` and `renderer` replace the spec's own. `assets` gives
    other files, or `(images, labels)`, for the spec's assets or the renderer's built-in ones. `threads` render large
    batches: by default one for each core, and one inside a DataLoader's worker.

    `device` is where pixels are drawn: "cpu", "cuda" or such as "cuda:1". By default they are drawn where they are
    wanted. They are the same on every device.
    """
    if isinstance(scene, Mapping) and "assets" in scene:
        scene = {**scene, "assets": with_arrays_held(scene["assets"])}
    assets = with_arrays_held(assets)
    spec, replaced = sources.read(scene, parameters), None if assets is None else read_replacements(assets)
    decode = from_files(held_in(scene, "assets") | held_in(assets))
    renderer = next(iter(held_in(scene, "render").values()), None) if renderer is None else renderer
    engine = engine_of_spec(spec, size, renderer, checked_threads(threads), decode, replaced, layers)
    return World(engine.on_device(device))


def open_dataset(
    path: str | os.PathLike[str], *, renderer: Renderer | None = None, mechanisms: Sequence[Mechanism] | None = None
) -> Dataset:
    """The rows of a store. Only its `.world` needs Python `mechanisms`, or a `renderer` that is not a plug-in.

    `path` is a .zarr store, also as an s3:// address, or an .h5 file.
    """
    return Dataset(Whole(StoredRows(path, renderer, mechanisms)))


def engine_of(world: World) -> Engine:
    """A world's engine, for the rest of the package. An attribute of `World` would be public, and kept for good."""
    return world._engine  # noqa: SLF001
