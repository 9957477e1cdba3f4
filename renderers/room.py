"""The `room` renderer: one object in a walled room under a sky, with the look of 3D Shapes."""

from collections.abc import Mapping
from types import MappingProxyType
from typing import Any

import numpy as np
from numpy.typing import NDArray

from worldgen import RendererInput


class Room:
    name = "room"
    version = 1  # Raise it with any change to any pixel.
    inputs: Mapping[str, RendererInput] = MappingProxyType(
        {
            "floor_hue": RendererInput(0.0, range=(0.0, 1.0), period=1.0),
            "wall_hue": RendererInput(0.6, range=(0.0, 1.0), period=1.0),
            "object_hue": RendererInput(0.3, range=(0.0, 1.0), period=1.0),
            # Up to 2, object and shadow stay in front of the camera and off the walls, as the kernel assumes.
            "scale": RendererInput(1.0, range=(0.1, 2.0)),
            "shape": RendererInput("cube", labels=("cube", "cylinder", "sphere", "capsule")),
            "orientation": RendererInput(0.0, range=(-360.0, 360.0), period=360.0),
            "light_azimuth": RendererInput(0.0, range=(-360.0, 360.0), period=360.0),
            "pixel_noise": RendererInput(0.0, range=(0.0, 1.0)),
        }
    )

    # The kernels are imported late: Numba takes half a second to load, and describing a scene does not need it.

    def prepare(self) -> None:
        from . import pixel_noise, room_kernel

        room_kernel.KERNEL.load()
        pixel_noise.KERNEL.load()

    def render(
        self, inputs: Mapping[str, NDArray[Any]], words: NDArray[np.uint64], out: Mapping[str, NDArray[Any]]
    ) -> None:
        from . import pixel_noise, room_kernel

        table = np.stack([inputs[name] for name in room_kernel.COLUMNS], axis=1, dtype=np.float64)
        room_kernel.draw(table, out["image"])
        if inputs["pixel_noise"].any():
            pixel_noise.add_noise(out["image"], inputs["pixel_noise"], words)
