"""The kernel that carries out a list of instructions, for a block of rows at a time.

An instruction is one loop over the block, which becomes SIMD. Its result goes through memory, so no compiler can fuse
a product with a sum.
"""

import math
from typing import Any

import numpy as np
from numba import types
from numba.extending import intrinsic

from ..compiling import Kernel, device, inline
from .instructions import BLOCK, LANES, SLOTS, Op, Plan

_CELL = 8  # Bytes.
_LINE = 64  # Of the processor's cache.
_FIRST_TRUTH_SLOT = SLOTS.index("bool")
_LANE_BYTES = LANES * _CELL
_INPUTS, _VALUES, _CONSTANTS, _INSTRUCTIONS, _ALLOWED, _REGISTERS, _CELLS, _LENGTH = map(int, Plan)


def _pointer_to(kind: Any) -> Any:
    """A function of an address. Arrays would let an index be negative, which keeps a loop from becoming SIMD."""

    def at(_: Any, address: Any) -> Any:
        def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            return builder.inttoptr(values[0], context.get_value_type(signature.return_type))

        return types.CPointer(kind)(types.intp), lower

    return intrinsic(at)


floats_at, integers_at, words_at, bytes_at = map(_pointer_to, (types.float64, types.int64, types.uint64, types.int8))


@device
def address_of(array: Any) -> Any:
    return np.intp(array.ctypes.data)


@device
def layout(array: Any) -> tuple[int, int, int, int, int]:
    return address_of(array), array.shape[0], array.shape[1], array.strides[0], array.strides[1]


@inline
def transfer(is_store: bool, are_truths: bool, register: Any, address: int, stride: int, n: int) -> None:
    """Between a register and a column."""
    for i in range(n):
        cell = address + i * stride
        if are_truths and is_store:
            bytes_at(cell)[0] = register[i] & 1
        elif are_truths:
            register[i] = -1 if bytes_at(cell)[0] else 0
        elif is_store:
            integers_at(cell)[0] = register[i]
        else:
            register[i] = integers_at(cell)[0]


@device
def count_below(table: Any, length: int, x: float) -> int:
    """By bisection, without a branch that depends on x. NaN lies above everything."""
    low = 0
    while length > 0:
        half = length >> 1
        low += 0 if x <= table[low + half] else length - half
        length = half
    return low


@device
def remainder(a: float, b: float) -> float:
    """As NumPy's, with the sign of b. `fmod` is exact, but slow."""
    rest = a if abs(a) < abs(b) else np.fmod(a, b)
    if rest == 0.0:
        return math.copysign(0.0, b)
    return rest + b if (rest < 0.0) != (b < 0.0) else rest


@inline
def on_floats(op: int, result: int, first: int, second: int, n: int) -> None:
    out, truths, a, b = floats_at(result), integers_at(result), floats_at(first), floats_at(second)
    if op == Op.ADD:
        for i in range(n):
            out[i] = a[i] + b[i]
    elif op == Op.SUBTRACT:
        for i in range(n):
            out[i] = a[i] - b[i]
    elif op == Op.MULTIPLY:
        for i in range(n):
            out[i] = a[i] * b[i]
    elif op == Op.DIVIDE:
        for i in range(n):
            out[i] = a[i] / b[i]
    elif op == Op.REMAINDER:
        for i in range(n):
            out[i] = remainder(a[i], b[i])
    elif op == Op.SQRT:
        for i in range(n):
            out[i] = math.sqrt(a[i])
    elif op == Op.RINT:
        for i in range(n):
            out[i] = np.rint(a[i])
    elif op == Op.FLOOR:
        for i in range(n):
            out[i] = np.floor(a[i])
    elif op == Op.LESS:
        for i in range(n):
            truths[i] = -1 if a[i] < b[i] else 0
    elif op == Op.LESS_EQUAL:
        for i in range(n):
            truths[i] = -1 if a[i] <= b[i] else 0
    elif op == Op.EQUAL:
        for i in range(n):
            truths[i] = -1 if a[i] == b[i] else 0
    elif op == Op.LDEXP:
        for i in range(n):
            out[i] = math.ldexp(a[i], np.int32(integers_at(second)[i]))  # type: ignore[arg-type]
    elif op == Op.TO_INTEGER:
        for i in range(n):
            integers_at(result)[i] = int(a[i]) if abs(a[i]) < 2.0**63 else 0


@inline
def on_integers(op: int, result: int, first: int, second: int, n: int) -> None:
    out, a, b = integers_at(result), integers_at(first), integers_at(second)
    if op == Op.TO_FLOAT:
        for i in range(n):
            floats_at(result)[i] = a[i]
    elif op == Op.INTEGER_ADD:  # Unsigned, because these overflow.
        for i in range(n):
            words_at(result)[i] = words_at(first)[i] + words_at(second)[i]
    elif op == Op.INTEGER_MULTIPLY:
        for i in range(n):
            words_at(result)[i] = words_at(first)[i] * words_at(second)[i]
    elif op == Op.AND:
        for i in range(n):
            out[i] = a[i] & b[i]
    elif op == Op.OR:
        for i in range(n):
            out[i] = a[i] | b[i]
    elif op == Op.XOR:
        for i in range(n):
            out[i] = a[i] ^ b[i]


