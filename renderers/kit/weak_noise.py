"""The same pixel noise without its table, which is too large for a processor's fastest cache.

A draw is 16 random bits: a sign, and a *rank* among the positive quantiles. Weak noise moves a byte by a few levels at
most, so the move is a staircase in the rank. Counting the *steps* below many ranks at once takes a few instructions.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic
from numpy.typing import NDArray

from worldgen.compiling import device

from .words import INCREMENT, LAST_SHIFT, ROUNDS

RUN = 64  # The bytes that are done at once.

_ROUNDING = 2.0**-17  # The most that float32 moves a number below 256.
_WORDS, _SHORTS, _BYTES = (ir.VectorType(ir.IntType(bits), RUN * 16 // max(bits, 16)) for bits in (64, 16, 8))


@device
def find_steps(gain: np.float32, quantiles: NDArray[np.int16], steps: NDArray[np.int16]) -> int:
    """Fill `steps` with the last rank of each move, from 0 levels on, and count them.

    Returns -1 if there are too many, or if a move is so near half a level that its rounding depends on the byte.
    """
    middle = len(quantiles) // 2
    for step in range(len(steps)):
        halfway, last, stride = step + 0.5, middle, middle // 2
        while stride:
            last += stride if gain * np.float32(quantiles[last + stride]) < halfway else 0
            stride //= 2
        if halfway - gain * np.float32(quantiles[last]) <= _ROUNDING:
            return -1
        if last == len(quantiles) - 1:
            return step
        if gain * np.float32(quantiles[last + 1]) - halfway <= _ROUNDING:
            return -1
        steps[step] = last - middle
    return -1


def _repeated(builder: Any, kind: Any, value: Any) -> Any:
    first = builder.insert_element(kind(None), value, ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), kind.count)(None))


def _draws(builder: Any, seed: Any, start: Any) -> Any:
    """`random_word` for each four bytes of the run from `start`, cut into 16-bit draws."""
    first = builder.add(seed, builder.mul(builder.lshr(start, start.type(2)), start.type(INCREMENT)))
    further = _WORDS([position * INCREMENT % 2**64 for position in range(1, _WORDS.count + 1)])
    words = builder.add(_repeated(builder, _WORDS, first), further)
    for shift, factor in ROUNDS:
        words = builder.mul(builder.xor(words, builder.lshr(words, _WORDS(shift))), _WORDS(factor))
    return builder.bitcast(builder.xor(words, builder.lshr(words, _WORDS(LAST_SHIFT))), _SHORTS)


def _add_to_run(_: Any, image: Any, start: Any, seed: Any, steps: Any, count: Any) -> Any:
    """Add noise to `image[start : start + RUN]`, given the first `count` of `steps`."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> None:
        def address(argument: int, index: Any) -> Any:
            array = context.make_array(signature.args[argument])(context, builder, values[argument])
            return builder.gep(array.data, [index])

        centred = builder.xor(_draws(builder, values[2], values[1]), _SHORTS(-(2**15)))
        sign = builder.ashr(centred, _SHORTS(15))  # 0 or -1.
        rank, move = builder.xor(centred, sign), cgutils.alloca_once_value(builder, _SHORTS(0))
        with cgutils.for_range(builder, values[4]) as loop:
            above = builder.icmp_signed(">", rank, _repeated(builder, _SHORTS, builder.load(address(3, loop.index))))
            builder.store(builder.add(builder.load(move), builder.zext(above, _SHORTS)), move)
        run = builder.bitcast(address(0, values[1]), _BYTES.as_pointer())
        signed_move = builder.sub(builder.xor(builder.load(move), sign), sign)
        levels = builder.add(builder.zext(builder.load(run, align=1), _SHORTS), signed_move)
        for beyond, end in ("<", _SHORTS(0)), (">", _SHORTS(255)):
            levels = builder.select(builder.icmp_signed(beyond, levels, end), end, levels)
        builder.store(builder.trunc(levels, _BYTES), run, align=1)

    return types.void(image, types.int64, types.uint64, steps, types.int64), lower


add_to_run = intrinsic(_add_to_run)
