"""Draw views that meet a regime's conditions. A view that fails is drawn again, with the next attempt counter."""

import math
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from .. import rng
from ..errors import WorldgenError
from ..portable import Floats
from ..rng import Words
from ..spec.operations import Term
from ..tracing import Program
from .attempts import first_passing, first_sifted
from .layouts import laid_out, needs_layouts
from .mechanisms import Rows
from .model import Mask, Model, State
from .regime import Regime
from .sight import asks_to_show, showing

LEAST_RATE = 1e-5
_PROBE_DRAWS, _PROBE_HITS, _PROBE_CHUNK = 2**20, 32, 2**15
_PLACEMENT_DRAWS = 2**14  # Enough where only an overlap can fail.
_POSITION_DRAWS = 2**18  # Where a condition reads positions, so that every draw has to place its objects.
_MOST_ATTEMPTS = 2**23  # At half the least rate, one row in 10**18 would need more.
_SIFTED_RATE = 0.05


def acceptance_rate(regime: Regime) -> float:
    """The share of attempts that pass, on rows that are the same every time. One too low to sample is refused."""
    if not regime.is_filtered:
        return 1.0
    scene, probe = regime.scene, regime.streams(0, {"kind": "probe"})
    read = {name for _, conditions in regime.conditions for c in conditions for name in c.expression.term.variables()}
    sieve = _Sieve(regime, probe) if scene.placement else None  # Placing objects is dear.
    hits = draws = 0
    has_given = any(stage.conditions for stage in regime.stages)
    most = _PROBE_DRAWS if has_given or regime.split else _PLACEMENT_DRAWS
    most = min(most, _POSITION_DRAWS) if sieve and sieve.leaves_out_positions else most
    while hits < _PROBE_HITS and draws < most:
        rows = np.arange(draws, draws + min(max(draws, 1024), _PROBE_CHUNK))
        draws += len(rows)
        rows = rows[sieve.kept(rows, np.zeros_like(rows))] if sieve else rows
        words = probe.words(rows)

        def build(model: Model, rows: Rows = rows, words: Any = words) -> State:
            return model.propagate(rows, words, order=model.with_ancestors(read))

        passed = regime.judged(build)[1]
        if sieve and sieve.leaves_out_positions and asks_to_show(scene):  # A condition may hold only out of sight.
            passed = showing(scene, regime.model.propagate(rows[passed], words[passed]), passed[passed])
        hits += int(passed.sum())
    if hits < LEAST_RATE * draws:
        hint = ". To set a value rather than wait for it, use do" if has_given else ""
        raise WorldgenError(
            f"cannot sample where {regime.describe_conditions()}: its acceptance rate is {hits / draws:.2g} ({hits} of"
            f" {draws:,} draws), and must be at least {LEAST_RATE:g}{hint}"
        )
    return hits / draws


def patience_at(rate: float) -> int:
    """A view that has no partner within so many attempts is taken to have none."""
    return max(1024, 1 << math.ceil(math.log2(32 / rate)))


class Sampler:
    def __init__(self, regime: Regime, seed: int, salt: Mapping[str, Any]) -> None:
        self.regime = regime
        self.streams = regime.streams(seed, salt)
        self.caveats, self.rate = regime.caveats, acceptance_rate(regime)
        self.patience = patience_at(self.rate)
        self._program, self._sieve = Program(), _Sieve(regime, self.streams)

    def draw(self, rows: Rows, view: Rows | int = 0) -> State:
        """Independent rows of the regime."""
        if not self.regime.is_filtered:
            return self.candidates(rows, view, 0)[0]
        views, is_placed = np.broadcast_to(view, len(rows)), self.regime.scene.placement is not None

        def sift(places: Rows, attempts: Rows) -> tuple[Rows, Rows]:
            kept = self._sieve.kept(rows[places], rng.counter(views[places], attempts))
            return places[kept], attempts[kept]

        # Placing objects is dear, so a row starts at its first attempt that may pass.
        starts = first_sifted(len(rows), sift) if is_placed and self.rate < 1.0 else np.zeros(len(rows), np.int64)

        def attempt(places: Rows, attempts: Rows) -> tuple[Sequence[State], Mask]:
            state, passed = self.candidates(rows[places], views[places], starts[places] + attempts)
            return [state], passed

        def sift_later(places: Rows, attempts: Rows) -> tuple[Rows, Rows]:
            places, attempts = sift(places, starts[places] + attempts)
            return places, attempts - starts[places]

        sifter = sift_later if is_placed else sift if self.rate < _SIFTED_RATE else None
        (state,), found = first_passing(len(rows), attempt, _MOST_ATTEMPTS, sifter)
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
        """The rows that these words give, and which of them pass. The coordinates' words change until objects fit."""
        if not needs_layouts(self.regime.model):
            return self.regime.judged(lambda model: model.propagate(rows, words))
        final = self.regime.model
        state, fits = laid_out(final, rows, words)
        _, passed = self.regime.judged(lambda model: state if model is final else model.propagate(rows, state.words))
        return state, passed & fits

    def _candidates(self, rows: Rows, counters: Rows) -> tuple[Floats, Words, Mask, Mask]:
        state, passed = self.judged(rows, self.streams.words(rows, attempt=counters))
        return state.values, state.words, state.is_set, passed


class _Test(NamedTuple):
    """A part of a condition, with the variables that it takes to judge it."""

    model: Model
    order: tuple[str, ...]
    term: Term


class _Sieve:
    """Judges attempts on one part of a condition at a time, each only on those that passed the last."""

    def __init__(self, regime: Regime, own_streams: rng.Streams) -> None:
        self._streams, self._tests = own_streams, list[tuple[Program, _Test]]()
        self.leaves_out_positions = False  # Whether some part reads one, and so is not judged here.
        placement = regime.scene.placement
        for model, conditions in regime.conditions:
            for term in (part for c in regime.but_for_overlaps(conditions) for part in c.expression.term.conjuncts()):
                order = model.with_ancestors(term.variables())
                if placement and not placement.coordinates.keys().isdisjoint(order):
                    self.leaves_out_positions = True
                elif placement or 2 * len(order) <= len(model.order):  # Or it would save little.
                    self._tests.append((Program(), _Test(model, order, term)))

    def kept(self, rows: Rows, counters: Rows) -> Rows:
        """The places of the attempts that may pass."""
        places = np.arange(len(rows))
        for program, test in self._tests:
            if len(places):
                (some,) = program(partial(self._may_pass, test), rows, counters)[0].nonzero()  # Faster than a mask.
                places, rows, counters = places[some], rows[some], counters[some]
        return places

    def _may_pass(self, test: _Test, rows: Rows, counters: Rows) -> tuple[Mask]:
        state = test.model.propagate(rows, self._streams.words(rows, attempt=counters), order=test.order)
        with np.errstate(all="ignore"):
            return (np.broadcast_to(test.term.evaluate(state.columns(test.model.scene)) != 0.0, len(rows)),)
