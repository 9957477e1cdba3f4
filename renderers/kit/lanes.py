"""Sixteen float32 values as one Numba value, so that a kernel reads as scalar code and runs as SIMD code.

`+ - * /` and comparisons work between *lanes* and numbers; a number is rounded to float32 and repeated. A comparison
gives a *mask*, which `& | ~`, `where` and `bits` take. Each operation is one IEEE operation per lane, in the written
order, so results are the same on every CPU. Loads and stores do not check bounds.
"""

import operator
from collections.abc import Callable, Iterable
from functools import reduce
from typing import Any, TypeAlias

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable
from numpy.typing import NDArray

from .bare import Bare, element_address

WIDTH = 16

Lanes: TypeAlias = Any
Plane: TypeAlias = NDArray[np.float32]  # What lanes are loaded from and stored to.
Emitter: TypeAlias = Callable[..., Any]  # (LLVM builder, *LLVM values) -> LLVM value

_INT = ir.IntType(32)
_FLOATS = ir.VectorType(ir.FloatType(), WIDTH)
_INTS = ir.VectorType(_INT, WIDTH)
_QUAD = ir.VectorType(ir.FloatType(), 4)
_BYTES = ir.VectorType(ir.IntType(8), WIDTH)


class _Vector(types.Type):  # type: ignore[misc]
    pass


_lanes = _Vector("worldgen.lanes")
_mask = _Vector("worldgen.mask")


@register_model(_Vector)
class _VectorModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, kind: Any) -> None:
        super().__init__(manager, kind, _FLOATS if kind == _lanes else ir.VectorType(ir.IntType(1), WIDTH))


def _shuffle(builder: Any, vector: Any, order: list[int]) -> Any:
    return builder.shuffle_vector(vector, vector, ir.Constant(ir.VectorType(_INT, len(order)), order))


def _widened(context: Any, builder: Any, kind: Any, value: Any) -> Any:
    if isinstance(kind, _Vector):
        return value
    number = context.cast(builder, value, kind, types.float32)
    return _shuffle(builder, builder.insert_element(_FLOATS(None), number, _INT(0)), [0] * WIDTH)


