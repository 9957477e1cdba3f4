"""Each lamp's view of each object, from which `shadows` reads how much of the lamp the object hides.

A lamp that is close to an object, or inside it, has a map for each face of a cube.
"""

import math
from typing import NamedTuple

import numpy as np

from worldgen.compiling import device

from ...kit.bare import from_row, recast
from ...kit.lanes import (
    WIDTH,
    Plane,
    repeat,
    store,
)
from ...kit.records import record
from ...kit.teams import member, takes_turn
from ...kit.vectors import Vector, along, difference, dot, put_vector, scaled, vector_at
from ..inputs import MOST_LAMPS, MOST_OBJECTS
from ..preparing.stock import LEVEL, SHAPE
from .bundle import next_bit
from .raster import ALL_ROWS, FAR, NEAR, SIDE, TILE, View, bounds_in, draw_object, put_projection
from .shadow_pool import AREA, TABLES_PER_TEXEL, TABLES_SIZE, Pool, reserve
from .shadow_tables import MAP, cells_shape, fill_tables, size_of_tables
from .stage import BODY, LAMP, SHOT, SQUARE, SUN, Stage, frame_along, level_within, pixel_at

MOST_MAPS = 6 * MOST_OBJECTS * MOST_LAMPS
MAP_RANGE = record(first=1, end=1)
MOST_SIDE = 512
FACE_OVERLAP = 0.5  # A cube's face reaches this much of its half width into its neighbours, for the sake of penumbrae.

_MARGIN = 3  # Empty texels around the object.
_FOOT = 3.0  # In texels.
_FINER_IF_HARD = 0.6  # A hard shadow would show its texels as steps.
_FEWEST_TEXELS = 16  # Across the bounding sphere.
_TEXELS_PER_PIXEL = 0.8
_COARSER_IF_MANY, _MANY_TEXELS = 1.5, 48  # A soft shadow's texels grow so much, if so many still span the sphere.
_SHADOW_ERROR = 0.5  # In texels: how far the level of detail may lie from its mesh.
_PEAK_ERROR = 2.0  # Times a level's error, which is a mean. A corner that stuck out further would cast a spot.


class Shadows(NamedTuple):
    maps: Plane
    ranges: Plane  # For `lamp * MOST_OBJECTS + owner - 1`, its rows of `maps`. Some may be empty.
    pool: Plane  # One row.


@device
def _ground_nearness(view: View, shot: Plane) -> Vector:
    """The ground's nearness, as (per column, per row, at the first texel). What lies under it casts no shadow."""
    if not shot[0, SHOT.ground]:
        return 0.0, 0.0, FAR
    height = view.eye[2] - shot[0, SHOT.ground_z]
    if view.parallel:
        factor = -view.slope / min(view.forward[2], -1e-4)
        constant = view.near + factor * height
    else:
        factor = -view.near / max(height, 1e-6)
        constant = view.slope + factor * view.forward[2]
    x, y = factor * view.right[2] / view.focal, factor * view.down[2] / view.focal
    return x, y, constant - x * view.middle_x - y * view.middle_y


@device
def _texel_for(stage: Stage, lamp: int, owner: int, forward: Vector, distance: float) -> float:
    """A texel's side at the object: as fine as a pixel of the shadow, unless the lamp blurs more than that."""
    lamps, radius = stage.lamps, stage.bodies[owner, BODY.radius]
    sharp, angle = pixel_at(stage.shot, stage.bodies, owner) / _TEXELS_PER_PIXEL, lamps[lamp, LAMP.half]
    beyond = 0.0  # How far behind the object its shadow meets the ground.
    if stage.shot[0, SHOT.ground]:
        beyond = max(stage.bodies[owner, BODY.centre + 2] - stage.shot[0, SHOT.ground_z], 0.0) / max(-forward[2], 0.2)
    shrink = 1.0
    if lamps[lamp, LAMP.kind] != SUN:
        angle, shrink = angle / distance, max(distance / (distance + beyond), 0.25)
    soft = min(max(sharp, min(sharp * _COARSER_IF_MANY, 2.0 * radius / _MANY_TEXELS)), angle * beyond * shrink)
    texel = max(sharp * shrink * _FINER_IF_HARD, soft, 0.2 * min(angle, 0.25) * radius)
    return float(min(texel, 2.0 * radius / _FEWEST_TEXELS))


