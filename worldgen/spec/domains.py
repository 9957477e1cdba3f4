"""The values that a variable can take: a range, numeric levels, or labels.

In arrays a label is its position. A *discrete* domain has levels or labels; a *cyclic* one has a period; an *open* one
is a range with an infinite end.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from fractions import Fraction
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .. import portable
from ..columns import take
from ..errors import WorldgenError, listing, quoted, unknown, warn
from ..portable import Floats
from . import limits
from .nodes import NUMBER, Node

KEYS = ("range", "levels", "labels", "period")

# A written number names a level if it is within this share of the smallest step, so 0.82143 names 23/28.
_LEVEL_TOLERANCE = 1e-4
_SPACING_TOLERANCE = 0.05  # Of a step, so that 0, 0.33 and 0.67 are evenly spaced round a period of 1.
_ORDINARY_SIZE = 100.0


@dataclass(frozen=True)
class Domain:
    low: float
    high: float
    period: float | None = None
    levels: tuple[float, ...] = ()  # For labels: 0, 1, ...
    labels: tuple[str, ...] = ()
    written: tuple[float | str, ...] = field(default=(), compare=False)  # Listed levels, with any parameter's name.
    picks: str | None = None  # The collection, if the variable is a pick.
    among: str | None = None  # A pick's class: a variable, or else the name of one class.

    @cached_property
    def values(self) -> Floats:
        return np.array(self.levels)

    @cached_property
    def _midpoints(self) -> Floats:
        return (self.values[:-1] + self.values[1:]) / 2

    @cached_property
    def _tolerance(self) -> float:
        return _LEVEL_TOLERANCE * (float(np.diff(self.values).min()) if len(self.levels) > 1 else abs(self.low))

    @cached_property
    def _positions_of_labels(self) -> dict[str, int]:
        return {label: position for position, label in enumerate(self.labels)}

    @cached_property
    def numeric_labels(self) -> dict[float, int]:
        """The positions of the labels that are written as numbers."""
        return {float(label): position for position, label in enumerate(self.labels) if NUMBER.fullmatch(label)}

    @cached_property
    def is_whole_cycle(self) -> bool:
        """Whether levels go right round: the gap from the last to the first is no larger than the largest step."""
        if not self.period or len(self.levels) < 2:
            return False
        span = self.high - self.low
        return bool(self.period - span <= np.diff(self.values).max() + self._tolerance)

    @cached_property
    def is_even_cycle(self) -> bool:
        """Whether levels go right round in equal steps, so that moves along them form a cyclic group."""
        if not self.period or not self.is_whole_cycle:
            return False
        steps = (self.values - self.low) * len(self.levels) / self.period
        return bool(np.abs(steps - np.arange(len(steps))).max() <= _SPACING_TOLERANCE)

    @property
    def is_open(self) -> bool:
        return math.isinf(self.high - self.low)

    def loosened(self, share: float) -> tuple[float, float]:
        """The ends, each with room for rounding by this share of its size. A distant end gives the other no more."""
        ordinary = min(_ORDINARY_SIZE, max(abs(self.low), abs(self.high)))
        return self.low - share * max(abs(self.low), ordinary), self.high + share * max(abs(self.high), ordinary)

    def wrap(self, values: Floats) -> Floats:
        """Move cyclic values by whole periods to lie in the domain, or else as near to it as they can."""
        if self.period is None:
            return values
        start = self.low - (self.period - (self.high - self.low)) / 2
        wrapped = start + (values - start) % self.period
        wrapped = np.where(wrapped >= start + self.period, start, wrapped)  # The sum can round up.
        return np.where((values >= start) & (values < start + self.period), values, wrapped)

    def gaps(self, one: Floats, other: Floats) -> Floats:
        """The distances between values, the short way round on a cycle."""
        gap = np.abs(one - other)
        return np.minimum(gap, np.abs(self.period - gap)) if self.period else gap

    def clips(self, values: Floats, rounding: float = 1e-9) -> NDArray[np.bool_]:
        """Which values lie beyond the ends. Levels round a whole cycle have no ends."""
        if self.is_whole_cycle:
            return np.zeros(len(values), bool)
        wrapped, (low, high) = self.wrap(values), self.loosened(rounding)
        return (wrapped < low) | (wrapped > high)

    def fit(self, values: Floats) -> Floats:
        """Wrap, clip, and snap to the nearest level. A value halfway, to within rounding, goes to the level above."""
        if self.levels:
            return take(self.values, self.positions(self.wrap(values + 1e-5 * self._tolerance)))
        return portable.clip(self.wrap(values), self.low, self.high)

    def tidy(self, values: Floats) -> Floats:
        """Wrap or clip, and make exact the values that name a level. Those between levels stay there."""
        fitted = self.fit(values)
        values = self.wrap(values) if self.period else portable.clip(values, self.low, self.high)
        return np.where(np.abs(values - fitted) <= self._tolerance, fitted, values) if self.levels else values

    def positions(self, values: Floats) -> NDArray[np.int64]:
        """The positions of the nearest levels, or -1 in a range."""
        if not self.levels:
            return np.full(len(values), -1, np.int64)
        return np.searchsorted(self._midpoints, values)

    def find(self, value: str | float) -> int | None:
        """The position of the label or level that is written so."""
        if isinstance(value, str):
            return self._positions_of_labels.get(value)
        above = int(np.searchsorted(self.values, value - self._tolerance))
        return above if above < len(self.levels) and self.levels[above] <= value + self._tolerance else None

    def not_found(self, value: str | float) -> str:
        if self.labels:
            return unknown("label", value, self.labels)
        return f"{value:.10g} is not a level (levels: {listing(self.levels)})"

    def check_positions(self, name: str, given: Any) -> None:
        """Check for a position that looks like a label. With the labels 1, 2 and 3, the number 2 is that of label 3.

        An array holds positions, as a batch's do, and gets a warning. A number outside one is refused.
        """
        if not self.numeric_labels:
            return
        for number in dict.fromkeys(np.array(given, object).ravel().tolist()):
            if not isinstance(number, str) and self.numeric_labels.get(float(number), number) != number:
                meant, taken = self.labels[self.numeric_labels[float(number)]], self.labels[int(number)]
                advice = f"give labels as text, such as {meant!r}, or declare {name} with 'levels'"
                if not hasattr(given, "dtype"):
                    raise WorldgenError(
                        f"{name}: {number:g} could be the label {meant!r} or the position of {taken!r}; {advice}"
                    )
                warn(
                    f"{name}: the number {number:g} is taken as a position, and so gives the label {taken!r}. To be"
                    f" clear, {advice}"
                )
                return

    def position_at(self, node: Node) -> int:
        value = node.text() if self.labels else node.number()
        position = self.find(value)
        if position is None:
            raise node.error(self.not_found(value))
        return position

    def name_of(self, position: int) -> str:
        return str((self.labels or self.written or self.levels)[position])


def labelled(labels: tuple[str, ...]) -> Domain:
    return Domain(0.0, len(labels) - 1.0, levels=tuple(map(float, range(len(labels)))), labels=labels)


def read_domain(variable: Node, fields: Mapping[str, Node]) -> tuple[Domain, Node, dict[str, Any]]:
    """The domain among a variable's fields, the node that gives it, and its canonical form."""
    kinds = [key for key in fields if key in ("range", "levels", "labels")]
    if not kinds:
        raise variable.error("a variable needs one of 'range', 'levels' and 'labels'")
    if len(kinds) > 1:
        raise fields[kinds[1]].error(f"a variable has one domain, but this has both {kinds[0]!r} and {kinds[1]!r}")
    node = fields[kinds[0]]
    if kinds == ["labels"]:
        if "period" in fields:
            raise fields["period"].error("labels have no order, so they cannot have a period")
        labels = _read_labels(node)
        return labelled(labels), node, {"labels": list(labels)}

    levels: tuple[float, ...] = ()
    if kinds == ["levels"]:
        levels, written = _read_levels(node)
        low, high = levels[0], levels[-1]
    else:
        ends = node.pair("[low, high]")
        low, high = (end.end() for end in ends)
        if low >= high:
            raise node.error(f"the range's low end, {low:g}, must be below its high end, {high:g}")
        written = [end.canonical_number() for end in ends]
    canonical = {kinds[0]: written}
    period = None
    if "period" in fields:
        period = _read_period(fields["period"], low, high, bool(levels))
        canonical["period"] = fields["period"].canonical_number()
    return Domain(low, high, period, levels, written=tuple(written) if levels and node.is_list else ()), node, canonical


