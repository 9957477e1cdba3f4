"""Steps from any frame, with no recipe and no frame number.

The 48 random bits of a row's word for the renderer are its *clock*. A step adds an odd number to them, and hashes the
new frame's words from the result. So the noise depends on nothing that was set, and repeats only after 2**48 steps.
"""

import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .. import rng
from ..errors import WorldgenError
from ..portable import Floats
from ..spec.interventions import Change
from ..spec.mechanisms import Call
from ..spec.scene import Scene
from .counterfactuals import Intervention, verified
from .keeping import Kept
from .mechanisms import Rows
from .model import Mask, State, streams
from .regime import Regime
from .rejection import acceptance_rate, patience_at
from .settings import settings_of
from .steps import Stepper
from .time import static_variables

_BELOW_CLOCK = np.array(rng.SIGNATURE_BITS, np.uint64)
_TICK = np.array(0x9E3779B97F4B << rng.SIGNATURE_BITS, np.uint64)
_SALT = {"kind": "step"}  # Without the regime, so that a world and its versions under `do` have the same noise.


class Onward(Stepper):
    """Sets the same targets in every row. Its orders are the values of the `given` ones."""

    def __init__(self, regime: Regime, changes: Sequence[Change], given: Sequence[str], held: Sequence[str]) -> None:
        targets = [change.name for change in changes]
        super().__init__(regime, patience_at(acceptance_rate(regime)), changes, given, {*held, *given, *targets})
        self._streams = regime.streams(0, _SALT)

    def __call__(self, before: State, given: Floats) -> State:
        if (mover := self.regime.later_model.mover) and not mover.may_overlap:
            # A frame from a sequence does not say its number. If nothing has touched yet, it is as good as a first.
            first = before.take(~mover.have_touched(before.values))
            first = first.take(~are_stepped(self.regime.scene, first))
            mover.check_start(first.rows, first.values)
        state, found = self.next_frames(before, 0, given)
        if self.regime.lasting and not found.all():
            raise WorldgenError(
                f"row {before.rows[found.argmin()]} has no next frame where"
                f" {' and '.join(condition.text for condition in self.regime.lasting)}: none of {self._patience:,}"
                " attempts at its step stays there"
            )
        return state

    def words(self, before: State, counters: Rows) -> rng.Words:
        ticked = before.words[:, -1] + _TICK
        words = self._streams.words(_clocks(ticked), attempt=counters)
        words[:, -1] = ticked
        return words

    def targets(self, before: State, orders: NDArray[Any]) -> Mask:
        return ~np.zeros(before.is_set.shape, bool, like=before.words)

    def _order_of_step(self) -> tuple[str, ...]:
        return self.regime.later_model.order_with(self._changes, cut=self._given)


def onward(regime: Regime, changes: Sequence[Change], given: Sequence[str], before: State) -> Onward:
    """The stepper for these targets, from these rows on. The regime keeps it, so that it is traced only once."""
    may_be_set = (before.is_set.any(axis=0) & static_variables(regime.scene)).tolist()
    held = tuple(itertools.compress(regime.scene.variables, may_be_set))
    called = [id(change.mechanism.given) for change in changes if isinstance(change.mechanism, Call)]
    key = repr([(change.name, change.canonical) for change in changes]), *called, *given, held
    found: Onward = regime.steppers.get(key, lambda: Onward(regime, changes, given, held))
    return found


def check_moves(scene: Scene) -> None:
    if not scene.moves:
        raise WorldgenError(
            f"{scene.name} does not move, so it has no step: none of its variables has 'next'. To change its rows, use"
            " counterfactual or act"
        )


def reseeded(state: State, seed: int) -> State:
    """The same rows with another future for each seed. Seed 0 leaves them their own."""
    if not seed:
        return state
    words = state.words.copy()
    words[:, -1] ^= np.uint64(rng.key("step", seed)[0]) << _BELOW_CLOCK
    return state._replace(words=words)


def are_stepped(scene: Scene, state: State) -> Mask:
    """Mark the rows that an `Onward` made. Their words are hashes of their own clocks."""
    if not scene.moves:
        return np.zeros(len(state.rows), bool)
    counters = streams(scene, 0, _SALT).counters(_clocks(state.words[:, -1]), state.words)
    return np.asarray((counters[:, :-1] < 2**24).any(axis=1))


def verified_frame(regime: Regime, said: State) -> State:
    """A frame of any number, with its static values computed again. No noise of its own explains the others."""
    scene, static = regime.scene, static_variables(regime.scene)
    if not static.any():
        return said
    settings = settings_of(scene, said.values, said.is_set | ~static)
    return verified(regime.static_model, said, settings)._replace(is_set=said.is_set)


def counterfactual_frame(regime: Regime, said: State, intervention: Intervention) -> State:
    """Intervene in a frame that a step made. Without the frame before, a value with `next` can only stay or be set."""
    scene, moving = regime.scene, np.array([bool(v.transition) for v in regime.scene.variables.values()])
    held = settings_of(scene, said.values, said.is_set | moving)
    facts = verified(regime.static_model, said, held)
    state = intervention.applied(regime.static_model, Kept(facts), held, {})
    changed = dict(zip(scene.variables, (state.values != facts.values).T, strict=True))
    for name in itertools.compress(scene.variables, moving):
        follows = ~said.is_set[:, scene.column[name]] & (name not in intervention.replaced)
        for cause in sorted((changed.keys() - {name}) & set(regime.later_model.influences[name])):
            if (unknown := changed[cause] & follows).any():
                raise WorldgenError(
                    f"in row {said.rows[unknown.argmax()]} of the batch, {name} follows from {cause} and from the frame"
                    " before, which the batch does not have. Take the step from that frame again, with this `do`"
                )
    return state._replace(is_set=said.is_set | np.isin(list(scene.variables), intervention.names))


def _clocks(renderer_words: rng.Words) -> Rows:
    return (renderer_words >> _BELOW_CLOCK).view(np.int64)
