"""Fill in the models from which `bounce` reads: the sweep's patches, the floor's probes, and the balls."""

import math

import numpy as np

from worldgen.compiling import device, inline

from ...kit.lanes import (
    WIDTH,
    Lanes,
    Plane,
    absolute,
    constant,
    count_from,
    load,
    minimum,
    positive,
    repeat,
    sqrt,
    store,
    total,
    where,
)
from ...kit.vectors import (
    Vector,
    added,
    along,
    difference,
    dot,
    load_vector,
    product,
    put_vector,
    scaled,
    store_vector,
    vector_at,
)
from ..preparing.stock import PICTURE, SHAPE
from .bounce import GLOW, GRID, PATCH_LIGHT, PATCH_ROWS, Glows, light_indirectly
from .bundle import PACKET, next_bit
from .ground import hit_ground, hit_sweep
from .lamps import incident, light_directly
from .shadow_maps import Shadows
from .stage import BODY, GROUND, LAMP, MATTE, METAL, MISS, SHOT, SKY, Stage
from .surfaces import describe

_PROBE_HEIGHT = 1.6  # Of the point from which probes are laid, in heights of the object's centre.
_BOUNCES = 2  # Between patches.

# Probes lie where a sunflower pattern of cosine-weighted rays from a height of 1 meets the floor.
_SHARES = (np.arange(WIDTH) + 0.5) / WIDTH
_RADII = np.sqrt(_SHARES / (1 - _SHARES))
_TURNS = [(1.0, 0.0)]
while len(_TURNS) < WIDTH:  # By the golden angle, whose cosine and sine these are.
    _TURNS.append(
        (-0.737369 * _TURNS[-1][0] - 0.675490 * _TURNS[-1][1], 0.675490 * _TURNS[-1][0] - 0.737369 * _TURNS[-1][1])
    )
_probe_x, _probe_y = (constant(_RADII * np.array(_TURNS)[:, axis]) for axis in range(2))
_probe_area = constant(math.pi / WIDTH / ((1 - _SHARES) * (1 - _SHARES)))


@inline
def _totals(vector: Vector, weights: Lanes) -> Vector:
    return total(vector[0] * weights), total(vector[1] * weights), total(vector[2] * weights)


@inline
def _put_ground(bundle: Plane, packet: int, position: Vector, owner: Lanes, width: Lanes) -> None:
    store_vector(bundle, packet, PACKET.position, position)
    store_vector(bundle, packet, PACKET.direction, (repeat(0.0), repeat(0.0), repeat(-1.0)))
    store(bundle, packet, PACKET.owner, owner)
    store(bundle, packet, PACKET.width, width)


@device
def _light_as_matte(stage: Stage, shadows: Shadows, bundle: Plane, active: int, with_shadows: bool) -> None:
    describe(stage, bundle, active)
    remaining = active
    while remaining:
        packet, remaining = next_bit(remaining)
        store(bundle, packet, PACKET.material, repeat(MATTE))
        store(bundle, packet, PACKET.diffuse, repeat(1.0))
        store(bundle, packet, PACKET.velvet, repeat(0.0))
        store(bundle, packet, PACKET.gloss, repeat(0.0))
    light_directly(stage, shadows, bundle, active, with_shadows)


@device
def _profile(shot: Plane, grid: Plane, column: Lanes) -> tuple[Lanes, Lanes]:
    """The distance uphill and the height of a place among the patches' columns."""
    warped = column * grid[0, GRID.step] + grid[0, GRID.first]
    run = warped / (1.0 - absolute(warped)) * grid[0, GRID.scale] + (grid[0, GRID.knee] - shot[0, SHOT.ground_z])
    run = run - shot[0, SHOT.sweep_start]
    # On a line that slopes down at 45 degrees, the distance uphill plus the height is constant.
    height = absolute(run) + 1.0
    height = positive(height - hit_sweep(shot, run - height, height, repeat(1.0), repeat(-1.0)))
    return run - height + shot[0, SHOT.sweep_start], height + shot[0, SHOT.ground_z]


