"""What one image shows, as records that the other steps read, and how a row of inputs fills them in."""

import math
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from worldgen.compiling import device, inline

from ...kit.colour import hsv
from ...kit.lanes import WIDTH, Plane
from ...kit.records import record
from ...kit.vectors import (
    Vector,
    along,
    cross,
    difference,
    dot,
    product,
    put_vector,
    scaled,
    sine_and_cosine,
    unit,
    vector_at,
)
from ..inputs import (
    CAMERA_IN,
    GROUND_IN,
    LAMP_IN,
    LAMP_KINDS,
    MATERIALS,
    MOST_LAMPS,
    MOST_OBJECTS,
    OBJECT_IN,
    SKY_IN,
    SWEEP_IN,
    THING,
    WORLD_IN,
)
from ..preparing.stock import LEVEL, SHAPE, Stock

Table: TypeAlias = NDArray[np.float64]  # One row's inputs, as (things, properties).

SUN, SPOT, SQUARE = (LAMP_KINDS.index(kind) for kind in ("sun", "spot", "square"))
MATTE, RUBBER, METAL = (MATERIALS.index(name) for name in ("matte", "rubber", "metal"))
# A surface's *owner* is an object's number, or one of these.
GROUND, SKY = 0, -1
MISS = 1e15  # The distance along a ray that meets nothing.

_VISIBLE_ERROR = 0.06  # In pixels: how far the level of detail that the camera sees may lie from its mesh.
_TRIANGLES_PER_PIXEL = 2.0  # Of the bounding sphere's disc. A finer level is not used, however large the error.

SHOT = record(
    eye=3,
    right=3,
    down=3,
    forward=3,
    focal=1,  # In pixels.
    middle=2,
    objects=1,  # Bit i is set if object i + 1 is present.
    lamps=1,
    sky=3,
    backdrop=1,
    bounce=1,
    ground=1,  # Whether there is one.
    ground_z=1,
    ground_reach=1,  # Half its side.
    uphill=3,  # The level direction in which the sweep rises.
    sweep_bend=1,
    sweep_start=1,
    sweep_length=1,
    sweep_height=1,
)
# One for each owner. The ground has only the first four.
BODY = record(
    colour=3,
    material=1,
    texture=1,
    repeats=1,  # Of its texture, in a unit of length or of texture coordinates.
    shape=1,
    level=1,  # Its row among the levels of detail, or 0 for a solid.
    rounding=1,
    scale=1,  # The greatest along any axis.
    centre=3,
    radius=1,
    axes=9,  # The shape's own x, y and z in the world, with their lengths.
    inverse=9,  # The rows of the matrix that takes an offset from the centre into the shape's own space.
)
# The objects again, one in each lane, so that all can be tested at once.
SPHERES = record(centre=3 * WIDTH, radius=WIDTH)
LAMP = record(
    kind=1,
    position=3,
    axis=3,  # The direction in which it shines.
    across=3,  # With `upward`, the directions of a square lamp's sides.
    upward=3,
    intensity=3,  # Irradiance at a distance of 1.
    half=1,  # Half the side of a square that blurs shadows as much as the lamp does. For the sun, at a distance of 1.
    cone=1,  # The cosine of the angle at which a spot is half as bright.
    blend=1,  # The range of cosines over which it fades.
)


class Stage(NamedTuple):
    stock: Stock
    shot: Plane  # One row.
    bodies: Plane
    spheres: Plane  # One row.
    lamps: Plane


@inline
def into_body(bodies: Plane, owner: int, vector: Vector) -> Vector:
    """A direction, or an offset from the centre, in the shape's own space."""
    return (
        dot(vector_at(bodies, owner, BODY.inverse), vector),
        dot(vector_at(bodies, owner, BODY.inverse + 3), vector),
        dot(vector_at(bodies, owner, BODY.inverse + 6), vector),
    )


@inline
def combination(records: Plane, row: int, column: int, weights: Vector) -> Vector:
    """Of the three vectors that start at the column."""
    total = along(scaled(vector_at(records, row, column), weights[0]), weights[1], vector_at(records, row, column + 3))
    return along(total, weights[2], vector_at(records, row, column + 6))