def _read_period(node: Node, low: float, high: float, discrete: bool) -> float:
    period = node.number()
    if math.isinf(high - low):
        raise node.error("a range with an infinite end cannot have a period")
    if period <= 0:
        raise node.error(f"the period must be above 0, not {period:g}")
    if high - low > period * (1 + 1e-9):
        raise node.error(f"the values {low:g} to {high:g} span more than the period, {period:g}")
    if discrete and high - low > period * (1 - 1e-9):
        raise node.error(f"the levels {low:g} and {high:g} are the same point of the cycle; leave one out")
    return period


def _counted(node: Node) -> list[Node]:
    items = node.items()
    if not 1 <= len(items) <= limits.LEVELS:
        raise node.error(f"expected from 1 to {limits.LEVELS:,} values, not {len(items):,}")
    return items


def _read_labels(node: Node) -> tuple[str, ...]:
    labels: dict[str, None] = {}
    for item in _counted(node):
        if item.line_of_text() in labels:
            raise item.error(f"the label {quoted(item.text())} appears twice")
        labels[item.text()] = None
    return tuple(labels)


def _read_levels(node: Node) -> tuple[tuple[float, ...], Any]:
    if node.is_mapping:
        fields = node.fields(("from", "to", "count"), required=("from", "to", "count"))
        first, last, count = fields["from"].number(), fields["to"].number(), fields["count"].integer(1, limits.LEVELS)
        if count == 1 and first != last:
            raise fields["count"].error("one level cannot be both 'from' and 'to'")
        # Exact in the decimals as written, so that the fourth of ten steps from 0 to 0.9 is 0.3.
        start, step = Fraction(repr(first)), (Fraction(repr(last)) - Fraction(repr(first))) / max(count - 1, 1)
        denominator = start.denominator * step.denominator  # Whole numbers are quicker than fractions.
        origin, stride = int(start * denominator), int(step * denominator)
        levels = tuple((origin + stride * position) / denominator for position in range(count))
        written: Any = {key: fields[key].canonical_number() for key in ("from", "to")}
        written["count"] = fields["count"].canonical_number() if fields["count"].names_parameter else count
        places = [fields["to"]] * count
    else:
        places = _counted(node)
        levels = tuple(item.number() for item in places)
        written = [item.canonical_number() for item in places]
    for before, level, place in zip(levels, levels[1:], places[1:], strict=False):
        if level - before <= 1e-12 * abs(level):
            hint = (
                " (decimals take a point, not a comma)" if node.is_list and all(map(float.is_integer, levels)) else ""
            )
            raise place.error(f"levels must increase, but {level:g} follows {before:g}{hint}")
    return levels, written
