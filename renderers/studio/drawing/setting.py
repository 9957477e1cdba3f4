"""Turn a row of inputs into the records of the stage."""

import math
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from worldgen.compiling import device

from ...kit.colour import hsv
from ...kit.lanes import WIDTH, Plane, bits, repeat, store
from ...kit.vectors import Vector, along, difference, dot, product, put_vector, scaled, sine_and_cosine, unit, vector_at
from ..inputs import (
    CAMERA_IN,
    GROUND_IN,
    LAMP_IN,
    MOST_LAMPS,
    MOST_OBJECTS,
    OBJECT_IN,
    SKY_IN,
    SWEEP_IN,
    THING,
    WORLD_IN,
)
from ..preparing.stock import SHAPE
from .materials import PROPERTIES
from .solids import is_within
from .stage import (
    BODY,
    CUBE,
    GROUND,
    LAMP,
    SHOT,
    SPHERE,
    SPHERES,
    SQUARE,
    SUN,
    Stage,
    frame_along,
    into_body,
    level_within,
    pixel_at,
)

Table: TypeAlias = NDArray[np.float64]  # One row's inputs, as (things, properties).
Turns: TypeAlias = tuple[tuple[float, float], ...]  # The sine and cosine of each of three angles.

_VISIBLE_ERROR = 0.09  # In pixels: how far the level of detail that the camera sees may lie from its mesh.
_TRIANGLES_PER_PIXEL = 1.5  # Of the bounding sphere's disc. A finer level is seldom worth its time.


@device
def _aim(table: Table, thing: int, position: int, target: int) -> Vector:
    way = difference(vector_at(table, thing, target), vector_at(table, thing, position))
    return unit(way) if dot(way, way) > 1e-18 else (0.0, 0.0, -1.0)


@device
def _colour(table: Table, thing: int) -> Vector:
    tint = hsv(table[thing, SKY_IN.hue], table[thing, SKY_IN.saturation], table[thing, SKY_IN.value])
    return product(vector_at(table, thing, SKY_IN.red), tint)


@device
def camera_axes(table: Table) -> tuple[Vector, Vector, Vector]:
    """Right, down and ahead."""
    forward = _aim(table, THING.camera, CAMERA_IN.x, CAMERA_IN.target_x)
    right, down = frame_along(forward)
    sine, cosine = sine_and_cosine(table[THING.camera, CAMERA_IN.roll])
    return along(scaled(right, cosine), sine, down), along(scaled(down, cosine), -sine, right), forward


@device
def focal_length(table: Table, height: int, width: int) -> float:
    """In pixels."""
    sine, cosine = sine_and_cosine(table[THING.camera, CAMERA_IN.fov] / 2.0)
    return max(height, width) / 2.0 * cosine / sine


@device
def _set_camera(table: Table, height: int, width: int, shot: Plane) -> None:
    right, down, forward = camera_axes(table)
    put_vector(shot, 0, SHOT.eye, vector_at(table, THING.camera, CAMERA_IN.x))
    put_vector(shot, 0, SHOT.right, right)
    put_vector(shot, 0, SHOT.down, down)
    put_vector(shot, 0, SHOT.forward, forward)
    shot[0, SHOT.focal] = focal_length(table, height, width)
    shot[0, SHOT.middle], shot[0, SHOT.middle + 1] = width / 2.0, height / 2.0


@device
def _set_surroundings(table: Table, shot: Plane) -> None:
    put_vector(shot, 0, SHOT.sky, scaled(_colour(table, THING.sky), table[THING.sky, SKY_IN.power]))
    shot[0, SHOT.backdrop] = table[THING.world, WORLD_IN.backdrop]
    shot[0, SHOT.bounce] = table[THING.world, WORLD_IN.bounce]
    shot[0, SHOT.ground] = table[THING.ground, GROUND_IN.present] >= 0.5
    shot[0, SHOT.ground_z] = table[THING.ground, GROUND_IN.z]
    shot[0, SHOT.ground_reach] = table[THING.ground, GROUND_IN.extent] / 2.0
    sine, cosine = sine_and_cosine(table[THING.sweep, SWEEP_IN.azimuth])
    put_vector(shot, 0, SHOT.uphill, (cosine, sine, 0.0))
    bend = table[THING.sweep, SWEEP_IN.bend]
    shot[0, SHOT.sweep_bend] = max(bend, 1e-3) if bend > 0.0 and shot[0, SHOT.ground] else 0.0
    shot[0, SHOT.sweep_start] = table[THING.sweep, SWEEP_IN.start]
    shot[0, SHOT.sweep_length] = table[THING.sweep, SWEEP_IN.length]
    shot[0, SHOT.sweep_height] = table[THING.sweep, SWEEP_IN.height]


@device
def _set_paint(table: Table, thing: int, bodies: Plane, owner: int) -> None:
    put_vector(bodies, owner, BODY.colour, _colour(table, thing))
    put_vector(bodies, owner, BODY.mirror, vector_at(PROPERTIES, int(table[thing, OBJECT_IN.material]), 0))
    bodies[owner, BODY.texture] = table[thing, OBJECT_IN.texture]
    bodies[owner, BODY.repeats] = 1.0 / table[thing, OBJECT_IN.texture_extent]


