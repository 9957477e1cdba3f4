"""Sequences of frames, with random interventions between them (Lippe et al. 2022).

A *target* is a factor, or a group of factors that are always intervened on together.
"""

import math
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

import numpy as np

from .. import rng
from ..causal.mechanisms import Rows
from ..causal.model import Mask, State
from ..causal.regime import Regime
from ..causal.rejection import Sampler
from ..causal.sight import HIDDEN, areas_in, asks_to_show
from ..causal.steps import Stepper
from ..errors import WorldgenError, listing, probability, quoted, whole_number
from ..portable import Floats
from ..spec.interventions import RANDOM, Change, read_changes
from ..spec.mechanisms import no_uniform_draw
from ..spec.scene import Scene
from .base import MOST_VIEWS, Drawn
from .chains import Chain
from .subsets import factor_names


class _RandomSteps(Stepper):
    """Has a recipe's words, and picks its targets by chance. Its orders are the numbers of the frames."""

    def __init__(
        self, sampler: Sampler, changes: Sequence[Change], picks: rng.Streams, lows: Floats, highs: Floats
    ) -> None:
        super().__init__(sampler.regime, sampler.patience, changes, (), [change.name for change in changes])
        self._streams, self._picks, self._lows, self._highs = sampler.streams, picks, lows, highs

    def words(self, before: State, counters: Rows) -> rng.Words:
        return self._streams.words(before.rows, attempt=counters)

    def targets(self, before: State, orders: Rows) -> Mask:
        return self.picked(before.rows, orders)

    def picked(self, rows: Rows, frames: Rows) -> Mask:
        u = rng.uniform(self._picks.words(rows, frames))
        targets: Mask = (u >= self._lows) & (u < self._highs)
        return targets


class Sequences(Chain):
    kind = "sequences"
    dimensions: ClassVar = {"targets": ["step", "factor"]}
    _wanted = "next frame"

    def __init__(
        self,
        regime: Regime,
        seed: int,
        frames: Any = 8,
        intervene: Any = 0.0,
        groups: Any = None,
        one_target: Any = False,
        do: Any = None,
    ) -> None:
        factors = regime.scene.names("factors")
        self._steps = whole_number("frames", frames, 2, MOST_VIEWS) - 1
        groups = _read_groups(groups, factors)
        chances = _read_chances(intervene, groups, regime)
        self._changes = _read_changes(do, chances, regime.scene)
        if not isinstance(one_target, bool | np.bool_):
            raise WorldgenError(f"one_target must be True or False, not {quoted(one_target)}")
        drawn_otherwise = {change.name: change.canonical for change in self._changes if change.canonical != RANDOM}
        later = {"groups": groups, "one_target": bool(one_target), "do": drawn_otherwise}
        # Without the number of frames, so that a longer sequence starts with the shorter one.
        super().__init__(regime, seed, self._changes, intervene=chances, **{k: v for k, v in later.items() if v})

        # A factor is a target where its stream's uniform number lies between two limits. A group has one stream.
        leaders = {name: name for name in factors} | {name: group[0] for group in groups for name in group}
        picks = self._choices("target" if one_target else f"target {leaders[name]}" for name in factors)
        starts = _side_by_side({name: chances[name] for name in chances if leaders[name] == name}) if one_target else {}
        lows = np.array([starts.get(leaders[name], 0.0) for name in factors])
        highs = lows + np.array([chances.get(name, 0.0) for name in factors])
        self.canonical = self.canonical | {"frames": self._steps + 1}
        self._stepper = _RandomSteps(self._sampler, self._changes, picks, lows, highs)
        self.check()

    def _caveats_of(self, views: Sequence[State]) -> tuple[str, ...]:
        caveats = []
        if self.regime.is_filtered and (lost := self._replaced_share(views)):
            caveats.append(
                f"about {lost:.0%} of sequences have no next frame where {self.regime.describe_conditions()}, and start"
                " again. So first frames are those that can go on, and they depend on `frames`"
            )
        if asks_to_show(self.scene.later):
            hidden = np.mean([(areas_in(self.scene, view) < HIDDEN).any(axis=0) for view in views[1:]])
            if hidden:
                caveats.append(
                    f"in about {100 * hidden:.2g}% of later frames an object has under half of the area that `visible`"
                    " asks for, because no step that was tried shows it"
                )
        return tuple(caveats)

    def _next_views(self, before: State, turn: int, view: int) -> tuple[State, Mask]:
        if view == 1 and (mover := self.regime.later_model.mover):
            mover.check_start(before.rows, before.values)
        return self._stepper.next_frames(before, self._view(turn, view), np.full(len(before.rows), view))

    def draw(self, rows: Rows) -> Drawn:
        views = np.tile(np.arange(1, self._steps + 1), len(rows))
        targets = self._stepper.picked(rows.repeat(self._steps), views)
        targets = targets.reshape(len(rows), self._steps, len(self.factors))
        frames = self._chain(rows)
        return Drawn(frames, self._following(frames, [self._changes]) | {"targets": targets})


def _read_groups(groups: Any, factors: Sequence[str]) -> list[list[str]]:
    if groups is None:
        return []
    if not isinstance(groups, list | tuple) or any(isinstance(group, str) for group in groups):
        raise WorldgenError(f"groups is a list of lists of factors, such as [['x', 'y']], not {quoted(groups)}")
    named = [sorted(factor_names("groups", group, factors)) for group in groups]
    factor_names("groups", [name for group in named for name in group], factors, least=0)
    return sorted(group for group in named if len(group) > 1)


def _read_chances(intervene: Any, groups: list[list[str]], regime: Regime) -> dict[str, float]:
    """The chances of the factors that have any, sorted by name. A group has that of any of its members."""
    factors = regime.scene.names("factors")
    if not isinstance(intervene, Mapping):
        chance, taken = probability("intervene", intervene), set(regime.model.links)
        taken.update(*(group for group in groups if taken.intersection(group)))
        intervene = dict.fromkeys(set(factors) - taken, chance)
    names = factor_names("intervene", list(intervene), factors, least=0)
    chances = {name: probability(f"intervene: {name}", intervene[name]) for name in sorted(names)}
    for group in groups:
        if len(given := {chances[name] for name in group if name in chances}) > 1:
            raise WorldgenError(
                f"{listing(group)} are one target, so they have one chance, not {listing(sorted(given))}"
            )
        chances |= dict.fromkeys(group, max(given, default=0.0))
    return {name: chance for name, chance in sorted(chances.items()) if chance}


def _read_changes(do: Any, chances: Mapping[str, float], scene: Scene) -> list[Change]:
    given = read_changes(scene, {} if do is None else do, in_time=True)
    if idle := [change.name for change in given if change.name not in chances]:
        raise WorldgenError(f"do says how to intervene on {listing(idle)}, but `intervene` gives that no chance")
    uniform = [name for name in chances if name not in (do or ())]
    for name in uniform:
        if scene.variables[name].domain.is_open:
            raise WorldgenError(
                f"{no_uniform_draw(name, 'the default intervention')}; give it another, as with"
                f" do={{{name!r}: 'normal(0, 1)'}}"
            )
    return given + read_changes(scene, dict.fromkeys(uniform, RANDOM))


def _side_by_side(chances: Mapping[str, float]) -> dict[str, float]:
    """Where each target's share of 0 to 1 starts."""
    if (total := math.fsum(chances.values())) > 1.0 + 1e-9:
        raise WorldgenError(
            f"with one_target the chances of the {len(chances)} targets must add up to at most 1, not {total:g}"
        )
    return dict(zip(chances, np.cumsum([0.0, *chances.values()]).tolist(), strict=False))
