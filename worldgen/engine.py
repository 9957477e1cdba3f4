"""An *engine* is a scene under a regime, bound to a renderer. It is the one way from a state to a batch, and back.

A *state* is everything about some rows but their pixels. A *batch* is a dict of arrays with a row axis first.
"""

import copy
import dataclasses
import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray

from . import rng
from .assets.decoded import Asset
from .assets.packing import PackedAssets, none_packed, pack
from .causal.batches import as_batch, misfit, state_of
from .causal.model import RENDERER_STREAM, State
from .causal.regime import Regime
from .causal.rejection import acceptance_rate
from .causal.values import columns_from, state_at
from .columns import EVERY_ROW
from .errors import SpecError, WorldgenError, warn
from .recipes import Samples
from .rendering.assets import Decode, Decoded, from_store, with_assets
from .rendering.binding import Binding, FeedOf, check_batch_size
from .rendering.gpus import Gpus, Where, checked_device
from .rendering.hulls import with_hulls
from .rendering.leaks import refuse_leaks
from .rendering.picking import Picking
from .rendering.protocol import Renderer
from .rendering.registry import checked_renderer, find_renderer
from .rendering.sight import with_sight
from .spec import python
from .spec.assets import digest_in
from .spec.held import holding
from .spec.mechanisms import Call
from .spec.nodes import Node, from_python
from .spec.picks import with_classes
from .spec.scene import SECTIONS, Scene, read_layers, read_scene, read_size
from .storage.origin import is_imported
from .tracing import Arrays, Program, load_kernel

Batch: TypeAlias = dict[str, NDArray[Any]]
Lead: TypeAlias = tuple[int, ...]  # The shape of a batch's axes of rows and views. A state has a row for each view.
Rendered: TypeAlias = bool | Literal["without pixels"]  # The last gives only the outputs that need no drawing.

_PROBE_ROWS = 1024
_ENOUGH_RUNS = 64  # For threads to share whole runs of views. A renderer can use again what a run has in common.


