"""Lanes of bytes that hold flags. Like the loads and stores of `lanes`, these do not check bounds."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from .lanes import WIDTH, _address, _mask

_BYTES = ir.VectorType(ir.IntType(8), WIDTH)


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


lacks = intrinsic(prefer_literal=True)(_lacks)
clear = intrinsic(_clear)