@device
def turns_of(angles: Vector) -> Turns:
    return sine_and_cosine(angles[0]), sine_and_cosine(angles[1]), sine_and_cosine(angles[2])


@device
def _rotated(vector: Vector, turns: Turns) -> Vector:
    """Turn a vector about the fixed x, y and z axes, in that order."""
    (a, b, c), (x, y, z) = vector, turns
    b, c = b * x[1] - c * x[0], b * x[0] + c * x[1]
    c, a = c * y[1] - a * y[0], c * y[0] + a * y[1]
    return a * z[1] - b * z[0], a * z[0] + b * z[1], c


@device
def own_axis(axis: int, turns: Turns) -> Vector:
    return _rotated((1.0 * (axis == 0), 1.0 * (axis == 1), 1.0 * (axis == 2)), turns)


@device
def centre_of(table: Table, thing: int, turns: Turns) -> Vector:
    pivot = product(vector_at(table, thing, OBJECT_IN.pivot_x), vector_at(table, thing, OBJECT_IN.scale_x))
    return along(vector_at(table, thing, OBJECT_IN.x), -table[thing, OBJECT_IN.scale], _rotated(pivot, turns))


@device
def _least_angles(table: Table, thing: int, shapes: NDArray[np.float64], is_brushed: bool) -> Vector:
    """The object's angles, without a turn that leaves a plain solid as it was. Rounding would show that turn."""
    shape, (x, y, z) = int(table[thing, OBJECT_IN.shape]), vector_at(table, thing, OBJECT_IN.rotation_x)
    sides = vector_at(table, thing, OBJECT_IN.scale_x)
    if shapes[shape, SHAPE.levels] or table[thing, OBJECT_IN.texture]:
        return x, y, z
    if shape == SPHERE and sides[0] == sides[1] == sides[2] and not is_brushed:
        return 0.0, 0.0, 0.0
    if x != 0.0 or y != 0.0:
        return x, y, z
    if sides[0] == sides[1] and shape != CUBE:
        return x, y, 0.0
    period = 90.0 if sides[0] == sides[1] else 180.0
    return x, y, z - period * math.floor(z / period)


@device
def _holds(bodies: Plane, owner: int, point: Vector) -> bool:
    """Whether the object is a solid with the point inside."""
    point = into_body(bodies, owner, difference(point, vector_at(bodies, owner, BODY.centre)))
    shape, rounding = int(bodies[owner, BODY.shape]), bodies[owner, BODY.rounding]
    return not bodies[owner, BODY.level] and bits(is_within(shape, rounding, point)) != 0


@device
def _set_object(table: Table, stage: Stage, owner: int) -> None:
    thing, bodies, shapes = THING.ground + owner, stage.bodies, stage.stock.shapes
    shape = int(table[thing, OBJECT_IN.shape])
    _set_paint(table, thing, bodies, owner)
    turns = turns_of(_least_angles(table, thing, shapes, bodies[owner, BODY.brushed] > 0.0))
    centre = centre_of(table, thing, turns_of(vector_at(table, thing, OBJECT_IN.rotation_x)))
    greatest = diagonal = 0.0
    for axis in range(3):
        scale = table[thing, OBJECT_IN.scale] * table[thing, OBJECT_IN.scale_x + axis]
        direction = own_axis(axis, turns)
        put_vector(bodies, owner, BODY.axes + 3 * axis, scaled(direction, scale))
        put_vector(bodies, owner, BODY.inverse + 3 * axis, scaled(direction, 1.0 / scale))
        half = scale * shapes[shape, SHAPE.half + axis]
        greatest, diagonal = max(greatest, scale), diagonal + half * half
    radius = min(greatest * shapes[shape, SHAPE.radius], math.sqrt(diagonal))
    put_vector(bodies, owner, BODY.centre, centre)
    bodies[owner, BODY.shape], bodies[owner, BODY.scale], bodies[owner, BODY.radius] = shape, greatest, radius
    bodies[owner, BODY.rounding] = table[thing, OBJECT_IN.rounding] / 2.0
    bodies[owner, BODY.emission], own = table[thing, OBJECT_IN.emission], vector_at(shapes, shape, SHAPE.emission)
    if bodies[owner, BODY.emission] + own[0] + own[1] + own[2] > 0.0:
        stage.shot[0, SHOT.emits] = 1.0
    pixel = pixel_at(stage.shot, bodies, owner)
    most_triangles = 500.0 + _TRIANGLES_PER_PIXEL * math.pi * (radius / pixel) * (radius / pixel)
    bodies[owner, BODY.level] = level_within(stage, owner, _VISIBLE_ERROR * pixel, most_triangles)
    bodies[owner, BODY.is_room] = _holds(bodies, owner, vector_at(table, THING.camera, CAMERA_IN.x))
    if bodies[owner, BODY.is_room]:
        put_vector(stage.shot, 0, SHOT.sky, (0.0, 0.0, 0.0))
    for axis in range(3):
        stage.spheres[0, SPHERES.centre + axis * WIDTH + owner - 1] = centre[axis]
    stage.spheres[0, SPHERES.radius + owner - 1] = radius


