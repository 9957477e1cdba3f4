"""From a trace to the kernel's instructions."""

from collections.abc import Callable, Mapping, Sequence
from itertools import chain
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from .instructions import BLOCK, LANES, SEARCHES, SLOTS, Op, Plan
from .record import Step, Trace

Kernel: TypeAlias = Callable[..., bool]

EMPTY_SLOTS = [np.empty((0, 0), kind) for kind in SLOTS]
_LONGEST_TABULATED = 1024


class Code(NamedTuple):
    instructions: NDArray[np.int64]  # (n, 5).
    tables: NDArray[np.int64]  # The bits of all, one after another.
    registers: int
    spare: int  # Cells of scratch after the registers, for searches.

    def run(self, kernel: Kernel, rows: int, slots: list[NDArray[Any]]) -> bool:
        instructions, tables, registers, spare = self
        scratch = np.empty(registers * (rows if rows < BLOCK else BLOCK) + spare + 16, np.int64)
        return kernel(rows, instructions, tables, scratch, *slots)


def assembled(trace: Trace, stores: Sequence[int], kernel: Kernel) -> Code:
    goals = [*trace.required, *stores]
    changed = _tabulated(trace, _in_order(trace, goals, {}), kernel)
    return _code(trace, _in_order(trace, [goal for goal in goals if changed.get(goal, goal) is not None], changed))


def _in_order(trace: Trace, goals: Sequence[int], changed: Mapping[int, Step | None]) -> dict[int, Step]:
    """The steps that the goals need, each as late as it can be, so that few registers are in use at a time."""
    order: dict[int, Step] = {}
    waiting = list(reversed(goals))
    while waiting:
        step = changed.get(waiting[-1]) or trace.steps[waiting[-1]]
        if lacking := [operand for operand in step.operands if operand not in order]:
            waiting += sorted(lacking, key=lambda operand: trace.steps[operand].op != Op.CONSTANT)
        else:
            order[waiting.pop()] = step
    return order


def _code(trace: Trace, steps: Mapping[int, Step]) -> Code:
    writer = _Writer(trace, steps)
    return Code(np.array(writer.instructions, np.int64).reshape(-1, 5), trace.tables(), writer.count, writer.spare)


class _Writer:
    """Turns steps into instructions. A register is used again once its last reader is done, unless its step is `kept`.

    The steps that are `given` are in the first registers already.
    """

    def __init__(
        self, trace: Trace, steps: Mapping[int, Step], given: Sequence[int] = (), kept: Sequence[int] = ()
    ) -> None:
        self.register_of = register_of = {number: place for place, number in enumerate(given)}
        self.instructions: list[tuple[int, ...]] = []
        self.count, self.spare, self._free = len(given), 0, list[int]()
        last_reader = {operand: number for number, step in steps.items() for operand in step.operands}
        last_reader |= dict.fromkeys([*given, *kept], -1)
        results: dict[int, dict[int, int]] = {}
        for number, (op, operands, numbers) in steps.items():
            if op == Op.RESULT:
                results.setdefault(operands[0], {})[numbers[0]] = number
        for number, (op, operands, numbers) in steps.items():
            if number not in register_of:
                own, read = self._assign(number), [register_of[operand] for operand in operands]
                if op in SEARCHES:  # The results that nothing reads go to the search's own register.
                    places = range(len(trace.bodies[numbers[0]].results) + 1)
                    filled = [self._assign(results[number][at]) if at in results[number] else own for at in places]
                    plan = _plan(trace, steps[number], read[2:], filled)
                    read, numbers, self.spare = (
                        read[:2],
                        (trace.start_of(plan),),
                        max(self.spare, int(plan[Plan.CELLS])),
                    )
                self.instructions.append((op, own, *read, *[0] * (3 - len(read) - len(numbers)), *numbers))
            self._free += [register_of[done] for done in {number, *operands} if last_reader.get(done, number) == number]

    def _assign(self, number: int) -> int:
        """Never an operand's register: the kernel's loops are SIMD only if they are apart."""
        if not self._free:
            self._free, self.count = [self.count], self.count + 1
        self.register_of[number] = self._free.pop()
        return self.register_of[number]


def _plan(trace: Trace, search: Step, inputs: Sequence[int], results: Sequence[int]) -> NDArray[np.int64]:
    """See `Plan`."""
    body = trace.bodies[search.numbers[0]]
    given = body.number, *search.operands[2:]
    goals = *body.constants, *body.required, *body.results
    steps = _in_order(trace, goals, dict.fromkeys(given, Step(Op.NUMBER, (), ())))
    writer = _Writer(trace, steps, given, [*body.constants, *body.results])
    allowed, *values = (writer.register_of[step] for step in body.results)
    cells = (writer.count + 1) * LANES + BLOCK + body.costs
    head = len(inputs), len(values), len(body.constants), len(writer.instructions), allowed, writer.count, cells
    return np.array([*head, *inputs, *results, *values, *chain(*writer.instructions)], np.int64)


def _tabulated(trace: Trace, steps: Mapping[int, Step], kernel: Kernel) -> dict[int, Step | None]:
    """What depends only on a position in a short table, as on a variable's level, is worked out for each position now.

    This gives the look-up that replaces each such step, or None for a requirement that every position meets.
    """
    sources: dict[int, tuple[int, int]] = {}  # The step that gives the position, and the length of the table.
    results: dict[tuple[int, int], dict[int, None]] = {}  # Those that a step with other operands reads.
    for number, (op, operands, numbers) in steps.items():
        own = {sources.get(operand) for operand in operands if steps[operand].op != Op.CONSTANT}
        if op not in (Op.STORE, Op.REQUIRE, *SEARCHES) and len(own) == 1 and (source := next(iter(own))):
            sources[number] = source
            continue
        for operand in filter(sources.__contains__, operands):
            results.setdefault(sources[operand], {})[operand] = None
        if op == Op.TAKE and own == {None} and numbers[1] <= _LONGEST_TABULATED:
            sources[number] = operands[0], numbers[1]

    changed: dict[int, Step | None] = {}
    true_everywhere = set()
    first = SLOTS.index("int64")
    for (position, length), wanted in results.items():
        stores = [trace.step(Op.STORE, step, numbers=(first + 1, column)) for column, step in enumerate(wanted)]
        slots, tables = EMPTY_SLOTS.copy(), np.empty((len(wanted), length), np.int64)
        slots[first : first + 2] = np.arange(length)[:, None], tables.T
        _code(trace, _in_order(trace, stores, {position: Step(Op.LOAD, (), (first, 0))})).run(kernel, length, slots)
        for step, table in zip(wanted, tables, strict=True):
            changed[step] = trace.steps[trace.in_table(Op.TAKE, position, table)]
            true_everywhere |= {step} if table.all() else set()
    return changed | {goal: None for goal in trace.required if steps[goal].operands[0] in true_everywhere}
