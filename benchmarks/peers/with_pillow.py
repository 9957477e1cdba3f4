"""The pictures of `pendulum` and `multi-dsprites`, drawn with Pillow at twice the size and then halved.

Each function takes one row of its scene's factors, as a list, and leaves the sampling to the caller.
"""

import math

import numpy as np
from PIL import Image, ImageDraw

_TURN = np.linspace(0, 2 * np.pi, 32, endpoint=False)
_HEART_Y = 13 * np.cos(_TURN) - 5 * np.cos(2 * _TURN) - 2 * np.cos(3 * _TURN) - np.cos(4 * _TURN)
# As complex numbers, in shares of the image with y down.
_OUTLINES = (
    0.15 * np.array([1 + 1j, -1 + 1j, -1 - 1j, 1 - 1j]),
    0.2 * np.cos(_TURN) + 0.1125j * np.sin(_TURN),
    0.15 * np.sin(_TURN) ** 3 - 0.3j * (_HEART_Y + 2.2) / 28.92,
)


def _oval(pen: ImageDraw.ImageDraw, x: float, y: float, radius: float, colour: tuple[int, int, int]) -> None:
    across, down = 7.44 * radius + 4 / 3, 6.72 * radius + 4 / 3
    pen.ellipse((x - across + 0.5, y - down + 0.5, x + across - 0.5, y + down - 0.5), colour)


def pendulum(factors: list[float]) -> Image.Image:
    angle, light, length, position = factors
    image = Image.new("RGB", (192, 192), (255, 255, 255))
    pen = ImageDraw.Draw(image)
    x, y = 98.4 + 59.52 * math.sin(angle * math.pi / 200), 93.6 + 53.76 * math.cos(angle * math.pi / 200)
    pen.line((98.4, 93.6, x, y), (0, 0, 0), 8)
    _oval(pen, x, y, 1.5, (178, 34, 34))
    _oval(pen, 98.4 + 74.4 * math.tan((100 - light) * math.pi / 200), 26.4, 3, (255, 165, 0))
    left, right = (2 * round(12 + 3.72 * (position + side * length)) for side in (-0.5, 0.5))
    pen.rectangle((left, 164, right - 1, 169), (0, 0, 0))
    for margin in (0, 0, 191, 23), (0, 0, 23, 191), (172, 0, 191, 191):
        pen.rectangle(margin, (255, 255, 255))
    return image.reduce(2)


def _colour(red: float, green: float, blue: float) -> tuple[int, int, int]:
    return round(255 * red), round(255 * green), round(255 * blue)


def multi_dsprites(factors: list[float]) -> Image.Image:
    """Without the mask, which worldgen also draws."""
    image = Image.new("RGB", (128, 128), _colour(*factors[1:4]))
    pen = ImageDraw.Draw(image)
    for first in range(4, 4 + 8 * int(factors[0]), 8):
        shape, scale, rotation, x, y, *colour = factors[first : first + 8]
        turn = complex(math.cos(math.radians(rotation)), -math.sin(math.radians(rotation)))
        points = _OUTLINES[int(shape)] * (128 * scale * turn) + 128 * complex(x, y)
        pen.polygon(points.view(float).tolist(), _colour(*colour))
    return image.reduce(2)


SCENES = {"pendulum": pendulum, "multi-dsprites": multi_dsprites}
