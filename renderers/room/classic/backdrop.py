"""Draw sky, walls and floor, with the shadow and the object's layer over them, into an image.

The camera is level, so in each column of pixels the wall is at one distance and runs between two heights. Those
give each pixel's exact shares of sky, wall and floor, and the room needs no extra rays to be anti-aliased.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from worldgen.compiling import device, inline

from ...kit.colour import clipped, mix
from ...kit.lanes import (
    WIDTH,
    Lanes,
    Plane,
    absolute,
    copysign,
    count_from,
    greatest,
    least,
    load,
    maximum,
    minimum,
    positive,
    repeat,
    store,
    store_pixels,
)
from ...kit.vectors import Pencil, Vector, along, dot, ray_direction, saturate, scaled
from .. import measurements as fit
from .silhouette import Layer
from .window import Window


class Shot(NamedTuple):
    """The room in one image, in the room's coordinates. Colours run from 0 to 255."""

    eye_rays: Pencil  # A direction's part along `forward` is 1.
    light_rays: Pencil  # From the light towards the point of the floor that each position shows.
    forward: Vector
    spot_axis: Vector
    floor_colour: Vector
    wall_colour: Vector
    object_colour: Vector
    flat_foot: bool  # Whether the object stands on a face.
    moved: bool  # Whether camera or light differs from the image before.


class _Wall(NamedTuple):
    """The wall in sixteen columns."""

    top: Lanes  # Image y.
    foot: Lanes
    from_light: Vector  # To the point of the wall at image y = 0.
    drop: Lanes  # What one pixel down adds to from_light's y.
    base: Lanes  # The brightness without the spot light.
    facing: Lanes  # The diffuse share times -normal . from_light, which is constant over a plane.


@inline
def _spot_light(from_light: Vector, spot_axis: Vector, facing: Lanes) -> Lanes:
    """facing / |from_light| times the seventh power of the cosine off the spot's axis. An odd power needs no root."""
    inverse_square = 1.0 / dot(from_light, from_light)
    on_axis = dot(spot_axis, from_light)
    cosine_squared = on_axis * on_axis * inverse_square
    return (cosine_squared * cosine_squared) * (cosine_squared * on_axis) * (facing * inverse_square)


@inline
def _lit(colour: Vector, brightness: Lanes) -> Vector:
    return clipped(scaled(colour, brightness))


@inline
def _wall_in_columns(shot: Shot, x: Lanes) -> _Wall:
    rays = shot.eye_rays
    eye, light = rays.origin, shot.light_rays.origin
    direction = ray_direction(rays, x, repeat(0.0))
    # Each column faces one side wall and one end wall. Their inverse distances are linear in x; the nearer is seen.
    side, end = copysign(1.0, direction[0]), copysign(1.0, direction[2])
    per_side = 1.0 / (side * fit.ROOM_HALF_WIDTH - eye[0])
    per_end = 1.0 / (end * fit.ROOM_HALF_WIDTH - eye[2])
    side_nearness, end_nearness = direction[0] * per_side, direction[2] * per_end
    slope = absolute(rays.across[0] * per_side - rays.across[2] * per_end)
    side_share = saturate(0.5 + (side_nearness - end_nearness) / slope)
    nearness = maximum(side_nearness, end_nearness)

    outward = side * side_share, 0.0, end * (1.0 - side_share)  # The mean over the column of minus the normal.
    headlight = positive(outward[0] * shot.forward[0]) + positive(outward[2] * shot.forward[2])
    return _Wall(
        ((fit.WALL_HEIGHT - eye[1]) * nearness - direction[1]) / rays.down[1],
        (-eye[1] * nearness - direction[1]) / rays.down[1],
        along((eye[0] - light[0], eye[1] - light[1], eye[2] - light[2]), 1.0 / nearness, direction),
        rays.down[1] / nearness,
        fit.WALL_AMBIENT + fit.WALL_HEADLIGHT * headlight,
        fit.WALL_DIFFUSE * (fit.ROOM_HALF_WIDTH - dot(outward, light)),
    )


@inline
def _wall_brightness(shot: Shot, wall: _Wall, y: Lanes) -> Lanes:
    from_light = wall.from_light[0], wall.from_light[1] + wall.drop * y, wall.from_light[2]
    return wall.base + _spot_light(from_light, shot.spot_axis, wall.facing)


@inline
def _floor_brightness(shot: Shot, x: Lanes, y: Lanes) -> Lanes:
    from_light = ray_direction(shot.light_rays, x, y)
    spot = _spot_light(from_light, shot.spot_axis, from_light[1] * -fit.FLOOR_DIFFUSE)
    return fit.FLOOR_AMBIENT + spot


