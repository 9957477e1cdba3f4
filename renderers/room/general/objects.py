"""Place the objects of one image, and bound where each and its shadow can be seen. A *solid* is one that is present."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from worldgen.compiling import device, inline

from ...kit.colour import hsv
from ...kit.lanes import WIDTH, Lanes, Plane, greatest, least, load, maximum
from ...kit.records import record
from ...kit.vectors import Vector, along, difference, dot, product, scaled, sine_and_cosine, turned, unit
from .. import measurements as fit
from ..inputs import OBJECT, SHAPES
from .shapes import HALF_HEIGHTS, HULLS
from .shot import OUTWARD, Inputs, Shot

# The least turn in degrees about x, y and z that leaves each shape as it was; 0 where any does.
_SYMMETRIES = {
    "cube": (90, 90, 90),
    "cylinder": (180, 0, 180),
    "sphere": (0, 0, 0),
    "capsule": (180, 0, 180),
    "cone": (360, 0, 360),
    "ellipsoid": (180, 180, 180),
    "crank": (360, 360, 360),
}
_PERIODS = np.array([_SYMMETRIES[shape] for shape in SHAPES], np.float64)
_HALF_WIDTH_SQUARED = fit.ROOM_HALF_WIDTH * fit.ROOM_HALF_WIDTH

# The columns of `Solids.vectors`.
VECTORS = record(
    # In the room's coordinates:
    x_axis=3,
    y_axis=3,
    z_axis=3,
    centre=3,
    # In those of the solid's shape, which has scale 1. The first four are the pencil of rays from the eye.
    eye=3,
    corner=3,
    across=3,
    down=3,
    light=3,
    to_light=3,  # Of unit length.
    to_headlight=3,  # As long as the headlight is strong.
    colour=3,  # From 0 to 255.
    in_light=3,  # The most that diffuse light adds to it.
    in_sheen=3,  # The most that sheen adds.
    radius=1,  # Of a sphere round the solid.
)
SIDES = record(left=1, right=1, top=1, bottom=1)  # Of a *window*, a rectangle of pixels. The far sides are exclusive.
# The columns of `Solids.facts`.
FACTS = record(
    shape=1,
    number=1,  # The object's, as the mask shows it.
    rank=1,  # Higher the nearer it is.
    clear=1,  # Whether it cuts neither floor nor wall.
    shaders=1,  # The solids that may shadow it, a bit each.
    window=SIDES.size,
    shadow_window=SIDES.size,
)
CELL = WIDTH - 1  # The most pixels along a side of a *cell*: those between sixteen corners.


class Solids(NamedTuple):
    vectors: Plane
    facts: NDArray[np.int64]


@inline
def vector_at(vectors: Plane, solid: int, column: int) -> Vector:
    return vectors[solid, column], vectors[solid, column + 1], vectors[solid, column + 2]


@inline
def window_at(facts: NDArray[np.int64], solid: int, column: int) -> tuple[int, int, int, int]:
    left, right = facts[solid, column + SIDES.left], facts[solid, column + SIDES.right]
    return left, right, facts[solid, column + SIDES.top], facts[solid, column + SIDES.bottom]


@inline
def into(axes: tuple[Vector, Vector, Vector], vector: Vector) -> Vector:
    return dot(axes[0], vector), dot(axes[1], vector), dot(axes[2], vector)


@inline
def out_of(axes: tuple[Vector, Vector, Vector], vector: Vector) -> Vector:
    return along(along(scaled(axes[0], vector[0]), vector[1], axes[1]), vector[2], axes[2])


@inline
def _reduced(angle: float, period: float) -> float:
    return angle - period * math.floor(angle / period) if period else 0.0


@device
def _least_rotation(inputs: Inputs) -> Vector:
    """An object's angles without the turns that its symmetry hides, so that equal poses give equal bytes.

    A turn about one of the room's axes is one about the shape's own only while no earlier turn has moved that.
    """
    periods = _PERIODS[int(inputs[OBJECT.shape])]
    z = _reduced(inputs[OBJECT.rotation_z], periods[2])
    x = _reduced(inputs[OBJECT.rotation_x], 360.0 if z else periods[0])
    return x, _reduced(inputs[OBJECT.rotation_y], 360.0 if x or z else periods[1]), z


@device
def _rotated_axes(angles: Vector) -> tuple[Vector, Vector, Vector]:
    """About z, then x, then y, each anticlockwise seen from that axis's positive end."""
    (sin_x, cos_x), (sin_z, cos_z) = sine_and_cosine(angles[0]), sine_and_cosine(angles[2])
    turn = sine_and_cosine(angles[1])
    return (
        turned((cos_z, -sin_z * cos_x, sin_z * sin_x), turn),
        turned((sin_z, cos_z * cos_x, -cos_z * sin_x), turn),
        turned((0.0, sin_x, cos_x), turn),
    )