@device
def frame_along(forward: Vector) -> tuple[Vector, Vector]:
    """Right and down for one who looks along a unit vector with no roll. Looking straight down, +y is up."""
    right = cross(forward, (0.0, 0.0, 1.0))
    right = unit(right) if dot(right, right) > 1e-18 else (1.0, 0.0, 0.0)
    return right, cross(forward, right)


@device
def _aim(table: Table, thing: int, position: int, target: int) -> Vector:
    way = difference(vector_at(table, thing, target), vector_at(table, thing, position))
    return unit(way) if dot(way, way) > 1e-18 else (0.0, 0.0, -1.0)


@device
def _colour(table: Table, thing: int) -> Vector:
    tint = hsv(table[thing, SKY_IN.hue], table[thing, SKY_IN.saturation], table[thing, SKY_IN.value])
    return product(vector_at(table, thing, SKY_IN.red), tint)


@device
def _set_camera(table: Table, height: int, width: int, shot: Plane) -> None:
    forward = _aim(table, THING.camera, CAMERA_IN.x, CAMERA_IN.target_x)
    right, down = frame_along(forward)
    sine, cosine = sine_and_cosine(table[THING.camera, CAMERA_IN.roll])
    put_vector(shot, 0, SHOT.eye, vector_at(table, THING.camera, CAMERA_IN.x))
    put_vector(shot, 0, SHOT.right, along(scaled(right, cosine), sine, down))
    put_vector(shot, 0, SHOT.down, along(scaled(down, cosine), -sine, right))
    put_vector(shot, 0, SHOT.forward, forward)
    sine, cosine = sine_and_cosine(table[THING.camera, CAMERA_IN.fov] / 2.0)
    shot[0, SHOT.focal] = max(height, width) / 2.0 * cosine / sine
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
    bodies[owner, BODY.material] = table[thing, OBJECT_IN.material]
    bodies[owner, BODY.texture] = table[thing, OBJECT_IN.texture]
    bodies[owner, BODY.repeats] = 1.0 / table[thing, OBJECT_IN.texture_extent]


@device
def _rotated(vector: Vector, x: tuple[float, float], y: tuple[float, float], z: tuple[float, float]) -> Vector:
    """About the fixed x, y and z axes, in that order. Each angle is (sine, cosine)."""
    a, b, c = vector
    b, c = b * x[1] - c * x[0], b * x[0] + c * x[1]
    c, a = c * y[1] - a * y[0], c * y[0] + a * y[1]
    return a * z[1] - b * z[0], a * z[0] + b * z[1], c


@device
def pixel_at(shot: Plane, bodies: Plane, owner: int) -> float:
    """The length that one pixel covers on the object."""
    way = difference(vector_at(bodies, owner, BODY.centre), vector_at(shot, 0, SHOT.eye))
    depth = max(dot(way, vector_at(shot, 0, SHOT.forward)), 0.5 * math.sqrt(dot(way, way)))
    radius = bodies[owner, BODY.radius]
    return float(max(depth - 0.5 * radius, 0.25 * radius) / shot[0, SHOT.focal])


@device
def level_within(stage: Stage, owner: int, error: float, most_triangles: float) -> int:
    """The coarsest level of the object's mesh that lies within this length of it, or else is small enough."""
    shape, levels = int(stage.bodies[owner, BODY.shape]), stage.stock.levels
    level = int(stage.stock.shapes[shape, SHAPE.first_level])
    for coarser in range(level + 1, level + int(stage.stock.shapes[shape, SHAPE.levels])):
        if levels[coarser, LEVEL.error] * stage.bodies[owner, BODY.scale] <= error:
            level = coarser
        if levels[coarser - 1, LEVEL.triangles] > most_triangles:
            level = coarser
    return level


