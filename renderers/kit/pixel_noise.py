"""Add Gaussian noise to finished images, independently in each pixel and channel, from one noise word per image."""

from statistics import NormalDist

import numpy as np
from numpy.typing import NDArray

from worldgen.compiling import Kernel, device

from .weak_noise import RUN, add_to_run, find_steps
from .words import random_word

_UNITS = 4096  # Per standard deviation.
# The normal distribution's 65,536 equally likely quantiles (to 4.3 deviations), so that 16 bits make one draw.
_POSITIVE = np.rint(list(map(NormalDist(0, _UNITS).inv_cdf, [(i + 0.5) / 2**16 for i in range(2**15, 2**16)])))
_QUANTILES = np.concatenate([-_POSITIVE[::-1], _POSITIVE]).astype(np.int16)
# With more steps the table is as fast as `weak_noise`, which must also find them.
_MOST_STEPS, _BYTES_PER_STEP = 32, 256


@device
def _add_from_table(
    image: NDArray[np.uint8],
    position: int,
    seed: np.uint64,
    gain: np.float32,
    quantiles: NDArray[np.int16],
    draws: NDArray[np.int16],
) -> None:
    """`image` is the rest of one, whose first random word is that at `position`."""
    for i in range(0, len(image), 4):
        word, position = random_word(seed, position), position + 1
        for part in range(4):  # In this loop, so that hashing goes on while the table is fetched.
            draws[np.uint64(i + part)] = quantiles[np.uint16(word >> np.uint64(16 * part))]
    for i in range(len(image)):
        level = np.float32(image[i]) + np.float32(0.5) + gain * np.float32(draws[i])
        image[i] = min(max(np.int32(level), np.int32(0)), np.int32(255))


def _add_noise(
    images: NDArray[np.uint8], deviations: NDArray[np.float64], words: NDArray[np.uint64], quantiles: NDArray[np.int16]
) -> None:
    length = images.shape[1]
    draws, steps = np.empty(length + 3, np.int16), np.empty(min(_MOST_STEPS, length // _BYTES_PER_STEP), np.int16)
    gain_of_steps, count = np.float32(0.0), -1
    for row in range(len(images)):
        if deviations[row] == 0.0:
            continue
        seed, gain = words[row], np.float32(deviations[row] * 255.0 / _UNITS)
        if gain != gain_of_steps:
            gain_of_steps, count = gain, find_steps(gain, quantiles, steps)
        done = length // RUN * RUN if count >= 0 else 0
        image = images[row]
        for start in range(0, done, RUN):
            add_to_run(image, start, seed, steps, count)
        if done < length:
            _add_from_table(image[done:], done // 4, seed, gain, quantiles, draws)


KERNEL = Kernel("pixel noise", _add_noise, "void(u1[:, ::1], f8[::1], u8[::1], i2[::1])")


def add_noise(images: NDArray[np.uint8], deviations: NDArray[np.float64], words: NDArray[np.uint64]) -> None:
    """`deviations` are shares of full scale. The result is rounded and clipped to 0..255."""
    KERNEL.load()(images.reshape(len(images), -1), np.array(deviations), np.array(words), _QUANTILES)