@dataclass(frozen=True, eq=False)
class Engine:
    binding: Binding
    regime: Regime
    threads: int | None = None
    assets: Mapping[str, Asset] = dataclasses.field(default_factory=dict)  # By digest.
    given_renderer: Renderer | None = None  # The caller's own object, before it was fitted to the scene.
    where: Where | None = None  # None is the CPU, with nothing to ask.
    gpus: Gpus = dataclasses.field(default_factory=Gpus)

    @property
    def scene(self) -> Scene:
        return self.binding.scene

    @cached_property
    def _programs(self) -> dict[str, Program]:
        return {"feed": Program(), "keys": Program(), "both": Program()}

    @cached_property
    def _keys(self) -> tuple[str, ...]:
        """The batch keys that describe a state."""
        return tuple(as_batch(self.regime, State.empty(self.scene, np.empty(0, np.int64))))

    def under(self, regime: Regime) -> "Engine":
        return dataclasses.replace(self, regime=regime)

    def on_one_thread(self) -> "Engine":
        """Give the engine for threads that each read their own rows. They draw on the calling thread's GPU."""
        index = self.gpu_index()
        return dataclasses.replace(self, threads=1, where=self.where if index is None else Where(f"cuda:{index}"))

    def on_device(self, device: Any) -> "Engine":
        """Give the engine that draws on the device that a user named, or refuse the device."""
        named = checked_device(device)
        engine = dataclasses.replace(self, where=None if named is None else Where(named))
        engine.gpu_index()
        return engine

    def wanting(self, device: Any) -> "Engine":
        """Give the engine for pixels that are wanted on a `torch.device`. Those that a GPU draws are then tensors."""
        if device is None or device.type != "cuda":
            return self
        engine = dataclasses.replace(self, where=(self.where or Where())._replace(wanted=str(device)))
        vars(engine).update(_programs=self._programs, _keys=self._keys)  # Each counterfactual would trace them anew.
        return engine

    def gpu_index(self) -> int | None:
        """The index of the GPU that draws, or None if the CPU does."""
        return None if self.where is None else self.gpus.index(self.where, self.binding)

    def with_layers(self, names: Any = ()) -> "Engine":
        """Give the same engine, with these layers in place of the scene's own."""
        scene = dataclasses.replace(self.scene, layers=read_layers(names))
        binding = Binding(scene, self.binding.renderer, self.binding.picking)
        return dataclasses.replace(self, binding=binding)

    def loadable_spec(self) -> dict[str, Any]:
        """Copy the canonical spec, and put back what it only names: Python objects, and the assets' files."""
        functions = [mechanism.given for mechanism in self.scene.mechanisms if isinstance(mechanism, Call)]
        spec: dict[str, Any] = copy.deepcopy(python.restored(self.scene.name, self.scene.canonical(), functions))
        for name, text in spec.get("assets", {}).items():
            spec["assets"][name] = self.scene.asset_files.get(name) or holding(text, self.assets[str(digest_in(text))])
        if self.given_renderer is not None:
            spec["render"]["renderer"] = holding(spec["render"]["renderer"], self.given_renderer)
        return spec

    def packed_asset(self, digest: str) -> bytes:
        return pack(self.assets[digest])

    def prepare(self) -> None:
        """Load the kernels, before any rendering and before any thread or worker starts."""
        self.gpus.prepare(self.where or Where(), self.binding)
        if "numba" in sys.modules:  # Importing it takes longer than a small data set would save.
            load_kernel()

    def render(self, state: State) -> Batch:
        """The keys that the renderer fills. The first is what a model sees."""
        return self._rendered(self._programs["feed"](self.binding.feed, *state[:3]))

    def _rendered(self, feed: Arrays, views: int = 1) -> Batch:
        needed = views if self.binding.of_next_view else 1
        if self.where is None:
            return self._on_cpu(feed, views if len(feed[2]) >= _ENOUGH_RUNS * views else needed)
        return self.gpus.render(self.where, self.binding, feed, partial(self._on_cpu, views=needed), needed)

    def _on_cpu(self, feed: Sequence[NDArray[Any]], views: int) -> Batch:
        def feed_of(part: slice) -> Sequence[NDArray[Any]]:
            return feed if part is EVERY_ROW else [own[part] for own in feed]

        return self._in_parts(len(feed[2]), feed_of, views)

    def _in_parts(self, count: int, feed_of: FeedOf, views: int = 1) -> Batch:
        return self.binding.render(count, feed_of, self.threads, views)

    def observe(self, state: State) -> NDArray[Any]:
        """What a model sees."""
        return self.render(state)[self.binding.main]

    def batch(
        self, state: State, lead: Lead | None = None, *, rendered: Rendered = True, views: int | None = None
    ) -> Batch:
        """Give every key that describes the state, and the renderer's.

        `flow` leads from each view to the next in runs of so many `views`: by default, along the last axis after rows.
        """
        if rendered == "without pixels":
            prepared = self.prepared(state)
            flat = self.binding.undrawn(prepared[:3]) | dict(zip(self._keys, prepared[3:], strict=True))
        elif rendered:
            flat = self.completed(self.prepared(state), views or (lead[-1] if lead and lead[1:] else 1))
        else:
            flat = dict(zip(self._keys, self._programs["keys"](self._described, *state), strict=True))
        return flat if lead is None else {key: values.reshape(lead + values.shape[1:]) for key, values in flat.items()}

    def prepared(self, state: State) -> Arrays:
        """The half of `batch` that can be traced: what the renderer is given, and the other keys' arrays."""
        arrays: Arrays = self._programs["both"](self._fed_and_described, *state)
        return arrays

    def completed(self, prepared: Arrays, views: int = 1) -> Batch:
        """Render the prepared inputs, and add the state's keys."""
        batch = self._rendered(prepared[:3], views)
        batch.update(zip(self._keys, prepared[3:]))  # noqa: B905 (a keyword is slow)
        return batch

    def completed_in_parts(self, prepare: Callable[[Any], Arrays], rows: NDArray[np.int64]) -> Batch:
        """Do as `completed` does on the CPU, but let each thread also prepare the rows that it draws."""
        parts = {}

        def feed_of(part: slice) -> Arrays:
            parts[part.start or 0] = prepared = prepare(rows[part])
            return prepared

        batch = self._in_parts(len(rows), feed_of)
        described = zip(*(parts[start][3:] for start in sorted(parts)), strict=True)
        return batch | dict(zip(self._keys, map(np.concatenate, described), strict=True))

    def _fed_and_described(self, *state: Any) -> Arrays:
        return *self.binding.feed(*state[:3]), *self._described(*state)

    def _described(self, *state: Any) -> Arrays:
        """The state's arrays of a batch, with the renderer's name and version in the low bits of its word."""
        batch = as_batch(self.regime, State(*state))
        self.binding.sign(batch["exogenous"].view(np.uint64)[:, -1])
        return tuple(batch.values())

    def warn_of_single_views(self, what: str) -> None:
        """For a caller who may take the rows of some calls for a film."""
        for key in self.binding.of_next_view:
            warn(
                f"{key!r} is all zeros, because {what} gives single views, and it leads to a row's next view;"
                f" take it from sequences or pairs, or leave {key!r} out of the layers"
            )

    def state_of(self, batch: Mapping[str, NDArray[Any]]) -> tuple[State, Lead]:
        """Read the state from a batch. One that another renderer drew is refused."""
        state, lead = state_of(self.regime, batch)
        if not self.binding.has_signed(state.words[:, -1]):
            own = f"{self.binding.renderer.name} version {self.binding.renderer.version}"
            raise misfit(self.scene, f"it was not rendered by {own} with this world's assets")
        return state, lead

    def state_at(self, values: Mapping[str, Any], seed: int) -> State:
        """Rows with a caller's values, as `World.render` takes them."""
        streams = rng.Streams(rng.checked_seed(seed), {"kind": "render"}, [RENDERER_STREAM])
        columns = columns_from(self.scene, values, self.binding.variables_read)
        count = len(next(iter(columns.values())))
        check_batch_size(count, self.binding.row_bytes)
        rows = np.arange(count, dtype=np.int64)
        return state_at(self.scene, columns, streams.words(rows)[:, 0], rows)


