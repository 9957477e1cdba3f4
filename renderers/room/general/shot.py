"""A *shot* is the camera, the light and the walls of one image.

The *nearness* of a plane along a ray is one over the distance to it, and is negative if the ray leads away. It is
linear in the ray's direction, and so in the image position; the greatest belongs to the plane that is met first.
"""

from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from worldgen.compiling import device, inline

from ...kit.colour import hsv
from ...kit.lanes import Lanes, maximum, where
from ...kit.vectors import Pencil, Vector, along, scaled, sine_and_cosine, turned
from .. import measurements as fit
from ..inputs import CAMERA, LIGHT

Inputs: TypeAlias = NDArray[np.float64]  # A part of the table that `inputs` describes.
Four: TypeAlias = tuple[float, float, float, float]  # One for each wall.

OUTWARD = ((1.0, 0.0, 0.0), (0.0, 0.0, 1.0), (-1.0, 0.0, 0.0), (0.0, 0.0, -1.0))  # Through each wall in turn.


class Shot(NamedTuple):
    rays: Pencil  # From the eye. A direction's part along `forward` is 1, so distances along these rays are depths.
    forward: Vector
    light: Vector
    light_turn: tuple[float, float]  # The sine and cosine of its azimuth.
    light_colour: Vector  # Times its strength; white is 1.
    walls: Four  # How far each is from the middle of the room.
    wall_nearness: Four  # From the eye, straight at each.


@device
def shot_of(camera: Inputs, light: Inputs, height: int, width: int) -> Shot:
    orbit, (rise, run) = sine_and_cosine(camera[CAMERA.azimuth]), sine_and_cosine(camera[CAMERA.elevation])
    sine, cosine = sine_and_cosine(camera[CAMERA.fov] / 2)
    right, up = turned((1.0, 0.0, 0.0), orbit), turned((0.0, run, rise), orbit)
    forward = turned((0.0, -rise, run), orbit)
    eye = along((0.0, camera[CAMERA.target_y], 0.0), -camera[CAMERA.distance], forward)
    pixel = 2.0 * sine / cosine / min(height, width)
    corner = along(along(forward, -0.5 * width * pixel, right), 0.5 * height * pixel - fit.LENS_SHIFT, up)

    least, gap = fit.ROOM_HALF_WIDTH, fit.WALL_CLEARANCE
    walls = max(least, gap + eye[0]), max(least, gap + eye[2]), max(least, gap - eye[0]), max(least, gap - eye[2])
    turn = sine_and_cosine(light[LIGHT.azimuth])
    return Shot(
        Pencil(eye, corner, scaled(right, pixel), scaled(up, -pixel)),
        forward,
        turned((light[LIGHT.x], light[LIGHT.y], light[LIGHT.z]), turn),
        turn,
        hsv(light[LIGHT.hue], light[LIGHT.saturation], light[LIGHT.strength]),
        walls,
        (1.0 / (walls[0] - eye[0]), 1.0 / (walls[1] - eye[2]), 1.0 / (walls[2] + eye[0]), 1.0 / (walls[3] + eye[2])),
    )


@inline
def nearness_of_room(shot: Shot, direction: Vector) -> tuple[Lanes, Lanes, Lanes]:
    """From the eye: of the walls that face along x, of the floor, and of the walls that face along z."""
    (x, y, z), walls = direction, shot.wall_nearness
    return maximum(x * walls[0], x * -walls[2]), y * (-1.0 / shot.rays.origin[1]), maximum(z * walls[1], z * -walls[3])


@inline
def depth_of_room(shot: Shot, direction: Vector) -> Any:
    side, floor, end = nearness_of_room(shot, direction)
    wall = maximum(side, end)
    over_the_wall = direction[1] > wall * (fit.WALL_HEIGHT - shot.rays.origin[1])
    return where(over_the_wall, fit.SKY_DEPTH, 1.0 / maximum(wall, floor))