def _lowering(emit: Emitter) -> Callable[..., Any]:
    """Numba's form of an emitter whose operands are vectors, with numbers turned into lanes."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return emit(builder, *(_widened(context, builder, *pair) for pair in zip(signature.args, values, strict=True)))

    return lower


def _define_operator(symbol: Callable[..., Any], result: Any, emit: Emitter) -> None:
    def typer(a: Any, b: Any) -> Any:
        return result if isinstance(a, _Vector) or isinstance(b, _Vector) else None

    type_callable(symbol)(lambda _: typer)
    for operands in (_Vector, _Vector), (_Vector, types.Number), (types.Number, _Vector):
        lower_builtin(symbol, *operands)(_lowering(emit))


def _comparison(sign: str) -> Emitter:
    return lambda builder, a, b: builder.fcmp_ordered(sign, a, b)


_define_operator(operator.add, _lanes, ir.IRBuilder.fadd)
_define_operator(operator.sub, _lanes, ir.IRBuilder.fsub)
_define_operator(operator.mul, _lanes, ir.IRBuilder.fmul)
_define_operator(operator.truediv, _lanes, ir.IRBuilder.fdiv)
_define_operator(operator.and_, _mask, ir.IRBuilder.and_)
_define_operator(operator.or_, _mask, ir.IRBuilder.or_)
_define_operator(operator.le, _mask, _comparison("<="))
_define_operator(operator.ge, _mask, _comparison(">="))
_define_operator(operator.lt, _mask, _comparison("<"))
_define_operator(operator.gt, _mask, _comparison(">"))
_define_operator(operator.eq, _mask, _comparison("=="))
type_callable(operator.invert)(lambda _: lambda a: _mask if a == _mask else None)
lower_builtin(operator.invert, _Vector)(_lowering(ir.IRBuilder.not_))


def _function(result: Any, arity: int, emit: Emitter) -> Callable[..., Any]:
    lower = _lowering(emit)
    typers = {
        1: lambda _, a: (result(a), lower),
        2: lambda _, a, b: (result(a, b), lower),
        3: lambda _, a, b, c: (result(a, b, c), lower),
    }
    function: Callable[..., Any] = intrinsic(typers[arity])
    return function


def _llvm(name: str) -> Emitter:
    def emit(builder: Any, *values: Any) -> Any:
        kind = ir.FunctionType(_FLOATS, [_FLOATS] * len(values))
        return builder.call(cgutils.get_or_insert_function(builder.module, kind, f"llvm.{name}.v{WIDTH}f32"), values)

    return emit


def _extreme(sign: str) -> Emitter:
    return lambda builder, a, b: builder.select(builder.fcmp_ordered(sign, a, b), a, b)


def _reduction(combine: Emitter) -> Emitter:
    def emit(builder: Any, vector: Any) -> Any:
        while (count := vector.type.count) > 1:
            halves = (_shuffle(builder, vector, list(range(start, start + count // 2))) for start in (0, count // 2))
            vector = combine(builder, *halves)
        return builder.extract_element(vector, _INT(0))

    return emit


def _emit_bits(builder: Any, mask: Any) -> Any:
    return builder.zext(builder.bitcast(mask, ir.IntType(WIDTH)), ir.IntType(64))


repeat = _function(_lanes, 1, lambda _, number: number)
count_from = _function(_lanes, 1, lambda builder, start: builder.fadd(start, _FLOATS([*map(float, range(WIDTH))])))
sqrt = _function(_lanes, 1, _llvm("sqrt"))
absolute = _function(_lanes, 1, _llvm("fabs"))
copysign = _function(_lanes, 2, _llvm("copysign"))
minimum = _function(_lanes, 2, _extreme("<"))  # The second operand, if either is NaN; likewise `maximum`.
maximum = _function(_lanes, 2, _extreme(">"))
# `maximum(x, 0.0)`, which LLVM would turn into two instructions.
positive = _function(_lanes, 1, lambda builder, x: _llvm("maxnum")(builder, x, _FLOATS(None)))
where = _function(_lanes, 3, ir.IRBuilder.select)
bits = _function(types.int64, 1, _emit_bits)  # Bit i is set where lane i of a mask is.
least = _function(types.float32, 1, _reduction(_extreme("<")))
greatest = _function(types.float32, 1, _reduction(_extreme(">")))
total = _function(types.float32, 1, _reduction(ir.IRBuilder.fadd))
# Towards zero, for numbers that an int32 holds.
truncated = _function(_lanes, 1, lambda builder, x: builder.sitofp(builder.fptosi(x, _INTS), _FLOATS))


def _emit_inverse_root(builder: Any, x: Any) -> Any:
    """Two of Newton's steps from a guess at the bits (Lomont 2003). The processors' own estimates differ."""
    halved = builder.lshr(builder.bitcast(x, _INTS), _INTS([1] * WIDTH))
    y, half = (
        builder.bitcast(builder.sub(_INTS([0x5F375A86] * WIDTH), halved), _FLOATS),
        builder.fmul(x, _FLOATS([0.5] * WIDTH)),
    )
    for _ in range(2):
        y = builder.fmul(y, builder.fsub(_FLOATS([1.5] * WIDTH), builder.fmul(builder.fmul(half, y), y)))
    return y


# 1 / sqrt(x) for positive x, up to five millionths too small, in a quarter of the time.
inverse_root = _function(_lanes, 1, _emit_inverse_root)


def constant(values: Iterable[float]) -> Callable[[], Lanes]:
    """A function for kernels, which gives these values as lanes."""
    vector = _FLOATS([*map(float, values)])
    function: Callable[[], Lanes] = intrinsic(lambda _: (_lanes(), lambda *_: vector))
    return function


def rearrangement(order: Iterable[int]) -> Callable[[Lanes, Lanes], Lanes]:
    """A function for kernels, which picks from two operands. Positions from WIDTH on are those of the second."""
    positions = _INTS([*order])
    return _function(_lanes, 2, lambda builder, a, b: builder.shuffle_vector(a, b, positions))


evens, odds = (rearrangement(range(start, 2 * WIDTH, 2)) for start in range(2))


def bit_field(lowest: int, count: int) -> Callable[[Lanes], Lanes]:
    """A function for kernels, which reads `count` of each lane's bits as a whole number."""

    def emit(builder: Any, packed: Any) -> Any:
        shifted = builder.lshr(builder.bitcast(packed, _INTS), _INTS([lowest] * WIDTH))
        return builder.sitofp(builder.and_(shifted, _INTS([2**count - 1] * WIDTH)), _FLOATS)

    return _function(_lanes, 1, emit)