@device
def _lay_patches(shot: Plane, grid: Plane, bundle: Plane) -> None:
    start, length, height = shot[0, SHOT.sweep_start], shot[0, SHOT.sweep_length], shot[0, SHOT.sweep_height]
    bend, reach = shot[0, SHOT.sweep_bend], shot[0, SHOT.ground_reach]
    knee = length * (1.0 - math.sqrt(bend / (1.0 + bend)))  # Where the slope is 1.
    knee += bend * knee * knee / (length - knee)
    top = 2.0 * height * length / (height + math.sqrt(height * height + 4.0 * bend * height * length))  # Uphill.
    knee, scale = min(knee, top + height), 0.7 * max(length, 0.3 * height)
    size = max(length, height)
    first = min(max(-reach - start, -2.0 * size) - knee, -0.1 * scale)
    last = top + height - knee
    first, last = first / (scale - first), last / (scale + last)
    grid[0, GRID.knee], grid[0, GRID.scale] = knee + start + shot[0, SHOT.ground_z], scale
    grid[0, GRID.step] = (last - first) / WIDTH
    grid[0, GRID.first], grid[0, GRID.reach] = first + (last - first) / (2 * WIDTH), min(reach, 1.5 * size)
    u, z = _profile(shot, grid, count_from(0.0))
    before, after = _profile(shot, grid, count_from(-0.5)), _profile(shot, grid, count_from(0.5))
    run, rise, breadth = after[0] - before[0], after[1] - before[1], 2.0 * grid[0, GRID.reach] / PATCH_ROWS
    area, cosine, sine = sqrt(run * run + rise * rise) * breadth, shot[0, SHOT.uphill], shot[0, SHOT.uphill + 1]
    for row in range(PATCH_ROWS):
        across = (row - (PATCH_ROWS - 1) / 2) * breadth
        position = u * cosine - across * sine, u * sine + across * cosine, z
        _put_ground(bundle, row, position, where(absolute(u) < reach, GROUND, SKY), sqrt(area) * 0.5)
        store(bundle, row, PACKET.triangle, area)


@inline
def _lane_of(bundle: Plane, packet: int, field: int, lane: int) -> Vector:
    return bundle[packet, field + lane], bundle[packet, field + WIDTH + lane], bundle[packet, field + 2 * WIDTH + lane]


@device
def _solve_patches(stage: Stage, shadows: Shadows, glows: Glows, bundle: Plane) -> None:
    """Leaves them in the bundle, with their radiance. Their `triangle` is their area."""
    shot, sky = stage.shot, vector_at(stage.shot, 0, SHOT.sky)
    _lay_patches(shot, glows.grid, bundle)
    _light_as_matte(stage, shadows, bundle, 2**PATCH_ROWS - 1, False)
    for row in range(PATCH_ROWS):
        direct = load_vector(bundle, row, PACKET.radiance)
        store_vector(bundle, row, PACKET.seen, direct)
        store_vector(bundle, row, PACKET.radiance, added(direct, product(load_vector(bundle, row, PACKET.colour), sky)))
    for _ in range(_BOUNCES):
        for row in range(PATCH_ROWS):
            position, normal = load_vector(bundle, row, PACKET.position), load_vector(bundle, row, PACKET.normal)
            light = scaled(sky, repeat(1.0))
            for other in range(PATCH_ROWS):
                for lane in range(WIDTH):
                    way, area = (
                        difference(_lane_of(bundle, other, PACKET.position, lane), position),
                        bundle[other, PACKET.triangle + lane],
                    )
                    square = dot(way, way)
                    cosines = positive(dot(way, normal)) * positive(
                        0.0 - dot(way, _lane_of(bundle, other, PACKET.normal, lane))
                    )
                    share = cosines * area / ((square * math.pi + area * 0.5) * square + 1e-20)
                    given = scaled(_lane_of(bundle, other, PACKET.radiance, lane), shot[0, SHOT.bounce])
                    light = along(light, share, difference(given, sky))
            light = positive(light[0]), positive(light[1]), positive(light[2])
            store_vector(bundle, row, PACKET.towards, light)
            reflected = product(load_vector(bundle, row, PACKET.colour), light)
            store_vector(bundle, row, PACKET.radiance, added(load_vector(bundle, row, PACKET.seen), reflected))
    for row in range(PATCH_ROWS):
        for lane in range(WIDTH):
            put_vector(
                glows.patch_light,
                0,
                (row * WIDTH + lane) * PATCH_LIGHT.size,
                _lane_of(bundle, row, PACKET.towards, lane),
            )


