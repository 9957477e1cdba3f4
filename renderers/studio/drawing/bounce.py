"""Indirect light: the sky's, and what has bounced off the ground and the objects. Nothing here is random.

Three smooth models stand for the scene, and `glows` fills them in for each image. A mesh also has its openness.

- The sweep and the floor before it are a grid of *patches*, which light each other.
- Each object has sixteen *probes* on the floor around it, which are lit and shadowed as the floor is.
- To everything else, an object is a glowing *ball*. It hides its share of the other light, and gives its own.

A screen stops the light of all three, and has a radiance of its own that `survey` measures.

All amounts are mean radiances over a hemisphere, weighted by the cosine: irradiance over pi.
"""

from typing import NamedTuple

from worldgen.compiling import device, inline

from ...kit.colour import mix
from ...kit.lanes import (
    WIDTH,
    Lanes,
    Plane,
    absolute,
    bits,
    gather,
    inverse_root,
    load,
    maximum,
    minimum,
    positive,
    repeat,
    total,
    where,
)
from ...kit.records import record
from ...kit.vectors import (
    Vector,
    added,
    along,
    chosen,
    difference,
    dot,
    load_vector,
    normalised,
    product,
    saturate,
    scaled,
    store_vector,
    vector_at,
    whole_and_fraction,
)
from ..preparing.stock import SHAPE
from ..preparing.tracing import GRID_POINTS, GRID_STEP, OPENNESS
from .bundle import PACKET, next_bit, next_value
from .ground import uphill_and_across
from .materials import MIRROR_SHARE
from .rays import lifted
from .screens import box_share, side_towards, unscreened
from .stage import BODY, GROUND, SHOT, Stage, combination, into_body

# Fitted to path-traced frames. The first three are the shares of even light that a lobe reflects.
_VELVET_ALBEDO, _GLOSS_ALBEDO, _METAL_ALBEDO = 0.75, 1.2, 0.95
_LOBE_SHARPNESS = 0.4  # How much faster than a matte surface rough metal loses sight of the floor as it looks up.
BALL_BRIGHTNESS = 0.75

_OPENNESS_LIFT = 1.2  # In steps of its grid.

PATCH_ROWS = 8  # Across the sweep. Each is one packet along its profile.
PATCH_LIGHT = record(light=3, spare=1)  # What arrives at one.
# The patches lie evenly in `s / (|s| + scale)`, where s is the distance uphill plus the height, from the `knee`.
GRID = record(knee=1, scale=1, first=1, step=1, reach=1)
# One for each object. A `slope` is three vectors: how a colour changes with the x, y and z of a direction.
GLOW = record(
    radius=1,
    colour=3,
    mean=3,  # With `slope`, the ball's radiance towards a direction.
    slope=9,
    sides=6,  # A screen's radiance towards each of its broad sides.
    wall=3,  # With `wall_slope`, what the sweep adds to the sky's light on a surface with a given normal.
    wall_slope=9,
    probe_position=3 * WIDTH,
    probe_area=WIDTH,
    probe_weight=WIDTH,  # Its area, less what screens hide.
    probe_radiance=3 * WIDTH,
    trust=1,  # How far a screen's measure takes the place of its ball.
    exposure=1,  # The share of a screen that nothing else hides.
    expected=1,  # The rays of the survey that would meet it, if nothing did.
    counts=2,  # With `sums`, the rays that met it from each side, and their radiance.
    sums=6,
)


class Glows(NamedTuple):
    objects: Plane  # A GLOW for each owner.
    grid: Plane  # One row.
    patch_light: Plane  # One row: a PATCH_LIGHT for each patch.


@inline
def totals(vector: Vector, weights: Lanes) -> Vector:
    return total(vector[0] * weights), total(vector[1] * weights), total(vector[2] * weights)


@inline
def _clipped(light: Vector) -> Vector:
    return positive(light[0]), positive(light[1]), positive(light[2])


@inline
def _grid_place(coordinate: Lanes) -> tuple[Lanes, Lanes]:
    return whole_and_fraction(coordinate, GRID_POINTS - 1.001)


@inline
def _patch_light(table: Plane, row: Lanes, column: Lanes) -> Vector:
    red, green, blue, _ = gather(table, 0, 0, row * WIDTH + column, PATCH_LIGHT.size, 0)
    return red, green, blue