def packing(count: int) -> Callable[[Lanes, Lanes, Lanes], Lanes]:
    """A function for kernels, which puts three whole numbers of `count` bits into each lane, the first lowest."""

    def emit(builder: Any, *fields: Any) -> Any:
        shifted = (
            builder.shl(builder.fptosi(each, _INTS), _INTS([count * i] * WIDTH)) for i, each in enumerate(fields)
        )
        return builder.bitcast(reduce(builder.or_, shifted), _FLOATS)

    return _function(_lanes, 3, emit)


def _trailing_zeros(_: Any, word: Any) -> Any:
    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.cttz(values[0], cgutils.false_bit)

    return types.int64(types.int64), lower


trailing_zeros = intrinsic(_trailing_zeros)


def _address(context: Any, builder: Any, signature: Any, values: Any, pointee: Any) -> Any:
    """Of `array[row, column]`, which are the call's first three arguments."""
    kind = signature.args[0]
    index = [context.cast(builder, values[i], signature.args[i], types.intp) for i in (1, 2)]
    if isinstance(kind, Bare):
        return builder.bitcast(element_address(builder, values[0], *index), pointee.as_pointer())
    array = context.make_array(kind)(context, builder, values[0])
    return builder.bitcast(cgutils.get_item_pointer(context, builder, kind, array, index), pointee.as_pointer())


def _load(_: Any, plane: Any, row: Any, column: Any) -> Any:
    """`plane[row, column : column + WIDTH]` of a float32 array."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(_address(context, builder, signature, values, _FLOATS), align=4)

    return _lanes(plane, row, column), lower


def _store(_: Any, plane: Any, row: Any, column: Any, lanes: Any) -> Any:
    """`plane[row, column : column + WIDTH] = lanes` of a float32 array."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> None:
        builder.store(values[3], _address(context, builder, signature, values, _FLOATS), align=4)

    return types.void(plane, row, column, lanes), lower


def _store_pixels(_: Any, image: Any, row: Any, column: Any, colour: Any) -> Any:
    """Round three lanes of 0 to 255, and interleave them into `image[row, column : column + 3 * WIDTH]` of uint8."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> None:
        words = _INTS(None)
        for position, channel in enumerate(cgutils.unpack_tuple(builder, values[3])):
            level = builder.fptosi(builder.fadd(channel, _FLOATS([0.5] * WIDTH)), _INTS)
            words = builder.or_(words, builder.shl(level, _INTS([8 * position] * WIDTH)))
        padded = builder.bitcast(words, ir.VectorType(ir.IntType(8), 4 * WIDTH))
        # Shuffles across 16-byte blocks are slow. So each block moves its four pixels to its front, and is stored over
        # the rest of the one before. The last goes in two pieces, so as to write nothing beyond the pixels.
        order = sorted(range(4 * WIDTH), key=lambda byte: (byte // 16, byte % 4 == 3))
        blocks = builder.bitcast(_shuffle(builder, padded, order), _INTS)
        start = _address(context, builder, signature, values, _INT)
        for piece in [0, 1, 2, 3], [4, 5, 6, 7], [8, 9, 10, 11], [12, 13], [14]:
            part, address = _shuffle(builder, blocks, piece), builder.gep(start, [_INT(piece[0] - piece[0] // 4)])
            builder.store(part, builder.bitcast(address, part.type.as_pointer()), align=1)

    return types.void(image, row, column, colour), lower


def _prefetch(_: Any, plane: Any, row: Any, column: Any) -> Any:
    """Start to bring `plane[row, column]` into the processor's cache. It may lie outside the array."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> None:
        address = _address(context, builder, signature, values, ir.IntType(8))
        kind = ir.FunctionType(ir.VoidType(), [address.type, _INT, _INT, _INT])
        reading, into_the_second_level, data = _INT(0), _INT(2), _INT(1)
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(function, [address, reading, into_the_second_level, data])

    return types.void(plane, row, column), lower


