"""The canvas's layer `flow`. `frames` finds where each thing lies in each view, and `carrying` moves the pixels."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from worldgen.devices import Array, Device

from ..atlas import Atlas
from ..inputs import OBJECT, Layout
from . import carrying, frames


def frames_of(
    layout: Layout, inputs: Mapping[str, NDArray[Any]], atlas: Atlas, shape: tuple[int, ...]
) -> NDArray[np.float64]:
    """The frames of the views that have a mask of this shape. The inputs are in the order of the layout."""
    (count, height, width), (defaults, places) = shape, layout
    given = np.array(list(inputs.values()), np.float64).reshape(len(inputs), count)
    found = np.zeros((count, len(defaults), frames.FRAME.size + 2 * int(defaults[:, OBJECT.points].max())))
    frames.KERNEL.load()(defaults.copy(), places, given, tuple(atlas), width, height, found)
    return found


def fill_flow(on: Device, found: NDArray[np.float64], has_next: NDArray[np.bool_], mask: Array, flow: Array) -> None:
    """Fill a flow that starts as zeros, from the frames that were `found`."""
    on.run(carrying.KERNEL, len(found), (found, has_next, mask, flow.reshape(*mask.shape[:2], -1)))
