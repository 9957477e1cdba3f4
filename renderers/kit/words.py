"""Random words for kernels: SplitMix64 (Steele, Lea and Flood 2014)."""

import numpy as np

from worldgen.compiling import inline

INCREMENT = 0x9E3779B97F4A7C15
ROUNDS = (30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)  # A shift and a factor each.
LAST_SHIFT = 31

_ROUNDS = np.array(ROUNDS, np.uint64)


@inline
def random_word(seed: np.uint64, position: int) -> np.uint64:
    word = seed + np.uint64(position + 1) * np.uint64(INCREMENT)
    word = (word ^ (word >> _ROUNDS[0, 0])) * _ROUNDS[0, 1]
    word = (word ^ (word >> _ROUNDS[1, 0])) * _ROUNDS[1, 1]
    return np.uint64(word ^ (word >> np.uint64(LAST_SHIFT)))
