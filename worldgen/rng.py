"""Counter-based randomness. A *word* is 64 random bits; a *stream* is the words of one variable, one for each row.

A word is a hash of (seed, salt, name, row, view, attempt), so nothing depends on what was drawn before it.
Stored data sets depend on every bit here: a change is a new VERSION.
"""

import hashlib
import json
import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from .columns import take
from .errors import whole_number

VERSION = 1
SIGNATURE_BITS = 16  # The low bits of the renderer's word, which in a batch say what drew it.

Words: TypeAlias = NDArray[np.uint64]

# As arrays, which NumPy takes in half the time of scalars. In a small batch that is most of an operation's cost.
_GOLDEN, _FIRST, _SECOND, _12, _27, _30, _31 = (
    np.array(number, np.uint64)
    for number in (0x9E3779B97F4A7C15, 0xBF58476D1CE4E5B9, 0x94D049BB133111EB, 12, 27, 30, 31)
)


_as_json = json.JSONEncoder(sort_keys=True, separators=(",", ":")).encode


def unsigned(words: Words) -> Words:
    """The random bits of a renderer's words."""
    return words >> np.uint64(SIGNATURE_BITS)


def checked_seed(seed: Any) -> int:
    return whole_number("seed", seed, 0, 2**64 - 1)


def key(*parts: Any) -> tuple[int, int]:
    """128 bits that stand for plain JSON values."""
    digest = hashlib.sha256(_as_json(parts).encode()).digest()
    return int.from_bytes(digest[:8], "little"), int.from_bytes(digest[8:16], "little")


def mix(words: Words) -> Words:
    """SplitMix64's finaliser (Steele, Lea and Flood 2014): a bijection in which each bit depends on all."""
    mixed: Words = words ^ (words >> _30)
    mixed *= _FIRST
    mixed ^= mixed >> _27
    mixed *= _SECOND
    mixed ^= mixed >> _31
    return mixed


def _unmixed(words: Words) -> Words:
    for shift, factor in (31, _SECOND), (27, _FIRST), (30, 1):
        words = (words ^ (words >> np.uint64(shift)) ^ (words >> np.uint64(2 * shift))) * _inverse(factor)
    return words


def _inverse(factor: Any) -> np.uint64:
    return np.uint64(pow(int(factor), -1, 2**64))


def counter(view: NDArray[np.int64] | int, attempt: NDArray[np.int64] | int) -> Any:
    """Combine a view and an attempt in one number. As an attempt of view 0, it gives the same words."""
    return view * 2**32 + attempt


class Streams:
    """One stream for each name. `salt` is the canonical recipe, so that different recipes draw unrelated rows."""

    def __init__(self, seed: int, salt: Mapping[str, Any], names: Iterable[str]) -> None:
        # Each has `key(seed, salt, name)`. A salt may be long, so the part that they share is hashed once.
        shared, keys = hashlib.sha256(f"{_as_json([seed, salt])[:-1]},".encode()), []
        for name in names:
            (own := shared.copy()).update(f"{_as_json(name)}]".encode())
            keys.append(own.digest()[:16])
        self.offsets, self.masks = np.frombuffer(b"".join(keys), "<u8").astype(np.uint64).reshape(-1, 2).T
        self._spans: tuple[NDArray[np.bool_], Words, Words] | None = None

    def narrow(self, columns: Sequence[int], low: float, high: float) -> None:
        """Make these streams' uniform numbers lie from `low` to `high`, or at most 2**-16 beyond."""
        start, end = math.floor(low * 2**16), math.ceil(high * 2**16)
        chosen = np.isin(np.arange(len(self.offsets)), columns)
        self._spans = chosen, np.array(start << 48, np.uint64), np.array(end - start, np.uint64)

    def narrowed(self, words: Words, names: slice = slice(None)) -> Words:
        if self._spans is None:
            return words
        chosen, start, width = self._spans
        return np.where(chosen[names], start + (words >> np.uint64(16)) * width, words)

    def words(
        self,
        rows: NDArray[np.int64],
        view: NDArray[np.int64] | int = 0,
        attempt: NDArray[np.int64] | int = 0,
        names: slice = slice(None),
    ) -> Words:
        """Give words as (rows, names). Views and attempts are below 2**32, and there may be one for each row."""
        words = _starts(rows, self.offsets[names], self.masks[names])
        count = counter(view, attempt)
        if not isinstance(count, int):
            words += count.astype(np.uint64).reshape(-1, 1) * _GOLDEN
        elif count:
            words += np.uint64(count * int(_GOLDEN) % 2**64)
        return self.narrowed(mix(words), names)

    def counters(self, rows: NDArray[np.int64], words: Words) -> Words:
        """The `counter` at which each stream has these words."""
        return (_unmixed(words) - _starts(rows, self.offsets, self.masks)) * _inverse(_GOLDEN)


class Alternatives:
    """Several sets of streams for the same names, of which each row reads one."""

    def __init__(self, streams: Sequence[Streams]) -> None:
        self._offsets = np.array([own.offsets for own in streams])
        self._masks = np.array([own.masks for own in streams])
        self._narrowed = streams[0].narrowed  # They are of one split.

    def words(self, rows: NDArray[np.int64], picks: NDArray[np.int64]) -> Words:
        """Give the words of view 0 and attempt 0."""
        return self._narrowed(mix(_starts(rows, take(self._offsets, picks), take(self._masks, picks))))


def _starts(rows: NDArray[np.int64], offsets: Words, masks: Words) -> Words:
    return mix(rows.astype(np.uint64)[:, None] * _GOLDEN + offsets) ^ masks


def uniform(words: Words) -> NDArray[np.float64]:
    """Turn words into numbers strictly between 0 and 1, symmetric about a half."""
    return ((words >> _12).view(np.int64) + 0.5) * 2.0**-52  # Signed numbers convert faster.


def below(words: Words, count: int | NDArray[np.int64]) -> NDArray[np.int64]:
    """Whole numbers from 0 to `count` - 1, all equally likely."""
    return (uniform(words) * count).astype(np.int64)
