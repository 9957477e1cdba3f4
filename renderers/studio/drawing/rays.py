"""Trace rays to the solid, mesh or ground that they meet."""

from typing import Any

from worldgen.compiling import device, inline

from ...kit.lanes import (
    WIDTH,
    Lanes,
    Plane,
    absolute,
    bits,
    count_from,
    load,
    maximum,
    minimum,
    positive,
    repeat,
    sqrt,
    store,
    truncated,
    where,
)
from ...kit.vectors import (
    Vector,
    added,
    along,
    difference,
    dot,
    load_vector,
    normalised,
    scaled,
    store_vector,
    vector_at,
)
from ..preparing.tracing import hit_mesh
from .bundle import LIFT, PACKET, next_bit, put_camera_hit
from .ground import hit_ground
from .solids import TOUCHING, hit_solid, hit_wall, is_within
from .stage import BODY, GROUND, MISS, SHOT, SKY, Stage, camera_direction, into_body, tree_of


@device
def hit_objects(
    stage: Stage, objects: int, origin: Vector, direction: Vector, sources: Lanes, nearest: Lanes
) -> tuple[Lanes, Lanes, Lanes]:
    """The distance, owner and triangle of the first of these objects that is nearer than `nearest`, or else SKY.

    Directions are 1 long. `sources` own the surfaces that the rays leave. A ray from within a solid ends at once.
    """
    bodies, owners, triangles = stage.bodies, repeat(SKY), repeat(0.0)
    while objects:
        place, objects = next_bit(objects)
        owner = place + 1
        offset, radius = difference(origin, vector_at(bodies, owner, BODY.centre)), bodies[owner, BODY.radius]
        closest, level = minimum(maximum(0.0 - dot(offset, direction), 0.0), nearest), int(bodies[owner, BODY.level])
        aside = along(offset, closest, direction)
        near = (nearest > 0.0) & (dot(aside, aside) < radius * radius * 1.01)
        if not (level or bodies[owner, BODY.is_room]):
            near = near & ~(sources == owner)
        if bits(near):
            start, way = into_body(bodies, owner, offset), into_body(bodies, owner, direction)
            if level:
                distance, triangle = hit_mesh(
                    stage.stock.values, tree_of(stage.stock.levels, level), start, way, where(near, nearest, 0.0)
                )
            else:
                shape, rounding, triangle = int(bodies[owner, BODY.shape]), bodies[owner, BODY.rounding], repeat(0.0)
                if bodies[owner, BODY.is_room]:
                    distance = hit_wall(shape, rounding, start, way)
                else:
                    distance = hit_solid(shape, rounding, start, way, TOUCHING)[0]
                    distance = where(is_within(shape, rounding, start), 0.0, distance)
            nearer = near & (distance < nearest)
            nearest, owners = where(nearer, distance, nearest), where(nearer, owner, owners)
            triangles = where(nearer, triangle, triangles)
    return nearest, owners, triangles


@device
def trace(stage: Stage, origin: Vector, direction: Vector, sources: Lanes, wanted: Any) -> tuple[Lanes, Lanes, Lanes]:
    """The distance, owner and triangle of the first surface of all. Rays that are not wanted get SKY."""
    ground = where(wanted, hit_ground(stage.shot, origin, direction), 0.0)
    nearest, owners, triangles = hit_objects(
        stage, int(stage.shot[0, SHOT.objects]), origin, direction, sources, ground
    )
    return nearest, where(wanted & (owners == SKY) & (ground < MISS), GROUND, owners), triangles


@inline
def way_between(start: Vector, end: Vector) -> tuple[Vector, Lanes]:
    """The direction and the distance from one point to another."""
    way = difference(end, start)
    distance = sqrt(dot(way, way) + 1e-12)
    return scaled(way, 1.0 / distance), distance


@inline
def lifted(bundle: Plane, packet: int) -> Vector:
    """The points, moved clear of their surfaces. They go back along their rays, where nothing can be in the way."""
    position, direction = load_vector(bundle, packet, PACKET.position), load_vector(bundle, packet, PACKET.direction)
    return along(position, 0.0 - load(bundle, packet, PACKET.lift), direction)


@device
def look_through(stage: Stage, bundle: Plane, packet: int, x: Lanes, y: Lanes, wanted: Any) -> None:
    """Put into a packet what the camera sees at these positions in the image."""
    direction, eye = camera_direction(stage.shot, x, y), vector_at(stage.shot, 0, SHOT.eye)
    length = sqrt(dot(direction, direction))
    origin, way = scaled(eye, repeat(1.0)), scaled(direction, 1.0 / length)
    distance, owners, triangles = trace(stage, origin, way, repeat(SKY), wanted)
    put_camera_hit(stage.shot, bundle, packet, direction, where(owners == SKY, MISS, distance / length), owners, 1.0)
    store(bundle, packet, PACKET.triangle, triangles)


@inline
def follow(stage: Stage, bundle: Plane, packet: int, direction: Vector, wanted: Any, widening: Any) -> None:
    """Move a packet's points to what lies in a direction from them. The beams widen so much in a unit of length."""
    origin = lifted(bundle, packet)
    distance, owners, triangles = trace(stage, origin, direction, load(bundle, packet, PACKET.owner), wanted)
    distance = where(owners == SKY, 0.0, distance)
    width = load(bundle, packet, PACKET.width) + distance * widening
    store_vector(bundle, packet, PACKET.position, along(origin, distance, direction))
    store_vector(bundle, packet, PACKET.direction, direction)
    store(bundle, packet, PACKET.owner, owners)
    store(bundle, packet, PACKET.triangle, triangles)
    store(bundle, packet, PACKET.width, width)
    store(bundle, packet, PACKET.lift, minimum(width * LIFT, distance * 0.5))


@inline
def _evenly(number: int, step: float) -> Lanes:
    """The numbered packet of a sequence that fills 0 to 1 evenly, given an irrational step."""
    walked = count_from(number * WIDTH + 0.5) * step
    return walked - truncated(walked)


@inline
def in_square(number: int) -> tuple[Lanes, Lanes]:
    """The numbered packet of points that fill the unit square evenly. The steps are powers of the plastic ratio."""
    return _evenly(number, 0.7548777), _evenly(number, 0.5698403)


@device
def on_sphere(number: int) -> Vector:
    """The numbered packet of directions that fill the sphere evenly. Parabolas stand in for the sine and cosine."""
    z, turn = _evenly(number, 0.618034) * 2.0 - 1.0, _evenly(number, 0.4142136) * 2.0 - 1.0
    other = 0.5 - absolute(turn)
    x, y = turn * (1.0 - absolute(turn)), other * (1.0 - absolute(other))
    radius = sqrt(positive(1.0 - z * z) / (x * x + y * y))
    return x * radius, y * radius, z


@inline
def scattered(bundle: Plane, packet: int, number: int) -> Vector:
    """Directions from described points, spread as a matte surface spreads light."""
    return normalised(added(load_vector(bundle, packet, PACKET.normal), on_sphere(number)))