@device
def _put_softness(
    lamps: Plane, lamp: int, view: View, w: float, axis: int, texels: int, maps: Plane, number: int
) -> float:
    """Put in the softness along an axis with so many texels, and give its greatest.

    Moving over the lamp by a step s shifts a blocker in the map by `s . (side - tangent * forward)`.
    """
    side, middle = (view.down, view.middle_y) if axis else (view.right, view.middle_x)
    aside, mixed, ahead = 1.0, 0.0, 0.0 if view.parallel else 1.0
    if lamps[lamp, LAMP.kind] == SQUARE:
        facing = vector_at(lamps, lamp, LAMP.axis)  # No step goes this way.
        a, b = dot(facing, side), dot(facing, view.forward)
        aside, mixed, ahead = 1.0 - a * a, 2.0 * a * b, 1.0 - b * b
    scale = lamps[lamp, LAMP.half] / (w * w)
    # A polynomial in the tangent, (texel - middle) / focal, is one in the texel.
    square = scale * scale * ahead
    linear = scale * scale * mixed * view.focal - 2.0 * middle * square
    constant = scale * scale * (aside * view.focal - mixed * middle) * view.focal + square * middle * middle
    put_vector(maps, number, MAP.softness + 3 * axis, (constant, linear, square))
    return math.sqrt(max(constant, constant + (linear + square * texels) * texels, 0.0))


