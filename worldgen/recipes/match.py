"""Match pairs (Shu et al. 2020; Locatello et al. 2020): two views that share some factors, and redraw the others."""

import itertools
import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, ClassVar, TypeAlias

import numpy as np

from .. import rng
from ..causal.attempts import first_passing
from ..causal.counterfactuals import downstream, with_factors
from ..causal.coupled import Redraw
from ..causal.keeping import Kept
from ..causal.layouts import MOST_LAYOUTS, relaid
from ..causal.mechanisms import Rows, value_of
from ..causal.model import Mask, Model, State
from ..causal.regime import Regime
from ..causal.settings import settings_of
from ..errors import WorldgenError, listing, one_of, quoted
from ..portable import Floats
from ..spec.mechanisms import Uniform
from .base import Drawn, NoPartnerError, Views
from .differing import able_to_differ, until_different
from .subsets import RANDOM, Subsets, mask_of, read_subset

_CONDITIONING_ATTEMPTS = 2**24
_PLACED_CONDITIONING_ATTEMPTS = 2**18
_MOST_PICKS = 64
_MOST_AWAITED = 4  # Changed factors. In a scene with placement, more are made to differ one by one at once.
_MOST_DONORS = 4096
_MOST_REPLACED = 8  # First views, of the 64 that are checked.

# From first views, the factors to change, a turn and the most attempts, to second views and which rows found one. The
# views come with the *fresh* rows whose words, or under "intervene" whose values, the changed factors took.
_Search: TypeAlias = Callable[[State, Mask, int, int], tuple[Sequence[State], Mask]]