@device
def _set_object(table: Table, stage: Stage, owner: int) -> None:
    thing, bodies, shapes = THING.ground + owner, stage.bodies, stage.stock.shapes
    shape = int(table[thing, OBJECT_IN.shape])
    _set_paint(table, thing, bodies, owner)
    x = sine_and_cosine(table[thing, OBJECT_IN.rotation_x])
    y = sine_and_cosine(table[thing, OBJECT_IN.rotation_y])
    z = sine_and_cosine(table[thing, OBJECT_IN.rotation_z])
    centre, greatest, diagonal = vector_at(table, thing, OBJECT_IN.x), 0.0, 0.0
    for axis in range(3):
        scale = table[thing, OBJECT_IN.scale] * table[thing, OBJECT_IN.scale_x + axis]
        direction = _rotated((1.0 * (axis == 0), 1.0 * (axis == 1), 1.0 * (axis == 2)), x, y, z)
        put_vector(bodies, owner, BODY.axes + 3 * axis, scaled(direction, scale))
        put_vector(bodies, owner, BODY.inverse + 3 * axis, scaled(direction, 1.0 / scale))
        centre = along(centre, -scale * table[thing, OBJECT_IN.pivot_x + axis], direction)
        half = scale * shapes[shape, SHAPE.half + axis]
        greatest, diagonal = max(greatest, scale), diagonal + half * half
    radius = min(greatest * shapes[shape, SHAPE.radius], math.sqrt(diagonal))
    put_vector(bodies, owner, BODY.centre, centre)
    bodies[owner, BODY.shape], bodies[owner, BODY.scale], bodies[owner, BODY.radius] = shape, greatest, radius
    bodies[owner, BODY.rounding] = table[thing, OBJECT_IN.rounding] / 2.0
    pixel = pixel_at(stage.shot, bodies, owner)
    most_triangles = 500.0 + _TRIANGLES_PER_PIXEL * math.pi * (radius / pixel) * (radius / pixel)
    bodies[owner, BODY.level] = level_within(stage, owner, _VISIBLE_ERROR * pixel, most_triangles)
    for axis in range(3):
        stage.spheres[0, SPHERES.centre + axis * WIDTH + owner - 1] = centre[axis]
    stage.spheres[0, SPHERES.radius + owner - 1] = radius


@device
def _is_buried(shot: Plane, position: Vector, axis: Vector, kind: int) -> bool:
    """Whether the ground stands between a lamp and everything on it."""
    if not shot[0, SHOT.ground]:
        return False
    return bool(axis[2] > -1e-4 if kind == SUN else position[2] <= shot[0, SHOT.ground_z])


@device
def _set_lamp(table: Table, thing: int, shot: Plane, lamps: Plane, lamp: int) -> bool:
    """Say whether it lights anything. Powers mean what they do in Blender 3."""
    kind, size = int(table[thing, LAMP_IN.kind]), table[thing, LAMP_IN.extent]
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
    return bool(dot(intensity, intensity) > 0.0 and not _is_buried(shot, position, axis, kind))


@device
def set_stage(table: Table, height: int, width: int, stage: Stage) -> None:
    shot = stage.shot
    _set_camera(table, height, width, shot)
    _set_surroundings(table, shot)
    _set_paint(table, THING.ground, stage.bodies, GROUND)
    objects = lamps = 0
    for owner in range(1, MOST_OBJECTS + 1):
        if table[THING.ground + owner, OBJECT_IN.present] >= 0.5:
            _set_object(table, stage, owner)
            objects |= 1 << owner - 1
    for thing in range(THING.lamp1, THING.lamp1 + MOST_LAMPS):
        if table[thing, LAMP_IN.present] >= 0.5:
            lamps += _set_lamp(table, thing, shot, stage.lamps, lamps)
    shot[0, SHOT.objects], shot[0, SHOT.lamps] = objects, lamps


@inline
def camera_direction(shot: Plane, x: Any, y: Any) -> Vector:
    """Through a position in pixels from the image's top left corner. It is 1 long along the camera's axis."""
    inverse = np.float32(1.0) / shot[0, SHOT.focal]
    right, down = (x - shot[0, SHOT.middle]) * inverse, (y - shot[0, SHOT.middle + 1]) * inverse
    direction = along(vector_at(shot, 0, SHOT.forward), right, vector_at(shot, 0, SHOT.right))
    return along(direction, down, vector_at(shot, 0, SHOT.down))
