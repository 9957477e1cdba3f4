"""Find what a scene's pictures do not show, by rendering probes. Such a flaw caps every score measured on the scene."""

import dataclasses
import itertools
import re
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..causal.model import State
from ..causal.presence import present
from ..causal.rejection import Sampler
from ..causal.settings import Setting
from ..causal.spans import span_of, spread_over
from ..devices import DrawsOnDevices
from ..engine import Engine
from ..errors import SpecError
from ..portable import Floats
from ..rendering.binding import Binding
from ..threads import run_all, thread_count

_LEVEL_ROWS, _OBJECT_ROWS = 100, 2000
_MOST_LEVELS, _RANGE_STEPS = 96, 24
_BYTES = 2**31  # For all probes of levels together. Large images and many factors get fewer rows.
# Squared, of bytes. Rounding can flip a sample in a few edge pixels of images that are otherwise the same.
_SAME_IMAGE = 4 * 3 * 16**2
_GLANCE_SIDE = 48  # The least height or width at which large images are first compared.

_UNSEEN, _INDIRECT = "cannot be seen", "shows only through its effects"
_TWINNED = "has values that give the same image"


class _Outcome(NamedTuple):
    kind: str | None  # Of the flaw that a factor has in one row.
    twins: list[tuple[int, int]]  # The steps that give the same image.


def flaws(engine: Engine) -> list[dict[str, Any]]:
    """The flaws, each with a `subject`, a `kind`, the `share` of the probed `rows` with it, and a `detail`.

    A factor is probed only in rows where it is present.
    """
    engine = engine.with_layers()
    engine.prepare()
    state = Sampler(engine.regime, 0, {"kind": "check"}).draw(np.arange(_OBJECT_ROWS))
    steps = {name: _steps(engine, state, name) for name in engine.scene.names("factors")}
    count = _BYTES // (engine.binding.row_bytes * sum(map(len, steps.values())))
    count, shown = max(10, min(count, _LEVEL_ROWS)), present(engine.scene, state)
    few = {name: state.take(np.flatnonzero(rows)[:count]) for name, rows in zip(steps, shown.T, strict=True)}
    probe = _Probe(engine)
    return [
        *_object_flaws(engine, state),
        *(flaw for name in steps for flaw in _level_flaws(probe, few[name], name, steps[name])),
    ]


def _flaw(subject: str, kind: str, rows: NDArray[np.bool_], detail: str) -> Iterator[dict[str, Any]]:
    if rows.any():
        yield {"subject": subject, "kind": kind, "share": float(rows.mean()), "rows": len(rows), "detail": detail}


def _steps(engine: Engine, state: State, name: str) -> Floats:
    """The values to probe. A range is cut into 24 parts, and if it feeds an angle, at each right angle too."""
    domain = engine.scene.variables[name].domain
    if not domain.levels:
        domain = span_of(domain, state.values[:, engine.scene.column[name]])
    if domain.low == domain.high:
        return np.array([domain.low])
    is_cycle = domain.period == domain.high - domain.low
    steps = spread_over(domain, _MOST_LEVELS if domain.levels else _RANGE_STEPS + (not is_cycle))
    if domain.levels or not engine.binding.feeds_degrees(name):
        return steps
    turns = domain.low + 90.0 * np.arange(5)
    return np.union1d(steps, turns[turns < domain.high if is_cycle else turns <= domain.high])


