"""Counter-based randomness. A *word* is 64 random bits; a *stream* is the words of one variable, one for each row.

A word is a hash of (seed, salt, name, row, view, attempt), so nothing depends on what was drawn before it.
Stored data sets depend on every bit here: a change is a new VERSION.
"""

import hashlib
import json
from collections.abc import Iterable, Mapping
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from .errors import whole_number

VERSION = 1

Words: TypeAlias = NDArray[np.uint64]

# As arrays, which NumPy takes in half the time of scalars. In a small batch that is most of an operation's cost.
_GOLDEN, _FIRST, _SECOND, _12, _27, _30, _31 = (
    np.array(number, np.uint64)
    for number in (0x9E3779B97F4A7C15, 0xBF58476D1CE4E5B9, 0x94D049BB133111EB, 12, 27, 30, 31)
)


class _Default(int):
    pass


NO_SEED = _Default(0)  # It is 0, but can be told from a 0 that a caller chose.


def checked_seed(seed: Any) -> int:
    return whole_number("seed", seed, 0, 2**64 - 1)


def key(*parts: Any) -> tuple[int, int]:
    """128 bits that stand for plain JSON values."""
    digest = hashlib.sha256(json.dumps(parts, sort_keys=True, separators=(",", ":")).encode()).digest()
    return int.from_bytes(digest[:8], "little"), int.from_bytes(digest[8:16], "little")


def mix(words: Words) -> Words:
    """SplitMix64's finaliser (Steele, Lea and Flood 2014): a bijection in which each bit depends on all."""
    mixed: Words = words ^ (words >> _30)
    mixed *= _FIRST
    mixed ^= mixed >> _27
    mixed *= _SECOND
    mixed ^= mixed >> _31
    return mixed


class Streams:
    """One stream for each name. `salt` is the canonical recipe, so that different recipes draw unrelated rows."""

    def __init__(self, seed: int, salt: Mapping[str, Any], names: Iterable[str]) -> None:
        self._offsets, self._masks = np.array([key(seed, salt, name) for name in names], np.uint64).T

    def words(
        self,
        rows: NDArray[np.int64],
        view: NDArray[np.int64] | int = 0,
        attempt: NDArray[np.int64] | int = 0,
        names: slice = slice(None),
    ) -> Words:
        """Shape (rows, names). Views and attempts are below 2**32, and there may be one for each row."""
        words = mix(rows.astype(np.uint64)[:, None] * _GOLDEN + self._offsets[names]) ^ self._masks[names]
        counter = view << 32 | attempt
        if not isinstance(counter, int) or counter:
            words += np.array(counter, np.uint64).reshape(-1, 1) * _GOLDEN
        return mix(words)


def uniform(words: Words) -> NDArray[np.float64]:
    """Strictly between 0 and 1, and symmetric about a half."""
    return ((words >> _12).view(np.int64) + 0.5) * 2.0**-52  # Signed numbers convert faster.


def below(words: Words, count: int | NDArray[np.int64]) -> NDArray[np.int64]:
    """Whole numbers from 0 to `count` - 1, all equally likely."""
    return (uniform(words) * count).astype(np.int64)