prefetch = intrinsic(_prefetch)
load = intrinsic(_load)
store = intrinsic(_store)
store_pixels = intrinsic(_store_pixels)


def _joined(builder: Any, pieces: list[Any]) -> Any:
    while len(pieces) > 1:
        count = 2 * pieces[0].type.count
        order = ir.VectorType(_INT, count)([*range(count)])
        pieces = [builder.shuffle_vector(a, b, order) for a, b in zip(pieces[::2], pieces[1::2], strict=True)]
    return pieces[0]


def _quad_addresses(context: Any, builder: Any, signature: Any, values: Any) -> list[Any]:
    start = _address(context, builder, signature, values, ir.FloatType())
    step = context.cast(builder, values[3], signature.args[3], types.intp)
    addresses = (builder.gep(start, [builder.mul(step, step.type(quad))]) for quad in range(WIDTH // 4))
    return [builder.bitcast(address, _QUAD.as_pointer()) for address in addresses]


def _load_quads(_: Any, plane: Any, row: Any, column: Any, step: Any) -> Any:
    """Four runs of four values, from `plane[row, column]` on, and `step` values apart in memory."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        addresses = _quad_addresses(context, builder, signature, values)
        return _joined(builder, [builder.load(address, align=4) for address in addresses])

    return _lanes(plane, row, column, step), lower


def _store_quads(_: Any, plane: Any, row: Any, column: Any, step: Any, lanes: Any) -> Any:
    """The reverse of `load_quads`."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> None:
        for quad, address in enumerate(_quad_addresses(context, builder, signature, values)):
            builder.store(_shuffle(builder, values[4], [*range(4 * quad, 4 * quad + 4)]), address, align=4)

    return types.void(plane, row, column, step, lanes), lower


def _gather(_: Any, plane: Any, row: Any, column: Any, steps: Any, stride: Any, offsets: Any) -> Any:
    """For each lane, the four values that start `steps * stride + offsets` beyond `plane[row, column]`.

    The last three are lanes or numbers, and their fractions are dropped. A gather costs about as much as a hundred
    additions.
    """

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        start = _address(context, builder, signature, values, ir.FloatType())
        wide = (_widened(context, builder, signature.args[i], values[i]) for i in (3, 4, 5))
        count, length, rest = (builder.fptosi(each, _INTS) for each in wide)
        indices = builder.add(builder.mul(count, length), rest)
        addresses = (builder.gep(start, [builder.extract_element(indices, _INT(lane))]) for lane in range(WIDTH))
        quads = [builder.load(builder.bitcast(address, _QUAD.as_pointer()), align=4) for address in addresses]

        def woven(a: Any, b: Any, *order: int) -> Any:
            positions = [block + place % 4 + WIDTH * (place // 4) for block in range(0, WIDTH, 4) for place in order]
            return builder.shuffle_vector(a, b, _INTS(positions))

        a, b, c, d = (_joined(builder, quads[first::4]) for first in range(4))
        pairs = [(woven(a, b, *order), woven(c, d, *order)) for order in ((0, 4, 1, 5), (2, 6, 3, 7))]
        fields = [woven(*pair, *order) for pair in pairs for order in ((0, 1, 4, 5), (2, 3, 6, 7))]
        return context.make_tuple(builder, signature.return_type, fields)

    return types.UniTuple(_lanes, 4)(plane, row, column, steps, stride, offsets), lower


load_quads = intrinsic(_load_quads)
store_quads = intrinsic(_store_quads)
gather = intrinsic(_gather)


def _store_bytes(_: Any, plane: Any, row: Any, column: Any, lanes: Any) -> Any:
    """`plane[row, column : column + WIDTH] = lanes` of a uint8 array, from whole numbers."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> None:
        narrow = builder.trunc(builder.fptosi(values[3], _INTS), _BYTES)
        builder.store(narrow, _address(context, builder, signature, values, narrow.type), align=1)

    return types.void(plane, row, column, lanes), lower


def _lacks(_: Any, plane: Any, row: Any, column: Any, flags: Any) -> Any:
    """The mask `plane[row, column : column + WIDTH] & flags == 0`, of a uint8 array and constant flags."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        loaded = builder.load(_address(context, builder, signature, values, _BYTES), align=1)
        return builder.icmp_unsigned("==", builder.and_(loaded, _BYTES([flags.literal_value] * WIDTH)), _BYTES(None))

    return _mask(plane, row, column, flags), lower


def _clear(_: Any, plane: Any, row: Any, column: Any) -> Any:
    """`plane[row, column : column + WIDTH] = 0` of a uint8 array."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> None:
        builder.store(_BYTES(None), _address(context, builder, signature, values, _BYTES), align=1)

    return types.void(plane, row, column), lower


store_bytes = intrinsic(_store_bytes)
lacks = intrinsic(prefer_literal=True)(_lacks)
clear = intrinsic(_clear)
# Does nothing, but LLVM will not fuse operations across it. It would turn a load, a `where` and a store to the same
# place into one masked store, which is ten times slower on AMD processors.
fence = _function(_lanes, 1, _llvm("arithmetic.fence"))


def _load_bytes(_: Any, plane: Any, row: Any, column: Any) -> Any:
    """The reverse of `store_bytes`."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.uitofp(builder.load(_address(context, builder, signature, values, _BYTES), align=1), _FLOATS)

    return _lanes(plane, row, column), lower


def _load_pixels(_: Any, image: Any, row: Any, column: Any) -> Any:
    """The reverse of `store_pixels`."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        address = _address(context, builder, signature, values, ir.VectorType(ir.IntType(8), 3 * WIDTH))
        pixels = builder.load(address, align=1)
        channels = (_shuffle(builder, pixels, [*range(channel, 3 * WIDTH, 3)]) for channel in range(3))
        return context.make_tuple(builder, signature.return_type, [builder.uitofp(each, _FLOATS) for each in channels])

    return types.UniTuple(_lanes, 3)(image, row, column), lower


def _carry_down(_: Any, plane: Any, row: Any, column: Any) -> Any:
    """Of a float64 array: add `plane[row, column : column + WIDTH]` to the next row, clear it, and give it as lanes."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        doubles = ir.VectorType(ir.DoubleType(), WIDTH)
        here = _address(context, builder, signature, values, doubles)
        next_row = builder.add(values[1], values[1].type(1))
        below = _address(context, builder, signature, (values[0], next_row, values[2]), doubles)
        carried = builder.load(here, align=8)
        builder.store(builder.fadd(builder.load(below, align=8), carried), below, align=8)
        builder.store(doubles(None), here, align=8)
        return builder.fptrunc(carried, _FLOATS)

    return _lanes(plane, row, column), lower


carry_down = intrinsic(_carry_down)
load_bytes = intrinsic(_load_bytes)
load_pixels = intrinsic(_load_pixels)
