"""Checked expressions, and their evaluation on columns of float64.

A truth value is 1 or 0 and a label is a position. NaN passes through everything that uses it, comparisons included, so
that an undefined step cannot hide in a result; the branch that `if`, `and`, `or` or `pick` does not take is not used.
"""

import itertools
from collections.abc import Callable, Mapping
from functools import reduce
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .. import portable
from ..columns import is_traced, take
from ..errors import Location, SpecError
from ..portable import Floats
from .networks import mlp
from .rectangles import shared_area

# Operations that no expression can name.
STRAIGHT_LERP, APART, MEMBER = "straight lerp", "apart", "member"


class Term(NamedTuple):
    """An `operation` applied to `arguments`; or a "constant" or "variable", which is in `leaf`."""

    operation: str
    arguments: tuple["Term", ...] = ()
    leaf: float | str = 0.0

    def variables(self) -> list[str]:
        if self.operation == "variable":
            return [str(self.leaf)]
        return [name for argument in self.arguments for name in argument.variables()]

    def conjuncts(self) -> list["Term"]:
        """The parts that `and` joins, at any depth."""
        return [part for own in self.arguments for part in own.conjuncts()] if self.operation == "and" else [self]

    def evaluate(self, columns: Mapping[str, Floats]) -> Floats:
        """One value for each row, or a single one if no variable is read."""
        if self.operation == "constant":
            return np.array([self.leaf], np.float64)
        if self.operation == "variable":
            return columns[str(self.leaf)]
        return _OPERATIONS[self.operation](*(argument.evaluate(columns) for argument in self.arguments))

    def folded(self) -> "Term":
        """Work out, once, each part that reads no variable. The caller silences NumPy's warnings."""
        term = self._replace(arguments=tuple(argument.folded() for argument in self.arguments))
        is_constant = term.arguments and all(argument.operation == "constant" for argument in term.arguments)
        return Term("constant", leaf=float(term.evaluate({})[0])) if is_constant else term


class Expression(NamedTuple):
    term: Term
    location: Location

    def evaluate(self, columns: Mapping[str, Floats], rows: NDArray[np.int64]) -> Floats:
        with np.errstate(all="ignore"):
            values = self.term.evaluate(columns)
        if len(values) != len(rows):
            values = values.repeat(len(rows))
        self.require(np.isfinite(values), "the result is not a finite number", columns, rows)
        return values

    def require(
        self, valid: NDArray[np.bool_], problem: str, columns: Mapping[str, Floats], rows: NDArray[np.int64]
    ) -> None:
        if not valid.all():
            first = int(valid.argmin())
            read = ", ".join(f"{name} = {columns[name][first]:g}" for name in dict.fromkeys(self.term.variables()))
            raise SpecError(f"{problem} in row {rows[first]}" + (f", where {read}" if read else ""), self.location)


def _close(a: Floats, b: Floats) -> NDArray[np.bool_]:
    """Whether values are equal to within rounding, so that 0.1 + 0.2 == 0.3."""
    tolerance = np.minimum(np.maximum(1e-12 * np.minimum(np.abs(a), np.abs(b)), 1e-12), 1e-3)
    close: NDArray[np.bool_] = (a == b) | (np.abs(a - b) <= tolerance)
    return close


def _comparison(less: bool, equal: bool, greater: bool) -> Callable[[Floats, Floats], Floats]:
    def compare(a: Floats, b: Floats) -> Floats:
        answer = np.where(_close(a, b), equal, np.where(a < b, less, greater))
        return np.where(np.isnan(a) | np.isnan(b), np.nan, answer)

    return compare


def _settled(x: Floats) -> Floats:
    """Make exact what is a whole number to within rounding, so that floor(0.3 / 0.1) is 3."""
    return np.where(_close(x, np.rint(x)), np.rint(x), x)


def _remainder(a: Floats, b: Floats) -> Floats:
    return np.where(_settled(a / b) % 1.0 == 0.0, 0.0, a % b)


def _lerp(start: Floats, end: Floats, share: Floats, period: Floats | None = None) -> Floats:
    """Interpolate, on a cycle by the short way, so that halfway from 350 to 10 degrees is 360."""
    distance = end - start if period is None else (end - start + period / 2.0) % period - period / 2.0
    return start + share * distance


