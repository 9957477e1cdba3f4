"""The `sprites` renderer: one flat shape on black, in the manner of dSprites (Matthey et al. 2017).

It is a canvas with one object and outlines of its own. Lengths are shares of the image's shorter side, at scale 1.
"""

import math
from collections.abc import Mapping
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from worldgen import RendererInput, RendererOutput

from .atlas import atlas_of
from .inputs import CANVAS, OBJECT, Layout, layout_of
from .stock import LEVELS, Stock, circle, stock_of

_SQUARE_HALF_SIDE = 0.175
_ELLIPSE_RADII = (0.25, 0.125)
_HEART_HALF_DIAGONAL = 0.18  # Of a square that stands on a corner, with a half disc on each upper side.
# Between the centre and the image's edge, at positions 0 and 1. At 64 pixels a side, it leaves 31 to travel.
_MARGIN = 16.5 / 64

_OF_THE_OBJECT = ("shape", "scale", "rotation", "x", "y", "hue", "saturation", "value")
_NO_PICTURES = atlas_of([])


@lru_cache(maxsize=16)
def _outlines(side: int) -> Stock:
    """In pixels, about the centroid. Chords stray under 1/200 of a pixel at scale 1."""
    ring = circle(math.sqrt(256 * side))
    square = np.array([(1.0, 1.0), (-1.0, 1.0), (-1.0, -1.0), (1.0, -1.0)])
    lobe = 0.5 + math.sqrt(0.5) * np.roll(ring, len(ring) // 8, axis=0)[: len(ring) // 2 + 1]
    centroid = 0.0, (3.0 * math.pi + 4.0) / (6.0 * math.pi + 24.0)
    heart = np.concatenate([[(0.0, -1.0)], lobe, lobe[-2::-1] * (-1.0, 1.0)]) - centroid
    shapes = square * _SQUARE_HALF_SIDE, ring * _ELLIPSE_RADII, heart * _HEART_HALF_DIAGONAL
    return stock_of([[shape * side] * LEVELS for shape in shapes])


@lru_cache(maxsize=16)
def _layout(height: int, width: int) -> Layout:
    """The canvas's unit is one pixel."""
    layout = layout_of([f"object1_{name}" for name in _OF_THE_OBJECT])
    layout.defaults[0, [CANVAS.view_height, CANVAS.view_width]] = height, width
    layout.defaults[1, [OBJECT.height, OBJECT.width]] = 1.0
    return layout


class Sprites:
    name = "sprites"
    version = 1  # Raise it with any change to any pixel.
    fills_every_byte_of = ("image",)

    def __init__(self, used: frozenset[str] = frozenset()) -> None:
        self._used = used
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

    def prepare(self) -> None:
        from .drawing import kernel

        kernel.prepare(self._used)

    def render(
        self, inputs: Mapping[str, NDArray[Any]], words: NDArray[np.uint64], out: Mapping[str, NDArray[Any]]
    ) -> None:
        from .drawing import kernel

        _, height, width, _ = out["image"].shape
        side = min(height, width)
        given = {name: inputs[name] for name in (*_OF_THE_OBJECT, "pixel_noise")}
        for axis, pixels in ("x", width), ("y", height):
            given[axis] = _MARGIN * side + inputs[axis] * (pixels - 2.0 * _MARGIN * side)
        kernel.draw(_layout(height, width), given, _outlines(side), _NO_PICTURES, words, out)
