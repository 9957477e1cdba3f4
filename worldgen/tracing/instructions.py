"""What the kernel can do. A register has 64 bits for each row: a float, an integer, or a truth as all ones or none."""

from enum import IntEnum, auto

BLOCK = 128  # The rows that go through the instructions together. Their registers should stay in the fastest cache.
LANES = 64  # Likewise, the tries of a search.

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

    FIRST = auto()  # A search: a is the count of tries, b the bound, and c the start of a `Plan` among the tables.
    LEAST = auto()  # Likewise.
    NUMBER = auto()  # That of a try. The search fills it in, so it is a step but no instruction.
    RESULT = auto()  # Likewise: one of the results of the search a.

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


SEARCHES = Op.FIRST, Op.LEAST


class Plan(IntEnum):
    """The numbers with which a search's plan begins. The body has registers of its own, with a *lane* for each try.

    Register 0 has the tries' numbers. The next have the inputs, which are the same for all tries of a row. After these
    numbers come the rows' registers of the inputs and of the results, the body's of the values, and its instructions.
    """

    INPUTS = 0
    VALUES = auto()  # The results are these and two more before them: whether a try was found, and how many cost less.
    CONSTANTS = auto()  # The first instructions, which run only once.
    INSTRUCTIONS = auto()
    ALLOWED = auto()  # The body's register that says so.
    REGISTERS = auto()
    CELLS = auto()  # Of scratch: for the registers, `LANES` + `BLOCK` places of rows, and a row's costs.
    LENGTH = auto()
