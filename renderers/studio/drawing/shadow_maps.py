"""Each lamp's view of each object, from which `shadows` reads how much of the lamp the object hides.

A map has three tables.

- `sums` is a summed-area table (Crow 1984) of the texels that the object covers.
- `blockers` has, for every few texels, the nearness of the middle of the part of the object that is closest to them.
- `fronts`, for a mesh, has the nearness of its front, in steps from `farthest` to `nearest`.

Each keeps neighbouring rows together, so that one gather fetches all the texels that a look-up blends. A lamp that is
close to an object, or inside it, has a map for each face of a cube.
"""

import math
from typing import NamedTuple

from worldgen.compiling import device, inline

from ...kit.lanes import (
    WIDTH,
    Lanes,
    Plane,
    count_from,
    evens,
    gather,
    greatest,
    least,
    load,
    load_quads,
    maximum,
    minimum,
    odds,
    packing,
    positive,
    rearrangement,
    repeat,
    store,
    where,
)
from ...kit.records import record
from ...kit.vectors import Vector, along, difference, dot, put_vector, scaled, vector_at
from ..inputs import MOST_LAMPS, MOST_OBJECTS
from ..preparing.stock import LEVEL
from .bundle import next_bit
from .raster import FAR, NEAR, PROJECTION, SIDE, TILE, View, bounds_in, draw_object, put_projection
from .stage import BODY, LAMP, SHOT, SQUARE, SUN, Stage, frame_along, level_within, pixel_at

MAP = record(
    projection=PROJECTION.size,  # From an offset from the object's centre.
    columns=1,
    rows=1,
    stride=1,  # Texels from one row to the next.
    sums=1,  # With the next two, where a table starts in the pool.
    blockers=1,
    fronts=1,
    blocker_stride=1,
    nearest=1,
    farthest=1,
    axes=6,  # The directions of its x and y in the world.
    softness=3,  # A penumbra's half width in texels, for each unit of nearness behind its blocker: x, y, the greater.
    focal=1,  # Texels in a unit of length, times w.
    texel_nearness=1,  # The nearness that a step of one texel's length towards the lamp adds, times w.
    error=1,  # In texels: how far the level of detail may lie from the surface that the camera sees.
    face=1,  # For a face of a cube, the texels from its middle to where the next face takes over; otherwise 0.
    middle=2,
)
MOST_MAPS = 6 * MOST_OBJECTS * MOST_LAMPS
MAP_RANGE = record(first=1, end=1)
POOL_SIZE = 3 * 2**22  # Offsets into it must be exact in a float32.
MOST_SIDE = 512
BLOCKER_SPACING = 4  # In texels.
FRONT_BITS = 10
_POOL_PER_TEXEL = 3.5  # At most.
FACE_OVERLAP = 0.5  # A cube's face reaches this much of its half width into its neighbours, for the sake of penumbrae.

_MARGIN = 3  # Empty texels around the object.
_FEWEST_TEXELS = 16  # Across the bounding sphere.
_TEXELS_PER_PIXEL = 0.9
_SHADOW_ERROR = 0.3  # In texels: how far the level of detail may lie from its mesh.

