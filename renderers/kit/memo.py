"""A *memo* keeps records that kernels have computed, by key, for all the threads of a process.

It is one block of 64-byte *lines*: a counter, a hash table, and then the records, each after a line with its key. A
record is written once, into lines that no other thread was given, and only then entered in the table. It never changes
or moves. So there is no lock, and a child that is forked at any moment sees each record whole or not at all. When
threads race in the table, an entry can be lost, and that record is computed again.

A record is kept only when its key comes a second time soon after the first, so keys that never repeat take no room.
"""

from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numba import types
from numba.extending import intrinsic

from worldgen.compiling import device

from .bare import element_address, from_row
from .lanes import WIDTH, Plane, load, store
from .padding import aligned_plane
from .records import record
from .words import random_word

Key: TypeAlias = tuple[int, int, int, int]

_LINE_BYTES = 4 * WIDTH
_WAYS = 4
_BUCKETS = 4096  # Line 0 is the counter, and these follow.
_BUCKET = record(places=_WAYS, missed=_WAYS)  # Where records start, and the hashes of keys that had none. Newest first.
_FIRST_RECORD = 1 + _BUCKETS
_PATIENCE = 8  # A full memo is emptied once it has turned away this many times what it holds.


class Memory:
    """The Python side of a memo with `size` bytes for records. The system gives it pages only as they are filled."""

    def __init__(self, size: int) -> None:
        self._count = _FIRST_RECORD + size // _LINE_BYTES
        self._start_again()

    def _start_again(self) -> None:
        """The lines and their counter change together. It counts the lines that records asked for, even in vain."""
        lines = aligned_plane(self._count, WIDTH)
        self._block = lines, lines[0].view(np.int64)

    def lines(self) -> Plane:
        """The memo, for one call of a kernel.

        A full memo still serves its records, because emptying it at once would ruin it for a scene with more keys than
        fit. When it is replaced at last, the calls under way finish with the old one.
        """
        if self._block[1].item(0) > (1 + _PATIENCE) * self._count:
            self._start_again()
        return self._block[0]


class Memo(NamedTuple):
    """The kernel's side."""

    lines: Plane  # Bare.
    size: int


def _word(builder: Any, values: Any) -> Any:
    """The address of a line's 64-bit word. The memo, the line and the word's position are the first three values."""
    line = element_address(builder, values[0], values[1], values[1].type(0))
    return builder.gep(builder.bitcast(line, values[2].type.as_pointer()), [values[2]])


def _emit_read(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    return builder.load_atomic(_word(builder, values), "acquire", 8)


def _emit_write(context: Any, builder: Any, signature: Any, values: Any) -> None:
    builder.store_atomic(values[3], _word(builder, values), "release", 8)


def _emit_add(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    return builder.atomic_rmw("add", _word(builder, values), values[3], "monotonic")


# Atomic operations. A thread that reads what another wrote also sees all that the other had written before.
_INT = types.int64
_read = intrinsic(lambda _, lines, line, column: (_INT(lines, _INT, _INT), _emit_read))
_write = intrinsic(lambda _, lines, line, column, value: (types.void(lines, _INT, _INT, _INT), _emit_write))
_read_and_add = intrinsic(lambda _, lines, line, column, value: (_INT(lines, _INT, _INT, _INT), _emit_add))


@device
def _hash(key: Key) -> int:
    word = random_word(random_word(random_word(random_word(np.uint64(0), key[0]), key[1]), key[2]), key[3])
    return int(np.int64(word))


@device
def _push(lines: Plane, bucket: int, first: int, value: int) -> None:
    for way in range(first + _WAYS - 1, first, -1):
        _write(lines, bucket, way, _read(lines, bucket, way - 1))
    _write(lines, bucket, first, value)


@device
def find(memo: Memo, key: Key, otherwise: Plane) -> tuple[bool, Plane]:
    """Whether the key has a record; and that, as a bare array, or else `otherwise`."""
    lines, bucket = memo.lines, 1 + _hash(key) % _BUCKETS
    for way in range(_WAYS):
        at = _read(lines, bucket, _BUCKET.places + way)
        if at and key == (_read(lines, at, 0), _read(lines, at, 1), _read(lines, at, 2), _read(lines, at, 3)):
            return True, from_row(lines, at + 1)
    return False, otherwise


@device
def offer(memo: Memo, key: Key, computed: Plane, count: int) -> bool:
    """Say whether the key was offered lately. If so, and if there is room, keep `count` lines as its record."""
    lines, word, repeated = memo.lines, _hash(key), False
    bucket = 1 + word % _BUCKETS
    for way in range(_WAYS):
        repeated |= _read(lines, bucket, _BUCKET.missed + way) == word
    if not repeated:
        _push(lines, bucket, _BUCKET.missed, word)
        return False
    start = _FIRST_RECORD + _read_and_add(lines, 0, 0, 1 + count)
    if start + 1 + count <= memo.size:
        for position in range(len(key)):
            _write(lines, start, position, key[position])
        for line in range(count):
            store(lines, start + 1 + line, 0, load(computed, line, 0))
        _push(lines, bucket, _BUCKET.places, start)
    return True
