"""A *trace* is the steps that a function took for one row. It becomes the kernel's instructions."""

import struct
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .instructions import Op

_MOST_STEPS = 250_000  # Tracing that many takes about a second.


class UntraceableError(TypeError):
    """The function does something that no instruction does."""


class Step(NamedTuple):
    op: Op
    operands: tuple[int, ...]  # Earlier steps, by number.
    numbers: tuple[int, ...]  # What the instruction ends with.


class Code(NamedTuple):
    instructions: NDArray[np.int64]  # (n, 5).
    tables: NDArray[np.int64]  # The bits of all, one after another.
    registers: int


class Trace:
    """A step that has been taken before is not taken again."""

    def __init__(self) -> None:
        self._steps: list[Step] = []
        self._numbers: dict[tuple[Op, tuple[int, ...], tuple[int, ...]], int] = {}
        self._tables: dict[bytes, int] = {}  # Where each starts.
        self._table_cells = 0
        self._required: list[int] = []
        self._exempt = self.constant(0)  # The rows of which nothing is required.

    def step(self, op: Op, *operands: int, numbers: tuple[int, ...] = ()) -> int:
        number = self._numbers.setdefault((op, operands, numbers), len(self._steps))
        if number == len(self._steps):
            if number == _MOST_STEPS:
                raise UntraceableError("it is too long")
            self._steps.append(Step(op, operands, numbers))
        return number

    def constant(self, bits: int) -> int:
        return self.step(Op.CONSTANT, numbers=(bits,))

    def number(self, value: float) -> int:
        return self.constant(int.from_bytes(struct.pack("<d", value), "little", signed=True))

    def negated(self, truth: int) -> int:
        return self.step(Op.XOR, truth, self.constant(-1))

    def in_table(self, op: Op, operand: int, table: NDArray[np.int64]) -> int:
        start = self._tables.setdefault(table.tobytes(), self._table_cells)
        self._table_cells = max(self._table_cells, start + len(table))
        return self.step(op, operand, numbers=(start, len(table)))

    def require(self, truth: int) -> None:
        """The steps that follow are right only for rows in which it holds."""
        truth = truth if self._exempt == self.constant(0) else self.step(Op.OR, truth, self._exempt)
        self._required.append(self.step(Op.REQUIRE, truth))

    @contextmanager
    def only_where(self, truth: int) -> Iterator[None]:
        """For steps whose results are used in those rows alone."""
        before, self._exempt = self._exempt, self.step(Op.OR, self._exempt, self.negated(truth))
        yield
        self._exempt = before

    def code(self, stores: list[int]) -> Code:
        """A register is used again once its last reader is done."""
        order = self._in_order(stores)
        last_reader = {operand: number for number in order for operand in self._steps[number].operands}
        register_of: dict[int, int] = {}
        free: list[int] = []
        instructions, count = [], 0
        for number in order:
            op, operands, numbers = self._steps[number]
            if not free:
                free, count = [count], count + 1
            register_of[number] = free.pop()  # Never an operand's: the kernel's loops are SIMD only if they are apart.
            gap = [0] * (3 - len(operands) - len(numbers))
            instructions.append((op, register_of[number], *map(register_of.get, operands), *gap, *numbers))
            free += [register_of[done] for done in {number, *operands} if last_reader.get(done, number) == number]
        tables = np.frombuffer(bytearray().join(self._tables), np.int64)
        return Code(np.array(instructions, np.int64).reshape(-1, 5), tables, count)

    def _in_order(self, stores: list[int]) -> list[int]:
        """The steps that are needed, each as late as it can be, so that few registers are in use at a time."""
        order: dict[int, None] = {}
        waiting = [*self._required, *stores][::-1]
        while waiting:
            if lacking := [operand for operand in self._steps[waiting[-1]].operands if operand not in order]:
                waiting += sorted(lacking, key=lambda operand: self._steps[operand].op != Op.CONSTANT)
            else:
                order[waiting.pop()] = None
        return list(order)
