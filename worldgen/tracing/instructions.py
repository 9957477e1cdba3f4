"""What the kernel can do. A register has 64 bits for each row: a float, an integer, or a truth as all ones or none."""

from enum import IntEnum, auto

BLOCK = 128  # The rows that go through the instructions together. Their registers should stay in the fastest cache.

# The kernel takes this many arrays of each type, in this order. An array's *slot* is its place among them.
SLOTS = ("float64",) * 6 + ("uint64",) * 2 + ("int64",) * 4 + ("bool",) * 4


class Op(IntEnum):
    """An instruction is (op, result, a, b, c). These are registers, where no comment says otherwise."""

    CONSTANT = auto()  # c is the bits.
    LOAD = auto()  # b is a slot, and c a column.
    STORE = auto()  # Likewise.
    REQUIRE = auto()  # The kernel stops unless a is true in every row.
    TAKE = auto()  # b and c are the start and the length of a table.
    SEARCH = auto()  # Likewise. How many of the table's sorted floats lie below a.
    SELECT = auto()  # b where a is true, and else c.

    ADD = auto()
    SUBTRACT = auto()
    MULTIPLY = auto()
    DIVIDE = auto()
    REMAINDER = auto()
    SQRT = auto()
    RINT = auto()
    FLOOR = auto()
    LESS = auto()
    LESS_EQUAL = auto()
    EQUAL = auto()
    LDEXP = auto()  # b is an integer.
    TO_INTEGER = auto()

    TO_FLOAT = auto()
    INTEGER_ADD = auto()
    INTEGER_MULTIPLY = auto()
    AND = auto()
    OR = auto()
    XOR = auto()
    SHIFT_RIGHT = auto()  # c is the number of bits. Zeros come in.
