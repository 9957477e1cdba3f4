"""Direct light: what each lamp sends to a point, less what objects hide, times what the material reflects."""

from typing import Any, NamedTuple

from worldgen.compiling import device, inline

from ...kit.lanes import (
    WIDTH,
    Lanes,
    Plane,
    bits,
    count_from,
    greatest,
    inverse_root,
    load,
    maximum,
    minimum,
    positive,
    repeat,
    sqrt,
    store,
    trailing_zeros,
    where,
)
from ...kit.vectors import (
    Vector,
    added,
    along,
    chosen,
    cross,
    difference,
    dot,
    load_vector,
    normalised,
    product,
    saturate,
    scaled,
    store_vector,
    vector_at,
)
from ..inputs import MOST_OBJECTS
from .bundle import PACKET, lane_of, next_bit
from .materials import reflected_share
from .rays import hit_objects, lifted, way_between
from .shadow_maps import MAP_RANGE, Shadows
from .shadow_tables import MAP, is_empty
from .shadows import cast_shadows
from .stage import BODY, GROUND, LAMP, MISS, SHOT, SKY, SQUARE, SUN, Stage

_DIAGONAL = 1.5  # Of a lamp, over its side.
_FOOT = 4.5  # In texels: the height up to which a screen's shadow is traced. That fades over the last third.
_ASIDE = 0.2  # In radians.
_BLURRED = 1.15  # A shadow map's object is this much larger than the true one.


class _Spheres(NamedTuple):
    """In each packet's lane, a sphere that holds its surfaces and their beams."""

    centres: Vector
    radii: Lanes
    sole: Lanes  # The object that has all of those surfaces, if one does.


@inline
def incident(lamps: Plane, lamp: int, position: Vector, width: Any) -> tuple[Vector, Lanes, Lanes, Lanes]:
    """The direction towards the lamp, the share of its intensity that arrives, and its half width as an angle.

    The last result is the sharpness of a spot's edge, or 0 away from it.
    """
    axis, half = vector_at(lamps, lamp, LAMP.axis), lamps[lamp, LAMP.half]
    if lamps[lamp, LAMP.kind] == SUN:
        return scaled(axis, repeat(-1.0)), repeat(1.0), repeat(half), repeat(0.0)
    way = difference(vector_at(lamps, lamp, LAMP.position), position)
    square = dot(way, way) + 1e-12
    inverse = inverse_root(square)
    towards = scaled(way, inverse)
    cosine = 0.0 - dot(towards, axis)
    if lamps[lamp, LAMP.kind] == SQUARE:
        return towards, positive(cosine) * (inverse * inverse), inverse * half, repeat(0.0)
    # The cone's edge is blurred by the lamp's size and by the beam's width.
    per_length, blend = positive(1.0 - cosine * cosine) * (inverse * inverse), lamps[lamp, LAMP.blend]
    beam = per_length * (width * width * 3.0)
    steepness = inverse_root(beam + per_length * (half * half * (20 / 3)) + (blend * blend + 1e-12))
    inside = saturate((cosine - lamps[lamp, LAMP.cone]) * steepness + 0.5)
    sharpness = where((inside > 0.0) & (inside < 1.0), beam * steepness * steepness, 0.0)
    return towards, inside * inside * (3.0 - 2.0 * inside) * (inverse * inverse), inverse * half, sharpness


@inline
def greatest_share(lamps: Plane, lamp: int, area: Lanes) -> Lanes:
    """The most of a lamp's intensity that can arrive over so large an area. A sample close to it would get more."""
    return repeat(1.0) if lamps[lamp, LAMP.kind] == SUN else lamps[lamp, LAMP.solid_angle] / (area + 1e-12)


@inline
def _spheres_around(bundle: Plane, active: int) -> _Spheres:
    zero = repeat(0.0)
    centres, squares, beams, sole = (zero, zero, zero), zero, zero, zero
    while active:
        packet, active = next_bit(active)
        hit = load(bundle, packet, PACKET.owner) >= GROUND
        # The first lane, and the last if it has a surface, are often opposite corners.
        first = trailing_zeros(bits(hit) | 1 << WIDTH - 1)
        last = WIDTH - 1 if bits(hit) >> WIDTH - 1 else first
        ends = added(lane_of(bundle, packet, PACKET.position, first), lane_of(bundle, packet, PACKET.position, last))
        centre, own = scaled(ends, repeat(0.5)), count_from(0.0) == packet
        offset = difference(load_vector(bundle, packet, PACKET.position), centre)
        beam = load(bundle, packet, PACKET.width) * load(bundle, packet, PACKET.inverse_facing)
        centres = chosen(own, centre, centres)
        squares = where(own, greatest(where(hit, dot(offset, offset), 0.0)), squares)
        beams = where(own, greatest(where(hit, beam, 0.0)), beams)
        owner = bundle[packet, PACKET.owner + first]
        sole = where(own, 0.0 if bits(hit & ~(load(bundle, packet, PACKET.owner) == owner)) else owner, sole)
    return _Spheres(centres, sqrt(squares) + beams, sole)


