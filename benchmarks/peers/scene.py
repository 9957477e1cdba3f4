"""The scene that the peers draw, measured from frames of 3D Shapes. y is up, and the solid stands at the origin."""

import math

import numpy as np
from numpy.typing import NDArray

CAMERA_DISTANCE, CAMERA_HEIGHT, FIELD_OF_VIEW = 4.17, 1.26, 49.4  # A level camera; degrees.
ROOM_HALF_WIDTH, WALL_HEIGHT = 5.6, 3.2
SKY = (0.6, 0.886, 0.976)
TO_LIGHT = tuple(part / math.hypot(-0.2, 0.9, 0.4) for part in (-0.2, 0.9, 0.4))
SHAPES = ("CUBE", "CYLINDER", "SPHERE", "CAPSULE")
RADII, HALF_HEIGHTS = (0.58, 0.62, 0.70, 0.53), (0.58, 0.62, 0.70, 1.07)  # Of each shape, at scale 1.

_RANDOM = np.random.default_rng(0)


def random_factors(count: int) -> NDArray[np.float32]:
    """Columns of floor hue, wall hue, object hue, scale, shape, and orientation in degrees."""
    factors = _RANDOM.uniform((0, 0, 0, 0.75, 0, -30), (1, 1, 1, 1.25, len(SHAPES), 30), (count, 6))
    factors[:, 4] //= 1
    return factors.astype(np.float32)


def colours(hues: NDArray[np.float32]) -> NDArray[np.float32]:
    """Fully saturated, with a last axis of red, green and blue."""
    sixths_from_primary = np.abs((hues[..., None] * 6 - np.array([0, 2, 4], np.float32) + 3) % 6 - 3)
    return np.asarray(np.clip(2 - sixths_from_primary, 0, 1))
