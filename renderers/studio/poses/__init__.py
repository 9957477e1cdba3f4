"""Where the camera and the objects are, and how they move from one view to the next. This draws no pixel."""

from collections.abc import Mapping
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ...kit.records import record

# The defaults of the inputs, the given inputs' places among those, and a line of values for each.
Table: TypeAlias = tuple[NDArray[np.float64], NDArray[np.int64], NDArray[np.float64]]

# A surface's *motion*. Take a point of it as (x, y, 1, 1 / depth), with x and y in pixels from the image's middle.
# Each of three rows gives what the motion adds to one of the first three numbers, up to a common factor.
MOTION = record(x=4, y=4, z=4, moves=1)


class Posed(NamedTuple):
    layers: Mapping[str, NDArray[np.float32]]
    motions: NDArray[np.float32]  # (rows, the ground and the objects, MOTION.size).


def shapes_of(objects: int) -> dict[str, tuple[int, ...]]:
    return {"poses": (objects, 4, 4), "extrinsics": (4, 4), "intrinsics": (3, 3)}


def posed(table: Table, objects: int, size: tuple[int, ...], has_next: NDArray[np.bool_] | None = None) -> Posed:
    """Without `has_next` there are no motions."""
    from .kernel import FRAME, KERNEL

    defaults, places, given = table
    rows = given.shape[1]
    layers = {key: np.zeros((rows, *shape), np.float32) for key, shape in shapes_of(objects).items()}
    motions = np.zeros((rows, 0 if has_next is None else objects + 1, MOTION.size), np.float32)
    has_next = np.zeros(rows, np.bool_) if has_next is None else has_next
    frames = np.zeros((2, objects + 2, FRAME.size))
    KERNEL.load()(defaults.copy(), places, given, has_next, *size, frames, *layers.values(), motions)
    return Posed(layers, motions)