@inline
def _visible_shadow(shadow: Lanes, coverage: Lanes) -> Lanes:
    """The share in shadow of the floor that the object leaves to be seen.

    Along a flat foot, object and shadow cover the same part of a pixel. Taken as unrelated, they leave a dark fringe.
    """
    return positive(shadow - coverage) / maximum(1.0 - coverage, 0.001)


@inline
def _under_object(colour: Vector, object_colour: Vector, layer: Layer, y: int, x: int) -> Vector:
    coverage, brightness = load(layer.coverage, y, x), load(layer.brightness, y, x)
    white, ceiling = load(layer.sheen, y, x) * (255.0 * fit.SHEEN), coverage * 255.0
    front = (
        minimum(object_colour[0] * brightness + white, ceiling),
        minimum(object_colour[1] * brightness + white, ceiling),
        minimum(object_colour[2] * brightness + white, ceiling),
    )
    return along(front, 1.0 - coverage, colour)


@inline
def _rows_within(window: Window, x: int) -> tuple[int, int]:
    """The window's rows, or none if it misses the columns from x."""
    return (window.top, window.bottom) if window.left < x + WIDTH and x < window.right else (0, 0)


@inline
def _light_strip(shot: Shot, wall: _Wall, x: Lanes, rows: tuple[int, int, int, int], light: Plane) -> None:
    """The wall's brightness into `light[y, :WIDTH]`, and the floor's beside it."""
    wall_starts, floor_starts, wall_ends, height = rows
    centre = repeat(wall_starts + 0.5)
    for y in range(wall_starts, wall_ends):
        store(light, y, 0, _wall_brightness(shot, wall, centre))
        centre = centre + 1.0
    row = repeat(floor_starts)
    for y in range(floor_starts, height):
        centre = row + 0.5
        if y < wall_ends:  # Of the floor's part of the pixel.
            centre = maximum(centre, (wall.foot + row + 1.0) * 0.5)
        store(light, y, WIDTH, _floor_brightness(shot, x, centre))
        row = row + 1.0


@device
def compose(
    shot: Shot,
    shadow: Plane,
    shadow_window: Window,
    solid: Layer,
    solid_window: Window,
    lights: NDArray[np.float32],
    image: NDArray[np.uint8],
) -> None:
    """Fill `image`, of shape (height, 3 * width), where the width is a multiple of WIDTH.

    `lights`, of shape (strips, height, 2 * WIDTH), keeps the empty room's brightness for the next image.
    """
    height = image.shape[0]
    sky = repeat(fit.SKY[0]), repeat(fit.SKY[1]), repeat(fit.SKY[2])
    shade = _lit(shot.floor_colour, repeat(fit.FLOOR_AMBIENT))
    for x in range(0, image.shape[1] // 3, WIDTH):
        centres = count_from(x + 0.5)
        wall = _wall_in_columns(shot, centres)
        # The rows at which the wall first shows, the sky has ended, the floor first shows and the wall has ended.
        wall_starts, sky_ends = max(int(least(wall.top)), 0), int(greatest(wall.top)) + 1
        floor_starts, wall_ends = int(least(wall.foot)), min(int(greatest(wall.foot)) + 1, height)
        shadow_top, shadow_bottom = _rows_within(shadow_window, x)
        solid_top, solid_bottom = _rows_within(solid_window, x)
        light = lights[x // WIDTH]
        if shot.moved:
            _light_strip(shot, wall, centres, (wall_starts, floor_starts, wall_ends, height), light)
        clear_sky_ends = min(wall_starts, solid_top) if solid_bottom else wall_starts
        for y in range(clear_sky_ends):
            store_pixels(image, y, 3 * x, sky)
        for y in range(clear_sky_ends, height):
            colour = sky
            if wall_starts <= y < wall_ends:
                colour = _lit(shot.wall_colour, load(light, y, 0))
                if y < sky_ends:
                    colour = mix(colour, sky, saturate(wall.top - y))
            if y >= floor_starts:
                floor = _lit(shot.floor_colour, load(light, y, WIDTH))
                if shadow_top <= y < shadow_bottom:
                    dark = load(shadow, y, x)
                    if shot.flat_foot and solid_top <= y < solid_bottom:
                        dark = _visible_shadow(dark, load(solid.coverage, y, x))
                    floor = mix(floor, shade, dark)
                colour = mix(colour, floor, saturate(y + 1 - wall.foot)) if y < wall_ends else floor
            if solid_top <= y < solid_bottom:
                colour = _under_object(colour, shot.object_colour, solid, y, x)
            store_pixels(image, y, 3 * x, colour)
