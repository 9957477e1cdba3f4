"""Turn an object's `parent` and `quaternion` into a position and three angles in the world.

This is done to the inputs, before anything else reads them, so pixels, layers and placement cannot disagree about it.
"""

from collections.abc import Collection, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..inputs import JOINT_IN, JOINTS, PLACES


class Joints:
    """The joints of a scene that sets these inputs, of which at least one is a parent or part of a quaternion."""

    def __init__(self, used: Collection[str], objects: int) -> None:
        self._given = [name for name in used if name in JOINTS.places]
        self._places = tuple(np.array([JOINTS.places[name] for name in self._given]).T)
        self._replaced = {name for name in self._given if name not in PLACES}
        jointed = {JOINTS.places[name][0] for name in self._replaced}
        self._found = {name: place for name, place in JOINTS.places.items() if place[0] in jointed and name in PLACES}
        self._defaults = JOINTS.defaults[:objects, :, None].copy()
        for number, column in zip(*self._places, strict=True):
            if column == JOINT_IN.parent:
                self._defaults[number, JOINT_IN.z] = 0.0

    def in_world(self, inputs: Mapping[str, NDArray[Any]]) -> dict[str, NDArray[Any]]:
        """Give the inputs of the same picture without parents and quaternions."""
        given = np.array([inputs[name] for name in self._given], np.float64)
        joints = self._defaults.repeat(given.shape[1], axis=2)
        joints[self._places] = given
        found = joints.copy()
        if given.shape[1]:  # A scene that loads asks about no rows, and should not wait for Numba.
            from .kernel import KERNEL

            KERNEL.load()(joints, found)
        kept = {name: column for name, column in inputs.items() if name not in self._replaced}
        return kept | {name: found[place] for name, place in self._found.items()}