_by_1, _by_2, _by_4, _by_8 = (
    rearrangement(max(lane - step, -1) % (WIDTH + 1) for lane in range(WIDTH)) for step in (1, 2, 4, 8)
)
_packed = packing(FRONT_BITS)
_last = rearrangement([WIDTH - 1] * WIDTH)
_first_pairs, _last_pairs = (
    rearrangement(start + lane // 2 + WIDTH * (lane % 2) for lane in range(WIDTH)) for start in (0, WIDTH // 2)
)


class Shadows(NamedTuple):
    maps: Plane
    ranges: Plane  # For `lamp * MOST_OBJECTS + owner - 1`, its rows of `maps`.
    pool: Plane  # One row.
    work: Plane  # One row, for the map that is being made: sums of (coverage, coverage times nearness).


@inline
def _running_sum(values: Lanes, before: Lanes) -> Lanes:
    values = values + _by_1(values, 0.0)
    values = values + _by_2(values, 0.0)
    values = values + _by_4(values, 0.0)
    return values + _by_8(values, 0.0) + _last(before, before)


@device
def _ground_nearness(view: View, shot: Plane) -> Vector:
    """As (per column, per row, at the first texel). What lies under the ground casts no shadow."""
    if not shot[0, SHOT.ground]:
        return 0.0, 0.0, FAR
    height = view.eye[2] - shot[0, SHOT.ground_z]
    if view.parallel:
        factor = -view.slope / view.forward[2]
        constant = view.near + factor * height
    else:
        factor = -view.near / max(height, 1e-6)
        constant = view.slope + factor * view.forward[2]
    x, y = factor * view.right[2] / view.focal, factor * view.down[2] / view.focal
    return x, y, constant - x * view.middle_x - y * view.middle_y


@inline
def _run_of(tiles: Plane, stride: int, row: int, column: int, field: int) -> Lanes:
    return load_quads(tiles, ((row >> 2) * stride + column) >> 2, field + (row & 3) * SIDE, TILE.size)


@inline
def _store_pairs(plane: Plane, at: int, first: Lanes, second: Lanes) -> None:
    store(plane, 0, at, _first_pairs(first, second))
    store(plane, 0, at + WIDTH, _last_pairs(first, second))


@inline
def _load_pairs(plane: Plane, at: int) -> tuple[Lanes, Lanes]:
    """The reverse of `_store_pairs`."""
    early, late = load(plane, 0, at), load(plane, 0, at + WIDTH)
    return evens(early, late), odds(early, late)


@device
def _sum_up(view: View, shot: Plane, tiles: Plane, shadows: Shadows, number: int) -> None:
    """Fill in `sums`, where a texel has the sums to the row above and to its own, and `work`."""
    maps, pool, work = shadows.maps, shadows.pool, shadows.work
    stride, sums = int(maps[number, MAP.stride]), int(maps[number, MAP.sums])
    ground, nearest, farthest = _ground_nearness(view, shot), repeat(FAR), repeat(NEAR)
    for row in range(int(maps[number, MAP.rows])):
        covered = weighted = repeat(0.0)
        for column in range(0, stride, WIDTH):
            front = minimum(
                _run_of(tiles, stride, row, column, TILE.nearness), view.near if view.parallel else -7.0 * view.slope
            )
            floor = count_from(column) * ground[0] + (row * ground[1] + ground[2])
            back = minimum(maximum(_run_of(tiles, stride, row, column, TILE.other), floor), front)
            solid = front > floor
            nearest, farthest = maximum(nearest, where(solid, front, FAR)), minimum(farthest, where(solid, back, NEAR))
            covered = _running_sum(where(solid, 1.0, 0.0), covered)
            weighted = _running_sum(where(solid, (front + back) * 0.5, 0.0), weighted)
            at = 2 * (row * stride + column)
            above = _load_pairs(work, at - 2 * stride) if row else (repeat(0.0), repeat(0.0))
            _store_pairs(work, at, above[0] + covered, above[1] + weighted)
            _store_pairs(pool, sums + at, above[0], above[0] + covered)
    maps[number, MAP.nearest], maps[number, MAP.farthest] = greatest(nearest), least(farthest)


@inline
def _box_sums(work: Plane, stride: int, top: int, bottom: int, left: Lanes, right: Lanes) -> tuple[Lanes, Lanes]:
    a, b = gather(work, 0, 2 * top * stride, left, 2, 0), gather(work, 0, 2 * top * stride, right, 2, 0)
    c, d = gather(work, 0, 2 * bottom * stride, left, 2, 0), gather(work, 0, 2 * bottom * stride, right, 2, 0)
    return (d[0] - c[0]) - (b[0] - a[0]), (d[1] - c[1]) - (b[1] - a[1])


@device
def _find_blockers(shadows: Shadows, number: int) -> None:
    """Each is a mean over boxes around it, in which the smallest box that has any of the object counts most."""
    maps, work = shadows.maps, shadows.work
    stride, columns, rows = int(maps[number, MAP.stride]), int(maps[number, MAP.columns]), int(maps[number, MAP.rows])
    last, across = 2 * ((rows - 1) * stride + columns - 1), int(maps[number, MAP.blocker_stride])
    overall = work[0, last + 1] / work[0, last]
    for column in range(0, across, WIDTH):
        x, above = count_from(column) * BLOCKER_SPACING, repeat(0.0)
        for row in range(rows // BLOCKER_SPACING + 2):
            y, weight = row * BLOCKER_SPACING, 1.0
            covered, weighted = repeat(1e-3), repeat(1e-3 * overall)
            for reach in (2, 7):
                top, bottom = min(max(y - reach - 1, 0), rows - 1), min(y + reach, rows - 1)
                left, right = minimum(positive(x - (reach + 1)), columns - 1), minimum(x + reach, columns - 1)
                count, total = _box_sums(work, stride, top, bottom, left, right)
                covered, weighted = covered + count * weight, weighted + where(count > 0.0, total, 0.0) * weight
                weight *= 0.01
            _store_pairs(
                shadows.pool, int(maps[number, MAP.blockers]) + 2 * (row * across + column), above, weighted / covered
            )
            above = weighted / covered


@inline
def steps_per_nearness(maps: Plane, number: int) -> float:
    return float(
        (2**FRONT_BITS - 2) / (maps[number, MAP.nearest] - maps[number, MAP.farthest] + 1e-2 / maps[number, MAP.focal])
    )


@device
def _pack_fronts(tiles: Plane, maps: Plane, number: int, pool: Plane) -> None:
    """A texel has the steps of two rows above, and its own. They are rounded down, so no surface shadows itself."""
    stride, fronts, steps = (
        int(maps[number, MAP.stride]),
        int(maps[number, MAP.fronts]),
        steps_per_nearness(maps, number),
    )
    for column in range(0, stride, WIDTH):
        first = second = repeat(0.0)
        for row in range(int(maps[number, MAP.rows])):
            front = positive(_run_of(tiles, stride, row, column, TILE.nearness) - maps[number, MAP.farthest])
            third = minimum(front * steps, 2**FRONT_BITS - 2)
            store(pool, 0, fronts + row * stride + column, _packed(first, second, third))
            first, second = second, third


@device
def _texel_for(stage: Stage, lamp: int, owner: int, forward: Vector, distance: float) -> float:
    """Its side at the object: as fine as a pixel of the shadow, unless the lamp blurs more than that."""
    lamps, radius = stage.lamps, stage.bodies[owner, BODY.radius]
    sharp, angle = pixel_at(stage.shot, stage.bodies, owner) / _TEXELS_PER_PIXEL, lamps[lamp, LAMP.half]
    beyond = 0.0  # How far behind the object its shadow meets the ground.
    if stage.shot[0, SHOT.ground]:
        beyond = max(stage.bodies[owner, BODY.centre + 2] - stage.shot[0, SHOT.ground_z], 0.0) / max(-forward[2], 0.2)
    shrink = 1.0
    if lamps[lamp, LAMP.kind] != SUN:
        angle, shrink = angle / distance, max(distance / (distance + beyond), 0.25)
    texel = max(sharp * shrink, min(sharp, 0.5 * angle * beyond * shrink), 0.2 * min(angle, 0.25) * radius)
    return float(min(texel, 2.0 * radius / _FEWEST_TEXELS))


@device
def _softness(lamps: Plane, lamp: int, axis: Vector) -> float:
    """The lamp's half width along an axis of a map."""
    if lamps[lamp, LAMP.kind] != SQUARE:
        return float(lamps[lamp, LAMP.half])
    a, b = dot(vector_at(lamps, lamp, LAMP.across), axis), dot(vector_at(lamps, lamp, LAMP.upward), axis)
    return float(lamps[lamp, LAMP.half] * math.sqrt(a * a + b * b))


@device
def _draw_map(
    stage: Stage,
    lamp: int,
    owner: int,
    face: int,
    side: int,
    shadows: Shadows,
    number: int,
    used: int,
    tiles: Plane,
    scratch: Plane,
) -> int:
    """`face` is that of a cube, or -1. `side` is the most texels each way. Returns how much of the pool it took."""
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
        return 0
    w = 1.0 if parallel else distance
    focal = w / _texel_for(stage, lamp, owner, forward, distance)
    focal = min(focal, (side - 2 * _MARGIN - 1) / max(end - left, bottom - top))
    columns, rows = int((end - left) * focal) + 2 * _MARGIN + 1, int((bottom - top) * focal) + 2 * _MARGIN + 1
    middle_x, middle_y = (columns - 1 - (left + end) * focal) / 2.0, (rows - 1 - (top + bottom) * focal) / 2.0
    view, stride = (
        View(eye, right, down, forward, focal, middle_x, middle_y, parallel, near, slope),
        -(-columns // WIDTH) * WIDTH,
    )

    for tile in range(stride // SIDE * -(-rows // SIDE)):
        store(tiles, tile, TILE.nearness, repeat(FAR))
        store(tiles, tile, TILE.other, repeat(NEAR))
    visible = int(stage.bodies[owner, BODY.level])
    level = max(visible, level_within(stage, owner, _SHADOW_ERROR * w / focal, 200.0 + columns * rows))
    draw_object(view, stage, owner, level, (2, 2, columns - 2, rows - 2), tiles, stride // SIDE, True, scratch)

    maps = shadows.maps
    put_projection(view, centre, maps, number, MAP.projection)
    maps[number, MAP.columns], maps[number, MAP.rows], maps[number, MAP.stride] = columns, rows, stride
    maps[number, MAP.sums] = used
    maps[number, MAP.softness] = _softness(stage.lamps, lamp, right) * focal / (w * w)
    maps[number, MAP.softness + 1] = _softness(stage.lamps, lamp, down) * focal / (w * w)
    maps[number, MAP.softness + 2] = max(maps[number, MAP.softness], maps[number, MAP.softness + 1])
    maps[number, MAP.focal], maps[number, MAP.face] = focal, focal if face >= 0 else 0.0
    maps[number, MAP.texel_nearness] = w * w / focal
    put_vector(maps, number, MAP.axes, right)
    put_vector(maps, number, MAP.axes + 3, down)
    maps[number, MAP.middle], maps[number, MAP.middle + 1] = middle_x, middle_y
    error = stage.stock.levels[level, LEVEL.error] * stage.bodies[owner, BODY.scale]
    maps[number, MAP.error] = 0.0 if level == visible else error * focal / w
    _sum_up(view, stage.shot, tiles, shadows, number)
    if maps[number, MAP.nearest] <= FAR:
        return 0
    across = -(-(columns // BLOCKER_SPACING + 2) // WIDTH) * WIDTH
    size = 2 * stride * rows
    maps[number, MAP.blockers], maps[number, MAP.blocker_stride] = used + size, across
    _find_blockers(shadows, number)
    size += 2 * across * (rows // BLOCKER_SPACING + 2)
    if level:
        maps[number, MAP.fronts] = used + size
        _pack_fronts(tiles, maps, number, shadows.pool)
        size += stride * rows
    return size


@device
def _is_close(stage: Stage, lamp: int, owner: int) -> bool:
    way = difference(vector_at(stage.bodies, owner, BODY.centre), vector_at(stage.lamps, lamp, LAMP.position))
    return bool(
        stage.lamps[lamp, LAMP.kind] != SUN and math.sqrt(dot(way, way)) < 1.15 * stage.bodies[owner, BODY.radius]
    )


@device
def draw_shadow_maps(stage: Stage, shadows: Shadows, tiles: Plane, scratch: Plane) -> None:
    lamps, objects = int(stage.shot[0, SHOT.lamps]), int(stage.shot[0, SHOT.objects])
    count = 1
    for lamp in range(lamps):
        for owner in range(1, MOST_OBJECTS + 1):
            if objects >> owner - 1 & 1:
                count += 6 if _is_close(stage, lamp, owner) else 1
    side = min(int(math.sqrt(POOL_SIZE / (_POOL_PER_TEXEL * count))) // WIDTH * WIDTH, MOST_SIDE)
    number = used = 0
    for lamp in range(lamps):
        remaining = objects
        while remaining:
            place, remaining = next_bit(remaining)
            shadows.ranges[lamp * MOST_OBJECTS + place, MAP_RANGE.first] = number
            for face in range(6) if _is_close(stage, lamp, place + 1) else range(-1, 0):
                size = _draw_map(stage, lamp, place + 1, face, side, shadows, number, used, tiles, scratch)
                number, used = number + (size > 0), used + size
            shadows.ranges[lamp * MOST_OBJECTS + place, MAP_RANGE.end] = number