@device
def _bulbs_around(table: Table, stage: Stage, position: Vector) -> int:
    """As bits, the objects that have `emission` and hold the point: a solid within it, and a mesh within its box."""
    bodies, bulbs = stage.bodies, 0
    for owner in range(1, MOST_OBJECTS + 1):
        if table[THING.ground + owner, OBJECT_IN.present] >= 0.5 and bodies[owner, BODY.emission]:
            x, y, z = into_body(bodies, owner, difference(position, vector_at(bodies, owner, BODY.centre)))
            half = vector_at(stage.stock.shapes, int(bodies[owner, BODY.shape]), SHAPE.half)
            in_box = bodies[owner, BODY.level] > 0.0 and max(abs(x) - half[0], abs(y) - half[1], abs(z) - half[2]) < 0.0
            if (in_box or _holds(bodies, owner, position)) and not bodies[owner, BODY.is_room]:
                bulbs |= 1 << owner - 1
    return bulbs


@device
def _is_shut_off(table: Table, stage: Stage, position: Vector, axis: Vector, kind: int, bulbs: int) -> bool:
    """Whether the ground or a solid's wall stands between a lamp and all that the camera sees."""
    for owner in range(1, MOST_OBJECTS + 1):
        if table[THING.ground + owner, OBJECT_IN.present] >= 0.5 and not bulbs >> owner - 1 & 1:
            is_inside = kind != SUN and _holds(stage.bodies, owner, position)
            if is_inside != (stage.bodies[owner, BODY.is_room] > 0.0):
                return True
    is_buried = axis[2] > 1e-9 if kind == SUN else position[2] < table[THING.ground, GROUND_IN.z]
    return bool(is_buried and stage.shot[0, SHOT.ground] > 0.0)


@device
def _set_lamp(table: Table, thing: int, stage: Stage, lamp: int) -> bool:
    """Set a lamp's record, and say whether it lights anything. Powers mean what they do in Blender 3."""
    lamps, kind, size = stage.lamps, int(table[thing, LAMP_IN.kind]), table[thing, LAMP_IN.extent]
    position, axis = vector_at(table, thing, LAMP_IN.x), _aim(table, thing, LAMP_IN.x, LAMP_IN.target_x)
    across, upward = frame_along(axis)
    power, half = table[thing, LAMP_IN.power], size / 2.0
    if kind == SUN:
        sine, cosine = sine_and_cosine(half)
        half = sine / cosine
    else:
        power /= 4.0 if kind == SQUARE else 4.0 * math.pi
    if kind != SQUARE:
        half *= math.sqrt(0.75)  # A square of this size has a disc's variance.
    outer = sine_and_cosine(table[thing, LAMP_IN.cone] / 2.0)[1]
    blend = (1.0 - outer) * table[thing, LAMP_IN.blend]
    intensity = scaled(_colour(table, thing), power)
    put_vector(lamps, lamp, LAMP.position, position)
    put_vector(lamps, lamp, LAMP.axis, axis)
    put_vector(lamps, lamp, LAMP.across, across)
    put_vector(lamps, lamp, LAMP.upward, upward)
    put_vector(lamps, lamp, LAMP.intensity, intensity)
    lamps[lamp, LAMP.kind], lamps[lamp, LAMP.half] = kind, half
    lamps[lamp, LAMP.cone], lamps[lamp, LAMP.blend] = outer + blend / 2.0, blend
    lamps[lamp, LAMP.solid_angle] = math.pi * (1.0 if kind == SQUARE else 2.0 * (1.0 - outer) - blend)
    bulbs = _bulbs_around(table, stage, position) if stage.shot[0, SHOT.emits] and kind != SUN else 0
    lamps[lamp, LAMP.bulbs] = bulbs
    return bool(dot(intensity, intensity) > 0.0 and not _is_shut_off(table, stage, position, axis, kind, bulbs))


@device
def set_stage(table: Table, height: int, width: int, stage: Stage) -> None:
    shot = stage.shot
    _set_camera(table, height, width, shot)
    _set_surroundings(table, shot)
    _set_paint(table, THING.ground, stage.bodies, GROUND)
    for column in range(0, SPHERES.size, WIDTH):
        store(stage.spheres, 0, column, repeat(0.0))
    objects = lamps = shot[0, SHOT.emits] = 0
    for owner in range(1, MOST_OBJECTS + 1):
        if table[THING.ground + owner, OBJECT_IN.present] >= 0.5:
            _set_object(table, stage, owner)
            objects |= 1 << owner - 1
    for thing in range(THING.lamp1, THING.lamp1 + MOST_LAMPS):
        if table[thing, LAMP_IN.present] >= 0.5:
            lamps += _set_lamp(table, thing, stage, lamps)
    shot[0, SHOT.objects], shot[0, SHOT.lamps] = objects, lamps
