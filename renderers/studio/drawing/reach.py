"""Take off the stage whatever no path of light links to the camera, so that none of its inputs can change a pixel.

A few rays show that most things are in view or in the open. Paths are traced from the camera only while some are left,
and what none of them meets is removed. A set of things is a whole number, with bit `owner + 1` for each owner.
"""

from typing import Any

from worldgen.compiling import device

from ...kit.lanes import WIDTH, Lanes, Plane, bits, count_from, greatest, load, maximum, minimum, repeat, where
from ...kit.vectors import Vector, chosen, dot, load_vector, put_vector, scaled, vector_at
from ..inputs import MOST_OBJECTS
from .bundle import PACKET, next_bit
from .ground import hit_ground
from .mirrors import REFLECTIONS, mirrored
from .raster import SIDE, columns_of_tile, rows_of_tile
from .rays import follow, hit_objects, in_square, lifted, look_through, on_sphere, scattered, trace, way_between
from .stage import BODY, GROUND, LAMP, MISS, SHOT, SKY, SPHERES, SUN, Stage
from .surfaces import describe

_SKY, _GROUND, _SWEEP = 1 << SKY + 1, 1 << GROUND + 1, 1 << MOST_OBJECTS + 2
_FIRST_OBJECT, _FIRST_LAMP = 2, MOST_OBJECTS + 3  # The positions of their bits.
_OBJECTS, _LAMPS = _SWEEP - (1 << _FIRST_OBJECT), -1 << _FIRST_LAMP
_SCATTERING_PACKETS = 256  # Their paths find an opening that is a thousandth of a room's walls.


@device
def _set_of(owners: Lanes, wanted: Any) -> int:
    things = 0
    while bits(wanted):
        owner = greatest(where(wanted, owners, SKY))
        things, wanted = things | 1 << int(owner) + 1, wanted & (owners < owner)
    return things


@device
def _lamps_from(stage: Stage, missing: int, points: Vector, wanted: Any) -> int:
    """The lamps that shine on some of the points, and the objects that shadow them."""
    lamps, found = stage.lamps, 0
    for lamp in range(int(stage.shot[0, SHOT.lamps])):
        if missing & ~found & (1 << _FIRST_LAMP + lamp | _OBJECTS):
            towards, distance = way_between(points, vector_at(lamps, lamp, LAMP.position))
            if lamps[lamp, LAMP.kind] == SUN:
                towards, distance = scaled(vector_at(lamps, lamp, LAMP.axis), repeat(-1.0)), repeat(MISS)
            objects, limit = int(stage.shot[0, SHOT.objects]), where(wanted, distance * 0.9999, 0.0)
            objects &= ~int(lamps[lamp, LAMP.bulbs])
            owners = hit_objects(stage, objects, points, towards, repeat(SKY), limit)[1]
            found |= _set_of(owners, owners > GROUND) | (bits(wanted & (owners == SKY)) != 0) << _FIRST_LAMP + lamp
    return found


@device
def _is_ground_open(stage: Stage) -> bool:
    """Whether any of sixteen points of the ground has nothing above it."""
    shot, spheres = stage.shot, stage.spheres
    tops = load(spheres, 0, SPHERES.centre + 2 * WIDTH) + load(spheres, 0, SPHERES.radius)
    step, (cosine, sine, _) = shot[0, SHOT.ground_reach], vector_at(shot, 0, SHOT.uphill)
    u, v = (columns_of_tile() * 0.657 - 0.983) * step, (rows_of_tile() * 0.657 - 0.987) * step
    origin = u * cosine - v * sine, u * sine + v * cosine, maximum(greatest(tops), shot[0, SHOT.ground_z]) + 1.0
    down = repeat(0.0), repeat(0.0), repeat(-1.0)
    return bool(bits(trace(stage, origin, down, repeat(SKY), u < MISS)[1] == GROUND))