class MatchPairs(Views):
    kind = "match_pairs"
    dimensions: ClassVar = {"shared": ["factor"], "changed": ["factor"]}
    _holds_places = True

    def __init__(
        self,
        regime: Regime,
        seed: int,
        share: Any = None,
        change: Any = None,
        redraw: Any = "keep",
        distinct: Any = None,
        sampler: Any = None,
    ) -> None:
        factors = regime.scene.names("factors")
        if (share is None) == (change is None):
            raise WorldgenError(
                "match_pairs takes either share or change: names, a count, 'random' or a list of groups"
            )
        argument, given = ("change", change) if share is None else ("share", share)
        subset = read_subset(argument, given, factors, complement=share is not None)
        self._redraw = one_of("redraw", redraw, ("keep", "intervene", "condition"))
        if not isinstance(distinct, bool | np.bool_ | None):
            raise WorldgenError(f"distinct must be True or False, not {quoted(distinct)}")
        if sampler is not None:
            one_of("sampler", sampler, ["dlib"])
            if isinstance(subset, list) or subset == 0 or distinct:
                raise WorldgenError("sampler='dlib' takes a count of changed factors or 'random', and lets them repeat")
        self._distinct = bool(not isinstance(subset, list) and not sampler if distinct is None else distinct)
        options = {"change": subset, "redraw": self._redraw, "distinct": self._distinct}
        super().__init__(regime, seed, **options | ({"sampler": sampler} if sampler else {}))

        movable = [name for name in factors if not (self._distinct and regime.pins(name))]
        self._check_movable(subset, movable)
        if self._distinct and self._redraw == "keep":
            movable = self._without_confounded(subset, movable)
        self._most_changed = (
            max(map(len, subset)) if isinstance(subset, list) else len(movable) if subset == RANDOM else subset
        )
        self._subsets = Subsets(subset, factors, movable, often_one=bool(sampler))
        self._picks = self._choices(self._subsets.stream_names)
        if self._distinct and not isinstance(subset, list):
            # The factors that a count picked may be unable to differ from this first view, and others able to.
            ways = math.comb(len(movable), len(movable) // 2 if subset == RANDOM else subset)
            self._turns_a_view = min(_MOST_PICKS, 16 * ways - 15)
        self._wanted = "partner in which every changed factor differs" if self._distinct else "partner"
        self._is_confounder = np.array(
            [variable.section == "confounders" for variable in self.scene.variables.values()]
        )
        self._groups = {group: Redraw(self.scene, group) for group in self.scene.groups}
        self._has_formulas = not all(map(self.model.draws, factors))
        self._is_root = np.array([not self.model.causes[name] for name in factors])
        # The discrete factors whose values follow from their own words alone.
        tied = {*self.model.links, *(name for group in self.scene.groups for name in group.names)}
        tied.update(self.scene.placement.coordinates if self.scene.placement else ())
        roots = {name: self.scene.variables[name] for name in factors if not self.model.parents[name]}
        self._lone = {name: own.mechanism for name, own in roots.items() if own.domain.levels and name not in tied}

        # Sets of changed factors that show which can be shared, and which can then lose a cause.
        groups = subset if isinstance(subset, list) else [[name] for name in movable] if subset else [[]]
        examples = mask_of(factors, [factors] if subset == len(factors) else groups)
        if self._redraw == "condition":
            self._check_conditioning(np.asarray(~examples.all(axis=0)))
        elif cut := [factors[place] for place in np.flatnonzero(downstream(self.model, examples).any(axis=0))]:
            self.caveats += (
                f"sharing {listing(cut)} while a factor that causes it changes is an intervention: the second view does"
                " not follow the scene's distribution, and `intervened` marks the value",
            )
        self._need_present(self._subsets.candidates, self._subsets.least)
        self._choose_search()

    def _choose_search(self) -> None:
        """Choose how to find partners. Waiting for a draw in which all differ comes first, as stored rows need.

        Factors are made to differ one by one where the wait fails, or would favour first views with rare values.
        """
        self._one_by_one, self._replaced = False, 0
        if self.scene.placement and self._distinct and self._most_changed > _MOST_AWAITED:
            self._one_by_one = True
            self.check()
            return
        try:
            self.check()
            own = [self.scene.variables[name].mechanism for name in self.factors]
            is_plain = self._is_root.all() and not (self.regime.is_filtered or self.scene.groups)
            if not (is_plain and self._replaced > _MOST_REPLACED and not all(isinstance(m, Uniform) for m in own)):
                return
        except NoPartnerError:
            if not self._distinct:
                raise
        self._one_by_one = True
        self.check()

    def _check_movable(self, subset: Any, movable: Sequence[str]) -> None:
        stuck = [name for name in self.factors if name not in movable]
        if isinstance(subset, list):
            stuck = [name for name in stuck if any(name in group for group in subset)]
        elif len(movable) >= (1 if subset == RANDOM else subset):
            return
        if stuck:
            raise WorldgenError(
                f"a changed factor must really differ, but {listing(stuck)} cannot, having one value in this world;"
                " change fewer factors, or pass distinct=False"
            )

    def _without_confounded(self, subset: Any, movable: list[str]) -> list[str]:
        """Leave out the factors that the confounders alone decide. With those kept, they cannot differ."""
        free = set(
            itertools.compress(self.factors, able_to_differ(self.model, np.ones((1, len(self.factors)), bool))[0])
        )
        able = [name for name in movable if name in free]
        wanted = movable if not isinstance(subset, list) else [name for group in subset for name in group]
        if not (stuck := [name for name in self.factors if name in wanted and name not in free]):
            return movable
        problem = (
            f"redraw='keep' keeps the confounders, which decide {listing(stuck)}, so that cannot change; pass"
            " redraw='intervene' to change it"
        )
        if isinstance(subset, list) or len(able) < (1 if subset == RANDOM else subset):
            raise WorldgenError(f"a changed factor must really differ, but {problem}")
        # A count that can be met by picking again is met that way, because released rows depend on it.
        if not self.scene.placement and (subset != RANDOM or len(able) >= min(len(self.factors) - 1, len(movable))):
            return movable
        self.caveats += (problem,)
        return able

    def _check_conditioning(self, ever_shared: Mask) -> None:
        for name, is_matched in zip(self.factors, ever_shared & ~self._is_root, strict=True):
            if is_matched and not self.scene.variables[name].domain.levels:
                raise WorldgenError(
                    f"redraw='condition' cannot share {name}: it has causes and is continuous, so no other row has its"
                    " value; declare it with 'levels'"
                )

    def draw(self, rows: Rows) -> Drawn:
        if self._redraw == "condition":
            first, turns = self._first_views.draw(rows), np.zeros(len(rows), np.int64)
            first, second = self._conditioned(first)
        else:
            (first, second), turns = self._kept_or_intervened(rows)
        return Drawn([first, second], {"shared": ~self._moved(first, turns), "changed": self._changed(first, second)})

    def _moved(self, first: State, turns: Rows | int) -> Mask:
        return self._subsets.masks(self._picks, first.rows, turns, self._present(first))

    @property
    def _has_last_resort(self) -> bool:
        return self._one_by_one or (self._distinct and self._effort == 1.0)

    def _kept_or_intervened(self, rows: Rows) -> tuple[Sequence[State], Rows]:
        def take_turn(search: _Search, most: int, places: Rows, turn: int) -> tuple[Sequence[State], Mask]:
            first = self._first_view(rows[places], turn)
            moved = self._moved(first, turn)
            is_lost = np.zeros(len(places), bool)
            if self._distinct and self._redraw == "keep" and self._has_formulas:
                is_lost = (moved != able_to_differ(self.model, moved)).any(axis=1)
                moved[is_lost] = False  # Their search then ends at once.
            (second, fresh), found = search(first, moved, turn, most)
            return self._placed(first, moved, second, fresh, found & ~is_lost)

        wait = partial(take_turn, self._by_waiting, self._sampler.patience)
        by_factor = self._by_donors if self.scene.placement and self._redraw == "intervene" else self._by_factor
        last = partial(take_turn, by_factor, self._patience_one_by_one(1)) if self._has_last_resort else None
        views, turns = self._in_turns(rows, wait, last, at_once=self._one_by_one)
        if self._effort < 1.0:
            self._replaced += int((turns >= self._turns_a_view).sum())
        return views, turns

    def _conditioned(self, first: State) -> Sequence[State]:
        """Find partners without redrawing a first view. A rare one has rare partners, and would get rarer still."""
        most = int(self._effort * (_PLACED_CONDITIONING_ATTEMPTS if self.scene.placement else _CONDITIONING_ATTEMPTS))
        moved = self._moved(first, 0)
        (second, fresh), found = self._by_waiting(first, moved, 0, 1 if self._one_by_one else most)
        if self._has_last_resort and len(left := np.flatnonzero(~found)):
            again, found[left] = self._by_factor(first.take(left), moved[left], 0, most >> 8)
            second.put(left, again[0])
            fresh.put(left, again[1])
        views, found = self._placed(first, moved, second, fresh, found, 64 * MOST_LAYOUTS)
        if not found.all():
            raise NoPartnerError(
                f"redraw='condition': row {first.rows[found.argmin()]} found no {self._wanted}, at an acceptance rate"
                f" below {1 / most:.1g}; share fewer factors, or keep the confounders"
            )
        return views

    def _placed(
        self, first: State, moved: Mask, second: State, fresh: State, found: Mask, most: int = MOST_LAYOUTS
    ) -> tuple[Sequence[State], Mask]:
        """The pairs with their objects apart. The search for a partner takes no care of that."""

        def rebuild(own: State, places: Rows, layouts: Rows | int) -> tuple[Sequence[State], Mask]:
            drawn = fresh.take(places)
            drawn = drawn._replace(words=relaid(self.scene, drawn.words, layouts))
            partner, passed = self._matched(own, moved[places], drawn, settles=True)
            return [partner], passed

        if not self.scene.placement:
            return [first, second], found
        (second,), passed = rebuild(first, np.arange(len(found)), 0)
        return self._with_room([first, second], found, rebuild, most, passed)

    def _fresh(self, first: State, words: rng.Words) -> State:
        """The independent rows of these words. Only "intervene" reads their values."""
        if self._redraw == "intervene":
            return self.model.propagate(first.rows, words, layout=Kept(first, settles=False))
        return State(first.rows, np.empty_like(first.values), words, np.empty_like(first.is_set))

    def _by_waiting(self, first: State, moved: Mask, turn: int, most: int) -> tuple[Sequence[State], Mask]:
        def attempt(some: Rows, attempts: Rows) -> tuple[Sequence[State], Mask]:
            base = first.take(some)
            fresh = self._fresh(base, self._words(base.rows, turn, 1, attempts))
            second, passed = self._matched(base, moved[some], fresh)
            return [second, fresh], passed

        def sift(some: Rows, attempts: Rows) -> tuple[Rows, Rows]:
            for name, mechanism in self._lone.items():
                place, rows = self.scene.column[name], first.rows[some]
                if moved[some, place].any():
                    words = self._sampler.streams.words(rows, self._view(turn, 1), attempts, slice(place, place + 1))
                    values = value_of(self.scene, name, mechanism, {}, words[:, 0], rows)
                    kept = (values != first.values[some, place]) | ~moved[some, place]
                    some, attempts = some[kept], attempts[kept]
            return some, attempts

        return first_passing(len(moved), attempt, most, sift if self._distinct else None)

    def _by_factor(self, first: State, moved: Mask, turn: int, most: int) -> tuple[Sequence[State], Mask]:
        def attempt(some: Rows, attempts: Rows) -> tuple[Sequence[State], Mask]:
            def stuck_in(places: Rows, words: rng.Words) -> Mask:
                base, wanted = first.take(some[places]), moved[some[places]]
                return wanted & ~self._differing(base, self._partner(base, wanted, self._fresh(base, words[:, 0]))[0])

            base = first.take(some)
            words, differ = until_different(self._words(base.rows, turn, 2, attempts)[:, None], stuck_in)
            second, passed = self._matched(base, moved[some], fresh := self._fresh(base, words[:, 0]))
            return [second, fresh], passed | ~differ  # A factor that cannot differ ends the search.

        views, found = first_passing(len(moved), attempt, most)
        return views, found & (self._differing(first, views[0]) >= moved).all(axis=1)

    def _by_donors(self, first: State, moved: Mask, turn: int, most: int) -> tuple[Sequence[State], Mask]:
        """Search under "intervene", where each factor takes its value from the first fresh row in which it differs."""
        count = len(self.factors)

        def attempt(some: Rows, attempts: Rows) -> tuple[Sequence[State], Mask]:
            base = first.take(some)
            fresh = self._fresh(base, self._words(base.rows, turn, 2, attempts))
            made, width, stuck = 1, 8, moved[some] & ~self._differing(base, fresh)
            while made < _MOST_DONORS and len(left := np.flatnonzero(stuck.any(axis=1))):
                places, keys = left.repeat(width), rng.mix(np.arange(made, made + width, dtype=np.uint64))
                donors = self._fresh(
                    base.take(places), rng.mix(fresh.words[places] ^ np.tile(keys, len(left))[:, None])
                )
                differ = self._differing(base.take(places), donors).reshape(len(left), width, count)
                values = donors.values[:, :count].reshape(differ.shape)
                values = np.take_along_axis(values, differ.argmax(axis=1)[:, None], axis=1)[:, 0]
                fresh.values[left, :count] = np.where(stuck[left], values, fresh.values[left, :count])
                stuck[left] &= ~differ.any(axis=1)
                made, width = made + width, min(2 * width, 256)
            second, passed = self._matched(base, moved[some], fresh)
            return [second, fresh], passed | stuck.any(axis=1)

        views, found = first_passing(len(moved), attempt, most)
        return views, found & (self._differing(first, views[0]) >= moved).all(axis=1)

    def _matched(self, first: State, moved: Mask, fresh: State, *, settles: bool = False) -> tuple[State, Mask]:
        second, passed = self._partner(first, moved, fresh, settles=settles)
        if self._distinct or self._redraw == "condition":
            differ = self._differing(first, second)
            passed &= ~((moved & ~differ if self._distinct else False) | (differ & ~moved)).any(axis=1)
        return second, passed

    def _partner(self, first: State, moved: Mask, independent: State, *, settles: bool = False) -> tuple[State, Mask]:
        fresh = independent.words
        count = len(self.factors)
        kept = np.zeros(fresh.shape, bool)
        if self._redraw == "condition":  # Shared factors that have causes are drawn afresh, until they match.
            kept[:, :count] = ~moved & self._is_root
        else:
            kept[:, :-1] = self._is_confounder
            kept[:, :count] = ~moved | (self._redraw == "intervene")
        words = np.where(kept, first.words, fresh)

        # What is set follows the final model at every stage, so that each condition judges the same redraw.
        cut = downstream(self.model, moved) & (self._redraw == "keep")

        def build(model: Model) -> State:
            facts = first if model is self.model else model.propagate(first.rows, first.words)
            layout = Kept(facts, holds=True, settles=settles)
            if self._redraw == "intervene":
                donor = independent if model is self.model else model.propagate(first.rows, fresh)
                return with_factors(model, layout, moved, donor.values, words, fresh)
            instead: dict[str, Floats] = {}
            drawn_given = []
            for group, redraw in self._groups.items():
                places = [self.scene.column[name] for name in group.names]
                shared = ~moved[:, places]
                known = shared & [self.model.keeps_own_mechanism(name) for name in group.names]
                instead |= redraw(first.words, fresh, known)
                drawn_given.append((places, shared.any(axis=1, keepdims=True) & ~known.all(axis=1, keepdims=True)))
            state = model.propagate(
                first.rows, words, settings_of(self.scene, facts.values, cut), instead=instead, layout=layout
            )
            for places, rows in drawn_given:  # Their words alone would give other values.
                state.is_set[:, places] |= rows
            return state

        return self.regime.judged(build, may_overlap=True)
