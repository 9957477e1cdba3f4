"""Draw views that meet a regime's conditions. A view that fails is drawn again, with the next *attempt* counter.

A row keeps its first attempt that passes, so nothing depends on how many rows or attempts are tried at once.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from .. import rng
from ..errors import WorldgenError
from ..portable import Floats
from ..rng import Words
from ..spec.operations import Term
from ..tracing import Program
from .mechanisms import Rows
from .model import Mask, Model, State, streams
from .regime import Regime

LEAST_RATE = 1e-5
_PROBE_DRAWS, _PROBE_HITS = 2**20, 32
_PLACEMENT_DRAWS = 2**14  # Enough where only an overlap can fail.
_MOST_ATTEMPTS = 2**23  # At half the least rate, one row in 10**18 would need more.
_WIDEST, _CHUNK = 4096, 2**15  # The attempts at one row, and at all rows, that are made at once.
_UNSIFTED = 8
_SIFTED_RATE = 0.05

# From places among the rows that are being drawn, and an attempt for each, to views and whether they pass.
Attempt: TypeAlias = Callable[[Rows, Rows], tuple[Sequence[State], Mask]]
# Leaves out, at less cost than making them, some of the attempts that would fail. It changes no result.
Sift: TypeAlias = Callable[[Rows, Rows], tuple[Rows, Rows]]


def first_passing(count: int, attempt: Attempt, most: int, sift: Sift | None = None) -> tuple[Sequence[State], Mask]:
    """The views of `count` rows, and which rows found any within `most` attempts."""
    views, found = attempt(np.arange(count), np.zeros(count, np.int64))
    made, width = 1, 8
    while made < most and not found.all():
        width, waiting = min(width, _WIDEST, most - made), np.flatnonzero(~found)
        for start in range(0, len(waiting), _CHUNK // width):
            places = waiting[start : start + _CHUNK // width]
            attempts = np.arange(made, made + width)[None].repeat(len(places), axis=0).ravel()
            places = places.repeat(width)
            if sift and width > _UNSIFTED:
                places, attempts = sift(places, attempts)
            if len(places):
                tried, passed = attempt(places, attempts)
                lucky, first = np.unique(places[passed], return_index=True)
                for view, candidates in zip(views, tried, strict=True):
                    view.put(lucky, candidates.take(np.flatnonzero(passed)[first]))
                found[lucky] = True
        made, width = made + width, 4 * width
    return views, found


def acceptance_rate(regime: Regime) -> float:
    """Measured on rows of its own, the same every time. A rate that is too low to sample is refused."""
    if not regime.is_filtered:
        return 1.0
    probe = streams(regime.scene, 0, {"kind": "probe"})
    read = {name for _, conditions in regime.conditions for c in conditions for name in c.expression.term.variables()}
    hits = draws = 0
    has_given = any(stage.conditions for stage in regime.stages)
    while hits < _PROBE_HITS and draws < (_PROBE_DRAWS if has_given or regime.split else _PLACEMENT_DRAWS):
        rows = np.arange(draws, draws + min(max(draws, 1024), _CHUNK))
        words = probe.words(rows)

        def build(model: Model, rows: Rows = rows, words: Any = words) -> State:
            return model.propagate(rows, words, order=model.with_ancestors(read))

        hits, draws = hits + int(regime.judged(build)[1].sum()), draws + len(rows)
    if hits < LEAST_RATE * draws:
        hint = ". To set a value rather than wait for it, use do" if has_given else ""
        raise WorldgenError(
            f"cannot sample where {regime.describe_conditions()}: its acceptance rate is {hits / draws:.2g} ({hits} of"
            f" {draws:,} draws), and must be at least {LEAST_RATE:g}{hint}"
        )
    return hits / draws


class Sampler:
    def __init__(self, regime: Regime, seed: int, salt: Mapping[str, Any]) -> None:
        self.regime = regime
        self.streams = streams(regime.scene, seed, salt)
        self.rate = acceptance_rate(regime)
        # A view that has no partner within so many attempts is taken to have none.
        self.patience = max(1024, 2 ** math.ceil(math.log2(32 / self.rate)))
        self._program, self._sieve = Program(), _sieve(regime)

    def draw(self, rows: Rows, view: Rows | int = 0) -> State:
        """Independent rows of the regime."""
        if not self.regime.is_filtered:
            return self.candidates(rows, view, 0)[0]

        def attempt(places: Rows, attempts: Rows) -> tuple[Sequence[State], Mask]:
            state, passed = self.candidates(rows[places], view if isinstance(view, int) else view[places], attempts)
            return [state], passed

        def sift(places: Rows, attempts: Rows) -> tuple[Rows, Rows]:
            for program, test in self._sieve:
                counters = rng.counter(view if isinstance(view, int) else view[places], attempts)
                (kept,) = program(partial(self._may_pass, test), rows[places], counters)
                places, attempts = places[some := kept.nonzero()[0]], attempts[some]
                if not len(some):
                    break
            return places, attempts

        (state,), found = first_passing(len(rows), attempt, _MOST_ATTEMPTS, sift if self.rate < _SIFTED_RATE else None)
        if not found.all():
            raise WorldgenError(
                f"row {rows[found.argmin()]} did not meet {self.regime.describe_conditions()} in {_MOST_ATTEMPTS:,}"
                f" attempts, at an acceptance rate of about {self.rate:.2g}"
            )
        return state

    def candidates(self, rows: Rows, view: Rows | int, attempts: Rows | int) -> tuple[State, Mask]:
        counters = np.empty(len(rows), np.int64, like=rows)
        counters[:] = rng.counter(view, attempts)
        *state, passed = self._program(self._candidates, rows, counters)
        return State(rows, *state), passed

    def judged(self, rows: Rows, words: Words) -> tuple[State, Mask]:
        return self.regime.judged(lambda model: model.propagate(rows, words))

    def _candidates(self, rows: Rows, counters: Rows) -> tuple[Floats, Words, Mask, Mask]:
        state, passed = self.judged(rows, self.streams.words(rows, attempt=counters))
        return state.values, state.words, state.is_set, passed

    def _may_pass(self, test: "_Test", rows: Rows, counters: Rows) -> tuple[Mask]:
        state = test.model.propagate(rows, self.streams.words(rows, attempt=counters), order=test.order)
        with np.errstate(all="ignore"):
            return (np.broadcast_to(test.term.evaluate(state.columns(self.regime.scene)) != 0.0, len(rows)),)


class _Test(NamedTuple):
    """A part of a condition, with the variables that it takes to judge it."""

    model: Model
    order: tuple[str, ...]
    term: Term


def _sieve(regime: Regime) -> list[tuple[Program, _Test]]:
    """An attempt that fails one part fails as a whole. So each part is tried only on those that passed the last."""
    tests = []
    for model, conditions in regime.conditions:
        for term in (part for condition in conditions for part in condition.expression.term.conjuncts()):
            order = model.with_ancestors(term.variables())
            if 2 * len(order) <= len(model.order):  # Or it would save little.
                tests.append((Program(), _Test(model, order, term)))
    return tests
