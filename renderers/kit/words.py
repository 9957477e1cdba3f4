"""Random words for kernels."""

import numpy as np

from worldgen.compiling import inline


@inline
def random_word(seed: np.uint64, position: int) -> np.uint64:
    """SplitMix64 (Steele, Lea and Flood 2014)."""
    word = seed + np.uint64(position + 1) * np.uint64(0x9E3779B97F4A7C15)
    word = (word ^ (word >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    word = (word ^ (word >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return word ^ (word >> np.uint64(31))