@device
def _gather_wall(shot: Plane, centre: Vector, bundle: Plane, glows: Plane, owner: int) -> None:
    """Project the patches above the centre's horizon onto the first four spherical harmonics."""
    zero = repeat(0.0)
    mean = x = y = z = zero, zero, zero
    for row in range(PATCH_ROWS if shot[0, SHOT.sweep_bend] > 0.0 else 0):
        way, area = difference(load_vector(bundle, row, PACKET.position), centre), load(bundle, row, PACKET.triangle)
        square = dot(way, way) + 1e-12
        way = scaled(way, 1.0 / sqrt(square))
        angle = positive(0.0 - dot(way, load_vector(bundle, row, PACKET.normal))) * area / (square + area * 0.16)
        given = difference(
            scaled(load_vector(bundle, row, PACKET.radiance), shot[0, SHOT.bounce]), vector_at(shot, 0, SHOT.sky)
        )
        light = scaled(given, angle * minimum(positive(way[2] * 10.0 + 0.5), 1.0))
        mean, x, y, z = added(mean, light), along(x, way[0], light), along(y, way[1], light), along(z, way[2], light)
    put_vector(glows, owner, GLOW.wall, _totals(mean, repeat(0.25 / math.pi)))
    put_vector(glows, owner, GLOW.wall_slope, _totals(x, repeat(0.5 / math.pi)))
    put_vector(glows, owner, GLOW.wall_slope + 3, _totals(y, repeat(0.5 / math.pi)))
    put_vector(glows, owner, GLOW.wall_slope + 6, _totals(z, repeat(0.5 / math.pi)))


@device
def _add_glow(bodies: Plane, glows: Plane, owner: int, mean: Vector, slope: Vector, towards: Vector) -> None:
    """Light a ball. A matte white one would have the radiance `mean + slope * cos(angle from towards)`."""
    colour = vector_at(glows, owner, GLOW.colour)
    put_vector(glows, owner, GLOW.mean, added(vector_at(glows, owner, GLOW.mean), product(colour, mean)))
    if bodies[owner, BODY.material] == METAL:  # A mirror sends as much light on as back, but a top sends it up.
        towards = 0.0, 0.0, towards[2]
    for axis in range(3):
        at = GLOW.slope + 3 * axis
        put_vector(glows, owner, at, along(vector_at(glows, owner, at), towards[axis], product(colour, slope)))


@inline
def _side(bodies: Plane, owner: int, axis: int) -> float:
    side = vector_at(bodies, owner, BODY.axes + 3 * axis)
    return math.sqrt(dot(side, side))


