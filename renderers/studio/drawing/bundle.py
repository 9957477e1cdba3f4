"""A *packet* is sixteen points that are shaded together, one in each lane. A *bundle* is an array of up to sixteen.

Each step of shading runs over a bundle's *active* packets, which are the set bits of a whole number.
"""

from typing import Any

from worldgen.compiling import inline

from ...kit.lanes import WIDTH, Lanes, Plane, bits, repeat, store, trailing_zeros, where
from ...kit.records import record
from ...kit.vectors import Vector, along, dot, normalised, store_vector, vector_at
from .stage import MISS, SHOT, SKY

PACKETS = 16
LIFT = 0.25  # In widths of its beam: how far a point is moved off its surface, before a ray starts from it.
LEAST_FACING = 0.02  # Near an outline, a smooth normal may point away from the eye.
_VECTOR = 3 * WIDTH

PACKET = record(
    # What a ray has found.
    direction=_VECTOR,  # Of length 1.
    position=_VECTOR,
    owner=WIDTH,
    triangle=WIDTH,
    width=WIDTH,  # Of the beam that the ray stands for. Shadows and textures are averaged over it.
    lift=WIDTH,  # How far back along the ray the next one starts.
    # The surface there.
    normal=_VECTOR,  # On the side that is seen.
    facing=WIDTH,  # The cosine between that and the way back along the ray.
    inverse_facing=WIDTH,
    colour=_VECTOR,
    mirror=WIDTH,
    spread=WIDTH,  # The angle through which the normal turns across the beam.
    grain=_VECTOR,  # Of metal: the direction along the surface that goes round the object's own z axis.
    diffuse=WIDTH,  # With the next two, the weights of a material's lobes.
    velvet=WIDTH,
    gloss=WIDTH,
    # One lamp's light.
    towards=_VECTOR,
    irradiance=WIDTH,
    lamp_angle=WIDTH,
    # Where the point lies in one shadow map. `wanted` is positive to test it from afar, and negative from nearby.
    spot=4 * WIDTH,
    wanted=WIDTH,
    half=2 * WIDTH,
    sharpness=WIDTH,  # The share of that rectangle's squared width which is the beam's, and not the lamp's.
    # The greatest such share among the edges of shadows and of spots that the beam lies on, or else 0.
    edge=WIDTH,
    # The light that leaves the surface along the ray.
    radiance=_VECTOR,
    # The share of that which reaches the camera, and all that has reached it.
    weight=_VECTOR,
    seen=_VECTOR,
    first_normal=WIDTH,  # Packed, of the first surface, if that is metal.
    emitted=_VECTOR,  # The surface's own light. It is filled in only if something in the shot emits.
)


@inline
def next_bit(remaining: int) -> tuple[int, int]:
    """The lowest set bit's position, and the other bits."""
    return trailing_zeros(remaining), remaining & remaining - 1


@inline
def next_value(bundle: Plane, packet: int, field: int, values: Lanes, remaining: int) -> tuple[int, Any, int]:
    """The first remaining lane's value of a field, the mask of lanes that share it, and the lanes that then remain."""
    value = bundle[packet, field + trailing_zeros(remaining)]
    same = values == value
    return int(value), same, remaining & ~bits(same)


@inline
def put_camera_hit(
    shot: Plane, bundle: Plane, packet: int, direction: Vector, depth: Lanes, owner: Any, pixels: float
) -> None:
    """Fill a packet with what the camera's rays have met.

    `direction` is 1 long along the camera's axis. The beam is `pixels` wide, and a depth of MISS is the sky.
    """
    hit = depth < MISS
    depth = where(hit, depth, 1.0)
    store_vector(bundle, packet, PACKET.position, along(vector_at(shot, 0, SHOT.eye), depth, direction))
    store_vector(bundle, packet, PACKET.direction, normalised(direction))
    store(bundle, packet, PACKET.owner, where(hit, owner, SKY))
    store(bundle, packet, PACKET.width, depth * (pixels / shot[0, SHOT.focal]))
    store(bundle, packet, PACKET.lift, depth * (LIFT * pixels / shot[0, SHOT.focal]))
    store_vector(bundle, packet, PACKET.weight, (repeat(1.0), repeat(1.0), repeat(1.0)))
    store_vector(bundle, packet, PACKET.seen, (repeat(0.0), repeat(0.0), repeat(0.0)))


@inline
def across_beam(gradient: Vector, direction: Vector, normal: Vector, inverse_facing: Lanes) -> Vector:
    """Given a quantity's gradient along a surface, how it changes as a ray that meets the surface moves sideways."""
    return along(gradient, dot(gradient, direction) * inverse_facing, normal)


@inline
def lane_of(bundle: Plane, packet: int, field: int, lane: int) -> Vector:
    return bundle[packet, field + lane], bundle[packet, field + WIDTH + lane], bundle[packet, field + 2 * WIDTH + lane]
