"""Edit a caller's batch by a counterfactual, an action or a step. The result has the form in which the batch came."""

import math
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from ..causal.actions import acted, read_action
from ..causal.batches import DIMENSIONS, interleaved, misfit
from ..causal.counterfactuals import (
    Intervention,
    check_in_bounds,
    check_no_object_is_replaced,
    read_targets,
    set_where_environments_differ,
    verified,
    warn_of_hidden_objects,
)
from ..causal.following import check_causes_stay
from ..causal.keeping import Kept
from ..causal.model import Mask, State
from ..causal.onward import are_stepped, check_moves, counterfactual_frame, onward, reseeded, verified_frame
from ..causal.settings import settings_of
from ..causal.time import counterfactual_frames, frames_of, is_sequence
from ..engine import Batch, Engine
from ..errors import WorldgenError, quoted, whole_number
from ..rendering.protocol import RendererOutput
from ..rng import checked_seed
from ..spec.scene import Scene
from ..tensors import as_tensors, is_tensor, untensored
from .pixels import check_pixels

# Keys that still hold for the edited rows. Those that compare views or give labels would not, and are left out.
_KEPT = ("index", "environment")


def arrays_of(scene: Scene, batch: Any) -> Batch:
    """What a caller's batch says of its rows, without their pixels."""
    if not isinstance(batch, Mapping):
        raise WorldgenError(f"expected a batch, such as data[:64], not {quoted(batch)}")
    try:
        return {
            key: np.asarray(untensored(batch[key])) for key in (*DIMENSIONS, "targets", "environment") if key in batch
        }
    except (TypeError, ValueError, RuntimeError) as error:
        raise misfit(scene, f"it cannot be read as arrays ({error})") from None


def _is_as_streamed(image: Any, size: tuple[int, int], output: RendererOutput | None) -> bool:
    """Whether a caller's images have their channels first. Bytes then have become floats, perhaps of another size."""
    if not is_tensor(image) or output is None:
        return False
    if output.dtype == "uint8":
        return bool(image.is_floating_point())
    return len(output.shape) == 1 and image.shape[-3:] == (*output.shape, *size)


