"""What one environment and many share: first frames, steps and what they show, on states that never leave the engine.

An episode is a pure function of its *seed*, of its number since that seed was given, and of the actions.
"""

from collections.abc import Mapping
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ..causal.counterfactuals import Intervention, check_in_bounds, check_no_object_is_replaced
from ..causal.keeping import Kept
from ..causal.mechanisms import Rows
from ..causal.model import Mask, State
from ..causal.onward import Onward, check_moves, onward
from ..causal.rejection import Sampler
from ..causal.time import previous_columns
from ..engine import Batch, Engine
from ..errors import WorldgenError, one_of, quoted, warn
from ..portable import Floats
from ..spec.nodes import from_python
from ..spec.scene import Scene
from ..spec.tasks import Task, read_task
from ..tensors import untensored
from ..tracing import Arrays, Program, Programs, load_kernel
from ..world import World, engine_of
from .spaces import Actions, factor_space, picture_space

METADATA = {"render_modes": ["rgb_array"], "render_fps": 10}
SEEDS = 2**63  # A larger seed counts as its remainder.

_SALT = {"kind": "episodes"}  # Without the regime, so that a world and its versions under `do` have the same noise.
_KINDS = "fib"  # A program has few arrays, so it gives the keys of `info` side by side, in one array of each kind.

Seen: TypeAlias = tuple[NDArray[Any], Batch]  # Observations and `info`.


class Moved(NamedTuple):
    state: State
    rewards: Floats
    terminated: Mask


class Episodes:
    def __init__(self, world: World, replaced: Mapping[str, Any], observation: str, render_mode: str | None) -> None:
        if not isinstance(world, World):
            raise WorldgenError(f"an environment is made of a world, as from wg.load('pong'), not of {quoted(world)}")
        engine = self._engine = _without_flow(engine_of(world))
        check_moves(engine.scene)
        self.task = _task_of(engine.scene, replaced)
        self.actions = Actions({name: engine.scene.domain_of(name) for name in self.task.action})
        self._draws = one_of("observation", observation, ("image", "factors")) == "image"
        self.observation_space = picture_space(engine.binding) if self._draws else factor_space(engine.scene)
        if render_mode is not None:
            one_of("render_mode", render_mode, ["rgb_array"])
            if "image" not in engine.binding.outputs:
                raise WorldgenError(f"{engine.binding.renderer.name} draws no image, so there is no render_mode")
        self._sampler = Sampler(engine.regime, 0, _SALT)
        for caveat in self._sampler.caveats:
            warn(caveat)
        self._places = _places_of(engine.batch(State.empty(engine.scene, np.empty(0, np.int64)), rendered=False))
        self._showing, self._stepping = Program(), Programs[tuple[Onward, Program, Program]]()
        if self._draws or render_mode:
            engine.prepare()
        load_kernel()

    def first_frames(self, seeds: Rows, numbers: Rows, options: Any = None, lead: tuple[int, ...] = ()) -> State:
        """Begin some episodes. `options` sets variables in their first frames, as a counterfactual would."""
        regime, state = self._engine.regime, self._sampler.draw(seeds, numbers)
        if options is None or (isinstance(options, Mapping) and not options):
            return state
        do = {name: untensored(own) for name, own in options.items()} if isinstance(options, Mapping) else options
        state = state._replace(rows=np.arange(len(seeds)))
        edited = Intervention(regime.scene, do, lead, 0).applied(regime.model, Kept(state), {}, {})
        check_in_bounds(regime, edited, "the reset")
        check_no_object_is_replaced(regime.model, state, edited)
        return edited

    def prepare_steps(self, state: State) -> None:
        """Call it after a reset, which may have set static variables."""
        stepper = onward(self._engine.regime, (), self.task.action, state)
        self._stepper, self._moving, self._advancing = self._stepping.get(
            stepper, lambda: (stepper, Program(), Program())
        )

    def moved(self, before: State, actions: Floats) -> Moved:
        values, words, is_set, rewards, terminated = self._moving(self._moved, *before, actions)
        return Moved(State(before.rows, values, words, is_set), rewards, terminated)

    def seen(self, state: State) -> Seen:
        return self._seen(self._showing(self._shown, *state))

    def advanced(self, before: State, actions: Floats) -> tuple[Moved, Seen]:
        """Do as `moved` and `seen` do, in one program."""
        values, words, is_set, rewards, terminated, *shown = self._advancing(self._advanced, *before, actions)
        return Moved(State(before.rows, values, words, is_set), rewards, terminated), self._seen(shown)

    def pictures(self, state: State) -> NDArray[Any]:
        return self._engine.render(state)["image"]

    def _moved(self, *arrays: Any) -> Arrays:
        scene, before = self._engine.scene, State(*arrays[:4])
        state = self._stepper(before, self.actions.values(arrays[4]))
        columns, judged = state.columns(scene) | previous_columns(scene, before), []
        for expression in self.task.reward, self.task.terminated:
            judged.append(own := np.zeros(len(state.rows), like=state.values))
            own[:] = expression.evaluate(columns, state.rows) if expression else 0.0
        return *state[1:], judged[0], judged[1] != 0.0

    def _shown(self, *arrays: Any) -> Arrays:
        """The arrays of `info`, and then what the renderer is given, if it draws."""
        if self._draws:
            numbers, positions, words, *described = self._engine.prepared(State(*arrays))
            feed = [numbers, positions, words.view(np.int64)]
        else:
            described, feed = list(self._engine.batch(State(*arrays), rendered=False).values()), []
        return [*(np.concatenate([a for a in described if a.dtype.kind == kind], axis=1) for kind in _KINDS), *feed]

    def _advanced(self, *arrays: Any) -> Arrays:
        moved = self._moving(self._moved, *arrays)
        return *moved, *self._showing(self._shown, arrays[0], *moved[:3])

    def _seen(self, shown: Arrays) -> Seen:
        info = {key: shown[kind][place] for key, kind, place in self._places}
        if not self._draws:
            return info["factors"].copy(), info
        layers = self._engine.completed((shown[3], shown[4], shown[5].view(np.uint64)))
        return layers.pop(self._engine.binding.main), info | layers if layers else info


