"""Group actions (Higgins et al. 2018): each view is the one before it, with one factor moved by whole steps."""

from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from .. import rng
from ..causal.actions import check_steppable, stepped
from ..causal.mechanisms import Rows
from ..causal.model import Mask, State
from ..causal.regime import Regime
from ..causal.sight import showing
from ..columns import take
from ..errors import WorldgenError, whole_number
from ..portable import Floats
from ..tracing import Program
from .base import MOST_VIEWS, Drawn
from .chains import Chain
from .subsets import factor_names, mask_of


class _Actions(Chain):
    """A chain of actions. One that would pass a factor's last level, or move an absent factor, is drawn again."""

    _wanted = "action"

    def __init__(self, regime: Regime, seed: int, by: Any = None, steps: Any = 1, **options: Any) -> None:
        scene, factors = regime.scene, regime.scene.names("factors")
        if by is None:
            domains = {name: scene.variables[name].domain for name in factors if name not in regime.model.links}
            if not (by := [name for name, domain in domains.items() if len(domain.levels) > 1 and not domain.labels]):
                raise WorldgenError(f"an action moves a factor along its 'levels', and {scene.name} has none to move")
        names = sorted(factor_names("by", by, factors))
        for name in names:
            check_steppable(scene, name)
        reach = whole_number("steps", steps, 1)
        super().__init__(regime, seed, by=names, steps=reach, **options)
        self._picks = self._choices(["factor", "steps"])
        self._places = np.array([scene.column[name] for name in names])
        # On a cycle, a move of over half the way round would be a shorter one backwards.
        self._domains = [scene.variables[name].domain for name in names]
        longest = [len(d.levels) // 2 if d.is_even_cycle else len(d.levels) - 1 for d in self._domains]
        self._reach = np.array([max(1, min(reach, most)) for most in longest])
        self._unit_steps = mask_of(factors, [[name] for name in names]).astype(np.int64)
        self._stepping, self._measuring = Program(), Program()
        self._need_present(names, 1)
        self.check()

    def _step(self, before: State, turn: int, view: int, attempts: Rows) -> tuple[State, Mask]:
        counters = rng.counter(self._view(turn, view), attempts)
        values, is_set, passed = self._stepping(self._next, *before, counters)
        return State(before.rows, values, before.words, is_set), passed

    def _next(self, *arrays: Any) -> tuple[Floats, Mask, Mask]:
        before = State(*arrays[:4])
        words = self._picks.words(before.rows, attempt=arrays[4])
        picked = rng.below(words[:, 0], len(self._places))
        reach = take(self._reach, picked)
        size = rng.below(words[:, 1], 2 * reach) - reach
        steps = take(self._unit_steps, picked) * (size + (size >= 0))[:, None]
        state, blocked = stepped(self.model, before, steps, pushes=False)
        if (present := self._present(before)) is not None:
            blocked |= (steps != 0) & ~present
        if self.scene.placement:  # An object that made room along `by` would look like a part of the action.
            blocked[:, self._places] |= (self._differing(before, state) & (steps == 0))[:, self._places]
        passed = showing(self.scene, state, ~blocked.any(axis=1) & self.regime.allows(state))
        return state.values, state.is_set, passed

    def _action(self, before: State, after: State) -> NDArray[np.int64]:
        """The steps between two views. Exactly half the way round a cycle counts as forwards."""
        steps: NDArray[np.int64] = self._measuring(self._steps_between, before.values, after.values)[0]
        return steps

    def _steps_between(self, before: Floats, after: Floats) -> tuple[NDArray[np.int64]]:
        steps = np.zeros((len(before), len(self.factors)), np.int64, like=before)
        for place, domain in zip(self._places, self._domains, strict=True):
            moved = domain.positions(after[:, place]) - domain.positions(before[:, place])
            count = len(domain.levels)
            steps[:, place] = count // 2 - (count // 2 - moved) % count if domain.is_even_cycle else moved
        return (steps,)


class ActionPairs(_Actions):
    kind = "action_pairs"
    dimensions: ClassVar = {"action": ["factor"], "changed": ["factor"]}
    _steps = 1

    def draw(self, rows: Rows) -> Drawn:
        views = self._chain(rows)
        return Drawn(views, {"action": self._action(*views), "changed": self._changed(*views)})


class ActionWalks(_Actions):
    kind = "action_walks"
    dimensions: ClassVar = {"action": ["step", "factor"]}

    def __init__(self, regime: Regime, seed: int, length: Any, by: Any = None, steps: Any = 1) -> None:
        self._steps = whole_number("length", length, 1, MOST_VIEWS - 1)
        super().__init__(regime, seed, by, steps, length=self._steps)

    def draw(self, rows: Rows) -> Drawn:
        views = self._chain(rows)
        return Drawn(views, {"action": np.stack(list(map(self._action, views[:-1], views[1:])), axis=1)})