@inline
def execute(code: Any, begin: int, end: int, tables: int, registers: int, size: int, n: int, block: Any) -> int:
    """Carry out instructions up to the next search, and give its place or else `end`; or -1 if a requirement fails."""
    slots, rows, start = block
    for at in range(5 * begin, 5 * end, 5):
        op, a, b, c = code[at], code[at + 2], code[at + 3], code[at + 4]
        result, first, second = registers + code[at + 1] * size, registers + a * size, registers + b * size
        out, values = integers_at(result), integers_at(first)
        if op == Op.CONSTANT:
            for i in range(n):
                out[i] = c
        elif op == Op.SHIFT_RIGHT:
            for i in range(n):
                words_at(result)[i] = words_at(first)[i] >> np.uint64(c)
        elif op >= Op.TO_FLOAT:
            on_integers(op, result, first, second, n)
        elif op >= Op.ADD:
            on_floats(op, result, first, second, n)
        elif op == Op.SELECT:
            if_true, if_false = integers_at(second), integers_at(registers + c * size)
            for i in range(n):
                out[i] = (values[i] & if_true[i]) | (~values[i] & if_false[i])
        elif op == Op.TAKE:  # A row whose result is not used may have any position.
            for i in range(n):
                out[i] = integers_at(tables)[b + (values[i] if 0 <= values[i] < c else 0)]
        elif op == Op.SEARCH:
            for i in range(n):
                out[i] = count_below(floats_at(tables + b * _CELL), c, floats_at(first)[i])
        elif op == Op.REQUIRE:
            holds = -1
            for i in range(n):
                holds &= values[i]
            if not holds:
                return -1
        elif op >= Op.FIRST:
            return at // 5
        else:
            address, height, width, down, across = slots[b]
            if height != rows or c >= width:
                return -1
            is_store, column = op == Op.STORE, address + start * down + c * across
            transfer(is_store, b >= _FIRST_TRUTH_SLOT, values if is_store else out, column, down, n)
    return end


@device
def run_body(code: int, begin: int, end: int, tables: int, lanes: int, block: Any) -> bool:
    """Carry out some of a search's own instructions."""
    return execute(integers_at(code), begin, end, tables, lanes, _LANE_BYTES, LANES, block) >= 0


@inline
def result_of(plan: Any, place: int, registers: int, size: int) -> Any:
    return integers_at(registers + plan[_LENGTH + plan[_INPUTS] + place] * size)


@inline
def value_of(plan: Any, place: int, lanes: int) -> int:
    return lanes + plan[_LENGTH + plan[_INPUTS] + 2 + plan[_VALUES] + place] * _LANE_BYTES  # type: ignore[no-any-return]


@inline
def keep_values(plan: Any, lanes: int, lane: int, registers: int, size: int, row: int) -> None:
    for place in range(plan[_VALUES]):
        result_of(plan, 2 + place, registers, size)[row] = integers_at(value_of(plan, place, lanes))[lane]


@device
def find_first(plan: Any, code: int, tables: int, lanes: int, block: Any, rows: Any, counts: Any, left: int) -> bool:
    """The rows that still wait share the lanes, so each gets more tries at once as they get fewer."""
    (registers, size, waiting), made = rows, 0
    numbers, allowed = integers_at(lanes), integers_at(lanes + plan[_ALLOWED] * _LANE_BYTES)
    row_of, found = integers_at(lanes + plan[_REGISTERS] * _LANE_BYTES), result_of(plan, 0, registers, size)
    while left:
        shift, still = 0, 0
        while left << shift + 1 <= LANES:
            shift += 1
        tries = 1 << shift
        for first in range(0, left, LANES):
            for lane in range(LANES):
                row_of[lane], numbers[lane] = waiting[min(first + (lane >> shift), left - 1)], made + (lane & tries - 1)
            for place in range(plan[_INPUTS]):
                source = integers_at(registers + plan[_LENGTH + place] * size)
                target = integers_at(lanes + (1 + place) * _LANE_BYTES)
                for lane in range(LANES):
                    target[lane] = source[row_of[lane]]
            if not run_body(code, plan[_CONSTANTS], plan[_INSTRUCTIONS], tables, lanes, block):
                return False
            for start in range(0, min(LANES, left - first << shift), tries):
                row, lane = row_of[start], start
                end = start + min(tries, counts[row] - made)
                while lane < end and not allowed[lane]:
                    lane += 1
                if lane < end or made == 0:
                    keep_values(plan, lanes, lane if lane < end else start, registers, size, row)
                found[row], waiting[still] = -1 if lane < end else 0, row
                still += lane == end and counts[row] > made + tries
        left, made = still, made + tries
    return True


