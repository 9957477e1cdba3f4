"""Add Gaussian noise to finished images, independently in each pixel and channel, from one noise word per image."""

from statistics import NormalDist

import numpy as np
from numpy.typing import NDArray

from worldgen.compiling import Kernel

from .words import random_word

_STEPS = 4096  # Per standard deviation.
# The normal distribution's 65,536 equally likely quantiles (to 4.3 deviations), so that 16 bits make one draw.
_POSITIVE = np.rint(list(map(NormalDist(0, _STEPS).inv_cdf, [(i + 0.5) / 2**16 for i in range(2**15, 2**16)])))
_QUANTILES = np.concatenate([-_POSITIVE[::-1], _POSITIVE]).astype(np.int16)


def _add_noise(
    images: NDArray[np.uint8], deviations: NDArray[np.float64], words: NDArray[np.uint64], quantiles: NDArray[np.int16]
) -> None:
    length = images.shape[1]
    draws = np.empty(length + 3, np.int16)
    for row in range(len(images)):
        if deviations[row] == 0.0:
            continue
        seed = words[row]
        for position, i in enumerate(range(0, length, 4)):
            word = random_word(seed, position)
            for part in range(4):  # In this loop, so that hashing goes on while the table is fetched.
                draws[np.uint64(i + part)] = quantiles[np.uint16(word >> np.uint64(16 * part))]
        image = images[row]
        gain = np.float32(deviations[row] * 255.0 / _STEPS)
        for i in range(length):
            level = np.float32(image[i]) + np.float32(0.5) + gain * np.float32(draws[i])
            image[i] = min(max(np.int32(level), np.int32(0)), np.int32(255))


KERNEL = Kernel("pixel noise", _add_noise, "void(u1[:, ::1], f8[::1], u8[::1], i2[::1])")


def add_noise(images: NDArray[np.uint8], deviations: NDArray[np.float64], words: NDArray[np.uint64]) -> None:
    """`deviations` are shares of full scale. The result is rounded and clipped to 0..255."""
    KERNEL.load()(images.reshape(len(images), -1), np.array(deviations), np.array(words), _QUANTILES)
