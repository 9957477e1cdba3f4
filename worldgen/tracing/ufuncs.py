"""NumPy's elementwise functions and conversions, as steps of a trace. Arguments and results are numbers of steps."""

from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np

from .instructions import Op
from .record import Trace, UntraceableError

Rule: TypeAlias = Callable[..., int]  # Takes a trace and the arguments.

_SIGN, _EXPONENT_SHIFT = -(2**63), 52


def _one(op: Op) -> Rule:
    return lambda trace, *operands: trace.step(op, *operands)


def _swapped(op: Op) -> Rule:
    return lambda trace, a, b: trace.step(op, b, a)


def _absolute(trace: Trace, x: int) -> int:
    return trace.step(Op.AND, x, trace.constant(~_SIGN))


def _copysign(trace: Trace, x: int, sign: int) -> int:
    return trace.step(Op.OR, _absolute(trace, x), trace.step(Op.AND, sign, trace.constant(_SIGN)))


def _is_nan(trace: Trace, x: int) -> int:
    return trace.negated(trace.step(Op.EQUAL, x, x))


def _is_finite(trace: Trace, x: int) -> int:
    return trace.step(Op.LESS, _absolute(trace, x), trace.number(np.inf))


def _extreme(beats: Rule) -> Rule:
    """Of 0 and -0 it gives the second. NumPy's choice depends on the CPU, so no row rests on it."""
    return lambda trace, a, b: trace.step(Op.SELECT, trace.step(Op.OR, beats(trace, a, b), _is_nan(trace, a)), a, b)


def _integer_subtract(trace: Trace, a: int, b: int) -> int:
    return trace.step(Op.INTEGER_ADD, a, trace.step(Op.INTEGER_MULTIPLY, b, trace.constant(-1)))


def frexp(trace: Trace, x: int) -> tuple[int, int]:
    """From the bits, once a subnormal number has been scaled up."""
    size = _absolute(trace, x)
    is_tiny = trace.step(Op.LESS, size, trace.number(2.0**-1022))
    scaled = trace.step(Op.SELECT, is_tiny, trace.step(Op.MULTIPLY, x, trace.number(2.0**54)), x)
    biased = trace.step(Op.SHIFT_RIGHT, _absolute(trace, scaled), numbers=(_EXPONENT_SHIFT,))
    bias = trace.step(Op.SELECT, is_tiny, trace.constant(-1022 - 54), trace.constant(-1022))
    fraction = trace.step(Op.AND, scaled, trace.constant(_SIGN | 2**_EXPONENT_SHIFT - 1))
    is_ordinary = trace.step(Op.AND, _is_finite(trace, x), trace.step(Op.LESS, trace.number(0.0), size))
    return (
        trace.step(Op.SELECT, is_ordinary, trace.step(Op.OR, fraction, trace.number(0.5)), x),
        trace.step(Op.AND, is_ordinary, trace.step(Op.INTEGER_ADD, biased, bias)),
    )


_BITWISE: dict[Any, Rule] = {np.bitwise_and: _one(Op.AND), np.bitwise_or: _one(Op.OR), np.bitwise_xor: _one(Op.XOR)}
_INTEGER: dict[Any, Rule] = {
    **_BITWISE,
    np.add: _one(Op.INTEGER_ADD),
    np.subtract: _integer_subtract,
    np.multiply: _one(Op.INTEGER_MULTIPLY),
}
_TRUTH: dict[Any, Rule] = {**_BITWISE, np.invert: Trace.negated}
_FLOAT: dict[Any, Rule] = {
    np.add: _one(Op.ADD),
    np.subtract: _one(Op.SUBTRACT),
    np.multiply: _one(Op.MULTIPLY),
    np.divide: _one(Op.DIVIDE),
    np.remainder: _one(Op.REMAINDER),
    np.sqrt: _one(Op.SQRT),
    np.rint: _one(Op.RINT),
    np.floor: _one(Op.FLOOR),
    np.ldexp: _one(Op.LDEXP),
    np.less: _one(Op.LESS),
    np.less_equal: _one(Op.LESS_EQUAL),
    np.greater: _swapped(Op.LESS),
    np.greater_equal: _swapped(Op.LESS_EQUAL),
    np.equal: _one(Op.EQUAL),
    np.not_equal: lambda trace, a, b: trace.negated(trace.step(Op.EQUAL, a, b)),
    np.negative: lambda trace, x: trace.step(Op.XOR, x, trace.constant(_SIGN)),
    np.absolute: _absolute,
    np.copysign: _copysign,
    np.isnan: _is_nan,
    np.isfinite: _is_finite,
    np.minimum: _extreme(_one(Op.LESS)),
    np.maximum: _extreme(_swapped(Op.LESS)),
}


def _exact_float(trace: Trace, x: int) -> int:
    """An integer as a float. One that is too large for that stops the kernel."""
    number = trace.step(Op.TO_FLOAT, x)
    trace.require(trace.step(Op.LESS, _absolute(trace, number), trace.number(2.0**53)))
    return number


def _as_floats(rule: Rule) -> Rule:
    return lambda trace, a, b: rule(trace, _exact_float(trace, a), _exact_float(trace, b))


_COMPARISONS = np.less, np.less_equal, np.greater, np.greater_equal, np.equal, np.not_equal
_SIGNED: dict[Any, Rule] = {
    **_INTEGER,
    **{ufunc: _as_floats(_FLOAT[ufunc]) for ufunc in _COMPARISONS},
    np.remainder: _as_floats(lambda trace, a, b: trace.step(Op.TO_INTEGER, trace.step(Op.REMAINDER, a, b))),
}
_UNSIGNED: dict[Any, Rule] = {
    **_INTEGER,
    np.not_equal: lambda trace, a, b: converted(trace, trace.step(Op.XOR, a, b), "i", "b"),
}
# By the kind of the first argument, after NumPy's promotion.
RULES = {"b": _TRUTH, "i": _SIGNED, "u": _UNSIGNED, "f": _FLOAT}


def converted(trace: Trace, x: int, source: str, target: str) -> int:
    """Between kinds. Every integer has 64 bits here, so a narrower one must not overflow."""
    match source + target:
        case "ff" | "bb" | "ii" | "uu" | "iu" | "ui":
            return x
        case "bf":
            return trace.step(Op.AND, x, trace.number(1.0))
        case "bi":
            return trace.step(Op.AND, x, trace.constant(1))
        case "if":
            return trace.step(Op.TO_FLOAT, x)
        case "fi":
            return trace.step(Op.TO_INTEGER, x)
        case "ib":
            return trace.negated(trace.step(Op.EQUAL, trace.step(Op.TO_FLOAT, x), trace.number(0.0)))
    raise UntraceableError(f"it converts the kind {source} to {target}")
