"""A *trace* is the steps that a function took for one row."""

import struct
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .instructions import Op

_MOST_STEPS = 250_000  # Tracing that many takes a few seconds.


class UntraceableError(TypeError):
    """The function does something that no instruction does."""


class Step(NamedTuple):
    op: Op
    operands: tuple[int, ...]  # Earlier steps, by number.
    numbers: tuple[int, ...]  # What the instruction ends with.


class Body(NamedTuple):
    """The steps that a search takes for each try."""

    number: int
    results: list[int]  # Whether the try is allowed, and then its values.
    required: list[int]
    constants: list[int]
    costs: int  # How many of a row's have to be kept.


class Trace:
    """A step that has been taken before is not taken again."""

    def __init__(self) -> None:
        self.steps: list[Step] = []
        self._numbers: dict[tuple[Op, tuple[int, ...], tuple[int, ...]], int] = {}
        self._tables = bytearray()  # One after another.
        self._starts: dict[bytes, int] = {}
        self.required: list[int] = []
        self.bodies: list[Body] = []
        self._exempt = self.constant(0)  # The rows of which nothing is required.

    def step(self, op: Op, *operands: int, numbers: tuple[int, ...] = ()) -> int:
        number = self._numbers.setdefault((op, operands, numbers), len(self.steps))
        if number == len(self.steps):
            if number == _MOST_STEPS:
                raise UntraceableError("it is too long")
            self.steps.append(Step(op, operands, numbers))
        return number

    def constant(self, bits: int) -> int:
        return self.step(Op.CONSTANT, numbers=(bits,))

    def number(self, value: float) -> int:
        return self.constant(int.from_bytes(struct.pack("<d", value), "little", signed=True))

    def negated(self, truth: int) -> int:
        return self.step(Op.XOR, truth, self.constant(-1))

    def in_table(self, op: Op, operand: int, table: NDArray[np.int64]) -> int:
        return self.step(op, operand, numbers=(self.start_of(table), len(table)))

    def start_of(self, table: NDArray[np.int64]) -> int:
        if (bits := table.tobytes()) not in self._starts:
            self._starts[bits] = len(self._tables) // table.itemsize
            self._tables += bits
        return self._starts[bits]

    def tables(self) -> NDArray[np.int64]:
        return np.frombuffer(self._tables, np.int64).copy()

    def require(self, truth: int) -> None:
        """The steps that follow are right only for rows in which it holds."""
        truth = truth if self._exempt == self.constant(0) else self.step(Op.OR, truth, self._exempt)
        self.required.append(self.step(Op.REQUIRE, truth))

    def search(self, op: Op, body: Callable[[int], list[int]], counts: int, bound: int, costs: int) -> list[int]:
        """The results of a search. Whatever the `body` does without the try's number is left outside the loop."""
        index, earlier = len(self.bodies), len(self.required)
        number = self.step(Op.NUMBER, numbers=(index,))
        results, inside, read = body(number), {number}, set[int]()
        for step, (_, operands, _) in enumerate(self.steps[number:], number):
            if not inside.isdisjoint(operands):
                inside.add(step)
                read.update(operands)
        required = [step for step in self.required[earlier:] if step in inside]
        self.required[earlier:] = [step for step in self.required[earlier:] if step not in inside]
        outside = sorted(read.union(results) - inside)
        constants = [step for step in outside if self.steps[step].op == Op.CONSTANT]
        self.bodies.append(Body(number, results, required, constants, costs))
        search = self.step(op, counts, bound, *(step for step in outside if step not in constants), numbers=(index,))
        return [self.step(Op.RESULT, search, numbers=(place,)) for place in range(len(results) + 1)]

    @contextmanager
    def only_where(self, truth: int) -> Iterator[None]:
        """For steps whose results are used in those rows alone."""
        before, self._exempt = self._exempt, self.step(Op.OR, self._exempt, self.negated(truth))
        yield
        self._exempt = before