def engine_of_spec(
    spec: Node,
    size: Any = None,
    renderer: Renderer | None = None,
    threads: int | None = None,
    decode: Decode | None = None,
    replaced: Mapping[str, Node] | None = None,
    layers: Any = None,
) -> Engine:
    """Check a spec and bind it to its renderer. `decode` gives the assets; without it, no file is read."""
    decoded = Decoded(decode or from_store(none_packed), replaced or {})
    scene, given = read_scene(with_classes(spec, tuple(SECTIONS), partial(decoded.classes_of, spec))), renderer
    if size is not None:
        scene = dataclasses.replace(scene, size=read_size(from_python(size, "size")))
    if layers is not None:
        scene = dataclasses.replace(scene, layers=read_layers(layers))
    renderer = find_renderer(scene.renderer) if renderer is None else checked_renderer(renderer)
    scene = dataclasses.replace(scene, renderer=Node(renderer.name, scene.renderer.location))
    scene, renderer, assets = with_assets(scene, renderer, decoded)
    scene = with_hulls(scene, renderer, assets)
    named = {name: assets[str(digest_in(node.text()))] for name, node in scene.assets.items()}
    binding, regime = Binding(scene, renderer, Picking(scene, named)), Regime(scene)
    _ = regime.bounds  # A scene that is too crowded is refused now.
    if binding.computes_inputs:
        try:
            (probe,), _ = Samples(regime, 0).draw(np.arange(_PROBE_ROWS, dtype=np.int64))
        except SpecError:
            pass  # A mechanism that fails does so when the row is read, and names it. A grid may never run it.
        else:
            binding.inputs(probe.rows, probe.values)
    if scene.sides and scene.sides.share and binding.varying_indices:
        refuse_leaks(binding, *(_probed(binding, regime.in_split(split)) for split in ("train", "test")))
    binding = with_sight(binding)  # Only now, because it may need a kernel, and loading a scene should not.
    regime = regime if binding.scene is scene else Regime(binding.scene)
    return Engine(binding, regime, threads, assets, given)


def _probed(binding: Binding, regime: Regime) -> Batch:
    """The renderer's inputs in many rows. A split that has none says so when it is used."""
    try:
        count = _PROBE_ROWS * (1 if regime.scene.placement or acceptance_rate(regime) < 0.01 else 64)
        (probe,), _ = Samples(regime, 0).draw(np.arange(count, dtype=np.int64))
    except WorldgenError:
        probe = State.empty(regime.scene, np.empty(0, np.int64))
    return binding.inputs(probe.rows, probe.values)


def engine_of_origin(
    title: str,
    origin: Mapping[str, Any],
    renderer: Renderer | None = None,
    mechanisms: Sequence[python.Mechanism] = (),
    packed: PackedAssets = none_packed,
) -> Engine:
    """Rebuild the engine of stored rows."""
    if "factors" not in origin["spec"]:
        raise WorldgenError(f"{title} has no world: it names no scene, and its labels are not those of 3D Shapes")
    steps = {key: origin["recipe"][key] for key in ("world", "split") if key in origin["recipe"]}
    spec, steps = python.restored(title, [origin["spec"], steps], mechanisms)
    engine = engine_of_spec(from_python(spec, title), renderer=renderer, decode=from_store(packed))
    engine = engine.under(Regime.from_canonical(engine.scene, steps))
    then, now = origin["renderer"], engine.binding.renderer
    if is_imported(origin):
        warn(f"{title} was not rendered by worldgen, so its world's images may differ from it")
    elif (then["name"], then["version"]) != (now.name, now.version):
        warn(
            f"{title} was rendered by {then['name']} version {then['version']}; its world now renders with"
            f" {now.name} version {now.version}, so new images may differ from the stored ones"
        )
    return engine
