"""The `room` renderer: objects in a walled room under a sky, with the look of 3D Shapes.

It has two kernels. `room_kernel` is the faster, and draws only *classic* rows: those of one upright object of 3D
Shapes' kinds, in the middle of the plain room. `stage_kernel` draws the other rows, and every row's layers.
"""

from collections.abc import Mapping
from types import MappingProxyType
from typing import Any

import numpy as np
from numpy.typing import NDArray

from worldgen import RendererInput, RendererOutput, WorldgenError

from .room_inputs import CLASSIC_NAMES, DEFAULTS, FIRST_OBJECT, INPUTS, PLACES, SHAPES

_CLASSIC_INPUTS = frozenset({*CLASSIC_NAMES, *CLASSIC_NAMES.values(), "floor_hue", "wall_hue", "light_azimuth"})


class Room:
    name = "room"
    version = 1  # Raise it with any change to any pixel.
    inputs: Mapping[str, RendererInput] = MappingProxyType(INPUTS)
    outputs: Mapping[str, RendererOutput] = MappingProxyType(
        {
            "image": RendererOutput("uint8", (3,)),
            "mask": RendererOutput("uint8"),
            "depth": RendererOutput("float32"),
            "normal": RendererOutput("float32", (3,)),
        }
    )

    def specialised(self, used: frozenset[str]) -> "Room":
        for classic, name in CLASSIC_NAMES.items():
            if {classic, name} <= used:
                raise WorldgenError(f"{classic!r} and {name!r} are two names for one input of room: use one of them")
        room = Room()
        room.inputs = {name: declared for name, declared in INPUTS.items() if name in used}
        return room

    # The kernels are imported late: Numba takes half a second to load, and describing a scene does not need it.

    def prepare(self) -> None:
        """Load the kernel that the inputs' names call for. Should some row need the other, it is loaded then."""
        from . import pixel_noise

        if self.inputs.keys() - {"pixel_noise"} <= _CLASSIC_INPUTS:
            from .room_kernel import KERNEL
        else:
            from .stage_kernel import KERNEL
        KERNEL.load()
        if "pixel_noise" in self.inputs:
            pixel_noise.KERNEL.load()

    def render(
        self, inputs: Mapping[str, NDArray[Any]], words: NDArray[np.uint64], out: Mapping[str, NDArray[Any]]
    ) -> None:
        """`inputs` need hold only those that the scene sets. Objects 2 to 8 are there only if they have one."""
        placed = {name: column for name, column in inputs.items() if name in PLACES}
        table, images = _table(placed, len(words)), out["image"]
        classic_shapes = table[:, FIRST_OBJECT, PLACES["shape"][1]].max() <= SHAPES.index("capsule")
        if len(out) == 1 and classic_shapes and placed.keys() <= _CLASSIC_INPUTS:
            _draw_classic(table, images)
        else:
            from . import stage_kernel

            classic = stage_kernel.draw(table, out)
            if classic.all():
                _draw_classic(table, images)
            elif classic.any():
                images[classic] = _draw_classic(table[classic], images[classic])
        if "pixel_noise" in inputs and inputs["pixel_noise"].any():
            from . import pixel_noise

            pixel_noise.add_noise(images, inputs["pixel_noise"], words)


def _table(inputs: Mapping[str, NDArray[Any]], count: int) -> NDArray[np.float64]:
    things = {FIRST_OBJECT, *(PLACES[name][0] for name in inputs)}
    table = np.empty((count, max(things) + 1, DEFAULTS.shape[1]))
    table[:] = DEFAULTS[: max(things) + 1]
    for thing in set(range(FIRST_OBJECT, max(things))) - things:
        table[:, thing, PLACES["object1_present"][1]] = 0.0
    for name, column in inputs.items():
        table[:, *PLACES[name]] = column
    return table


def _draw_classic(table: NDArray[np.float64], images: NDArray[np.uint8]) -> NDArray[np.uint8]:
    from . import room_kernel

    places = [PLACES[name][0] * table.shape[2] + PLACES[name][1] for name in room_kernel.COLUMNS]
    room_kernel.draw(table.reshape(len(table), -1).take(places, axis=1), images)
    return images
