"""What one image shows, as records that the other steps read."""

import math
from typing import Any, NamedTuple

import numpy as np

from worldgen.compiling import device, inline

from ...kit.lanes import WIDTH, Plane
from ...kit.records import record
from ...kit.vectors import (
    Vector,
    along,
    cross,
    difference,
    dot,
    scaled,
    unit,
    vector_at,
)
from ..inputs import LAMP_KINDS, SOLIDS
from ..preparing.stock import LEVEL, SHAPE, Stock
from ..preparing.tracing import Tree

CUBE, SPHERE = SOLIDS.index("cube"), SOLIDS.index("sphere")
SUN, SQUARE = LAMP_KINDS.index("sun"), LAMP_KINDS.index("square")
# A surface's *owner* is an object's number, or one of these.
GROUND, SKY = 0, -1
MISS = 1e15  # The distance along a ray that meets nothing.

SHOT = record(
    eye=3,
    right=3,
    down=3,
    forward=3,
    focal=1,  # In pixels.
    middle=2,
    objects=1,  # Bit i is set if object i + 1 is present.
    screens=1,  # The same, for those that are screens at all.
    lamps=1,
    emits=1,  # Whether any object gives off light.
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
# One for each owner. The ground has only the fields before `shape`.
BODY = record(
    colour=3,
    mirror=1,  # With the next two, the properties of its material.
    coated=1,
    brushed=1,
    texture=1,
    repeats=1,  # Of its texture, in a unit of length or of texture coordinates.
    shape=1,
    level=1,  # Its row among the levels of detail, or 0 for a solid.
    rounding=1,
    emission=1,
    is_room=1,  # Whether it is a solid with the camera inside.
    scale=1,  # The greatest along any axis.
    centre=3,
    radius=1,
    axes=9,  # The shape's own x, y and z in the world, with their lengths.
    inverse=9,  # The rows of the matrix that takes an offset from the centre into the shape's own space.
    screen=1,  # How far it is one, from 0 to 1.
    flatness=1,  # How far it is one by its proportions alone.
    boxiness=1,  # How far a box stands for it as a screen.
    box=3,  # Half of each side of that, in the shape's own space.
    is_round=1,  # Whether its broad sides are more like discs than squares.
    thinnest=1,  # The axis along which it is.
)
# The objects again, one in each lane, so that all can be tested at once. An absent one is all zeros.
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
    solid_angle=1,  # All its light, over its intensity.
    bulbs=1,  # As bits, the glowing objects that it lies in. They cast no shadow from it.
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
    """The weighted sum of the three vectors that start at the column."""
    total = along(scaled(vector_at(records, row, column), weights[0]), weights[1], vector_at(records, row, column + 3))
    return along(total, weights[2], vector_at(records, row, column + 6))


@inline
def side_of(bodies: Plane, owner: int, axis: int) -> float:
    """The length in the world of one of the shape's own axes."""
    side = vector_at(bodies, owner, BODY.axes + 3 * axis)
    return math.sqrt(dot(side, side))


@device
def frame_along(forward: Vector) -> tuple[Vector, Vector]:
    """Right and down for one who looks along a unit vector with no roll. Looking straight down, +y is up."""
    right = cross(forward, (0.0, 0.0, 1.0))
    right = unit(right) if dot(right, right) > 1e-18 else (1.0, 0.0, 0.0)
    return right, cross(forward, right)


@device
def pixel_at(shot: Plane, bodies: Plane, owner: int) -> float:
    """The length that one pixel covers on the object."""
    way = difference(vector_at(bodies, owner, BODY.centre), vector_at(shot, 0, SHOT.eye))
    depth = max(dot(way, vector_at(shot, 0, SHOT.forward)), 0.5 * math.sqrt(dot(way, way)))
    radius = bodies[owner, BODY.radius]
    return float(max(depth - 0.5 * radius, 0.25 * radius) / shot[0, SHOT.focal])


@device
def level_within(stage: Stage, owner: int, error: float, most_triangles: float) -> int:
    """The coarsest level of the object's mesh that lies within this length of it.

    A level with more than `most_triangles` gives way to one that lies within twice that length.
    """
    shape, levels = int(stage.bodies[owner, BODY.shape]), stage.stock.levels
    level = int(stage.stock.shapes[shape, SHAPE.first_level])
    for coarser in range(level + 1, level + int(stage.stock.shapes[shape, SHAPE.levels])):
        allowed = 2.0 * error if levels[coarser - 1, LEVEL.triangles] > most_triangles else error
        if levels[coarser, LEVEL.error] * stage.bodies[owner, BODY.scale] <= allowed:
            level = coarser
    return level


@inline
def tree_of(levels: Any, level: int) -> Tree:
    return Tree(
        int(levels[level, LEVEL.triangles]),
        int(levels[level, LEVEL.leaves]),
        int(levels[level, LEVEL.corners]),
        int(levels[level, LEVEL.bounds]),
        int(levels[level, LEVEL.sides]),
        int(levels[level, LEVEL.cuts]),
        int(levels[level, LEVEL.opacities]),
    )


@inline
def camera_direction(shot: Plane, x: Any, y: Any) -> Vector:
    """The ray through a position in pixels from the image's top left corner. It is 1 long along the camera's axis."""
    inverse = np.float32(1.0) / shot[0, SHOT.focal]
    right, down = (x - shot[0, SHOT.middle]) * inverse, (y - shot[0, SHOT.middle + 1]) * inverse
    direction = along(vector_at(shot, 0, SHOT.forward), right, vector_at(shot, 0, SHOT.right))
    return along(direction, down, vector_at(shot, 0, SHOT.down))