class _Probe:
    """Compares images of a row in which one factor varies, and all else is held, pixel noise included."""

    def __init__(self, engine: Engine) -> None:
        self.scene, self.threads = engine.scene, thread_count(engine.threads)
        self._engine, self._small = engine.on_one_thread(), None
        (height, width), renderer = self.scene.size, engine.binding.renderer
        # Another renderer than the bundled ones may only be able to draw its scene's size.
        if (shrink := min(height, width) // _GLANCE_SIDE) > 2 and isinstance(renderer, DrawsOnDevices):
            small = dataclasses.replace(self.scene, size=(height // shrink, width // shrink))
            self._small = dataclasses.replace(
                self._engine, binding=Binding(small, renderer, self._engine.binding.picking)
            )

    def outcome(self, row: State, name: str, steps: Floats, given: Mapping[str, float]) -> _Outcome:
        """What varying a factor shows, after setting the `given` variables."""
        row = self._followed(row, given) if given else row
        copies = row.take(np.zeros(len(steps), np.int64))
        copies.values[:, self.scene.column[name]] = steps
        if (same := self._same_images(copies)).all():
            return _Outcome(_INDIRECT if self._effects_show(copies, name, given) else _UNSEEN, [])
        if not self.scene.variables[name].domain.levels:  # Neighbours in a range are expected to look alike.
            same &= np.cumsum(np.triu(~same), axis=1) > 0
        twins = [(one, other) for one, other in np.argwhere(np.triu(same, 1)).tolist()]
        return _Outcome(_TWINNED if twins else None, twins)

    def _same_images(self, state: State) -> NDArray[np.bool_]:
        """Whether each two rows give the same image. Those that differ even when small are not drawn in full."""
        if self._small is None:
            return _are_same(self._engine.observe(state))
        same = _are_same(self._small.observe(state))
        if len(alike := np.flatnonzero(same.sum(axis=1) > 1)):
            same[np.ix_(alike, alike)] = _are_same(self._engine.observe(state.take(alike)))
        return same

    def _effects_show(self, copies: State, name: str, given: Mapping[str, float]) -> bool:
        """Whether copies of a row, which differ in one factor, give different images once its effects follow it."""
        if not any(name in parents for parents in self._engine.regime.model.parents.values()):
            return False
        try:
            followed = self._followed(copies, {**given, name: copies.values[:, self.scene.column[name]]})
            return not self._same_images(followed).all()
        except SpecError:  # A mechanism need not be defined at values that never come with this row's.
            return False

    def _followed(self, state: State, values: Mapping[str, Floats | float]) -> State:
        every = np.ones(len(state.rows), bool)
        settings = {name: [Setting(every, np.full(len(every), own))] for name, own in values.items()}
        return self._engine.regime.model.propagate(state.rows, state.words, settings)


def _level_flaws(probe: _Probe, state: State, name: str, steps: Floats) -> Iterator[dict[str, Any]]:
    outcomes = [_Outcome(None, [])] * len(state.rows)

    def judge(row: int) -> None:
        outcomes[row] = probe.outcome(state.take(slice(row, row + 1)), name, steps, {})

    run_all(judge, range(len(outcomes) if len(steps) > 1 else 0), probe.threads)
    labels = probe.scene.variables[name].domain.labels
    pairs = Counter(pair for outcome in outcomes for pair in outcome.twins).most_common(2)
    shown = [" and ".join(labels[int(steps[i])] if labels else f"{steps[i]:.4g}" for i in pair) for pair, _ in pairs]
    for kind in _UNSEEN, _INDIRECT, _TWINNED:
        rows = np.array([outcome.kind == kind for outcome in outcomes], bool)
        details = [f"such as {', or '.join(shown)}"] * (kind == _TWINNED)
        details += itertools.islice(_explanations(probe, state, name, steps, rows, kind), 1)
        yield from _flaw(name, kind, rows, "; ".join(details))


def _explanations(
    probe: _Probe, state: State, name: str, steps: Floats, rows: NDArray[np.bool_], kind: str
) -> Iterator[str]:
    """Labels of another variable that mark these rows and no others, those with the fewest labels first.

    Among few rows, many do so by chance. So one counts only if another of its labels takes the flaw from a row.
    """
    if rows.all() or not rows.any():
        return
    for other, column in sorted(state.columns(probe.scene).items(), key=lambda item: len(np.unique(item[1]))):
        labels, marks = probe.scene.variables[other].domain.labels, np.unique(column[rows])
        if labels and other != name and np.array_equal(np.isin(column, marks), rows):
            with suppress(SpecError):  # As in `_effects_show`.
                row = state.take(np.flatnonzero(rows)[:1])
                if probe.outcome(row, name, steps, {other: column[rows.argmin()]}).kind != kind:
                    yield f"where {other} is {' or '.join(labels[int(mark)] for mark in marks)}"


def _are_same(images: NDArray[Any]) -> NDArray[np.bool_]:
    """Whether each two rows are the same image."""
    flat = images.reshape(len(images), -1)
    varying = flat[:, (flat != flat[0]).any(axis=0)].astype(np.float64)
    varying -= varying[0]
    products = varying @ varying.T
    distances = products.diagonal() + products.diagonal()[:, None] - 2.0 * products
    same: NDArray[np.bool_] = distances <= (_SAME_IMAGE if flat.dtype == np.uint8 else 1e-10 * distances.max())
    return same


def _object_flaws(engine: Engine, state: State) -> Iterator[dict[str, Any]]:
    """The objects that the `mask` lacks or cuts off. One that a row leaves out, by `objectN_present`, is no flaw."""
    if "mask" not in engine.binding.renderer.outputs:
        return
    masked = engine.with_layers("mask")
    masked.prepare()
    state = state.take(slice(max(10, _BYTES // 16 // masked.binding.row_bytes)))
    masks = masked.render(state)["mask"]
    borders = np.concatenate([masks[:, 0], masks[:, -1], masks[:, :, 0], masks[:, :, -1]], axis=1)
    inputs = masked.binding.inputs(state.rows, state.values)
    declared = {int(match[1]) for name in inputs if (match := re.match(r"object(\d+)_", name))}
    for number in sorted({1, *declared, *np.unique(masks).tolist()} - {0}):
        unseen = (inputs.get(f"object{number}_present", 1.0) >= 0.5) & ~(masks == number).any(axis=(1, 2))
        yield from _flaw(f"object {number}", "is hidden or out of frame", np.asarray(unseen), "")
        yield from _flaw(f"object {number}", "is partly out of frame", np.asarray((borders == number).any(axis=1)), "")