@device
def _plainly_reached(stage: Stage, missing: int) -> int:
    """The things that are in a straight line from the eye, or under the same sky."""
    shot, objects, every = stage.shot, int(stage.shot[0, SHOT.objects]), repeat(0.0) == 0.0
    eye, centres = scaled(vector_at(shot, 0, SHOT.eye), repeat(1.0)), load_vector(stage.spheres, 0, SPHERES.centre)
    towards, distance = way_between(eye, centres)
    above = hit_ground(shot, eye, towards) > distance
    limit = where(above & (load(stage.spheres, 0, SPHERES.radius) > 0.0), distance, 0.0)
    first = hit_objects(stage, objects, eye, towards, repeat(SKY), limit)[1]
    found: int = bits(above & ((first == SKY) | (first == count_from(1.0)))) << _FIRST_OBJECT
    found |= _lamps_from(stage, missing & _LAMPS, eye, every) & _LAMPS
    if not bits(trace(stage, eye, on_sphere(0), repeat(SKY), every)[1] == SKY):
        return found
    found |= _SKY | _SWEEP | (_GROUND if _is_ground_open(stage) else 0)
    remaining = (missing & ~found) >> _FIRST_OBJECT & bits(above)
    while remaining:
        place, remaining = next_bit(remaining)
        centre = scaled(vector_at(stage.bodies, place + 1, BODY.centre), repeat(1.0))
        around = on_sphere(0)
        limit = where(hit_ground(shot, centre, around) < MISS, 0.0, MISS)
        if bits(hit_objects(stage, objects & ~(1 << place), centre, around, repeat(SKY), limit)[0] >= MISS):
            found |= 1 << _FIRST_OBJECT + place
    return found


@device
def _walk(stage: Stage, missing: int, x: Lanes, y: Lanes, number: int, bundle: Plane) -> int:
    """The things that paths through these positions in the image meet. If `number` is -1, only mirrors turn them."""
    wanted, found = x < MISS, 0
    look_through(stage, bundle, 0, x, y, wanted)
    for turns in range(REFLECTIONS + 1):
        owners, heights = load(bundle, 0, PACKET.owner), load(bundle, 0, PACKET.position + 2 * WIDTH)
        found |= _set_of(owners, wanted)
        if bits(
            (owners == GROUND) & (heights - stage.shot[0, SHOT.ground_z] > stage.shot[0, SHOT.sweep_height] * 1e-4)
        ):
            found |= _SWEEP
        describe(stage, bundle, 1)
        # In a corner or at a grazing angle, rounding could start the next ray on the wrong side of a wall.
        is_clear = load(bundle, 0, PACKET.lift) * load(bundle, 0, PACKET.facing) > load(bundle, 0, PACKET.width) * 0.01
        wanted = (owners >= GROUND) & is_clear
        found |= _lamps_from(stage, missing & ~found, lifted(bundle, 0), wanted)
        metal = load(bundle, 0, PACKET.mirror) > (1.0 if number >= 0 and number >> turns & 1 else 0.0)
        wanted = wanted & metal if number < 0 else wanted
        if turns == REFLECTIONS or not (bits(wanted) and missing & ~found):
            break
        onward = chosen(metal, mirrored(bundle, 0), scattered(bundle, 0, number * (1 + 2 * turns) + 1))
        follow(stage, bundle, 0, onward, wanted, 0.0)
    return found


@device
def _remove(stage: Stage, things: int) -> None:
    shot, kept = stage.shot, 0
    shot[0, SHOT.objects] = int(shot[0, SHOT.objects]) & ~(things >> _FIRST_OBJECT)
    if things & _SKY:
        put_vector(shot, 0, SHOT.sky, (0.0, 0.0, 0.0))
    if things & _GROUND:
        shot[0, SHOT.ground] = 0.0
    if things & (_GROUND | _SWEEP):
        shot[0, SHOT.sweep_bend] = 0.0
    for lamp in range(int(shot[0, SHOT.lamps])):
        if not things >> _FIRST_LAMP + lamp & 1:
            for column in range(LAMP.size):
                stage.lamps[kept, column] = stage.lamps[lamp, column]
            kept += 1
    shot[0, SHOT.lamps] = kept


@device
def remove_unreached(stage: Stage, height: int, width: int, bundle: Plane) -> None:
    shot, sky = stage.shot, vector_at(stage.shot, 0, SHOT.sky)
    missing = int(shot[0, SHOT.objects]) << _FIRST_OBJECT | (1 << int(shot[0, SHOT.lamps])) - 1 << _FIRST_LAMP
    missing |= _SKY * (dot(sky, sky) > 0.0) | _GROUND * (shot[0, SHOT.ground] > 0.0)
    missing |= _SWEEP * (shot[0, SHOT.sweep_bend] > 0.0)
    missing &= ~_plainly_reached(stage, missing)
    for number in range(_SCATTERING_PACKETS):
        if not missing:
            return
        x, y = in_square(number)
        missing &= ~_walk(stage, missing, x * width, y * height, number, bundle)
    for top in range(0, height, SIDE):  # Nothing that has a pixel may be removed.
        for left in range(0, width, SIDE):
            if not missing:
                return
            x, y = columns_of_tile() + (left + 0.5), rows_of_tile() + (top + 0.5)
            missing &= ~_walk(stage, missing, minimum(x, width - 0.5), minimum(y, height - 0.5), -1, bundle)
    _remove(stage, missing)