@device
def _draw_map(
    stage: Stage, lamp: int, owner: int, face: int, side: int, maps: Plane, number: int, pool: Pool, scratch: Plane
) -> None:
    """Draw a map, or leave it empty if the pool is full. `face` is a cube's, or -1. `side` is the most texels."""
    maps[number, MAP.nearest] = FAR
    centre, radius = vector_at(stage.bodies, owner, BODY.centre), float(stage.bodies[owner, BODY.radius])
    parallel = stage.lamps[lamp, LAMP.kind] == SUN
    eye = scaled(vector_at(stage.lamps, lamp, LAMP.position), 1.0)
    if parallel:
        forward, distance, reach = scaled(vector_at(stage.lamps, lamp, LAMP.axis), 1.0), 2.0 * radius, radius
        eye = along(centre, -distance, forward)
    elif face < 0:
        forward = difference(centre, eye)
        distance = math.sqrt(dot(forward, forward))
        forward, reach = scaled(forward, 1.0 / distance), radius / math.sqrt(distance * distance - radius * radius)
    else:
        forward = scaled(
            (1.0 * (face % 3 == 0), 1.0 * (face % 3 == 1), 1.0 * (face % 3 == 2)), 1.0 if face < 3 else -1.0
        )
        distance, reach = radius, 1.0 + FACE_OVERLAP
    right, down = frame_along(forward)
    # At the object, nearness is 0 and changes as fast as depth does.
    near, slope = (distance, -1.0) if parallel else (distance * distance, -distance)
    left, top, end, bottom = bounds_in(
        View(eye, right, down, forward, 1.0, 0.0, 0.0, parallel, near, slope), stage, owner
    )
    left, top, end, bottom = max(left, -reach), max(top, -reach), min(end, reach), min(bottom, reach)
    if left >= end or top >= bottom:
        return
    w = 1.0 if parallel else distance
    focal = w / _texel_for(stage, lamp, owner, forward, distance)
    focal = min(focal, (side - 2 * _MARGIN - 1) / max(end - left, bottom - top))
    columns, rows = int((end - left) * focal) + 2 * _MARGIN + 1, int((bottom - top) * focal) + 2 * _MARGIN + 1
    rows += -rows % SIDE
    middle_x, middle_y = (columns - 1 - (left + end) * focal) / 2.0, (rows - 1 - (top + bottom) * focal) / 2.0
    view, stride = (
        View(eye, right, down, forward, focal, middle_x, middle_y, parallel, near, slope),
        -(-columns // WIDTH) * WIDTH,
    )

    visible = int(stage.bodies[owner, BODY.level])
    level = max(visible, level_within(stage, owner, _SHADOW_ERROR * w / focal, 200.0 + columns * rows))
    count, (cell_rows, cell_columns) = stride // SIDE * rows // SIDE, cells_shape(rows, stride)
    used = reserve(pool, size_of_tables(rows, stride, level > 0), count * TILE.size + cell_rows * cell_columns)
    if used < 0:
        return
    tiles = recast(from_row(recast(pool.values, np.float32, 1), pool.area[0, AREA.start]), np.float32, TILE.size)
    cells = recast(from_row(tiles, count), np.float32, cell_columns)
    for tile in range(count):
        store(tiles, tile, TILE.nearness, repeat(FAR))
        store(tiles, tile, TILE.other, repeat(NEAR))
    for start in range(0, cell_rows * cell_columns, WIDTH):
        store(cells, 0, start, repeat(0.0))
    window = 2, 2, columns - 2, rows - 2
    draw_object(view, stage, owner, level, window, ALL_ROWS, tiles, stride // SIDE, True, scratch)

    put_projection(view, centre, maps, number, MAP.projection)
    maps[number, MAP.columns], maps[number, MAP.rows], maps[number, MAP.stride] = columns, rows, stride
    maps[number, MAP.sums] = used
    maps[number, MAP.softest] = max(
        _put_softness(stage.lamps, lamp, view, w, 0, columns, maps, number),
        _put_softness(stage.lamps, lamp, view, w, 1, rows, maps, number),
    )
    maps[number, MAP.focal], maps[number, MAP.face] = focal, focal if face >= 0 else 0.0
    maps[number, MAP.texel_nearness] = w * w / focal
    put_vector(maps, number, MAP.axes, right)
    put_vector(maps, number, MAP.axes + 3, down)
    maps[number, MAP.middle], maps[number, MAP.middle + 1] = middle_x, middle_y
    error = stage.stock.levels[level, LEVEL.error] * stage.bodies[owner, BODY.scale]
    tilt = stage.stock.shapes[int(stage.bodies[owner, BODY.shape]), SHAPE.tilt]
    maps[number, MAP.error] = tilt + (0.0 if level == visible else _PEAK_ERROR * error * focal / w)
    floor = _ground_nearness(view, stage.shot)
    # Where an object stands on the ground, its blurred outline would darken the side that faces the lamp. So the
    # object's foot casts no shadow, which would only have fallen under it.
    floor = floor[0], floor[1], floor[2] + _FOOT * w / focal
    fill_tables(tiles, floor, near if parallel else 7.0 * distance, level > 0, maps, number, pool.values, cells)


@device
def _is_close(stage: Stage, lamp: int, owner: int) -> bool:
    way = difference(vector_at(stage.bodies, owner, BODY.centre), vector_at(stage.lamps, lamp, LAMP.position))
    return bool(
        stage.lamps[lamp, LAMP.kind] != SUN and math.sqrt(dot(way, way)) < 1.15 * stage.bodies[owner, BODY.radius]
    )


@device
def draw_shadow_maps(stage: Stage, shadows: Shadows, pool: Pool, scratch: Plane) -> None:
    lamps, objects = int(stage.shot[0, SHOT.lamps]), int(stage.shot[0, SHOT.objects])
    count = 1
    for lamp in range(lamps):
        for owner in range(1, MOST_OBJECTS + 1):
            if objects >> owner - 1 & 1:
                count += 6 if _is_close(stage, lamp, owner) else 1
    side = min(int(math.sqrt(TABLES_SIZE / (TABLES_PER_TEXEL * count))) // WIDTH * WIDTH, MOST_SIDE)
    number = pool.area[0, AREA.length] = 0
    for lamp in range(lamps):
        remaining = objects
        while remaining:
            place, remaining = next_bit(remaining)
            row, faces = lamp * MOST_OBJECTS + place, range(6) if _is_close(stage, lamp, place + 1) else range(-1, 0)
            first = number
            for face in range(0) if int(stage.lamps[lamp, LAMP.bulbs]) >> place & 1 else faces:
                if takes_turn():
                    _draw_map(stage, lamp, place + 1, face, side, shadows.maps, number, pool, scratch)
                number += 1
            if member() == 0:
                shadows.ranges[row, MAP_RANGE.first], shadows.ranges[row, MAP_RANGE.end] = first, number