@inline
def _light_on_ground(shot: Plane, glows: Glows, position: Vector) -> Vector:
    grid, table = glows.grid, glows.patch_light
    uphill, across = uphill_and_across(shot, position)
    along_profile = uphill + position[2] - grid[0, GRID.knee]
    x = (along_profile / (absolute(along_profile) + grid[0, GRID.scale]) - grid[0, GRID.first]) / grid[0, GRID.step]
    y = across * (PATCH_ROWS / 2 / grid[0, GRID.reach]) + (PATCH_ROWS - 1) / 2
    (column, right), (row, below) = whole_and_fraction(x, WIDTH - 1.001), whole_and_fraction(y, PATCH_ROWS - 1.001)
    upper = mix(_patch_light(table, row, column), _patch_light(table, row, column + 1.0), right)
    lower = mix(_patch_light(table, row + 1.0, column), _patch_light(table, row + 1.0, column + 1.0), right)
    return mix(upper, lower, below)


@inline
def _floor_radiance(glows: Plane, owner: int, position: Vector, normal: Vector) -> Vector:
    """The mean of the probes, each weighted by its form factor. A screen is blind to those behind it."""
    zero, behind = repeat(0.0), (0.02 - repeat(glows[owner, GLOW.trust]) * 0.01999) * glows[owner, GLOW.radius]
    light, weights = (zero, zero, zero), zero
    for probe in range(WIDTH):
        at = GLOW.probe_position + probe
        way = difference((glows[owner, at], glows[owner, at + WIDTH], glows[owner, at + 2 * WIDTH]), position)
        area = glows[owner, GLOW.probe_area + probe]
        square = dot(way, way) + area * 0.2
        weight = (positive(dot(way, normal)) + behind) * glows[owner, GLOW.probe_weight + probe] / (square * square)
        at = GLOW.probe_radiance + probe
        light = along(light, weight, (glows[owner, at], glows[owner, at + WIDTH], glows[owner, at + 2 * WIDTH]))
        weights = weights + weight
    return scaled(light, 1.0 / (weights + 1e-30))


@inline
def _sky_and_sweep(shot: Plane, glows: Plane, owner: int, normal: Vector) -> Vector:
    wall = added(combination(glows, owner, GLOW.wall_slope, normal), vector_at(glows, owner, GLOW.wall))
    return added(vector_at(shot, 0, SHOT.sky), wall)


@device
def _openness(stage: Stage, owner: int, position: Vector, outward: Vector, direction: Vector) -> Lanes:
    """A mesh's openness towards a direction. It is read a little outward of the surface, clear of points within."""
    bodies, last = stage.bodies, GRID_POINTS - 1
    point = into_body(bodies, owner, difference(position, vector_at(bodies, owner, BODY.centre)))
    point = along(scaled(point, 1 / GRID_STEP), _OPENNESS_LIFT, normalised(into_body(bodies, owner, outward)))
    x, y, z = _grid_place(point[0] + last / 2), _grid_place(point[1] + last / 2), _grid_place(point[2] + last / 2)
    start, first = (
        int(stage.stock.shapes[int(bodies[owner, BODY.shape]), SHAPE.openness]),
        (z[0] * GRID_POINTS + y[0]) * GRID_POINTS + x[0],
    )
    direction, openness = normalised(into_body(bodies, owner, direction)), repeat(0.0)
    for corner in range(8):
        i, j, k = corner & 1, corner >> 1 & 1, corner >> 2
        a, b, c, mean = gather(
            stage.stock.values, 0, start, first + (k * GRID_POINTS + j) * GRID_POINTS + i, OPENNESS.size, 0
        )
        weight = (x[1] if i else 1.0 - x[1]) * (y[1] if j else 1.0 - y[1]) * (z[1] if k else 1.0 - z[1])
        openness = openness + weight * (mean + dot((a, b, c), direction))
    return saturate(openness)


@inline
def _screen_radiance(bodies: Plane, glows: Plane, owner: int, position: Vector) -> Vector:
    first, second = vector_at(glows, owner, GLOW.sides), vector_at(glows, owner, GLOW.sides + 3)
    return along(first, side_towards(bodies, owner, position), difference(second, first))


