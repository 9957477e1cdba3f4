"""Light the empty room, whatever its colours, into a *backdrop*: a record of lines, each of which is one run of lanes.

The camera is level, so in each column of pixels the wall is at one distance and runs between two heights. Those
give each pixel's exact shares of sky, wall and floor, and the room needs no extra rays to be anti-aliased.
"""

from typing import NamedTuple

from worldgen.compiling import device, inline

from ...kit.lanes import (
    WIDTH,
    Lanes,
    Plane,
    absolute,
    copysign,
    count_from,
    greatest,
    least,
    maximum,
    positive,
    repeat,
    store,
)
from ...kit.records import record
from ...kit.vectors import Vector, along, dot, ray_direction, saturate
from .. import measurements as fit
from .shot import Shot

# Each strip starts with these lines. Then come the wall's brightness in each of its rows, and the floor's.
STRIP = record(rows=1, wall_top=1, wall_foot=1)
# The line `rows`: where the wall first shows, the sky has ended, the floor first shows and the wall has ended.
ROWS = record(wall_starts=1, sky_ends=1, floor_starts=1, wall_ends=1)


class _Wall(NamedTuple):
    """The wall in sixteen columns."""

    top: Lanes  # Image y.
    foot: Lanes
    from_light: Vector  # To the point of the wall at image y = 0.
    drop: Lanes  # What one pixel down adds to from_light's y.
    base: Lanes  # The brightness without the spot light.
    facing: Lanes  # The diffuse share times -normal . from_light, which is constant over a plane.


class _Beam(NamedTuple):
    """From the light to sixteen points."""

    way: Vector
    inverse_square: Lanes  # Of its length.


@inline
def _beam(way: Vector) -> _Beam:
    return _Beam(way, 1.0 / dot(way, way))


@inline
def _spot_light(beam: _Beam, spot_axis: Vector, facing: Lanes) -> Lanes:
    """facing / |way| times the seventh power of the cosine off the spot's axis. An odd power needs no root."""
    way, inverse_square = beam
    on_axis = dot(spot_axis, way)
    cosine_squared = on_axis * on_axis * inverse_square
    return (cosine_squared * cosine_squared) * (cosine_squared * on_axis) * (facing * inverse_square)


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
def _to_wall(wall: _Wall, y: Lanes) -> _Beam:
    return _beam((wall.from_light[0], wall.from_light[1] + wall.drop * y, wall.from_light[2]))


@inline
def _to_floor(shot: Shot, wall: _Wall, x: Lanes, row: Lanes, beside_wall: bool) -> _Beam:
    """To the middle of the floor's part of each pixel."""
    centre = row + 0.5
    if beside_wall:
        centre = maximum(centre, (wall.foot + row + 1.0) * 0.5)
    return _beam(ray_direction(shot.light_rays, x, centre))


@inline
def most_backdrop_lines(height: int, strips: int) -> int:
    return int(strips * (STRIP.size + 2 * height))


@device
def light_room(shot: Shot, height: int, strips: int, backdrop: Plane) -> int:
    """Fill the backdrop, and count its lines."""
    line = 0
    for strip in range(strips):
        x = count_from(strip * WIDTH + 0.5)
        wall = _wall_in_columns(shot, x)
        wall_starts, sky_ends = max(int(least(wall.top)), 0), max(int(greatest(wall.top)) + 1, 0)
        floor_starts, wall_ends = min(int(least(wall.foot)), height), min(int(greatest(wall.foot)) + 1, height)
        rows = line + STRIP.rows
        backdrop[rows, ROWS.wall_starts], backdrop[rows, ROWS.sky_ends] = wall_starts, sky_ends
        backdrop[rows, ROWS.floor_starts], backdrop[rows, ROWS.wall_ends] = floor_starts, wall_ends
        store(backdrop, line + STRIP.wall_top, 0, wall.top)
        store(backdrop, line + STRIP.wall_foot, 0, wall.foot)
        line += STRIP.size

        # Each round starts the next one's division, so as not to wait for it.
        centre = repeat(wall_starts + 0.5)
        ahead = _to_wall(wall, centre)
        for _ in range(wall_starts, wall_ends):
            centre = centre + 1.0
            beam, ahead = ahead, _to_wall(wall, centre)
            store(backdrop, line, 0, wall.base + _spot_light(beam, shot.spot_axis, wall.facing))
            line += 1
        row = repeat(floor_starts)
        ahead = _to_floor(shot, wall, x, row, True)
        for y in range(floor_starts, height):
            row = row + 1.0
            beam, ahead = ahead, _to_floor(shot, wall, x, row, y + 1 < wall_ends)
            spot = _spot_light(beam, shot.spot_axis, beam.way[1] * -fit.FLOOR_DIFFUSE)
            store(backdrop, line, 0, fit.FLOOR_AMBIENT + spot)
            line += 1
    return line
