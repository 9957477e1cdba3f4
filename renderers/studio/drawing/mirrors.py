"""Follow the rays that metal reflects, to the solid, mesh or ground that they meet."""

from typing import Any

from worldgen.compiling import device, inline

from ...kit.lanes import WIDTH, Lanes, Plane, absolute, bits, load, maximum, minimum, repeat, store, where
from ...kit.vectors import (
    Vector,
    along,
    cross,
    difference,
    dot,
    load_vector,
    product,
    scaled,
    store_vector,
    vector_at,
)
from ..preparing.geometry import GROUP, LEAF, NODE
from ..preparing.stock import LEVEL, Stock
from .bundle import PACKET, next_bit
from .ground import hit_ground
from .materials import MIRROR_SHARE
from .solids import hit_solid, slab
from .stage import BODY, GROUND, METAL, MISS, SHOT, SKY, Stage, into_body


@inline
def _corner(values: Plane, at: int) -> Vector:
    return values[0, at], values[0, at + WIDTH], values[0, at + 2 * WIDTH]


@inline
def _hit_triangle(values: Plane, at: int, origin: Vector, direction: Vector) -> tuple[Any, Lanes]:
    """Möller and Trumbore's test."""
    first = _corner(values, at + GROUP.first)
    second, third = (
        difference(_corner(values, at + GROUP.second), first),
        difference(_corner(values, at + GROUP.third), first),
    )
    offset, aside = difference(origin, first), cross(direction, third)
    inverse, other = 1.0 / dot(second, aside), cross(offset, second)
    u, v, distance = dot(offset, aside) * inverse, dot(direction, other) * inverse, dot(third, other) * inverse
    return (minimum(u, v) > -1e-4) & (u + v < 1.0001) & (distance > 0.0), distance


@device
def _hit_mesh(stock: Stock, level: int, origin: Vector, direction: Vector, nearest: Lanes) -> tuple[Lanes, Lanes]:
    """The distance and the triangle, where one is nearer than `nearest`. All lanes walk the tree together."""
    values, leaves, count = (
        stock.values,
        int(stock.levels[level, LEVEL.leaves]),
        int(stock.levels[level, LEVEL.triangles]),
    )
    bounds, corners = int(stock.levels[level, LEVEL.bounds]), int(stock.levels[level, LEVEL.corners])
    inverse = 1.0 / (direction[0] + 1e-20), 1.0 / (direction[1] + 1e-20), 1.0 / (direction[2] + 1e-20)
    found, node = repeat(0.0), 1
    while node:
        at, enter, leave = bounds + node * NODE.size, repeat(0.0), nearest
        for axis in range(3):
            near, far = slab(
                origin[axis], inverse[axis], values[0, at + NODE.low + axis], values[0, at + NODE.high + axis]
            )
            enter, leave = maximum(enter, near), minimum(leave, far)
        if bits(enter < leave) and values[0, at + NODE.low] < values[0, at + NODE.high]:
            if node < leaves:
                node *= 2
                continue
            for triangle in range((node - leaves) * LEAF, min((node - leaves + 1) * LEAF, count)):
                at = corners + triangle // WIDTH * GROUP.size + triangle % WIDTH
                inside, distance = _hit_triangle(values, at, origin, direction)
                nearer = inside & (distance < nearest)
                nearest, found = where(nearer, distance, nearest), where(nearer, triangle, found)
        while node & 1:  # On to the next subtree. After the last, the node is 0.
            node >>= 1
        node += node > 0
    return nearest, found


@inline
def _trace(stage: Stage, origin: Vector, direction: Vector, sources: Lanes, wanted: Any) -> tuple[Lanes, Lanes, Lanes]:
    """The distance, the owner and the triangle. `sources` own the surfaces that the rays leave."""
    bodies, remaining = stage.bodies, int(stage.shot[0, SHOT.objects])
    nearest = where(wanted, hit_ground(stage.shot, origin, direction), 0.0)
    owners, triangles = where(wanted & (nearest < MISS), GROUND, SKY), repeat(0.0)
    while remaining:
        place, remaining = next_bit(remaining)
        owner = place + 1
        offset, radius = difference(origin, vector_at(bodies, owner, BODY.centre)), bodies[owner, BODY.radius]
        closest, level = minimum(maximum(0.0 - dot(offset, direction), 0.0), nearest), int(bodies[owner, BODY.level])
        aside = along(offset, closest, direction)
        near = wanted & (dot(aside, aside) < radius * radius * 1.01)
        if not level:
            near = near & ~(sources == owner)
        if bits(near):
            start, way = into_body(bodies, owner, offset), into_body(bodies, owner, direction)
            if level:
                distance, triangle = _hit_mesh(stage.stock, level, start, way, where(near, nearest, 0.0))
            else:
                distance = hit_solid(int(bodies[owner, BODY.shape]), bodies[owner, BODY.rounding], start, way)[0]
                triangle = repeat(0.0)
            nearer = near & (distance < nearest)
            nearest, owners = where(nearer, distance, nearest), where(nearer, owner, owners)
            triangles = where(nearer, triangle, triangles)
    return nearest, owners, triangles


@device
def follow_mirrors(stage: Stage, bundle: Plane, active: int) -> int:
    """Move each point on metal to what it reflects, and give the others no weight. Returns the packets that had any."""
    mirrors = 0
    while active:
        packet, active = next_bit(active)
        metal = load(bundle, packet, PACKET.material) == METAL
        if not bits(metal):
            continue
        mirrors |= 1 << packet
        normal, direction = load_vector(bundle, packet, PACKET.normal), load_vector(bundle, packet, PACKET.direction)
        direction, width = (
            along(direction, 2.0 * absolute(dot(direction, normal)), normal),
            load(bundle, packet, PACKET.width),
        )
        origin = along(load_vector(bundle, packet, PACKET.position), width * 0.25, normal)
        distance, owners, triangles = _trace(stage, origin, direction, load(bundle, packet, PACKET.owner), metal)
        distance = where(owners == SKY, 0.0, distance)
        weight = product(load_vector(bundle, packet, PACKET.weight), load_vector(bundle, packet, PACKET.colour))
        store_vector(bundle, packet, PACKET.weight, scaled(weight, where(metal, MIRROR_SHARE, 0.0)))
        store_vector(bundle, packet, PACKET.position, along(origin, distance, direction))
        store_vector(bundle, packet, PACKET.direction, direction)
        store(bundle, packet, PACKET.owner, owners)
        store(bundle, packet, PACKET.triangle, triangles)
        store(
            bundle,
            packet,
            PACKET.width,
            width + distance * (minimum(load(bundle, packet, PACKET.spread), 0.1) * 2.0 + 0.02),
        )
    return mirrors
