"""Break the objects of one image into convex *parts*, and bound where each and its shadow can be seen."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from . import room_fit as fit
from . import solids
from .geometry import Vector, along, cross, dot, scaled, sine_and_cosine, turned
from .jit import device, inline
from .lanes import Lanes, greatest, least, load, maximum, repeat
from .room_inputs import MOST_OBJECTS, SHAPES
from .stage import OUTWARD, Inputs, Plane, Stage, colour_of, difference, unit

_MIDDLE = (0.0, 0.0, 0.0)
_CAPSULE_HALF_HEIGHT = fit.CAPSULE_HALF_SEGMENT + fit.CAPSULE_RADIUS
# Each shape's parts at scale 1, as (kind, centre, size). The shape stands on the first.
_MODELS = {
    "cube": [(solids.BOX, _MIDDLE, 3 * (fit.CUBE_HALF_SIDE,))],
    "cylinder": [(solids.CYLINDER, _MIDDLE, (fit.CYLINDER_RADIUS, fit.CYLINDER_HALF_HEIGHT, fit.CYLINDER_RADIUS))],
    "sphere": [(solids.SPHERE, _MIDDLE, 3 * (fit.SPHERE_RADIUS,))],
    "capsule": [(solids.CAPSULE, _MIDDLE, (fit.CAPSULE_RADIUS, _CAPSULE_HALF_HEIGHT, fit.CAPSULE_RADIUS))],
    "cone": [(solids.CONE, _MIDDLE, (fit.CONE_RADIUS, fit.CONE_HALF_HEIGHT, fit.CONE_RADIUS))],
    "ellipsoid": [(solids.ELLIPSOID, _MIDDLE, fit.ELLIPSOID_RADII)],
    "crank": [(solids.BOX, *box) for box in fit.CRANK],
}
_MODEL_PARTS = np.array([(kind, *centre, *size) for shape in SHAPES for kind, centre, size in _MODELS[shape]])
_MODEL_STARTS = np.cumsum([0, *(len(_MODELS[shape]) for shape in SHAPES)])
MOST_PARTS = MOST_OBJECTS * max(map(len, _MODELS.values()))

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

# The columns of `Parts.vectors`, three to a vector. The axes and the centre are in the room's coordinates; the eye, the
# light and the directions to the two lights are in the part's own.
X_AXIS, Y_AXIS, Z_AXIS, CENTRE, SIZE, EYE, LIGHT, TO_LIGHT, TO_HEADLIGHT, COLOUR, VECTOR_COLUMNS = range(0, 33, 3)
# The columns of `Parts.facts`. A part's rank is higher the nearer it is. Its shaders are the parts that may shadow it,
# a bit each. A window is a rectangle of pixels: left, right, top and bottom, of which right and bottom are exclusive.
KIND, NUMBER, RANK, SHADERS, WINDOW, SHADOW_WINDOW, FACT_COLUMNS = 0, 1, 2, 3, 4, 8, 12


class Parts(NamedTuple):
    vectors: Plane
    facts: NDArray[np.int64]


@inline
def vector_at(table: NDArray[np.floating], row: int, column: int) -> Vector:
    return table[row, column], table[row, column + 1], table[row, column + 2]


@inline
def axes_of(vectors: Plane, part: int) -> tuple[Vector, Vector, Vector]:
    return vector_at(vectors, part, X_AXIS), vector_at(vectors, part, Y_AXIS), vector_at(vectors, part, Z_AXIS)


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
def least_rotation(inputs: Inputs) -> Vector:
    """An object's angles without the turns that its symmetry hides, so that equal poses give equal bytes.

    A turn about one of the room's axes is one about the shape's own only while no earlier turn has moved that.
    """
    periods, (x, y, z) = _PERIODS[int(inputs[1])], inputs[9:12]
    z = _reduced(z, periods[2])
    x = _reduced(x, 360.0 if z else periods[0])
    return x, _reduced(y, 360.0 if x or z else periods[1]), z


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
def _add_object(stage: Stage, inputs: Inputs, number: int, parts: Parts, count: int) -> int:
    _, shape, scale, hue, saturation, value, x, y, z = inputs[:9]
    first, end = _MODEL_STARTS[int(shape)], _MODEL_STARTS[int(shape) + 1]
    half_height = scale * _MODEL_PARTS[first, 5]
    middle, axes = (x, y + half_height, z), _rotated_axes(least_rotation(inputs))
    # The fit lights an object from a few degrees beside the light that casts its shadow. That offset is kept.
    offset = difference(unit(fit.OBJECT_TO_LIGHT), unit(difference(fit.LIGHT, (0.0, half_height, 0.0))))
    to_light = unit(along(unit(difference(stage.light, middle)), 1.0, turned(offset, stage.light_turn)))
    colour = scaled(colour_of(hue, saturation, value), 255.0)
    for model in range(first, end):
        centre = along(middle, scale, out_of(axes, vector_at(_MODEL_PARTS, model, 1)))
        vectors = (
            axes[0],
            axes[1],
            axes[2],
            centre,
            scaled(vector_at(_MODEL_PARTS, model, 4), scale),
            into(axes, difference(stage.rays.origin, centre)),
            into(axes, difference(stage.light, centre)),
            into(axes, to_light),
            into(axes, scaled(stage.forward, -1.0)),
            colour,
        )
        for column in range(VECTOR_COLUMNS):
            parts.vectors[count, column] = vectors[column // 3][column % 3]
        parts.facts[count, KIND], parts.facts[count, NUMBER] = _MODEL_PARTS[model, 0], number
        count += 1
    return count


@device
def _window_round(stage: Stage, near: Vector, far: Vector, height: int, width: int) -> tuple[int, int, int, int]:
    """The pixels that may show the convex hull of two sets of sixteen points."""
    rays = stage.rays
    near, far = difference(near, rays.origin), difference(far, rays.origin)
    near_depth, far_depth = dot(stage.forward, near), dot(stage.forward, far)
    if greatest(maximum(near_depth, far_depth)) < 0.0:
        return 0, 0, 0, 0
    if not (least(near_depth) > 0.05 and least(far_depth) > 0.05):
        return 0, width, 0, height
    volume = dot(rays.corner, cross(rays.across, rays.down))
    to_x, to_y = (
        scaled(cross(rays.down, rays.corner), 1.0 / volume),
        scaled(cross(rays.corner, rays.across), 1.0 / volume),
    )
    left, right = _span(dot(to_x, near) / near_depth, dot(to_x, far) / far_depth, width)
    top, bottom = _span(dot(to_y, near) / near_depth, dot(to_y, far) / far_depth, height)
    return (left, right, top, bottom) if left < right and top < bottom else (0, 0, 0, 0)


@inline
def _span(a: Lanes, b: Lanes, pixels: int) -> tuple[int, int]:
    return max(math.floor(min(least(a), least(b))), 0), min(math.floor(greatest(maximum(a, b))) + 1, pixels)


@device
def _shadow_window(stage: Stage, hull: Vector, height: int, width: int) -> tuple[int, int, int, int]:
    """The room is convex. So the shadow lies beyond the hull of the points at which rays from the light through `hull`
    first meet one of its planes, and before any one plane that they all meet.
    """
    from_light = difference(hull, stage.light)
    first = common = from_light[1] * (-1.0 / stage.light[1])
    for wall in range(4):
        gap = stage.walls[wall] - dot(OUTWARD[wall], stage.light)
        if gap > 0.0:  # Or else the wall has its back to the light.
            nearness = dot(OUTWARD[wall], from_light) * (1.0 / gap)
            first = maximum(first, nearness)
            if least(nearness) > least(common):
                common = nearness
    if not least(common) > 0.01:
        return 0, width, 0, height
    near, far = along(stage.light, 1.0 / first, from_light), along(stage.light, 1.0 / common, from_light)
    return _window_round(stage, near, far, height, width)


@inline
def _may_shadow(light: Vector, vectors: Plane, shader: int, part: int) -> bool:
    """Whether a sphere round the shader reaches into the way from the light to one round the part."""
    way, aside = (
        difference(vector_at(vectors, part, CENTRE), light),
        difference(vector_at(vectors, shader, CENTRE), light),
    )
    aside = along(aside, -min(max(dot(aside, way) / (dot(way, way) + 1e-30), 0.0), 1.0), way)
    size, other_size = vector_at(vectors, part, SIZE), vector_at(vectors, shader, SIZE)
    return math.sqrt(dot(aside, aside)) < math.sqrt(dot(size, size)) + math.sqrt(dot(other_size, other_size))


@device
def arrange(stage: Stage, objects: Inputs, parts: Parts, height: int, width: int) -> int:
    """Fill `parts`, and return how many there are."""
    vectors, facts = parts
    count = 0
    for index in range(len(objects)):
        if objects[index, 0] >= 0.5:
            count = _add_object(stage, objects[index], index + 1, parts, count)
    for part in range(count):
        size, row = vector_at(vectors, part, SIZE), 3 * facts[part, KIND]
        corners = load(solids.HULLS, row, 0), load(solids.HULLS, row + 1, 0), load(solids.HULLS, row + 2, 0)
        hull = out_of(axes_of(vectors, part), (corners[0] * size[0], corners[1] * size[1], corners[2] * size[2]))
        hull = along(vector_at(vectors, part, CENTRE), repeat(1.0), hull)
        windows = _window_round(stage, hull, hull, height, width) + _shadow_window(stage, hull, height, width)
        for side in range(8):
            facts[part, WINDOW + side] = windows[side]
        eye = vector_at(vectors, part, EYE)
        rank = shaders = 0
        for other in range(count):
            other_eye = vector_at(vectors, other, EYE)
            rank += (dot(other_eye, other_eye), other) > (dot(eye, eye), part)
            if other != part and _may_shadow(stage.light, vectors, other, part):
                shaders |= 1 << other
        facts[part, RANK], facts[part, SHADERS] = rank, shaders
    return count
