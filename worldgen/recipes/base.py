"""What all recipes share, and the plainest one."""

import dataclasses
import math
from collections.abc import Callable, Iterable, Sequence
from typing import Any, ClassVar, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from .. import rng
from ..causal.attempts import Attempt, first_passing
from ..causal.layouts import MOST_LAYOUTS
from ..causal.mechanisms import Rows
from ..causal.model import Mask, State
from ..causal.presence import Presence, enough_present
from ..causal.regime import Regime
from ..causal.rejection import Sampler
from ..causal.sight import asks_to_show
from ..errors import WorldgenError
from ..spec import python
from ..spec.interventions import Change
from ..spec.mechanisms import Call
from .room import Rebuild, fitting, lay_out_again
from .subsets import mask_of

MOST_ROWS = 2**63 - 1
MOST_VIEWS = 1024
_TURN_ATTEMPTS, _MOST_DRAWS = 2**18, 2**20
_LAST_TURNS = 16
_HOPELESS_TURNS, _QUICK_TURNS = 32, 256  # Of a scene with placement, whose turns are dear.
_NOTABLE_SHARE = 0.05

# From first views, their places among the rows that are being drawn, turns, attempts and layouts, to the other views
# and whether they pass, but for overlaps and `visible`.
Partners: TypeAlias = Callable[[State, Rows, Rows | int, Rows | int, Rows | int], tuple[Sequence[State], Mask]]
# From places among the rows that are being drawn, and a turn, to all their views and whether they pass.
Turn: TypeAlias = Callable[[Rows, int], tuple[Sequence[State], Mask]]


class NoPartnerError(WorldgenError):
    """A row for which the search for its other views came to its end."""


class Drawn(NamedTuple):
    views: Sequence[State]
    extra: dict[str, NDArray[Any]]  # The recipe's own batch keys.


class Recipe:
    kind: ClassVar[str]
    dimensions: ClassVar[dict[str, list[str]]] = {}  # Of the recipe's own keys, after the rows.
    view_axes: ClassVar[tuple[str, ...]] = ()  # The names of a row's axes of views.
    view_shape: tuple[int, ...] = ()  # Their lengths, if there are several.
    is_one_pass = False  # Whether `draw` can be traced, and gives one view and no keys of its own.
    capacity = MOST_ROWS  # The rows that the recipe defines.

    def __init__(self, regime: Regime, seed: int, changes: Iterable[Change] = (), /, **options: Any) -> None:
        """Set up a recipe whose own interventions are `changes`.

        `options` are canonical: plain JSON, equal for equal recipes, which the subclass would accept again.
        """
        self.regime, self.scene, self.model = regime, regime.scene, regime.model
        mechanisms = regime.mechanisms + [change.mechanism for change in changes]
        self.caveats = regime.caveats  # For whoever asks for the recipe.
        if functions := tuple(mechanism.given for mechanism in mechanisms if isinstance(mechanism, Call)):
            python.check_names(functions)
            self.scene = dataclasses.replace(self.scene, functions=functions)
        self.factors = self.scene.names("factors")
        self._is_continuous = np.array([not self.scene.variables[name].domain.levels for name in self.factors])
        self._presence = Presence(self.scene)
        self.seed = rng.checked_seed(seed)
        # It salts the random streams, so an option that is added later must be absent at its default.
        self.canonical = {"kind": self.kind} | options | regime.canonical()

    def draw(self, rows: Rows) -> Drawn:
        raise NotImplementedError

    def _choices(self, names: Iterable[str]) -> rng.Streams:
        """Streams for what the recipe itself picks."""
        return rng.Streams(self.seed, self.canonical, [f"<{name}>" for name in names])

    def _present(self, state: State) -> Mask | None:
        """Which factors are present, or None if every factor always is."""
        return self._presence(state) if self.scene.conditional else None

    def _differing(self, first: State, second: State) -> Mask:
        before, after = (view.values[:, : len(self.factors)] for view in (first, second))
        differ: Mask = np.not_equal(before, after, order="C")
        if self.scene.functions:  # A matrix product in one may round the same row differently in another batch.
            differ &= ~(self._is_continuous & np.isclose(before, after, rtol=1e-6, atol=0.0))
        return differ

    def _changed(self, first: State, second: State) -> Mask:
        """Mark the factors that differ. One that is absent in both views has not changed, whatever its values."""
        changed = self._differing(first, second)
        if self.scene.conditional:
            changed &= self._presence(first) | self._presence(second)
        return changed


