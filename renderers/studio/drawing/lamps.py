"""Direct light: what each lamp sends to a point, less what objects hide, times what the material reflects."""

import math
from typing import Any

from worldgen.compiling import device, inline

from ...kit.lanes import (
    Lanes,
    Plane,
    bits,
    greatest,
    inverse_root,
    least,
    load,
    maximum,
    minimum,
    positive,
    repeat,
    store,
    where,
)
from ...kit.vectors import (
    Vector,
    added,
    along,
    chosen,
    difference,
    dot,
    load_vector,
    product,
    saturate,
    scaled,
    store_vector,
    vector_at,
)
from .bundle import PACKET, next_bit
from .materials import reflected_share
from .shadow_maps import Shadows
from .shadows import cast_shadows
from .stage import GROUND, LAMP, MISS, SHOT, SPHERES, SQUARE, SUN, Stage


@inline
def incident(lamps: Plane, lamp: int, position: Vector, width: Any) -> tuple[Vector, Lanes, Lanes]:
    """The direction towards the lamp, the share of its intensity that arrives, and its half width as an angle."""
    axis, half = vector_at(lamps, lamp, LAMP.axis), lamps[lamp, LAMP.half]
    if lamps[lamp, LAMP.kind] == SUN:
        return scaled(axis, repeat(-1.0)), repeat(1.0), repeat(half)
    way = difference(vector_at(lamps, lamp, LAMP.position), position)
    square = dot(way, way) + 1e-12
    inverse = inverse_root(square)
    towards = scaled(way, inverse)
    cosine = 0.0 - dot(towards, axis)
    if lamps[lamp, LAMP.kind] == SQUARE:
        return towards, positive(cosine) * (inverse * inverse), inverse * half
    # The cone's edge is blurred by the lamp's size and by the beam's width.
    blur = positive(1.0 - cosine * cosine) * (width * width * 3.0 + half * half * (20 / 3)) * (inverse * inverse)
    blend = lamps[lamp, LAMP.blend]
    inside = saturate((cosine - lamps[lamp, LAMP.cone]) * inverse_root(blur + (blend * blend + 1e-12)) + 0.5)
    return towards, inside * inside * (3.0 - 2.0 * inside) * (inverse * inverse), inverse * half


@device
def _sphere_around(bundle: Plane, active: int) -> tuple[Vector, float]:
    """The centre and radius of one that holds the bundle's surfaces, with their beams."""
    low, high, beam = (
        (repeat(MISS), repeat(MISS), repeat(MISS)),
        (repeat(-MISS), repeat(-MISS), repeat(-MISS)),
        repeat(0.0),
    )
    while active:
        packet, active = next_bit(active)
        x, y, z = load_vector(bundle, packet, PACKET.position)
        hit = load(bundle, packet, PACKET.owner) >= GROUND
        low = chosen(hit, (minimum(x, low[0]), minimum(y, low[1]), minimum(z, low[2])), low)
        high = chosen(hit, (maximum(x, high[0]), maximum(y, high[1]), maximum(z, high[2])), high)
        beam = where(
            hit, maximum(load(bundle, packet, PACKET.width) * load(bundle, packet, PACKET.inverse_facing), beam), beam
        )
    corner = least(low[0]), least(low[1]), least(low[2])
    half = scaled(difference((greatest(high[0]), greatest(high[1]), greatest(high[2])), corner), 0.5)
    return added(corner, half), math.sqrt(dot(half, half)) + greatest(beam)


@inline
def _casters(stage: Stage, lamp: int, centre: Vector, radius: float) -> int:
    """A bit for each object that may stand between the lamp and a sphere."""
    offsets, half = difference(load_vector(stage.spheres, 0, SPHERES.centre), centre), stage.lamps[lamp, LAMP.half]
    reach = load(stage.spheres, 0, SPHERES.radius) * 1.15 + radius
    if stage.lamps[lamp, LAMP.kind] == SUN:
        way = scaled(vector_at(stage.lamps, lamp, LAMP.axis), -1.0)
        travelled = positive(dot(offsets, way))
        reach = reach + (travelled + reach) * (1.5 * half)
    else:
        way = difference(vector_at(stage.lamps, lamp, LAMP.position), centre)
        square = dot(way, way) + 1e-12
        travelled = saturate(dot(offsets, way) / square)
        reach = reach + minimum(travelled + reach / math.sqrt(square), 1.0) * (1.5 * half)
    aside = along(offsets, 0.0 - travelled, way)
    return int(bits(dot(aside, aside) < reach * reach) & int(stage.shot[0, SHOT.objects]))


@inline
def _expose(lamps: Plane, lamp: int, bundle: Plane, active: int) -> int:
    """Put in the lamp's light, without shadows. Returns the packets that get any."""
    lit = 0
    while active:
        packet, active = next_bit(active)
        position, width = load_vector(bundle, packet, PACKET.position), load(bundle, packet, PACKET.width)
        towards, share, angle = incident(lamps, lamp, position, width)
        reached = (dot(towards, load_vector(bundle, packet, PACKET.normal)) + angle > 0.0) & (share > 0.0)
        store_vector(bundle, packet, PACKET.towards, towards)
        store(bundle, packet, PACKET.irradiance, where(reached, share, 0.0))
        store(bundle, packet, PACKET.lamp_angle, angle)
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
    centre, radius = _sphere_around(bundle, active)
    remaining = active
    while remaining:
        packet, remaining = next_bit(remaining)
        store_vector(bundle, packet, PACKET.radiance, (repeat(0.0), repeat(0.0), repeat(0.0)))
    for lamp in range(int(stage.shot[0, SHOT.lamps])):
        lit = _expose(stage.lamps, lamp, bundle, active)
        casters = _casters(stage, lamp, centre, radius) if lit and with_shadows else 0
        while casters:
            place, casters = next_bit(casters)
            cast_shadows(stage.bodies, shadows, lamp, place + 1, bundle, lit)
        _reflect(stage.lamps, lamp, bundle, lit)