@inline
def _own_glow(bodies: Plane, glows: Plane, owner: int, position: Vector, direction: Vector) -> Vector:
    """The light that takes the place of what a mesh hides from itself: its ball's, from the side that faces back."""
    glow = difference(vector_at(glows, owner, GLOW.mean), combination(glows, owner, GLOW.slope, scaled(direction, 0.5)))
    glow = _clipped(glow)
    trust = glows[owner, GLOW.trust]
    if trust:
        glow = along(scaled(glow, 1.0 - repeat(trust)), trust, _screen_radiance(bodies, glows, owner, position))
    return glow


@inline
def _ball_share(bodies: Plane, glows: Plane, owner: int, position: Vector, normal: Vector) -> tuple[Lanes, Vector]:
    """A ball's form factor, and the direction from it."""
    way = difference(position, vector_at(bodies, owner, BODY.centre))
    inverse = inverse_root(dot(way, way) + 1e-12)
    way, ratio = scaled(way, inverse), inverse * glows[owner, GLOW.radius]
    # A mesh may be hollow, like a bowl or a room, so its ball fades towards the centre.
    is_hollow = bodies[owner, BODY.level] > 0.0 or bodies[owner, BODY.is_room] > 0.0
    sine = minimum(ratio, 1.0 / ratio) if is_hollow else minimum(ratio, 1.0)
    cosine = 0.0 - dot(way, normal)
    # The form factor is sine squared times cosine, until the ball starts to set behind the surface's horizon.
    risen = positive(cosine + sine)
    return where(cosine < sine, risen * risen * 0.25, sine * cosine) * sine, way


@device
def screen_share(
    stage: Stage, glows: Plane, owner: int, position: Vector, normal: Vector, floor_share: Lanes
) -> tuple[Lanes, Lanes]:
    """A screen's form factor, and how much more of the floor it leaves in sight than if it hid all directions alike.

    The form factor is that of its box or its ball, or within a mesh's bounds what the mesh hides there.
    """
    bodies, boxiness = stage.bodies, stage.bodies[owner, BODY.boxiness]
    share = _ball_share(bodies, glows, owner, position, normal)[0]
    if bodies[owner, BODY.level] and bodies[owner, BODY.flatness] < 1.0:
        x, y, z = into_body(bodies, owner, difference(position, vector_at(bodies, owner, BODY.centre)))
        within = saturate((0.6 - maximum(maximum(absolute(x), absolute(y)), absolute(z))) * 10.0)
        within = within - within * bodies[owner, BODY.flatness]
        if bits(within > 0.0):
            share = share + within * (1.0 - _openness(stage, owner, position, normal, normal) - share)
    if not boxiness:
        return share, repeat(0.0)
    box, lower = box_share(bodies, owner, position, normal)
    return share + (box - share) * boxiness, box * boxiness * (floor_share - lower)


@device
def among_screens(
    stage: Stage, glows: Plane, owners: Lanes, position: Vector, normal: Vector, floor_share: Lanes
) -> tuple[Vector, Lanes, Lanes]:
    """The light that measured screens give, the share that they hide, and the floor's share that they spare."""
    zero = repeat(0.0)
    glow, hidden, spared, remaining = (zero, zero, zero), zero, zero, int(stage.shot[0, SHOT.screens])
    while remaining:
        place, remaining = next_bit(remaining)
        owner = place + 1
        weight = where(owners == owner, 0.0, glows[owner, GLOW.trust] * glows[owner, GLOW.exposure])
        if bits(weight > 0.0):
            share, floor = screen_share(stage, glows, owner, position, normal, floor_share)
            glow = along(glow, share * weight, _screen_radiance(stage.bodies, glows, owner, position))
            hidden, spared = hidden + share * weight, spared + floor * weight
    return glow, hidden, spared


@inline
def _among_balls(stage: Stage, glows: Plane, bundle: Plane, packet: int, normal: Vector) -> tuple[Vector, Lanes]:
    """The light that the balls give, and the share that they hide."""
    owners, position = load(bundle, packet, PACKET.owner), load_vector(bundle, packet, PACKET.position)
    zero = repeat(0.0)
    glow, hidden, remaining = (zero, zero, zero), zero, int(stage.shot[0, SHOT.objects])
    while remaining:
        place, remaining = next_bit(remaining)
        owner = place + 1
        if not bits(~(owners == owner)):
            continue
        share, way = _ball_share(stage.bodies, glows, owner, position, normal)
        share = where(owners == owner, 0.0, share)
        if stage.shot[0, SHOT.screens]:
            share = share - share * glows[owner, GLOW.trust]
            share = share * unscreened(stage, owner, lifted(bundle, packet), (share > 0.0) & (owners >= GROUND))
        radiance = added(combination(glows, owner, GLOW.slope, way), vector_at(glows, owner, GLOW.mean))
        glow, hidden = along(glow, share, radiance), hidden + share
    return scaled(_clipped(glow), BALL_BRIGHTNESS), hidden