class Samples(Recipe):
    """Independent draws."""

    kind = "samples"

    def __init__(self, regime: Regime, seed: int, changes: Iterable[Change] = (), /, **options: Any) -> None:
        super().__init__(regime, seed, changes, **options)
        self._sampler = Sampler(regime, self.seed, self.canonical)
        self.is_one_pass = self.kind == Samples.kind and not regime.is_filtered

    def draw(self, rows: Rows) -> Drawn:
        return Drawn([self._sampler.draw(rows)], {})


class Views(Samples):
    """Several views in a row. In each *turn* the first is drawn, and then only its partners until they pass.

    Rejecting them together would favour first views that have many partners. A first view that finds none is drawn
    again in the next turn. Where objects then overlap or are hidden, only the row's positions are drawn again.
    """

    view_axes: ClassVar[tuple[str, ...]] = ("view",)
    _wanted: str  # For the error when none is ever found.
    _effort = 1 / 16  # Until the recipe is checked. So one that passes is all but sure to find every later row.
    _keeps_first_views = True  # Unless they have no partner.
    _holds_places = False  # Whether no object may make room, because the views share its position by definition.
    _has_found = False  # Any row at all.
    _turns_a_view = 1  # A recipe that asks for another kind of partner in each turn keeps its first view for several.

    def __init__(self, regime: Regime, seed: int, changes: Iterable[Change] = (), /, **options: Any) -> None:
        super().__init__(regime, seed, changes, **options)
        self._first_views = self._sampler

    def _need_present(self, names: list[str], least: int) -> None:
        """Keep to first views in which so many of these factors are present."""
        if conditions := enough_present(self.scene, names, least):
            self._first_views = Sampler(self.regime.given(conditions), self.seed, self.canonical)
            if (share := self._first_views.rate / self._sampler.rate) < 1.0:
                self.caveats += (
                    f"only rows in which {conditions[0].text} can be first views. They are about {100 * share:.2g}% of"
                    " the world's rows, so first views do not follow its distribution",
                )

    def check(self) -> None:
        """Refuse a recipe that cannot be met, as it is made. A few rows are tried first, since failing is slow."""
        count = max(1, min(64, int(4096 * self._sampler.rate)))
        parts = [rows for rows in np.split(np.arange(count), [1, 8]) if len(rows)]
        drawn = [self.draw(rows).views for rows in parts]
        views = [State._make(map(np.concatenate, zip(*own, strict=True))) for own in zip(*drawn, strict=True)]
        self.caveats += self._caveats_of(views)
        self._effort = 1.0

    def _caveats_of(self, views: Sequence[State]) -> tuple[str, ...]:
        """What the first rows show that users should know."""
        if (
            not (self.scene.placement and self._keeps_first_views)
            or (lost := self._replaced_share(views)) <= _NOTABLE_SHARE
        ):
            return ()
        return (
            f"about {lost:.0%} of first views are replaced, because they have no {self._wanted}, so counts and sizes do"
            " not keep their distributions",
        )

    def _replaced_share(self, views: Sequence[State]) -> float:
        return float(np.mean(views[0].words[:, -1] != self._first_view(views[0].rows, 0).words[:, -1]))

    @staticmethod
    def _view(turn: Rows | int, view: int) -> Any:
        return turn * MOST_VIEWS + view

    def _words(self, rows: Rows, turn: Rows | int, view: int, attempts: Rows | int) -> rng.Words:
        return self._sampler.streams.words(rows, self._view(turn, view), attempts)

    def _first_view(self, rows: Rows, turn: int) -> State:
        """A turn's first view. Only a row's first two last several turns, so that a hopeless recipe fails soon."""
        kept = self._turns_a_view
        return self._first_views.draw(rows, self._view(turn // kept if turn < 2 * kept else turn, 0))

    def _patience_one_by_one(self, views: int) -> int:
        """The attempts to make where factors differ one by one, so that only the regime's conditions can fail."""
        return min(self._sampler.patience, math.ceil(32 / self._first_views.rate**views))

    def _following(self, views: Sequence[State], changes: Sequence[Sequence[Change]]) -> dict[str, Mask]:
        """The key `following`, if a change that may have set a view's value reads other values."""
        names = [[change.name for change in own if change.mechanism.parents] for own in changes]
        if not any(names):
            return {}
        is_set = np.stack([view.is_set for view in views], axis=1)
        return {
            "following": np.where(self.regime.reactive, ~is_set, is_set & mask_of(list(self.scene.variables), names))
        }

    def _none_found(self, row: int, tries: str) -> NoPartnerError:
        where = f" where {self.regime.describe_conditions()}" if self.regime.is_filtered else ""
        where += " and every object shows" if asks_to_show(self.scene) else ""
        return NoPartnerError(
            f"{self.kind}: row {row} found no {self._wanted}{where}: the acceptance rate is 0 in {tries}"
            + (". Change fewer factors at once, or set positions that leave room" if self.scene.placement else "")
        )

    def _in_turns(
        self, rows: Rows, take_turn: Turn, last_resort: Turn | None = None, *, at_once: bool = False
    ) -> tuple[Sequence[State], Rows]:
        """Each row's views from its first turn that succeeds, and that turn.

        A row for which all fail begins again with the `last_resort`. With `at_once`, every row does.
        """
        most = max(32, _TURN_ATTEMPTS // int(self._sampler.patience + 1 / self._sampler.rate))
        plan = [] if at_once else [(take_turn, turn) for turn in range(most + 2 * (self._turns_a_view - 1))]
        plan += [(last_resort, turn) for turn in range(self._turns_a_view + _LAST_TURNS) if last_resort]
        views, found = plan[0][0](np.arange(len(rows)), 0)
        turns = np.zeros(len(rows), np.int64)
        for number, (take, turn) in enumerate(plan[1:], 1):
            if found.all():
                break
            if self.scene.placement and number == _HOPELESS_TURNS and not (self._has_found or found.any()):
                raise self._none_found(rows[0], f"{number} first views")
            places = np.flatnonzero(~found)
            again, found[places] = take(places, turn)
            turns[places] = turn
            if found[places].any():
                for view, new in zip(views, again, strict=True):
                    view.put(places, new)
        if not found.all():
            raise self._none_found(rows[found.argmin()], f"{most:,} first views")
        self._has_found = self._has_found or bool(len(rows))
        return views, turns

    def _in_quick_turns(self, rows: Rows, take_turns: Attempt, most: int = 0) -> Sequence[State]:
        """Take many turns at once, for a recipe with one try at a partner in each."""
        most = most or int(self._effort * _MOST_DRAWS * max(self._sampler.rate, 2**-11))
        views, found = first_passing(len(rows), take_turns, most)
        if not found.all():
            raise self._none_found(rows[found.argmin()], f"{most:,} first views")
        return views

    def _with_fixed_partners(self, rows: Rows, partners: Partners) -> Sequence[State]:
        """Draw the views of a recipe in which a first view has only one set of partners."""

        def take_turns(places: Rows, turns: Rows) -> tuple[Sequence[State], Mask]:
            first = self._first_views.draw(rows[places], self._view(turns, 0))
            others, passed = partners(first, places, turns, 0, 0)
            return [first, *others], passed

        def take_many(places: Rows, number: int) -> tuple[Sequence[State], Mask]:
            start, taken = number * _QUICK_TURNS, np.zeros(len(places), np.int64)
            views, found = first_passing(
                len(places), lambda some, turns: take_turns(places[some], start + turns), _QUICK_TURNS, taken=taken
            )
            return self._with_room(
                views,
                found,
                lambda first, some, layouts: partners(first, places[some], start + taken[some], 0, layouts),
            )

        return self._in_turns(rows, take_many)[0] if self.scene.placement else self._in_quick_turns(rows, take_turns)

    def _with_partners(self, rows: Rows, partners: Partners) -> Sequence[State]:
        def take_turn(places: Rows, turn: int) -> tuple[Sequence[State], Mask]:
            first, taken = self._first_view(rows[places], turn), np.zeros(len(places), np.int64)
            others, found = first_passing(
                len(places),
                lambda some, attempts: partners(first.take(some), places[some], turn, attempts, 0),
                self._sampler.patience,
                taken=taken,
            )
            return self._with_room(
                [first, *others],
                found,
                lambda own, some, layouts: partners(own, places[some], turn, taken[some], layouts),
            )

        return self._in_turns(rows, take_turn)[0]

    def _with_room(
        self,
        views: Sequence[State],
        found: Mask,
        rebuild: Rebuild,
        most: int = MOST_LAYOUTS,
        passed: Mask | None = None,
    ) -> tuple[Sequence[State], Mask]:
        """Lay out again the rows that were `found`, unless their objects fit and they have `passed`."""
        if self.scene.placement:
            fits = fitting(self.regime, views[1:], found if passed is None else found & passed)
            waiting = np.flatnonzero(found & ~fits)
            found[waiting] = lay_out_again(self._first_views.regime, views, waiting, rebuild, most, self._holds_places)
        return views, found
