"""Colours, as vectors (red, green, blue)."""

import math

from worldgen.compiling import device, inline

from .lanes import Lanes, minimum, sqrt, where
from .vectors import Vector, along, difference, saturate


@inline
def pure_colour(hue: float) -> Vector:
    """hsv(hue, 1, 1), from 0 to 1."""
    sector = 6.0 * (hue - math.floor(hue))
    return (
        min(max(abs(sector - 3.0) - 1.0, 0.0), 1.0),
        min(max(2.0 - abs(sector - 2.0), 0.0), 1.0),
        min(max(2.0 - abs(sector - 4.0), 0.0), 1.0),
    )


@device
def hsv(hue: float, saturation: float, value: float) -> Vector:
    """From 0 to 1."""
    grey = value * (1.0 - saturation)
    return along((grey, grey, grey), value * saturation, pure_colour(hue))


@inline
def mix(a: Vector, b: Vector, share_of_b: Lanes) -> Vector:
    return along(a, share_of_b, difference(b, a))


@inline
def clipped(colour: Vector) -> Vector:
    """To what a byte can show."""
    return minimum(colour[0], 255.0), minimum(colour[1], 255.0), minimum(colour[2], 255.0)


@inline
def srgb(light: Lanes) -> Lanes:
    """From 0 to 255. The curve is a polynomial in the square root, within a tenth of a level."""
    light = saturate(light)
    root = sqrt(light)
    curve = (root * 387.0924 - 10.229) + light * ((root * 518.1836 - 357.7654) + light * (root * 131.9501 - 414.1494))
    return where(light < 0.0031308, light * (12.92 * 255.0), curve)