@inline
def _incoming(stage: Stage, glows: Glows, bundle: Plane, packet: int, normal: Vector, sharp: Lanes) -> Vector:
    """The indirect light on a packet. `sharp` is 1 for rough metal's narrow lobe, whose axis is given as the normal."""
    shot, sky, zero = stage.shot, vector_at(stage.shot, 0, SHOT.sky), repeat(0.0)
    owners, position = load(bundle, packet, PACKET.owner), load_vector(bundle, packet, PACKET.position)
    light, floor = scaled(sky, repeat(1.0)), (zero, zero, zero)  # The floor's radiance is beyond the sky's.
    floor_share = saturate(0.5 - normal[2] * (0.5 + sharp * _LOBE_SHARPNESS))
    if shot[0, SHOT.sweep_bend] > 0.0 and bits(owners == GROUND):
        light = _light_on_ground(shot, glows, position)
    remaining = bits(owners > GROUND)
    while remaining:
        owner, own, remaining = next_value(bundle, packet, PACKET.owner, owners, remaining)
        around, below = _sky_and_sweep(shot, glows.objects, owner, normal), (zero, zero, zero)
        if shot[0, SHOT.ground]:
            below = difference(_floor_radiance(glows.objects, owner, position, normal), sky)
        around = _clipped(along(around, floor_share, below))
        if stage.bodies[owner, BODY.level]:
            openness = _openness(stage, owner, position, load_vector(bundle, packet, PACKET.normal), normal)
            glow = _own_glow(stage.bodies, glows.objects, owner, position, normal)
            around = along(scaled(around, openness), (1.0 - openness) * shot[0, SHOT.bounce], glow)
            below = scaled(below, openness)
        light, floor = chosen(own, around, light), chosen(own, below, floor)
    glow, hidden = _among_balls(stage, glows.objects, bundle, packet, normal)
    if shot[0, SHOT.screens]:
        given, screened, spared = among_screens(stage, glows.objects, owners, position, normal, floor_share)
        glow, hidden = added(glow, given), hidden + screened
        spared = minimum(maximum(spared / maximum(1.0 - hidden, 1e-6), 0.0 - floor_share), 1.0 - floor_share)
        light = _clipped(along(light, spared, floor))
    return along(scaled(light, positive(1.0 - hidden)), shot[0, SHOT.bounce] / maximum(hidden, 1.0), glow)


@inline
def has_indirect_light(shot: Plane) -> bool:
    sky = vector_at(shot, 0, SHOT.sky)
    return bool(shot[0, SHOT.bounce] > 0.0 or dot(sky, sky) > 0.0)


@device
def light_indirectly(stage: Stage, glows: Glows, bundle: Plane, active: int, mirrors: bool) -> None:
    """Add to the radiance of described points. Unless `mirrors` will be traced, all of metal counts as rough."""
    while active:
        packet, active = next_bit(active)
        normal, metal = load_vector(bundle, packet, PACKET.normal), load(bundle, packet, PACKET.mirror) > 0.0
        if bits(metal):
            direction = load_vector(bundle, packet, PACKET.direction)
            normal = chosen(metal, along(direction, -2.0 * dot(direction, normal), normal), normal)
        light = _incoming(stage, glows, bundle, packet, normal, where(metal, 1.0, 0.0))
        coloured = load(bundle, packet, PACKET.diffuse) + load(bundle, packet, PACKET.velvet) * _VELVET_ALBEDO
        coloured = where(metal, _METAL_ALBEDO - MIRROR_SHARE if mirrors else _METAL_ALBEDO, coloured)
        grey = load(bundle, packet, PACKET.gloss) * _GLOSS_ALBEDO
        share = along((grey, grey, grey), coloured, load_vector(bundle, packet, PACKET.colour))
        store_vector(
            bundle, packet, PACKET.radiance, added(load_vector(bundle, packet, PACKET.radiance), product(share, light))
        )
