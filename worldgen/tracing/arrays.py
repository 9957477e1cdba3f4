"""An array that records what NumPy is asked to do with it.

It stands for one row, so its axis of rows has length 1. Its cells are numbers of steps, in an ordinary array, which
gives it NumPy's broadcasting, views and assignment. Whatever it cannot record raises a TypeError.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache, partial, reduce
from itertools import accumulate
from typing import Any, Literal, NoReturn

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin
from numpy.typing import NDArray

from . import ufuncs
from .instructions import Op
from .record import Trace, UntraceableError

_BOOL, _INTEGER, _FLOAT = np.dtype(bool), np.dtype(np.int64), np.dtype(np.float64)
_PAIRWISE = 8


class Traced(NDArrayOperatorsMixin):
    def __init__(self, trace: Trace, steps: Any, dtype: Any) -> None:
        self.traced_in = trace
        self.steps: NDArray[np.int64] = np.asarray(steps, np.int64)
        self.dtype = np.dtype(dtype)
        if self.dtype.kind == "f" and self.dtype != _FLOAT:
            raise UntraceableError("it rounds to fewer bits")

    @classmethod
    def loaded(cls, trace: Trace, slot: int, array: NDArray[Any]) -> "Traced":
        """It stands for this array, which the kernel will find in that slot. Its `order` is "F"."""
        steps = [trace.step(Op.LOAD, numbers=(slot, column)) for column in range(math.prod(array.shape[1:]))]
        return cls(trace, np.array(steps)[:, None].T if array.ndim == 2 else steps, array.dtype)

    def stored(self, slot: int) -> list[int]:
        """The steps that write it to the array in that slot."""
        (row,) = self.steps.reshape(len(self), math.prod(self.shape[1:])).tolist()
        return [self.traced_in.step(Op.STORE, step, numbers=(slot, column)) for column, step in enumerate(row)]

    def like(self, values: Any) -> "Traced":
        """The values, which may be a plain array, in this one's trace."""
        return Traced(self.traced_in, self._steps_of(values, values.dtype), values.dtype)

    @property
    def order(self) -> Literal["C", "F"]:
        """As it would be with more rows: "F" if it is the transpose of an array that has a line for each column."""
        return "F" if self.steps.strides == (self.steps.itemsize,) * 2 else "C"

    @property
    def shape(self) -> tuple[int, ...]:
        return self.steps.shape

    @property
    def T(self) -> "Traced":
        return self._with(self.steps.T)

    def __len__(self) -> int:
        return len(self.steps)

    def __iter__(self) -> Iterator["Traced"]:
        return map(self._with, self.steps)

    def __getitem__(self, index: Any) -> "Traced":
        return self._with(self.steps[index])

    def __setitem__(self, index: Any, values: Any) -> None:
        self.steps[index] = self._steps_of(values, self.dtype)

    def __array__(self, *_: Any, **__: Any) -> NoReturn:
        raise UntraceableError("it needs the values")

    __bool__ = __array__

    def copy(self) -> "Traced":
        return self._with(self.steps.copy())

    def reshape(self, *shape: int) -> "Traced":
        return self._with(self.steps.reshape(*shape))

    def view(self, dtype: Any) -> "Traced":
        return Traced(self.traced_in, self.steps, dtype)

    def astype(self, dtype: Any) -> "Traced":
        return Traced(self.traced_in, self._steps_of(self, np.dtype(dtype)).copy(), dtype)

    def repeat(self, count: int) -> "Traced":
        assert count == 1
        return self

    def all(self, axis: int | None = None) -> Any:
        """Along an axis that is not the rows', each row has its own answer. Of the whole array, it is taken to be so.

        For a batch in which it is not, the kernel stops, and NumPy takes the other branch.
        """
        if axis is not None:
            return self.astype(bool).reduced(np.bitwise_and, axis)
        for step in self._steps_of(self, _BOOL).ravel().tolist():
            self.traced_in.require(step)
        return True

    def any(self, axis: int | None = None) -> Any:
        """Likewise, but of the whole array it is taken not to be so."""
        truths = self.astype(bool)
        return not (~truths).all() if axis is None else truths.reduced(np.bitwise_or, axis)

    def sum(self, axis: int) -> "Traced":
        assert self.dtype != _BOOL
        if self.dtype == _FLOAT and self.shape[axis] >= _PAIRWISE:
            raise UntraceableError("NumPy may add so many numbers in another order")
        total: Traced = self.reduced(np.add, axis) + 0  # NumPy starts from 0, so its sum is never -0.
        return total

    def max(self, axis: int, keepdims: bool = False) -> "Traced":
        greatest = self.reduced(np.maximum, axis)
        return self._with(np.expand_dims(greatest.steps, axis)) if keepdims else greatest

    def argmax(self, axis: int) -> Any:
        """The first of equals, and the first NaN before any number."""
        assert axis == 1
        best: Any = self[:, 0]
        winner = np.zeros(1, np.int64)
        for position in range(1, self.shape[1]):
            beats = ~((self[:, position] <= best) | np.isnan(best))
            best, winner = np.where(beats, self[:, position], best), np.where(beats, position, winner)
        return winner

    def fill(self, column: Any, values: Callable[[], Any]) -> None:
        """For `columns.fill_where`. The values are worked out for every row, but checked only where this is true."""
        with self.traced_in.only_where(self.steps.item()):
            column[:] = self._where(self, values(), column)

    def look_up(self, table: Any, positions: Sequence[Any]) -> "Traced":
        """For `columns.take`."""
        known = tuple(slice(None) if isinstance(at, Traced) else np.asarray(at).item() for at in positions)
        table, unknown = table[known], [at for at in positions if isinstance(at, Traced)]
        line = unknown[0]
        for at, size in zip(unknown[1:], table.shape[1:], strict=False):
            line = line * size + at
        shape = table.shape[len(unknown) :]
        lines = table.reshape(-1, math.prod(shape))
        if isinstance(lines, Traced):
            found = lines[:1]
            for number in range(1, len(lines)):
                found = self._where(line.astype(_FLOAT) == number, lines[number], found)
            return found.copy().reshape(1, *shape)
        steps = [self.traced_in.in_table(Op.TAKE, line.steps.item(), _bits_of(column)) for column in lines.T]
        return Traced(self.traced_in, steps, table.dtype).reshape(1, *shape)

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *arguments: Any, out: Any = None, **options: Any) -> Any:
        if method != "__call__" or options or (out and not isinstance(out[0], Traced)):
            return NotImplemented
        *kinds, result = _promoted(ufunc, *map(_type_of, arguments))
        if ufunc is np.frexp:
            mantissas, exponents = np.frompyfunc(partial(ufuncs.frexp, self.traced_in), 1, 2)(self.steps)  # type: ignore[misc]
            return self._with(mantissas), Traced(self.traced_in, exponents, result)
        if ufunc is np.right_shift:
            values = self._shifted(arguments[0], arguments[1], result)
        elif rule := ufuncs.RULES[kinds[0].kind].get(ufunc):
            values = self._each(partial(rule, self.traced_in), result, *map(self._steps_of, arguments, kinds))
        else:
            return NotImplemented
        if out:
            out[0][...] = values
        return out[0] if out else values

    def __array_function__(self, function: Any, _: Any, arguments: Any, options: Any) -> Any:
        handlers: dict[Any, Callable[..., Any]] = {
            np.where: self._where,
            np.clip: lambda x, low, high: np.minimum(np.maximum(x, low), high),
            np.copyto: lambda target, source, where: target.__setitem__(..., self._where(where, source, target)),
            np.searchsorted: self._searched,
            np.cumsum: self._cumulative,
            np.zeros: self._zeros,
            np.empty: self._zeros,
            np.concatenate: partial(self._joined, np.concatenate),
            np.stack: partial(self._joined, np.stack),
            np.split: lambda array, parts: list(map(self._with, np.split(array.steps, parts))),
            np.broadcast_arrays: lambda *arrays: arrays,  # It is only asked to match their rows.
            np.broadcast_to: lambda array, shape: self._with(np.broadcast_to(array.steps, shape)),
        }
        return handlers[function](*arguments, **options) if function in handlers else NotImplemented

    def _with(self, steps: Any) -> "Traced":
        return Traced(self.traced_in, steps, self.dtype)

    def reduced(self, ufunc: Any, axis: int) -> "Traced":
        parts = self._with(np.moveaxis(self.steps, axis, 0))
        if 1 not in parts.shape[1:]:
            raise UntraceableError("it combines rows")
        result: Traced = reduce(ufunc, parts) if len(parts) else self.like(ufunc.reduce(parts.steps.astype(self.dtype)))
        return result.copy()

    def _each(self, rule: Callable[..., int], dtype: Any, *steps: NDArray[np.int64]) -> "Traced":
        if all(own.size == 1 for own in steps):  # Most are, and broadcasting is slow.
            result = np.array(rule(*[own.item() for own in steps]), ndmin=max([own.ndim for own in steps]))
            return Traced(self.traced_in, result, dtype)
        cells = np.broadcast(*steps)
        results = np.array([rule(*map(int, operands)) for operands in cells], np.int64)
        return Traced(self.traced_in, results.reshape(cells.shape), dtype)

    def _steps_of(self, values: Any, dtype: np.dtype[Any]) -> NDArray[np.int64]:
        """Of a traced array, a plain one or a number, converted to `dtype`."""
        if isinstance(values, float) and dtype == _FLOAT:
            return np.array(self.traced_in.number(values))
        if not isinstance(values, Traced):
            return self._each(self.traced_in.constant, dtype, _bits_of(np.asarray(values, dtype))).steps
        if values.dtype == dtype:
            return values.steps
        rule = partial(ufuncs.converted, self.traced_in, source=values.dtype.kind, target=dtype.kind)
        return self._each(rule, dtype, values.steps).steps

    def _shifted(self, values: Any, bits: Any, dtype: np.dtype[Any]) -> "Traced":
        """A signed number must not be negative."""
        if dtype.kind == "i":
            (values.astype(_FLOAT) >= 0.0).all()
        rule = partial(self.traced_in.step, Op.SHIFT_RIGHT, numbers=(int(bits),))
        return self._each(rule, dtype, self._steps_of(values, dtype))

    def _where(self, condition: Any, *branches: Any) -> "Traced":
        dtype = np.result_type(*(getattr(branch, "dtype", branch) for branch in branches))
        steps = self._steps_of(condition, _BOOL), *(self._steps_of(branch, dtype) for branch in branches)
        return self._each(partial(self.traced_in.step, Op.SELECT), dtype, *steps)

    def _searched(self, table: NDArray[np.float64], values: "Traced") -> "Traced":
        rule = partial(self.traced_in.in_table, Op.SEARCH, table=_bits_of(np.asarray(table, _FLOAT)))
        return self._each(rule, _INTEGER, self._steps_of(values, _FLOAT))

    def _cumulative(self, array: "Traced", axis: int) -> "Traced":
        assert axis == 1
        return self._joined(np.stack, list(accumulate(array.T)), axis=1)

    def _zeros(self, shape: Any, dtype: Any = float) -> "Traced":
        """For `like=`."""
        return Traced(self.traced_in, np.full(shape, self.traced_in.constant(0)), dtype)

    def _joined(self, join: Callable[..., Any], parts: Sequence[Any], axis: int = 0, dtype: Any = None) -> "Traced":
        dtype = np.dtype(dtype) if dtype else np.result_type(*(part.dtype for part in parts))
        return Traced(self.traced_in, join([self._steps_of(part, dtype) for part in parts], axis), dtype)


@lru_cache(maxsize=None, typed=True)  # A dtype equals the Python type that it is named after.
def _promoted(ufunc: np.ufunc, *types: Any) -> tuple[np.dtype[Any], ...]:
    """The types of the arguments, and then of the results."""
    return ufunc.resolve_dtypes((*types, *[None] * ufunc.nout))


def _type_of(value: Any) -> Any:
    """Python's numbers adapt to the other argument."""
    return _BOOL if isinstance(value, bool) else getattr(value, "dtype", type(value))


def _bits_of(values: NDArray[Any]) -> NDArray[np.int64]:
    """As a register has them."""
    if values.dtype == _BOOL:
        return np.asarray(-values.astype(np.int64))
    return values.view(np.int64) if values.dtype.itemsize == 8 else values.astype(np.int64, casting="safe")
