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

_GOLDEN = np.uint64(0x9E3779B97F4A7C15)


def checked_seed(seed: Any) -> int:
    return whole_number("seed", seed, 0, 2**64 - 1)


def key(*parts: Any) -> tuple[int, int]:
    """128 bits that stand for plain JSON values."""
    digest = hashlib.sha256(json.dumps(parts, sort_keys=True, separators=(",", ":")).encode()).digest()
    return int.from_bytes(digest[:8], "little"), int.from_bytes(digest[8:16], "little")


def mix(words: Words) -> Words:
    """SplitMix64's finaliser (Steele, Lea and Flood 2014): a bijection in which each bit depends on all."""
    words = (words ^ (words >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    words = (words ^ (words >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return words ^ (words >> np.uint64(31))


class Streams:
    """One stream for each name. `salt` is the canonical recipe, so that different recipes draw unrelated rows."""

    def __init__(self, seed: int, salt: Mapping[str, Any], names: Iterable[str]) -> None:
        self._offsets, self._masks = np.array([key(seed, salt, name) for name in names], np.uint64).T

    def words(self, rows: NDArray[np.int64], view: int = 0, attempt: NDArray[np.int64] | int = 0) -> Words:
        """Shape (rows, names). Views and attempts are below 2**32; `attempt` may have one for each row."""
        counter = (np.array(attempt, np.uint64).reshape(-1, 1) | np.uint64(view << 32)) * _GOLDEN
        return mix((mix(rows.astype(np.uint64)[:, None] * _GOLDEN + self._offsets) ^ self._masks) + counter)


def uniform(words: Words) -> NDArray[np.float64]:
    """Strictly between 0 and 1, and symmetric about a half."""
    return ((words >> np.uint64(12)).astype(np.float64) + 0.5) * 2.0**-52


def below(words: Words, count: int) -> NDArray[np.int64]:
    """Whole numbers from 0 to `count` - 1, all equally likely."""
    return (uniform(words) * count).astype(np.int64)