def seed_of(env: Any) -> int:
    """The seed of an environment's generator, even if Gymnasium has picked it, or the caller has set a generator."""
    return int(env.np_random_seed if env.np_random_seed >= 0 else env.np_random.integers(SEEDS)) % SEEDS


def _task_of(scene: Scene, replaced: Mapping[str, Any]) -> Task:
    """The scene's task, with an environment's keywords in place of its parts. None keeps one, and False drops it."""
    parts = (scene.task.canonical if scene.task else {}) | {k: own for k, own in replaced.items() if own is not None}
    if "action" not in parts:
        raise WorldgenError(f"{scene.name} has no 'task', so say which variables the agent sets, with action=[...]")
    node = from_python({key: own for key, own in parts.items() if own is not False}, "task")
    return read_task(scene.with_parameters(node), scene.domains, scene.names("outcomes"))


def _without_flow(engine: Engine) -> Engine:
    """Flow leads to the next frame, which depends on an action that has not been chosen."""
    layers = [layer.text() for layer in engine.scene.layers]
    return engine.with_layers([name for name in layers if name != "flow"]) if "flow" in layers else engine


def _places_of(batch: Batch) -> list[tuple[str, int, tuple[slice, slice]]]:
    """Each key with its kind of array, and its part of that."""
    places, starts = [], [0] * len(_KINDS)
    for key, values in batch.items():
        start = starts[kind := _KINDS.index(values.dtype.kind)]
        starts[kind] += values.shape[1]
        places.append((key, kind, np.s_[:, start : starts[kind]]))
    return places