@device
def _light_ball(stage: Stage, bundle: Plane, glows: Plane, owner: int) -> None:
    """With all but the floor's light."""
    bodies, shot = stage.bodies, stage.shot
    shape, centre = int(bodies[owner, BODY.shape]), vector_at(bodies, owner, BODY.centre)
    x, y, z = _side(bodies, owner, 0), _side(bodies, owner, 1), _side(bodies, owner, 2)
    # A convex body's mean outline is a quarter of its surface.
    area = stage.stock.shapes[shape, SHAPE.area] * (x * y + y * z + z * x) / 3.0
    radius = math.sqrt(area / (4.0 * math.pi)) + 1e-6
    # A mesh may have surface within it.
    glows[owner, GLOW.radius] = min(radius, 0.75 * bodies[owner, BODY.radius]) if bodies[owner, BODY.level] else radius
    picture = int(bodies[owner, BODY.texture])
    paint = (
        vector_at(stage.stock.pictures, picture, PICTURE.colour)
        if picture
        else vector_at(stage.stock.shapes, shape, SHAPE.colour)
    )
    put_vector(glows, owner, GLOW.colour, product(vector_at(bodies, owner, BODY.colour), paint))
    for column in range(GLOW.mean, GLOW.wall):
        glows[owner, column] = 0.0
    _gather_wall(shot, centre, bundle, glows, owner)
    around = along(vector_at(glows, owner, GLOW.wall), 1.0 - 0.5 * shot[0, SHOT.ground], vector_at(shot, 0, SHOT.sky))
    _add_glow(bodies, glows, owner, around, around, (0.0, 0.0, 0.0))
    for lamp in range(int(shot[0, SHOT.lamps])):
        towards, share, _ = incident(stage.lamps, lamp, scaled(centre, repeat(1.0)), repeat(glows[owner, GLOW.radius]))
        light = scaled(vector_at(stage.lamps, lamp, LAMP.intensity), total(share) / (WIDTH * math.pi))
        _add_glow(
            bodies,
            glows,
            owner,
            scaled(light, 1 / 4),
            scaled(light, 1 / 3),
            scaled(_totals(towards, repeat(1 / WIDTH)), 1.0),
        )


@device
def _lay_probes(shot: Plane, centre: Vector, bundle: Plane, glows: Plane, owner: int) -> None:
    height = max(centre[2] - shot[0, SHOT.ground_z], glows[owner, GLOW.radius]) * _PROBE_HEIGHT
    origin, direction = (centre[0], centre[1], shot[0, SHOT.ground_z] + height), (_probe_x(), _probe_y(), repeat(-1.0))
    distance = hit_ground(shot, scaled(origin, 1.0), direction)
    position, area = along(origin, minimum(distance, height), direction), _probe_area() * (height * height)
    _put_ground(
        bundle, owner - 1, position, where(distance < MISS, GROUND, SKY), minimum(sqrt(area), 2.0 * height) * 0.5
    )
    store_vector(glows, owner, GLOW.probe_position, position)
    store(glows, owner, GLOW.probe_area, area)


@device
def set_glows(stage: Stage, shadows: Shadows, glows: Glows, bundle: Plane) -> None:
    shot, objects = stage.shot, int(stage.shot[0, SHOT.objects])
    if shot[0, SHOT.sweep_bend] > 0.0:
        _solve_patches(stage, shadows, glows, bundle)
    remaining = objects
    while remaining:
        place, remaining = next_bit(remaining)
        _light_ball(stage, bundle, glows.objects, place + 1)
    if not shot[0, SHOT.ground] or not objects:
        return
    remaining = objects
    while remaining:
        place, remaining = next_bit(remaining)
        _lay_probes(shot, vector_at(stage.bodies, place + 1, BODY.centre), bundle, glows.objects, place + 1)
    _light_as_matte(stage, shadows, bundle, objects, True)
    light_indirectly(stage, glows, bundle, objects, False)
    remaining = objects
    while remaining:
        place, remaining = next_bit(remaining)
        beyond = where(load(bundle, place, PACKET.owner) == SKY, 1.0, 0.0)
        radiance = along(load_vector(bundle, place, PACKET.radiance), beyond, vector_at(shot, 0, SHOT.sky))
        store_vector(glows.objects, place + 1, GLOW.probe_radiance, radiance)
        floor = scaled(_totals(radiance, repeat(1 / WIDTH)), float(shot[0, SHOT.bounce]))
        _add_glow(stage.bodies, glows.objects, place + 1, scaled(floor, 1 / 2), scaled(floor, 1 / 3), (0.0, 0.0, -1.0))