def _straight_lerp(start: Floats, end: Floats, share: Floats, period: Floats) -> Floats:
    """Where the straight way is also the short one, it is rounded as that is: released rows depend on it."""
    is_short = (end - start >= -period / 2.0) & (end - start < period / 2.0)
    return np.where(is_short, _lerp(start, end, share, period), _lerp(start, end, share))


def are_too_near(squared_distance: Floats, least: Floats) -> NDArray[np.bool_]:
    """Whether two balls are nearer than `least`. There is room for values that were float32."""
    return squared_distance < (1.0 - 1e-5) * least * least


def _apart(gap: Floats, count: Floats, *parts: Floats) -> Floats:
    """Whether no two balls overlap. `parts` has each one's presence, radius and coordinates."""
    width = len(parts) // int(count[0])
    balls = [(parts[at] != 0.0, parts[at + 1], parts[at + 2 : at + width]) for at in range(0, len(parts), width)]
    overlap = np.zeros(1, bool)
    for (is_there, radius, centre), (is_too, other_radius, other) in itertools.combinations(balls, 2):
        squared = reduce(np.add, [(offset := a - b) * offset for a, b in zip(centre, other, strict=True)])
        overlap = (are_too_near(squared, radius + other_radius + gap) & is_there & is_too) | overlap
    return np.where(overlap, 0.0, 1.0)


def _choose(condition: Floats, if_true: Floats, if_false: Floats) -> Floats:
    return np.where(condition == 1.0, if_true, np.where(condition == 0.0, if_false, np.nan))


def _pick(positions: Floats, *options: Floats) -> Floats:
    chosen = positions.astype(np.intp)
    if all(len(option) == 1 and not is_traced(option) for option in options):
        return take(np.concatenate(options), chosen)
    columns = np.broadcast_arrays(positions, *options)
    return take(np.stack(columns[1:]), chosen, np.arange(len(chosen)))


# The functions of numbers that an expression may call, with the least and most arguments.
FUNCTIONS: dict[str, tuple[Callable[..., Floats], int, int | None]] = {
    "abs": (np.abs, 1, 1),
    "min": (lambda *values: reduce(portable.minimum, values), 2, None),
    "max": (lambda *values: reduce(portable.maximum, values), 2, None),
    "clip": (lambda value, low, high: portable.minimum(portable.maximum(value, low), high), 3, 3),
    "lerp": (_lerp, 3, 3),
    "floor": (lambda x: np.floor(_settled(x)), 1, 1),
    "round": (lambda x: np.rint(_settled(2.0 * x) / 2.0), 1, 1),
    "sqrt": (np.sqrt, 1, 1),
    "exp": (portable.exp, 1, 1),
    "log": (portable.log, 1, 1),
    "sin": (portable.sin, 1, 1),
    "cos": (portable.cos, 1, 1),
    "tan": (portable.tan, 1, 1),
    "tanh": (portable.tanh, 1, 1),
    "atan2": (portable.atan2, 2, 2),
    "sigmoid": (portable.sigmoid, 1, 1),
    "shared_area": (shared_area, 10, 10),
    "mlp": (mlp, 2, None),
}

_OPERATIONS: dict[str, Callable[..., Floats]] = {
    **{name: function for name, (function, _, _) in FUNCTIONS.items()},
    "+": np.add,
    "-": np.subtract,
    "*": np.multiply,
    "/": np.divide,
    "//": lambda a, b: np.floor(_settled(a / b)),
    "%": _remainder,
    "**": portable.power,
    "<": _comparison(True, False, False),
    "<=": _comparison(True, True, False),
    "==": _comparison(False, True, False),
    "!=": _comparison(True, False, True),
    ">=": _comparison(False, True, True),
    ">": _comparison(False, False, True),
    "not": lambda truth: 1.0 - truth,
    "and": lambda *truths: reduce(lambda a, b: np.where(a == 1.0, b, a), truths),
    "or": lambda *truths: reduce(lambda a, b: np.where(a == 0.0, b, a), truths),
    "sum": lambda *terms: reduce(np.add, terms),
    STRAIGHT_LERP: _straight_lerp,
    APART: _apart,
    MEMBER: lambda collection, *_: collection,  # As a label. The pick and its class are there to count as read.
    "if": _choose,
    "pick": _pick,
}
