"""The `sprites` renderer: one flat shape on black, in the manner of dSprites (Matthey et al. 2017).

It is a canvas with one object and outlines of its own. Lengths are shares of the image's shorter side, at scale 1.
"""

import copy
import math
from collections.abc import Mapping
from functools import lru_cache
from types import MappingProxyType
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from worldgen import Renderer, RendererInput, RendererOutput
from worldgen.devices import Array, Device, DrawsOnDevices

from ..kit.inputs import ANGLE, hue, in_use, number, only, with_noise
from ..kit.layers import boxes
from .atlas import atlas_of
from .inputs import CANVAS, OBJECT, Layout, layout_of
from .stock import LEVELS, Stock, circle, stock_of

_SQUARE_HALF_SIDE = 0.175
_ELLIPSE_RADII = (0.25, 0.125)
_HEART_HALF_DIAGONAL = 0.18  # Of a square that stands on a corner, with a half disc on each upper side.
# Between the centre and the image's edge, at positions 0 and 1. At 64 pixels a side, it leaves 31 to travel.
_MARGIN = 16.5 / 64

_INPUTS = {
    "shape": RendererInput("square", labels=("square", "ellipse", "heart")),
    "scale": number(1.0, 0.1, 2.0),
    "rotation": ANGLE,
    "x": number(0.5),
    "y": number(0.5),
    "hue": hue(0.0),
    "saturation": number(0.0),
    "value": number(1.0),
    "pixel_noise": number(0.0),
}
_OUTPUTS = {**Renderer.outputs, "mask": RendererOutput("uint8"), "boxes": boxes(1)}
_OF_THE_OBJECT = ("shape", "scale", "rotation", "x", "y", "hue", "saturation", "value")
_NO_PICTURES = atlas_of([], [], 0)


@lru_cache(maxsize=16)
def _outlines(side: int) -> Stock:
    """The shapes' outlines in pixels, about the centroid. Chords stray under 1/200 of a pixel at scale 1."""
    ring = circle(math.sqrt(256 * side))
    square = np.array([(1.0, 1.0), (-1.0, 1.0), (-1.0, -1.0), (1.0, -1.0)])
    lobe = 0.5 + math.sqrt(0.5) * np.roll(ring, len(ring) // 8, axis=0)[: len(ring) // 2 + 1]
    centroid = 0.0, (3.0 * math.pi + 4.0) / (6.0 * math.pi + 24.0)
    heart = np.concatenate([[(0.0, -1.0)], lobe, lobe[-2::-1] * (-1.0, 1.0)]) - centroid
    shapes = square * _SQUARE_HALF_SIDE, ring * _ELLIPSE_RADII, heart * _HEART_HALF_DIAGONAL
    return stock_of([[shape * side] * LEVELS for shape in shapes])


@lru_cache(maxsize=16)
def _layout(height: int, width: int) -> Layout:
    """The layout of a canvas whose unit is one pixel."""
    layout = layout_of([f"object1_{name}" for name in _OF_THE_OBJECT])
    layout.defaults[0, [CANVAS.view_height, CANVAS.view_width]] = height, width
    layout.defaults[1, [OBJECT.height, OBJECT.width]] = 1.0
    return layout


class Sprites(DrawsOnDevices, Renderer):
    name = "sprites"
    version = 1
    inputs: Mapping[str, RendererInput] = MappingProxyType(_INPUTS)
    outputs: Mapping[str, RendererOutput] = MappingProxyType(_OUTPUTS)
    fills_every_byte_of = ("image",)
    used: frozenset[str] = frozenset()  # The inputs that the scene sets.

    def specialised(self, used: frozenset[str]) -> Self:
        sprites, used = copy.copy(self), frozenset(in_use(self.inputs, _INPUTS, used))
        sprites.used = used
        if "hue" in used and "saturation" not in used:
            sprites.inputs = {**self.inputs, "saturation": number(1.0)}  # A hue would not show on white.
        return sprites

    def expected_kernels(self) -> list[Any]:
        from .drawing import kernel

        return with_noise(kernel.KERNEL, self.used)

    def draw_on(
        self, on: Device, inputs: Mapping[str, NDArray[Any]], words: NDArray[np.uint64], out: Mapping[str, Array]
    ) -> None:
        from .drawing import kernel

        _, height, width, _ = out["image"].shape
        side = min(height, width)
        given = {name: inputs[name] for name in (*_OF_THE_OBJECT, "pixel_noise")}
        for axis, pixels in ("x", width), ("y", height):
            given[axis] = _MARGIN * side + inputs[axis] * (pixels - 2.0 * _MARGIN * side)
        kernel.draw(on, _layout(height, width), given, _outlines(side), _NO_PICTURES, words, only(out, _OUTPUTS))
