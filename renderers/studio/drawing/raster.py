"""Draw an object into *tiles* of 4x4 samples, as the camera or a lamp sees it.

A sample keeps the *nearness* of the nearest surface: a function of depth that is linear across a triangle's image, and
larger for what is nearer. Beside it, the camera's tiles keep which triangle that is, and a lamp's the least nearness.

Triangles are set up sixteen at a time, in homogeneous coordinates (Olano and Greer 1997), so those that reach behind
the eye need no clipping. Both sides are drawn, because a mesh may have holes and flipped faces, unless a triangle
is marked as one-sided.
"""

from typing import Any, NamedTuple, TypeAlias

from worldgen.compiling import device, inline

from ...kit.lanes import (
    WIDTH,
    Lanes,
    Plane,
    absolute,
    bits,
    constant,
    fence,
    greatest,
    least,
    load,
    maximum,
    minimum,
    positive,
    repeat,
    store,
    truncated,
    where,
)
from ...kit.records import record
from ...kit.teams import members
from ...kit.vectors import (
    Vector,
    added,
    along,
    cross,
    difference,
    dot,
    load_vector,
    put_vector,
    scaled,
    vector_at,
)
from ..preparing.cuts import CUT_OUT, is_left
from ..preparing.detail import MOST_TRIANGLES
from ..preparing.geometry import GROUP
from ..preparing.stock import SHAPE
from ..preparing.tracing import Tree
from .bundle import next_bit
from .solids import TOUCHING, hit_solid, hit_wall
from .stage import BODY, MISS, Stage, combination, into_body, tree_of

Window: TypeAlias = tuple[int, int, int, int]  # Left, top, right and bottom, in samples. The last two are exclusive.

# The first row of samples that a member of a team draws, and the row after its last. Both start a row of tiles.
# A window that was cut down instead would round otherwise.
Band: TypeAlias = tuple[int, int]

ALL_ROWS = 0, 2**20
SIDE = 4  # Of a tile.
TILE = record(nearness=WIDTH, other=WIDTH)
FAR, NEAR = -1e30, 1e30  # Beyond every nearness.
PROJECTION = record(x=4, y=4, w=4, nearness=4)  # The rows of a matrix. The others are divided by w.
# Sixteen triangles each *visit* so many tiles before any is drawn, so that a word has a bit for each visit.
_STEPS = 4
# The rasteriser's scratch, one row. For each of the three edges and nearness, it has each triangle's slopes per column
# and per row, and each visit's value at the first sample of its tile.
SET_UP = record(projection=PROJECTION.size, slopes=8 * WIDTH, values=4 * _STEPS * WIDTH, tile=_STEPS * WIDTH)

_OVERLAP = 5e-4  # In samples. Each triangle is grown by this much, so that rounding opens no cracks.
_LAMP_ERROR = 0.1  # In texels: how far off a solid's rounded edge a lamp may see it.

