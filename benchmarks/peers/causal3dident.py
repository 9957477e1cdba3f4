"""Causal3DIdent's teapot scene, from the numbers of its generator. z is up."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

LATENTS = ("x", "y", "z", "alpha", "beta", "gamma", "spot_angle", "object_hue", "spot_hue", "ground_hue")
SIDE, BOX_CENTRE = (
    4.442117,
    (0.1179, -0.1179, 0.1394),
)  # The teapot's longest side, and its box's offset from its pivot.
CAMERA, FOCAL_LENGTH = (8.0, 0.0, 8.0), 0.7  # In image widths.
TO_CAMERA = np.array([[0, math.sqrt(2), 0], [1, 0, -1], [-1, 0, -1]]) / math.sqrt(2)  # Rows: right, down and ahead.
SQUARE_POSITION = (0.0, 0.0, 7.0)
SUN_RADIUS, LAMP_RADIUS = math.radians(11.42 / 2), 0.55


def poses(latents: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any]]:
    """The object's rotation matrices and positions."""
    rotations = np.tile(np.eye(3), (3, len(latents), 1, 1))
    for axis, (rotation, angle) in enumerate(zip(rotations, latents[:, 3:6].T * math.pi / 2, strict=True)):
        a, b = (axis + 1) % 3, (axis + 2) % 3
        rotation[:, a, a] = rotation[:, b, b] = np.cos(angle)
        rotation[:, b, a], rotation[:, a, b] = np.sin(angle), -np.sin(angle)
    return rotations[2] @ rotations[1] @ rotations[0], 3 * latents[:, :3] + (0, 0, SIDE / 2)


def spot_positions(latents: NDArray[Any]) -> NDArray[Any]:
    angle = latents[:, 6] * math.pi / 2
    return np.column_stack([4 * np.sin(angle), 4 * np.cos(angle), np.full(len(angle), 6 + SIDE)])


def colours(latents: NDArray[Any]) -> NDArray[Any]:
    """Of the object, the spot and the ground: (n, 3, 3). Negative hues do not wrap round the colour wheel."""
    sixths, saturation = 1.5 * latents[:, 7:10], np.array([[1.0], [0.8], [0.6]])
    lacking = [np.maximum(sixths - 1, 0), np.where(sixths < -1, 1, np.maximum(1 - sixths, 0))]
    lacking.append(np.where(sixths < -1, sixths + 1, 1))
    return np.asarray(np.maximum(1 - saturation * np.stack(lacking, axis=-1), 0))