@device
def _window_round(shot: Shot, near: Vector, far: Vector, height: int, width: int) -> tuple[int, int, int, int]:
    """The pixels that may show the convex hull of two sets of sixteen points."""
    rays = shot.rays
    near, far = difference(near, rays.origin), difference(far, rays.origin)
    near_depth, far_depth = dot(shot.forward, near), dot(shot.forward, far)
    if greatest(maximum(near_depth, far_depth)) < 0.0:
        return 0, 0, 0, 0
    if not (least(near_depth) > 0.05 and least(far_depth) > 0.05):
        return 0, width, 0, height
    near, far = along(rays.corner, -1.0 / near_depth, near), along(rays.corner, -1.0 / far_depth, far)
    per_area = -1.0 / dot(rays.across, rays.across)  # Pixels are square.
    left, right = _span(dot(rays.across, near) * per_area, dot(rays.across, far) * per_area, width)
    top, bottom = _span(dot(rays.down, near) * per_area, dot(rays.down, far) * per_area, height)
    return (left, right, top, bottom) if left < right and top < bottom else (0, 0, 0, 0)


@inline
def _span(a: Lanes, b: Lanes, pixels: int) -> tuple[int, int]:
    return max(math.floor(min(least(a), least(b))), 0), min(math.floor(greatest(maximum(a, b))) + 1, pixels)


@device
def _shadow_window(shot: Shot, hull: Vector, height: int, width: int) -> tuple[int, int, int, int]:
    """The room is convex. So the shadow lies beyond the hull of the points at which rays from the light through `hull`
    first meet one of its planes, and before any one plane that they all meet.
    """
    from_light = difference(hull, shot.light)
    first = common = from_light[1] * (-1.0 / shot.light[1])
    for wall in range(4):
        gap = shot.walls[wall] - dot(OUTWARD[wall], shot.light)
        if gap > 0.0:  # Or else the wall has its back to the light.
            nearness = dot(OUTWARD[wall], from_light) * (1.0 / gap)
            first = maximum(first, nearness)
            if least(nearness) > least(common):
                common = nearness
    if not least(common) > 0.01:
        return 0, width, 0, height
    near, far = along(shot.light, 1.0 / first, from_light), along(shot.light, 1.0 / common, from_light)
    return _window_round(shot, near, far, height, width)


