"""Fill in the models from which `bounce` reads: the sweep's patches, the floor's probes, and the balls."""

import math

import numpy as np

from worldgen.compiling import device

from ...kit.lanes import (
    WIDTH,
    Plane,
    constant,
    count_from,
    load,
    maximum,
    minimum,
    positive,
    repeat,
    sqrt,
    store,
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
from .bounce import BALL_BRIGHTNESS, GLOW, PATCH_ROWS, Glows, among_screens, light_indirectly, totals
from .bundle import PACKET, lane_of, next_bit
from .ground import hit_ground
from .lamps import greatest_share, incident
from .patches import light_as_matte, put_ground, solve_patches
from .rays import lifted
from .screens import unscreened
from .shadow_maps import Shadows
from .shadows import cast_shadows
from .stage import BODY, GROUND, LAMP, MISS, SHOT, SKY, SPHERES, Stage, side_of
from .survey import measure_screens

_SCREEN_BOUNCES = 2
_LEAST_WEIGHT = 0.01  # Of a probe behind a screen.
_PROBE_HEIGHT = 1.6  # Of the point from which probes are laid, in heights of the object's centre.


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
# Normals that are spread evenly over a ball: eight of the same turns on its upper half, and their opposites.
_HEIGHTS = (np.arange(WIDTH // 2) + 0.5) / (WIDTH // 2)
_UPPER = np.column_stack([np.sqrt(1 - _HEIGHTS * _HEIGHTS)[:, None] * _TURNS[: WIDTH // 2], _HEIGHTS])
_normal_x, _normal_y, _normal_z = (constant(each) for each in np.vstack([_UPPER, -_UPPER]).T)


@device
def _gather_wall(stage: Stage, centre: Vector, bundle: Plane, glows: Plane, owner: int) -> None:
    """Project the patches above the centre's horizon onto the first four spherical harmonics."""
    shot, zero = stage.shot, repeat(0.0)
    mean = x = y = z = zero, zero, zero
    for row in range(PATCH_ROWS if shot[0, SHOT.sweep_bend] > 0.0 else 0):
        way, area = difference(load_vector(bundle, row, PACKET.position), centre), load(bundle, row, PACKET.triangle)
        square = dot(way, way) + 1e-12
        way = scaled(way, 1.0 / sqrt(square))
        angle = positive(0.0 - dot(way, load_vector(bundle, row, PACKET.normal))) * area / (square + area * 0.16)
        angle = angle * unscreened(stage, owner, lifted(bundle, row), angle > 0.0)
        given = difference(
            scaled(load_vector(bundle, row, PACKET.radiance), shot[0, SHOT.bounce]), vector_at(shot, 0, SHOT.sky)
        )
        light = scaled(given, angle * minimum(positive(way[2] * 10.0 + 0.5), 1.0))
        mean, x, y, z = added(mean, light), along(x, way[0], light), along(y, way[1], light), along(z, way[2], light)
    put_vector(glows, owner, GLOW.wall, totals(mean, repeat(0.25 / math.pi)))
    put_vector(glows, owner, GLOW.wall_slope, totals(x, repeat(0.5 / math.pi)))
    put_vector(glows, owner, GLOW.wall_slope + 3, totals(y, repeat(0.5 / math.pi)))
    put_vector(glows, owner, GLOW.wall_slope + 6, totals(z, repeat(0.5 / math.pi)))


@device
def _add_glow(bodies: Plane, glows: Plane, owner: int, mean: Vector, slope: Vector, towards: Vector) -> None:
    """Light a ball. A matte white one would have the radiance `mean + slope * cos(angle from towards)`."""
    colour = vector_at(glows, owner, GLOW.colour)
    put_vector(glows, owner, GLOW.mean, added(vector_at(glows, owner, GLOW.mean), product(colour, mean)))
    if bodies[owner, BODY.mirror]:  # A mirror sends as much light on as back, but a top sends it up.
        towards = 0.0, 0.0, towards[2]
    for axis in range(3):
        at = GLOW.slope + 3 * axis
        put_vector(glows, owner, at, along(vector_at(glows, owner, at), towards[axis], product(colour, slope)))


@device
def _make_ball(stage: Stage, bundle: Plane, glows: Plane, owner: int) -> None:
    """Make an object's ball, lit by the sky and the sweep."""
    bodies, shot = stage.bodies, stage.shot
    shape, centre = int(bodies[owner, BODY.shape]), vector_at(bodies, owner, BODY.centre)
    x, y, z = side_of(bodies, owner, 0), side_of(bodies, owner, 1), side_of(bodies, owner, 2)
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
    glows[owner, GLOW.trust] = 0.0
    if shot[0, SHOT.emits]:
        own = product(vector_at(bodies, owner, BODY.colour), vector_at(stage.stock.shapes, shape, SHAPE.emission))
        own = along(own, bodies[owner, BODY.emission], vector_at(glows, owner, GLOW.colour))
        put_vector(glows, owner, GLOW.mean, scaled(own, 1.0 / BALL_BRIGHTNESS))
    _gather_wall(stage, centre, bundle, glows, owner)
    around = along(vector_at(glows, owner, GLOW.wall), 1.0 - 0.5 * shot[0, SHOT.ground], vector_at(shot, 0, SHOT.sky))
    _add_glow(bodies, glows, owner, around, around, (0.0, 0.0, 0.0))


@device
def _light_balls(stage: Stage, shadows: Shadows, lamp: int, bundle: Plane, glows: Plane) -> None:
    """Add a lamp's light to the balls. Each is a lane, which faces the lamp with a beam as wide as the object."""
    objects = int(stage.shot[0, SHOT.objects])
    centres, radii = load_vector(stage.spheres, 0, SPHERES.centre), load(stage.spheres, 0, SPHERES.radius)
    towards, share, _, _ = incident(stage.lamps, lamp, centres, radii * 0.5)
    store_vector(bundle, 0, PACKET.position, centres)
    store_vector(bundle, 0, PACKET.direction, scaled(towards, -1.0))
    store_vector(bundle, 0, PACKET.normal, towards)
    store_vector(bundle, 0, PACKET.towards, towards)
    store(bundle, 0, PACKET.owner, count_from(1.0))
    store(bundle, 0, PACKET.width, radii)
    store(bundle, 0, PACKET.inverse_facing, repeat(1.0))
    for place in range(WIDTH):
        bundle[0, PACKET.irradiance + place] = glows[place + 1, GLOW.radius] if objects >> place & 1 else 0.0
    balls = load(bundle, 0, PACKET.irradiance)  # Their radii, for a moment.
    share = minimum(share, greatest_share(stage.lamps, lamp, balls * balls * math.pi))
    store(bundle, 0, PACKET.irradiance, where(balls > 0.0, share, 0.0))
    remaining = objects
    while remaining:
        place, remaining = next_bit(remaining)
        own, bundle[0, PACKET.irradiance + place] = bundle[0, PACKET.irradiance + place], 0.0  # No shadow on itself.
        cast_shadows(stage.bodies, shadows, lamp, place + 1, bundle, 1)
        bundle[0, PACKET.irradiance + place] = own
    remaining = objects
    while remaining:
        place, remaining = next_bit(remaining)
        light = scaled(vector_at(stage.lamps, lamp, LAMP.intensity), bundle[0, PACKET.irradiance + place] / math.pi)
        way = scaled(lane_of(bundle, 0, PACKET.towards, place), 1.0)
        _add_glow(stage.bodies, glows, place + 1, scaled(light, 1 / 4), scaled(light, 1 / 3), way)


@device
def _lay_probes(shot: Plane, centre: Vector, bundle: Plane, glows: Plane, owner: int) -> None:
    height = max(centre[2] - shot[0, SHOT.ground_z], glows[owner, GLOW.radius]) * _PROBE_HEIGHT
    origin, direction = (centre[0], centre[1], shot[0, SHOT.ground_z] + height), (_probe_x(), _probe_y(), repeat(-1.0))
    distance = hit_ground(shot, scaled(origin, 1.0), direction)
    position, area = along(origin, minimum(distance, height), direction), _probe_area() * (height * height)
    put_ground(
        bundle, owner - 1, position, where(distance < MISS, GROUND, SKY), minimum(sqrt(area), 2.0 * height) * 0.5
    )
    store_vector(glows, owner, GLOW.probe_position, position)
    store(glows, owner, GLOW.probe_area, area)


@device
def _light_probes(stage: Stage, shadows: Shadows, glows: Glows, bundle: Plane) -> None:
    """Lay the probes and light them. One that is off the ground or behind a screen has the sky's radiance."""
    shot, sky, objects = stage.shot, vector_at(stage.shot, 0, SHOT.sky), int(stage.shot[0, SHOT.objects])
    remaining = objects
    while remaining:
        place, remaining = next_bit(remaining)
        _lay_probes(shot, vector_at(stage.bodies, place + 1, BODY.centre), bundle, glows.objects, place + 1)
    light_as_matte(stage, shadows, bundle, objects, True)
    light_indirectly(stage, glows, bundle, objects, False)
    while objects:
        place, objects = next_bit(objects)
        on_ground = load(bundle, place, PACKET.owner) == GROUND
        clear = unscreened(stage, place + 1, lifted(bundle, place), on_ground)
        weight = load(glows.objects, place + 1, GLOW.probe_area) * maximum(clear, _LEAST_WEIGHT)
        store(glows.objects, place + 1, GLOW.probe_weight, weight)
        seen = where(on_ground, clear, 0.0)
        radiance = along(
            scaled(load_vector(bundle, place, PACKET.radiance), seen * shot[0, SHOT.bounce]), 1.0 - seen, sky
        )
        store_vector(glows.objects, place + 1, GLOW.probe_radiance, radiance)


@device
def _screen_balls(stage: Stage, glows: Plane) -> None:
    """Take from the balls the sky's light that screens hide, and give them the screens' own."""
    shot, normal, remaining = stage.shot, (_normal_x(), _normal_y(), _normal_z()), int(stage.shot[0, SHOT.objects])
    while remaining:
        place, remaining = next_bit(remaining)
        centre = scaled(vector_at(stage.bodies, place + 1, BODY.centre), repeat(1.0))
        glow, hidden, _ = among_screens(stage, glows, repeat(place + 1), centre, normal, repeat(0.0))
        light = along(scaled(glow, repeat(shot[0, SHOT.bounce])), 0.0 - hidden, vector_at(shot, 0, SHOT.sky))
        light = scaled(light, 1 / WIDTH / maximum(hidden, 1.0))
        for axis in range(3):
            slope = totals(light, normal[axis] * 2.0)
            towards = 1.0 * (axis == 0), 1.0 * (axis == 1), 1.0 * (axis == 2)
            _add_glow(stage.bodies, glows, place + 1, totals(light, repeat(1 / 3)), slope, towards)


@device
def start_glows(stage: Stage, shadows: Shadows, glows: Glows, bundle: Plane) -> None:
    """Fill in the part that reads no shadow map."""
    shot, objects = stage.shot, int(stage.shot[0, SHOT.objects])
    if shot[0, SHOT.sweep_bend] > 0.0:
        solve_patches(stage, shadows, glows, bundle)
    remaining = objects
    while remaining:
        place, remaining = next_bit(remaining)
        _make_ball(stage, bundle, glows.objects, place + 1)


@device
def finish_glows(stage: Stage, shadows: Shadows, glows: Glows, bundle: Plane) -> None:
    shot, objects = stage.shot, int(stage.shot[0, SHOT.objects])
    for lamp in range(int(shot[0, SHOT.lamps])):
        _light_balls(stage, shadows, lamp, bundle, glows.objects)
    for bounces in range(_SCREEN_BOUNCES + 1 if shot[0, SHOT.screens] else 1):
        if shot[0, SHOT.screens]:
            measure_screens(stage, shadows, glows, bundle, bounces > 0)
        if shot[0, SHOT.screens] and bounces == _SCREEN_BOUNCES:
            _screen_balls(stage, glows.objects)
        if shot[0, SHOT.ground]:
            _light_probes(stage, shadows, glows, bundle)
    while objects and shot[0, SHOT.ground]:
        place, objects = next_bit(objects)
        share = (1.0 - stage.bodies[place + 1, BODY.screen]) / WIDTH
        floor = totals(load_vector(glows.objects, place + 1, GLOW.probe_radiance), repeat(share))
        _add_glow(stage.bodies, glows.objects, place + 1, scaled(floor, 1 / 2), scaled(floor, 1 / 3), (0.0, 0.0, -1.0))