@device
def find_least(
    plan: Any, code: int, tables: int, lanes: int, block: Any, rows: Any, row: int, count: int, best: float
) -> bool:
    """All lanes work for one row."""
    registers, size, _ = rows
    numbers, allowed = integers_at(lanes), integers_at(lanes + plan[_ALLOWED] * _LANE_BYTES)
    own, kept = floats_at(value_of(plan, 0, lanes)), lanes + ((plan[_REGISTERS] + 1) * LANES + BLOCK) * _CELL
    for place in range(plan[_INPUTS]):
        bits = integers_at(registers + plan[_LENGTH + place] * size)[row]
        for lane in range(LANES):
            integers_at(lanes + (1 + place) * _LANE_BYTES)[lane] = bits
    for made in range(0, count, LANES):
        for lane in range(LANES):
            numbers[lane] = made + lane
        if not run_body(code, plan[_CONSTANTS], plan[_INSTRUCTIONS], tables, lanes, block):
            return False
        tries, costs, wins = min(LANES, count - made), floats_at(kept + made * _CELL), 0
        for lane in range(tries):
            costs[lane] = own[lane]
            wins |= allowed[lane] & (own[lane] < best)
        for lane in range(tries if wins else 0):
            if allowed[lane] & (own[lane] < best):
                best, result_of(plan, 0, registers, size)[row] = own[lane], -1
                keep_values(plan, lanes, lane, registers, size, row)
    below = 0
    for number in range(count):
        below += floats_at(kept)[number] < best
    result_of(plan, 1, registers, size)[row] = below
    return True


@device
def search(instruction: Any, at: int, tables: int, registers: int, size: int, n: int, end: int, block: Any) -> bool:
    """Carry out one, in the scratch before `end`. See `searches`, and `Plan`."""
    counts, bounds = integers_at(registers + instruction[at + 2] * size), registers + instruction[at + 3] * size
    address = tables + instruction[at + 4] * _CELL
    plan = integers_at(address)
    code = address + (_LENGTH + plan[_INPUTS] + 2 + 2 * plan[_VALUES]) * _CELL
    lanes = (end - plan[_CELLS] * _CELL) & -_LINE
    waiting, left = integers_at(lanes + (plan[_REGISTERS] + 1) * _LANE_BYTES), 0
    for place in range(2 + plan[_VALUES]):
        result = result_of(plan, place, registers, size)
        for row in range(n):
            result[row] = 0
    for row in range(n):
        waiting[left] = row
        left += counts[row] > 0
    if not left:
        return True
    run_body(code, np.intp(0), plan[_CONSTANTS], tables, lanes, block)  # type: ignore[arg-type]
    rows = registers, size, waiting
    if instruction[at] == Op.FIRST:
        return find_first(plan, code, tables, lanes, block, rows, counts, left)
    for place in range(left):
        row = waiting[place]
        if not find_least(plan, code, tables, lanes, block, rows, row, counts[row], floats_at(bounds)[row]):
            return False
    return True


@inline
def run_block(code: Any, length: int, tables: int, registers: int, end: int, slots: Any, rows: int, start: int) -> bool:
    n, size, block, at = min(BLOCK, rows - start), min(BLOCK, rows) * _CELL, (slots, rows, start), -1
    while True:
        at = execute(code, at + 1, length, tables, registers, size, n, block)
        if at < 0 or at == length:
            return at == length
        if not search(code, 5 * at, tables, registers, size, n, end, block):
            return False


# fmt: off
def run(
    rows: int, code: Any, tables: Any, scratch: Any,
    f0: Any, f1: Any, f2: Any, f3: Any, f4: Any, f5: Any, u0: Any, u1: Any,
    i0: Any, i1: Any, i2: Any, i3: Any, b0: Any, b1: Any, b2: Any, b3: Any,
) -> bool:
    """Whether every row met what the code requires. `scratch` has the registers, then room for searches."""
    slots = (
        layout(f0), layout(f1), layout(f2), layout(f3), layout(f4), layout(f5), layout(u0), layout(u1),
        layout(i0), layout(i1), layout(i2), layout(i3), layout(b0), layout(b1), layout(b2), layout(b3),
    )
    registers = (address_of(scratch) + _LINE - 1) & -_LINE
    instructions, end = integers_at(address_of(code)), address_of(scratch) + len(scratch) * _CELL
    if rows == 1:  # This copy is compiled without its loops, whose set-up would take most of the time.
        return run_block(instructions, len(code), address_of(tables), registers, end, slots, 1, 0)
    for start in range(0, rows, BLOCK):
        if not run_block(instructions, len(code), address_of(tables), registers, end, slots, rows, start):
            return False
    return True
# fmt: on


# As read-only, so that it takes a caller's arrays of either sort. It stores only into those that were made for it.
_ARRAYS = ", ".join(f"Array({kind.replace('bool', 'boolean')}, 2, 'A', readonly=True)" for kind in SLOTS)
KERNEL = Kernel("the sampler", run, f"boolean(intp, int64[:, ::1], int64[::1], int64[::1], {_ARRAYS})", alone=True)