class BatchEditor:
    """A caller's batch, checked against a world, from which edited batches are made."""

    def __init__(self, engine: Engine, batch: Any, *, rendered: bool = True) -> None:
        regime = self._regime = engine.regime
        self._engine, self._batch, self._rendered = engine, batch, rendered
        arrays = arrays_of(regime.scene, batch)
        self._said, self._lead = engine.state_of(arrays)

        # The values that follow an intervention which this world lacks.
        self._unknown = np.zeros_like(self._said.is_set)
        if "following" in arrays:
            self._unknown = arrays["following"].reshape(self._unknown.shape).astype(bool) & ~regime.reactive
        if "environment" in arrays and arrays["environment"].shape == self._lead and regime.reactive.any():
            self._unknown |= set_where_environments_differ(regime, self._said, arrays["environment"].ravel())

        image = batch.get("image")
        size = regime.scene.size
        self._channels_first = _is_as_streamed(image, size, engine.binding.outputs.get("image"))
        if image is not None and not self._channels_first and (shape := np.shape(image)[len(self._lead) :])[:2] != size:
            raise misfit(regime.scene, f"its images have the shape {tuple(shape)}, and the world's size is {size}")

        # A sequence is known by its targets, which have an axis of steps.
        self._step_targets = None
        if self._lead and "targets" in arrays:
            steps = (*self._lead[:-1], self._lead[-1] - 1, len(regime.scene.names("factors")))
            if arrays["targets"].shape == steps:
                self._step_targets = arrays["targets"].astype(bool).reshape(-1, *steps[-2:])
        # Counterfactual videos have axes of views and of frames, and their steps set nothing.
        is_one_row = len(self._lead) == 2 and "targets" in arrays and arrays["targets"].ndim == 1
        if self._step_targets is None and (is_one_row or len(self._lead) == 3):
            steps = math.prod(self._lead[:-1]), self._lead[-1] - 1, len(regime.scene.names("factors"))
            self._step_targets = np.zeros(steps, bool)

    @cached_property
    def _are_stepped(self) -> bool:
        """Whether the rows are single frames that `step` made."""
        is_single = self._step_targets is None and len(self._said.rows) > 0
        return is_single and bool(are_stepped(self._regime.scene, self._said).all())

    def counterfactual(self, do: Any, seed: int, frame: Any) -> dict[str, Any]:
        regime, scene = self._regime, self._regime.scene
        do = {name: untensored(value) for name, value in do.items()} if isinstance(do, Mapping) else do
        if self._step_targets is None:
            if frame is not None:
                raise WorldgenError("frame is for a batch of sequences, with its 'targets'")
            intervention = Intervention(scene, do, self._lead, seed)
            if self._are_stepped:
                state = counterfactual_frame(regime, self._said, intervention)
            else:
                facts = self._verified()
                own = settings_of(scene, facts.values, facts.is_set)
                state = intervention.applied(regime.model, Kept(facts), own, {})
            return self._finish(state, "the counterfactual", np.isin(list(scene.variables), intervention.names))
        frames, targets = self._lead[-1], self._step_targets.copy()
        frame = whole_number("frame", 0 if frame is None else frame, 0, frames - 1)
        intervention = Intervention(scene, do, self._lead[:-1], seed)
        state = interleaved(
            counterfactual_frames(regime, frames_of(self._said, self._lead[-1]), targets, intervention, frame)
        )
        if frame:
            targets[:, frame - 1] |= np.isin(scene.names("factors"), intervention.names)
        is_target = (
            np.isin(list(scene.variables), intervention.names) & (np.arange(len(state.rows)) % frames == frame)[:, None]
        )
        return self._finish(
            state, "the counterfactual", is_target, targets=targets.reshape(*self._lead[:-1], *targets.shape[1:])
        )

    def act(self, action: Any) -> dict[str, Any]:
        if self._step_targets is not None:
            raise WorldgenError("an action is for rows or pairs; to change a sequence, use counterfactual")
        if self._are_stepped:
            raise WorldgenError("act is for first frames; to change a later one, give step or counterfactual a `do`")
        action = {name: untensored(steps) for name, steps in action.items()} if isinstance(action, Mapping) else action
        steps = read_action(self._regime.scene, untensored(action), self._lead)
        is_factor = np.array([variable.section == "factors" for variable in self._regime.scene.variables.values()])
        return self._finish(acted(self._regime.model, self._verified(), steps), "the action", is_factor)

    def step(self, do: Any, seed: int) -> dict[str, Any]:
        """The next frame of each row or view. A sequence goes on from its last."""
        regime, said, lead = self._regime, self._said, self._lead
        check_moves(regime.scene)
        if self._step_targets is not None:
            said, lead = frames_of(said, lead[-1])[-1], lead[:-1]
        do = {name: untensored(value) for name, value in do.items()} if isinstance(do, Mapping) else do
        given, changes = read_targets(regime.scene, {} if do is None else do, lead, in_time=True)
        values = np.array(list(given.values()), np.float64).reshape(len(given), len(said.rows)).T
        before = reseeded(verified_frame(regime, said), checked_seed(seed))
        state = onward(regime, changes, list(given), before)(before, values)
        if self._rendered:
            self._engine.warn_of_single_views("step")
        later = self._wanted_engine().batch(state, lead, rendered=self._rendered, views=1)
        return self._in_given_form(later, ["index"])

    def _verified(self) -> State:
        """Rows or views that are not known to be a sequence, computed again from their noise."""
        try:
            return verified(self._regime.model, self._said)
        except WorldgenError:
            if self._lead and self._lead[-1] > 1 and is_sequence(self._regime, frames_of(self._said, self._lead[-1])):
                raise misfit(self._regime.scene, "its rows are sequences, and it lacks their key 'targets'") from None
            raise

    def _facts(self) -> list[State]:
        """The batch's rows, or each of its frames, computed again from their noise."""
        if self._are_stepped:
            return [verified_frame(self._regime, self._said)]
        if self._step_targets is None:
            return [self._verified()]
        nothing = Intervention(self._regime.scene, {}, self._lead[:-1], 0)
        frames = frames_of(self._said, self._lead[-1])
        return counterfactual_frames(self._regime, frames, self._step_targets, nothing, 0)

    def _finish(self, state: State, what: str, decided: Mask, **extra: Any) -> dict[str, Any]:
        """Check the edited rows, and make them a batch. `decided` marks the values that the edit sets or keeps."""
        unknown, frames = self._unknown & ~decided, 0 if self._step_targets is None else self._lead[-1]
        check_causes_stay(
            self._regime.later_model if frames else self._regime.model, unknown, self._said, state, frames
        )
        placed = slice(None)  # The frames in which objects have to be apart.
        if not self._regime.scene.later.placement:
            placed = slice(0) if self._are_stepped else slice(None, None, frames or 1)
        check_in_bounds(self._regime, state, what, placed)
        check_no_object_is_replaced(self._regime.model, self._said, state)
        warn_of_hidden_objects(self._regime.scene, self._said.take(placed), state.take(placed), what)
        engine = self._wanted_engine()
        check_pixels(engine, self._batch, self._said, self._lead, self._facts)
        result: dict[str, Any] = engine.batch(state, self._lead, rendered=self._rendered, views=self._views())
        if unknown.any():
            result["following"] = result.get("following", False) | unknown.reshape(*self._lead, -1)
        return self._in_given_form(result | extra, _KEPT)

    def _views(self) -> int:
        """How many views follow each other. One row's views have the same shape as some rows of one view each."""
        if not (self._lead and self._rendered and self._engine.binding.of_next_view):
            return 1
        if self._step_targets is not None:
            return self._lead[-1]
        shape = np.shape(untensored(self._batch["index"])) if "index" in self._batch else None
        if shape not in (self._lead, self._lead[:-1]):
            key = self._engine.binding.of_next_view[0]
            raise misfit(self._regime.scene, f"for {key!r}, it needs its key 'index', which tells rows from views")
        return 1 if shape == self._lead else self._lead[-1]

    @cached_property
    def _like(self) -> Any:
        """One of the batch's tensors, if it has any."""
        return next(filter(is_tensor, (self._batch.get(self._engine.binding.main), self._batch["factors"])), None)

    def _wanted_engine(self) -> Engine:
        engine = self._engine if self._like is None else self._engine.wanting(self._like.device)
        engine.prepare()
        return engine

    def _in_given_form(self, result: dict[str, Any], kept: Sequence[str]) -> dict[str, Any]:
        result |= {key: np.array(untensored(self._batch[key])) for key in kept if key in self._batch}
        return result if self._like is None else as_tensors(result, self._like.device, self._channels_first)