@device
def _shadow_of_foot(stage: Stage, shadows: Shadows, lamp: int, owner: int, bundle: Plane, active: int) -> None:
    """Trace a screen's shadow where it meets another surface. A map's blur would let light in under a wall."""
    row, is_sun = lamp * MOST_OBJECTS + owner - 1, stage.lamps[lamp, LAMP.kind] == SUN
    texel = repeat(0.0)  # Its side in the first map, 1 away from the lamp.
    for number in range(int(shadows.ranges[row, MAP_RANGE.first]), int(shadows.ranges[row, MAP_RANGE.end])):
        if not is_empty(shadows.maps, number):
            texel = 1.0 / repeat(shadows.maps[number, MAP.focal])
            break
    while active:
        packet, active = next_bit(active)
        start, towards = lifted(bundle, packet), load_vector(bundle, packet, PACKET.towards)
        length = repeat(MISS) if is_sun else way_between(start, vector_at(stage.lamps, lamp, LAMP.position))[1]
        normal, irradiance = load_vector(bundle, packet, PACKET.normal), load(bundle, packet, PACKET.irradiance)
        beam = load(bundle, packet, PACKET.width) * minimum(load(bundle, packet, PACKET.inverse_facing), 4.0)
        reach = ((texel if is_sun else texel * length) * _FOOT + beam) / maximum(dot(towards, normal), 0.1)
        wanted = (irradiance > 0.0) & ~(load(bundle, packet, PACKET.owner) == owner)
        limit = where(wanted, minimum(reach, length * 0.9999), 0.0)
        distance, met, _ = hit_objects(stage, 1 << owner - 1, start, towards, repeat(SKY), limit)
        if not bits(met == owner):
            continue
        for side in (-1, 1):  # Rays beside and above must meet it too, so that the shadow's edges stay soft.
            aside = normalised(along(towards, _ASIDE, along(normal, side, normalised(cross(normal, towards)))))
            met = hit_objects(stage, 1 << owner - 1, start, aside, repeat(SKY), where(met == owner, MISS, 0.0))[1]
        hidden = where(met == owner, saturate(3.0 - 3.0 * distance / reach) * stage.bodies[owner, BODY.screen], 0.0)
        store(bundle, packet, PACKET.irradiance, irradiance - irradiance * hidden)


@inline
def _shadow(stage: Stage, shadows: Shadows, lamp: int, spheres: _Spheres, bundle: Plane, lit: int) -> None:
    """Cast each object's shadow on the packets whose spheres it may hide from the lamp."""
    centres, radii, sole = spheres
    if stage.lamps[lamp, LAMP.kind] == SUN:
        towards, length = scaled(vector_at(stage.lamps, lamp, LAMP.axis), repeat(-1.0)), repeat(MISS)
        widening = repeat(stage.lamps[lamp, LAMP.half] * _DIAGONAL)
    else:
        way = difference(vector_at(stage.lamps, lamp, LAMP.position), centres)
        inverse = inverse_root(dot(way, way) + 1e-12)
        towards, length = scaled(way, inverse), dot(way, way) * inverse
        widening = inverse * (stage.lamps[lamp, LAMP.half] * _DIAGONAL)
    remaining = int(stage.shot[0, SHOT.objects]) & ~int(stage.lamps[lamp, LAMP.bulbs])
    while remaining:
        place, remaining = next_bit(remaining)
        offset = difference(vector_at(stage.bodies, place + 1, BODY.centre), centres)
        travelled = minimum(positive(dot(offset, towards)), length)
        reach = radii + stage.bodies[place + 1, BODY.radius] * _BLURRED
        reach, aside = reach + (travelled + reach) * widening, along(offset, 0.0 - travelled, towards)
        reached = bits(dot(aside, aside) < reach * reach) & lit
        if not stage.bodies[place + 1, BODY.level]:  # A solid is convex, and so does not shadow itself.
            reached &= ~bits(sole == place + 1)
        if reached:
            cast_shadows(stage.bodies, shadows, lamp, place + 1, bundle, reached)
            if stage.bodies[place + 1, BODY.screen]:
                _shadow_of_foot(stage, shadows, lamp, place + 1, bundle, reached)


@inline
def _expose(lamps: Plane, lamp: int, bundle: Plane, active: int) -> int:
    """Put in the lamp's light, without shadows. Returns the packets that get any."""
    lit = 0
    while active:
        packet, active = next_bit(active)
        position, width = load_vector(bundle, packet, PACKET.position), load(bundle, packet, PACKET.width)
        towards, share, angle, sharpness = incident(lamps, lamp, position, width)
        reached = (dot(towards, load_vector(bundle, packet, PACKET.normal)) + angle > 0.0) & (share > 0.0)
        store_vector(bundle, packet, PACKET.towards, towards)
        store(bundle, packet, PACKET.irradiance, where(reached, share, 0.0))
        store(bundle, packet, PACKET.lamp_angle, angle)
        store(bundle, packet, PACKET.edge, maximum(sharpness, load(bundle, packet, PACKET.edge)))
        lit |= (bits(reached) != 0) << packet
    return lit


@inline
def _reflect(lamps: Plane, lamp: int, bundle: Plane, active: int) -> None:
    while active:
        packet, active = next_bit(active)
        coloured, grey = reflected_share(bundle, packet, load_vector(bundle, packet, PACKET.towards))
        share = along((grey, grey, grey), coloured, load_vector(bundle, packet, PACKET.colour))
        light = product(share, scaled(vector_at(lamps, lamp, LAMP.intensity), load(bundle, packet, PACKET.irradiance)))
        store_vector(bundle, packet, PACKET.radiance, added(load_vector(bundle, packet, PACKET.radiance), light))


@device
def light_directly(stage: Stage, shadows: Shadows, bundle: Plane, active: int, with_shadows: bool) -> None:
    """Set the radiance of described points."""
    spheres = _spheres_around(bundle, active)
    remaining = active
    while remaining:
        packet, remaining = next_bit(remaining)
        store_vector(bundle, packet, PACKET.radiance, (repeat(0.0), repeat(0.0), repeat(0.0)))
        store(bundle, packet, PACKET.edge, repeat(0.0))
    for lamp in range(int(stage.shot[0, SHOT.lamps])):
        lit = _expose(stage.lamps, lamp, bundle, active)
        if lit and with_shadows:
            _shadow(stage, shadows, lamp, spheres, bundle, lit)
        _reflect(stage.lamps, lamp, bundle, lit)