@device
def _place(shot: Shot, inputs: Inputs, height: int, width: int, vectors: Plane, facts: NDArray[np.int64]) -> None:
    """Fill in what does not depend on the other solids."""
    shape, scale = int(inputs[OBJECT.shape]), inputs[OBJECT.scale]
    half_height, rays = scale * HALF_HEIGHTS[shape], shot.rays
    centre = inputs[OBJECT.x], inputs[OBJECT.y] + half_height, inputs[OBJECT.z]
    axes = _rotated_axes(_least_rotation(inputs))
    shrunk = scaled(axes[0], 1.0 / scale), scaled(axes[1], 1.0 / scale), scaled(axes[2], 1.0 / scale)
    # The fit lights an object from a few degrees beside the light that casts its shadow. That offset is kept.
    offset = difference(unit(fit.OBJECT_TO_LIGHT), unit(difference(fit.LIGHT, (0.0, half_height, 0.0))))
    to_light = unit(along(unit(difference(shot.light, centre)), 1.0, turned(offset, shot.light_turn)))
    colour = scaled(hsv(inputs[OBJECT.hue], inputs[OBJECT.saturation], inputs[OBJECT.value]), 255.0)
    for column, vector in (
        (VECTORS.x_axis, axes[0]),
        (VECTORS.y_axis, axes[1]),
        (VECTORS.z_axis, axes[2]),
        (VECTORS.centre, centre),
        (VECTORS.eye, into(shrunk, difference(rays.origin, centre))),
        (VECTORS.corner, into(shrunk, rays.corner)),
        (VECTORS.across, into(shrunk, rays.across)),
        (VECTORS.down, into(shrunk, rays.down)),
        (VECTORS.light, into(shrunk, difference(shot.light, centre))),
        (VECTORS.to_light, into(axes, to_light)),
        (VECTORS.to_headlight, into(axes, scaled(shot.forward, -fit.OBJECT_HEADLIGHT))),
        (VECTORS.colour, colour),
        (VECTORS.in_light, scaled(product(colour, shot.light_colour), fit.OBJECT_DIFFUSE)),
        (VECTORS.in_sheen, scaled(shot.light_colour, 255.0 * fit.SHEEN)),
    ):
        vectors[column], vectors[column + 1], vectors[column + 2] = vector

    points = load(HULLS, 3 * shape, 0), load(HULLS, 3 * shape + 1, 0), load(HULLS, 3 * shape + 2, 0)
    hull = along(centre, scale, out_of(axes, points))
    vectors[VECTORS.radius] = scale * math.sqrt(greatest(dot(points, points)))
    facts[FACTS.shape] = shape
    facts[FACTS.clear] = (
        least(hull[1]) > 0.0 and greatest(maximum(hull[0] * hull[0], hull[2] * hull[2])) < _HALF_WIDTH_SQUARED
    )
    for column, (left, right, top, bottom) in (
        (FACTS.window, _window_round(shot, hull, hull, height, width)),
        (FACTS.shadow_window, _shadow_window(shot, hull, height, width)),
    ):
        facts[column + SIDES.left], facts[column + SIDES.right] = left, right
        facts[column + SIDES.top], facts[column + SIDES.bottom] = top, bottom


@inline
def _may_shadow(light: Vector, vectors: Plane, shader: int, solid: int) -> bool:
    """Whether the shader's sphere reaches into the way from the light to the solid's."""
    way = difference(vector_at(vectors, solid, VECTORS.centre), light)
    aside = difference(vector_at(vectors, shader, VECTORS.centre), light)
    aside = along(aside, -min(max(dot(aside, way) / (dot(way, way) + 1e-30), 0.0), 1.0), way)
    return bool(math.sqrt(dot(aside, aside)) < vectors[solid, VECTORS.radius] + vectors[shader, VECTORS.radius])


@device
def arrange(shot: Shot, objects: Inputs, solids: Solids, height: int, width: int) -> int:
    """Fill as many rows of `solids` as objects are present, and return how many that is."""
    vectors, facts = solids
    count = 0
    for index in range(len(objects)):
        if objects[index, OBJECT.present] >= 0.5:
            _place(shot, objects[index], height, width, vectors[count], facts[count])
            facts[count, FACTS.number] = index + 1
            count += 1
    for solid in range(count):
        way = difference(vector_at(vectors, solid, VECTORS.centre), shot.rays.origin)
        rank = shaders = 0
        for other in range(count):
            other_way = difference(vector_at(vectors, other, VECTORS.centre), shot.rays.origin)
            rank += (dot(other_way, other_way), other) > (dot(way, way), solid)
            if other != solid and _may_shadow(shot.light, vectors, other, solid):
                shaders |= 1 << other
        facts[solid, FACTS.rank], facts[solid, FACTS.shaders] = rank, shaders
    return count


@device
def next_cell(solids: Solids, with_shadows: bool, left: int, right: int, top: int) -> tuple[int, int, int]:
    """The first column and the first rows that some window takes, from `left` and `top` on and before `right`.

    The rows end with the window that starts first, so that a shadow below its object gets a cell of its own.
    """
    first_x, start, end = right, 1 << 30, 0
    for solid in range(len(solids.facts)):
        for window in (FACTS.window, FACTS.shadow_window):
            its_left, its_right, its_top, its_bottom = window_at(solids.facts, solid, window)
            if its_left < right and its_right > left and its_bottom > top:
                first_x, its_top = min(first_x, its_left), max(its_top, top)
                if its_top < start or (its_top == start and its_bottom > end):
                    start, end = its_top, its_bottom
            if not with_shadows:
                break
    return max(first_x, left), start, min(end, start + CELL)
