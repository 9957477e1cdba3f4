"""The `sprites` renderer: one flat shape on black, in the manner of dSprites (Matthey et al. 2017)."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from worldgen import RendererInput, RendererOutput


class Sprites:
    name = "sprites"
    version = 1  # Raise it with any change to any pixel.

    def __init__(self, used: frozenset[str] = frozenset()) -> None:
        self._noisy = "pixel_noise" in used
        self.inputs = {
            "shape": RendererInput("square", labels=("square", "ellipse", "heart")),
            "scale": RendererInput(1.0, range=(0.1, 2.0)),
            "rotation": RendererInput(0.0, range=(-360.0, 360.0), period=360.0),
            "x": RendererInput(0.5, range=(0.0, 1.0)),
            "y": RendererInput(0.5, range=(0.0, 1.0)),
            "hue": RendererInput(0.0, range=(0.0, 1.0), period=1.0),
            "saturation": RendererInput(float("hue" in used), range=(0.0, 1.0)),  # A hue would not show on white.
            "value": RendererInput(1.0, range=(0.0, 1.0)),
            "pixel_noise": RendererInput(0.0, range=(0.0, 1.0)),
        }
        self.outputs = {
            "image": RendererOutput("uint8", (3,)),
            "mask": RendererOutput("uint8"),
            "boxes": RendererOutput("int32", (1, 4), per_pixel=False),
        }

    def specialised(self, used: frozenset[str]) -> "Sprites":
        return Sprites(used)

    # The kernels are imported late: Numba takes half a second to load, and describing a scene does not need it.

    def prepare(self) -> None:
        from ..kit import pixel_noise
        from . import kernel

        kernel.KERNEL.load()
        if self._noisy:
            pixel_noise.KERNEL.load()

    def render(
        self, inputs: Mapping[str, NDArray[Any]], words: NDArray[np.uint64], out: Mapping[str, NDArray[Any]]
    ) -> None:
        from ..kit import pixel_noise
        from ..kit.boxes import filling_boxes
        from . import kernel

        table = np.stack([inputs[name] for name in kernel.COLUMNS], axis=1, dtype=np.float64)
        with filling_boxes(out) as per_pixel:
            kernel.draw(table, per_pixel["image"], per_pixel.get("mask"))
        if inputs["pixel_noise"].any():
            pixel_noise.add_noise(out["image"], inputs["pixel_noise"], words)