columns_of_tile = constant(lane % SIDE for lane in range(WIDTH))
rows_of_tile = constant(lane // SIDE for lane in range(WIDTH))
_corner_x, _corner_y, _corner_z = (constant((lane >> axis & 1) * 2 - 1 for lane in range(WIDTH)) for axis in range(3))


class View(NamedTuple):
    """Sample (x, y) looks along `forward + (right * (x - middle_x) + down * (y - middle_y)) / focal`.

    In a `parallel` view it looks along `forward`, and starts that far aside. Nearness is `near + slope * depth`, which
    a view that is not parallel divides by the depth.
    """

    eye: Vector
    right: Vector
    down: Vector
    forward: Vector
    focal: float
    middle_x: float
    middle_y: float
    parallel: bool
    near: float
    slope: float


@inline
def affine(records: Plane, row: int, column: int, point: Vector) -> Any:
    return dot(vector_at(records, row, column), point) + records[row, column + 3]


@device
def put_projection(view: View, origin: Vector, records: Plane, row: int, column: int) -> None:
    """The view's matrix, for offsets from the origin."""
    offset = difference(origin, view.eye)
    depth = dot(offset, view.forward)
    w, w_constant = (scaled(view.forward, 0.0), 1.0) if view.parallel else (view.forward, depth)
    put_vector(records, row, column + PROJECTION.x, along(scaled(view.right, view.focal), view.middle_x, w))
    put_vector(records, row, column + PROJECTION.y, along(scaled(view.down, view.focal), view.middle_y, w))
    put_vector(records, row, column + PROJECTION.w, w)
    put_vector(records, row, column + PROJECTION.nearness, scaled(view.forward, view.slope))
    records[row, column + PROJECTION.x + 3] = view.focal * dot(offset, view.right) + view.middle_x * w_constant
    records[row, column + PROJECTION.y + 3] = view.focal * dot(offset, view.down) + view.middle_y * w_constant
    records[row, column + PROJECTION.w + 3] = w_constant
    records[row, column + PROJECTION.nearness + 3] = view.near + view.slope * depth


@device
def bounds_in(view: View, stage: Stage, owner: int) -> tuple[float, float, float, float]:
    """Left, top, right and bottom of the object's box, in units of `focal` from the middle. They may be vast."""
    half = vector_at(stage.stock.shapes, int(stage.bodies[owner, BODY.shape]), SHAPE.half)
    corners = combination(
        stage.bodies, owner, BODY.axes, (_corner_x() * half[0], _corner_y() * half[1], _corner_z() * half[2])
    )
    corners = added(corners, difference(vector_at(stage.bodies, owner, BODY.centre), view.eye))
    x, y = dot(corners, view.right), dot(corners, view.down)
    if not view.parallel:
        depth = dot(corners, view.forward)
        if greatest(depth) <= 0.0:
            return 1e6, 1e6, -1e6, -1e6
        if least(depth) <= 0.0:  # Its image has no end on any side to which it reaches.
            depth = maximum(depth, 1e-20)
            left, top = least(where(x < 0.0, -1e6, x / depth)), least(where(y < 0.0, -1e6, y / depth))
            right, bottom = greatest(where(x > 0.0, 1e6, x / depth)), greatest(where(y > 0.0, 1e6, y / depth))
            return min(left, 1e6), min(top, 1e6), max(right, -1e6), max(bottom, -1e6)
        x, y = maximum(minimum(x / depth, 1e6), -1e6), maximum(minimum(y / depth, 1e6), -1e6)
    return float(least(x)), float(least(y)), float(greatest(x)), float(greatest(y))


@inline
def _keep(tiles: Plane, tile: int, inside: Any, nearness: Lanes, other: Any, for_lamp: bool) -> None:
    before, other_before = load(tiles, tile, TILE.nearness), load(tiles, tile, TILE.other)
    nearness = where(inside, nearness, FAR)
    store(tiles, tile, TILE.nearness, fence(maximum(nearness, before)))
    if for_lamp:
        store(tiles, tile, TILE.other, fence(minimum(where(inside, other, NEAR), other_before)))
    else:  # A tie goes to the lower number, since the order of drawing depends on the band.
        kept = where(nearness == before, minimum(other, other_before), other_before)
        store(tiles, tile, TILE.other, fence(where(nearness > before, other, kept)))


@device
def _draw_solid(
    view: View, bodies: Plane, owner: int, window: Window, band: Band, tiles: Plane, across: int, for_lamp: bool
) -> None:
    shape, rounding = int(bodies[owner, BODY.shape]), bodies[owner, BODY.rounding]
    eye = into_body(bodies, owner, difference(view.eye, vector_at(bodies, owner, BODY.centre)))
    right = into_body(bodies, owner, scaled(view.right, 1.0 / view.focal))
    down = into_body(bodies, owner, scaled(view.down, 1.0 / view.focal))
    forward = into_body(bodies, owner, view.forward)
    # A lamp's nearness has a slope of minus the object's distance, or of -1 in a parallel view.
    error = max(TOUCHING, -_LAMP_ERROR * view.slope / view.focal / bodies[owner, BODY.scale]) if for_lamp else TOUCHING
    for row in range(max(window[1], band[0]) // SIDE, (min(window[3], band[1]) + SIDE - 1) // SIDE):
        lower = scaled(down, rows_of_tile() + (SIDE * row - view.middle_y))
        for column in range(window[0] // SIDE, (window[2] + SIDE - 1) // SIDE):
            aside = along(lower, columns_of_tile() + (SIDE * column - view.middle_x), right)
            origin = along(eye, repeat(view.parallel), aside)
            direction = along(forward, repeat(not view.parallel), aside)
            if bodies[owner, BODY.is_room] and not for_lamp:
                enter = leave = hit_wall(shape, rounding, origin, direction)
            else:
                enter, leave = hit_solid(shape, rounding, origin, direction, error)
            inside = enter < MISS
            if bits(inside):
                if view.parallel:
                    front, back = enter * view.slope + view.near, leave * view.slope + view.near
                else:
                    front, back = view.near / enter + view.slope, view.near / leave + view.slope
                other = back if for_lamp else repeat((owner - 1) * MOST_TRIANGLES)
                _keep(tiles, row * across + column, inside, front, other, for_lamp)


@inline
def _projected(scratch: Plane, point: Vector) -> tuple[Vector, Lanes]:
    x, y = affine(scratch, 0, PROJECTION.x, point), affine(scratch, 0, PROJECTION.y, point)
    return (x, y, affine(scratch, 0, PROJECTION.w, point)), affine(scratch, 0, PROJECTION.nearness, point)


@inline
def _span(a: Lanes, b: Lanes, c: Lanes, behind: Any, start: int, end: int) -> tuple[Lanes, Lanes]:
    """The first and last samples between three coordinates, within the window."""
    low = where(behind, start, minimum(maximum(minimum(minimum(a, b), c) - _OVERLAP, start), end))
    high = where(behind, end - 1, maximum(minimum(maximum(maximum(a, b), c) + _OVERLAP, end - 1), start - 1))
    return 4096.0 - truncated(4096.0 - low), truncated(high + 1.0) - 1.0


@inline
def _outside(a: Vector, b: Vector, c: Vector, axis: int, start: int, end: int) -> Any:
    before = (a[axis] < a[2] * (start - 1)) & (b[axis] < b[2] * (start - 1)) & (c[axis] < c[2] * (start - 1))
    return before | ((a[axis] > a[2] * end) & (b[axis] > b[2] * end) & (c[axis] > c[2] * end))


@inline
def _shifted(vertex: Vector, x: Lanes, y: Lanes) -> Vector:
    return vertex[0] - x * vertex[2], vertex[1] - y * vertex[2], vertex[2]


@inline
def _put_slopes(scratch: Plane, number: int, plane: Vector) -> None:
    store(scratch, 0, SET_UP.slopes + 2 * WIDTH * number, plane[0])
    store(scratch, 0, SET_UP.slopes + 2 * WIDTH * number + WIDTH, plane[1])


@inline
def _put_at_tile(scratch: Plane, number: int, step: int, plane: Vector, x: Lanes, y: Lanes) -> Lanes:
    """Keep the plane's value at a tile's first sample, and return its greatest in that tile."""
    value = plane[2] + plane[0] * x + plane[1] * y
    store(scratch, 0, SET_UP.values + (_STEPS * number + step) * WIDTH, value)
    return value + (positive(plane[0]) + positive(plane[1])) * (SIDE - 1)


@inline
def _across_tile(scratch: Plane, number: int, visit: int) -> Lanes:
    at = SET_UP.slopes + 2 * WIDTH * number + (visit & WIDTH - 1)
    first = scratch[0, SET_UP.values + _STEPS * WIDTH * number + visit]
    return columns_of_tile() * scratch[0, at] + rows_of_tile() * scratch[0, at + WIDTH] + first


@inline
def _grown(edge: Vector) -> Vector:
    return edge[0], edge[1], edge[2] + (absolute(edge[0]) + absolute(edge[1])) * _OVERLAP


@inline
def _draw_group(
    values: Plane,
    tree: Tree,
    first_triangle: int,
    owner: int,
    window: Window,
    band: Band,
    tiles: Plane,
    across: int,
    for_lamp: bool,
    scratch: Plane,
    with_cuts: bool,
) -> None:
    start, first_number = (
        tree.corners + first_triangle // WIDTH * GROUP.size,
        (owner - 1) * MOST_TRIANGLES + first_triangle,
    )
    a, near_a = _projected(scratch, load_vector(values, 0, start + GROUP.first))
    b, near_b = _projected(scratch, load_vector(values, 0, start + GROUP.second))
    c, near_c = _projected(scratch, load_vector(values, 0, start + GROUP.third))
    behind = minimum(minimum(a[2], b[2]), c[2]) < 1e-10
    over_a, over_b, over_c = 1.0 / a[2], 1.0 / b[2], 1.0 / c[2]
    left, right = _span(a[0] * over_a, b[0] * over_b, c[0] * over_c, behind, window[0], window[2])
    top, bottom = _span(a[1] * over_a, b[1] * over_b, c[1] * over_c, behind, window[1], window[3])
    drawn = (left <= right) & (top <= bottom)
    if bits(behind):
        unseen = _outside(a, b, c, 0, window[0], window[2]) | _outside(a, b, c, 1, window[1], window[3])
        drawn = drawn & ~(unseen | (maximum(maximum(a[2], b[2]), c[2]) < 1e-10))
    if members() > 1:
        drawn = drawn & (bottom >= band[0]) & (top < band[1])
    if not bits(drawn):
        return
    column, row = truncated(left * (1 / SIDE)), truncated(top * (1 / SIDE))
    left, top = column * SIDE, row * SIDE
    a, b, c = _shifted(a, left, top), _shifted(b, left, top), _shifted(c, left, top)
    first = cross(b, c)
    volume = dot(a, first)
    drawn = drawn & (absolute(volume) > 1e-6 * absolute(a[2] * b[2] * c[2]))
    if tree.sides >= 0:
        sides = load(values, 0, tree.sides + first_triangle)
        drawn = drawn & ((volume < 0.0) | (sides == 0.0) | (sides == CUT_OUT))
    inverse = 1.0 / volume
    first, second, third = scaled(first, inverse), scaled(cross(c, a), inverse), scaled(cross(a, b), inverse)
    nearness = along(along(scaled(first, near_a), near_b, second), near_c, third)
    first, second, third = _grown(first), _grown(second), _grown(third)
    _put_slopes(scratch, 0, first)
    _put_slopes(scratch, 1, second)
    _put_slopes(scratch, 2, third)
    _put_slopes(scratch, 3, nearness)
    corner, width, height = row * across + column, right - left, bottom - top
    x = y = repeat(0.0)
    if members() > 1:
        y, height = positive(band[0] - top), minimum(height, band[1] - 1 - top)
    # Each triangle walks over the tiles of its own box, without a branch that the processor could guess wrong.
    while bits(drawn):
        visits = 0
        for step in range(_STEPS):
            most = minimum(_put_at_tile(scratch, 0, step, first, x, y), _put_at_tile(scratch, 1, step, second, x, y))
            touching = drawn & (minimum(most, _put_at_tile(scratch, 2, step, third, x, y)) >= 0.0)
            visits |= bits(touching) << step * WIDTH
            _put_at_tile(scratch, 3, step, nearness, x, y)
            store(scratch, 0, SET_UP.tile + step * WIDTH, corner + (y * across + x) * (1 / SIDE))
            wraps = x + SIDE > width
            x, y = where(wraps, 0.0, x + SIDE), where(wraps, y + SIDE, y)
            drawn = drawn & (y <= height)
        while visits:
            visit, visits = next_bit(visits)
            weights = _across_tile(scratch, 0, visit), _across_tile(scratch, 1, visit), _across_tile(scratch, 2, visit)
            inside, lane = minimum(minimum(weights[0], weights[1]), weights[2]) >= 0.0, visit & WIDTH - 1
            if with_cuts and values[0, tree.sides + first_triangle + lane] >= CUT_OUT and bits(inside):
                weights = scaled(weights, where(inside, 1.0 / (weights[0] + weights[1] + weights[2] + 1e-30), 0.0))
                inside = inside & is_left(values, tree.cuts, tree.opacities, first_triangle + lane, weights)
            front = _across_tile(scratch, 3, visit)
            other = front if for_lamp else repeat(first_number + lane)
            _keep(tiles, int(scratch[0, SET_UP.tile + visit]), inside, front, other, for_lamp)


@device
def draw_object(
    view: View,
    stage: Stage,
    owner: int,
    level: int,
    window: Window,
    band: Band,
    tiles: Plane,
    across: int,
    for_lamp: bool,
    scratch: Plane,
) -> None:
    """`tiles` has `across` in each row of the image. The camera's get `(owner - 1) * MOST_TRIANGLES + triangle`."""
    bodies, levels = stage.bodies, stage.stock.levels
    if level == 0:
        _draw_solid(view, bodies, owner, window, band, tiles, across, for_lamp)
        return
    put_projection(view, vector_at(bodies, owner, BODY.centre), scratch, 0, SET_UP.projection)
    for row in range(0, PROJECTION.size, 4):
        world = vector_at(scratch, 0, row)
        for axis in range(3):
            scratch[0, row + axis] = dot(world, vector_at(bodies, owner, BODY.axes + 3 * axis))
    values, tree = stage.stock.values, tree_of(levels, level)
    if tree.cuts >= 0:  # A loop of its own, so that the other keeps its registers.
        for first in range(0, tree.triangles, WIDTH):
            _draw_group(values, tree, first, owner, window, band, tiles, across, for_lamp, scratch, True)
        return
    for first in range(0, tree.triangles, WIDTH):
        _draw_group(values, tree, first, owner, window, band, tiles, across, for_lamp, scratch, False)
