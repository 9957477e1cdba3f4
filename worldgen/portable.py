"""Elementary functions that give the same bits on every machine and for every array length.

NumPy's own pick their code by CPU and memory layout, and differ in the last bit. These use only operations that
IEEE 754 rounds exactly, and agree with the C library to about 1e-14. Callers silence NumPy's floating-point warnings.
"""

import math
from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from .columns import is_traced

Floats: TypeAlias = NDArray[np.float64]

# Constants split in two, so that a whole multiple of the first part is exact (the values are fdlibm's).
_LN2_HIGH, _LN2_LOW = 6.93147180369123816490e-01, 1.90821492927058770002e-10
_HALF_PI_HIGH, _HALF_PI_LOW = 1.57079632673412561417e00, 6.07710050650619224932e-11

# Taylor coefficients, highest power first.
_EXP = [1 / math.factorial(k) for k in range(13, -1, -1)]
_SINE = [(-1) ** k / math.factorial(2 * k + 1) for k in range(8, -1, -1)]
_COSINE = [(-1) ** k / math.factorial(2 * k) for k in range(8, -1, -1)]
_ARTANH = [1 / (2 * k + 1) for k in range(10, -1, -1)]


def maximum(a: Floats, b: Floats) -> Floats:
    """Of 0 and -0 it gives the second, as NumPy's does on x86 but not on ARM."""
    return np.where((a > b) | np.isnan(a), a, b)


def minimum(a: Floats, b: Floats) -> Floats:
    return np.where((a < b) | np.isnan(a), a, b)


def clip(x: Floats, low: Floats | float, high: Floats | float) -> Floats:
    """A value that equals an end is kept, with its sign. NumPy's choice there depends on the arguments' shapes."""
    return np.where(x < low, low, np.where(x > high, high, x))


def polynomial(coefficients: Sequence[float], x: Floats) -> Floats:
    result = coefficients[0] * x + coefficients[1]
    for coefficient in coefficients[2:]:
        result *= x
        result += coefficient
    return result


def exp(x: Floats) -> Floats:
    x = np.clip(x, -750.0, 750.0)
    doublings = np.rint(x / _LN2_HIGH)
    rest = x - doublings * _LN2_HIGH - doublings * _LN2_LOW
    result: Floats = np.ldexp(polynomial(_EXP, rest), doublings.astype(np.int32))
    return result


def log(x: Floats) -> Floats:
    mantissa, exponent = np.frexp(x)
    small = mantissa < math.sqrt(0.5)
    mantissa, exponent = mantissa + mantissa * small, exponent - small
    ratio = (mantissa - 1.0) / (mantissa + 1.0)
    result = exponent * _LN2_HIGH + (2.0 * ratio * polynomial(_ARTANH, ratio * ratio) + exponent * _LN2_LOW)
    return np.where((x > 0.0) & (x < np.inf), result, np.where(x == 0.0, -np.inf, np.sqrt(x)))


def sin(x: Floats, quarter_turns: int = 0) -> Floats:
    quarters = np.rint(x / _HALF_PI_HIGH)
    rest = x - quarters * _HALF_PI_HIGH - quarters * _HALF_PI_LOW
    quadrant = (quarters + quarter_turns) % 4
    value = np.where(quadrant % 2 == 0, rest * polynomial(_SINE, rest * rest), polynomial(_COSINE, rest * rest))
    # Far out, the reduction has too few digits left to mean anything.
    return np.where(np.abs(x) > 1e9, np.nan, np.where(quadrant < 2, value, -value))


def cos(x: Floats) -> Floats:
    return sin(x, quarter_turns=1)


def tan(x: Floats) -> Floats:
    return sin(x) / cos(x)


def sigmoid(x: Floats) -> Floats:
    return 1.0 / (1.0 + exp(-x))


def tanh(x: Floats) -> Floats:
    decay = exp(-2.0 * np.abs(x))
    return np.copysign((1.0 - decay) / (1.0 + decay), x)


def atan2(y: Floats, x: Floats) -> Floats:
    larger, smaller = np.maximum(np.abs(x), np.abs(y)), np.minimum(np.abs(x), np.abs(y))
    tangent = np.where(larger == 0.0, 0.0, smaller / larger)
    for _ in range(2):  # Each step halves the angle.
        tangent = tangent / (1.0 + np.sqrt(1.0 + tangent * tangent))
    angle = 4.0 * tangent * polynomial(_ARTANH, -tangent * tangent)
    angle = np.where(np.abs(y) > np.abs(x), math.pi / 2 - angle, angle)
    return np.copysign(np.where(x < 0.0, math.pi - angle, angle), y)


def power(base: Floats, exponent: Floats) -> Floats:
    """Whole exponents multiply, so that 2 ** 3 is exactly 8."""
    whole = (exponent == np.rint(exponent)) & (np.abs(exponent) < 2**31)
    remaining = np.where(whole, np.abs(exponent), 0.0).astype(np.int64)
    product: Any = np.where(np.isnan(base), np.nan, 1.0)
    square = base
    is_known = not is_traced(exponent)  # Or else every step is taken, since some row may need it.
    for _ in range(int(remaining.max(initial=0)).bit_length() if is_known else 31):
        product = np.where(remaining & 1, product * square, product)
        square, remaining = square * square, remaining >> 1
    product = np.where(exponent < 0.0, 1.0 / product, product)
    return np.where(whole, product, np.nan if is_known and whole.all() else exp(exponent * log(base)))
