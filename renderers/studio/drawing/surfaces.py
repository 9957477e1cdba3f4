"""From where rays have landed, find each point's normal, colour and material."""

from typing import Any

from worldgen.compiling import device, inline

from ...kit.lanes import (
    WIDTH,
    Lanes,
    Plane,
    bits,
    copysign,
    gather,
    load,
    maximum,
    minimum,
    prefetch,
    repeat,
    sqrt,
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
    normalised,
    scaled,
    store_vector,
    vector_at,
)
from ..preparing.stock import LEVEL
from .bundle import LEAST_FACING, PACKET, next_bit, next_value
from .ground import ground_normal
from .materials import weigh_lobes
from .paints import attribute, paint_ground, paint_object
from .solids import solid_surface
from .stage import BODY, GROUND, SHOT, Stage, combination, into_body


@inline
def _mesh_surface(values: Plane, section: int, triangle: Lanes, point: Vector, ray: Vector) -> tuple[Vector, Lanes]:
    """The normal, of any length, and the curvature, in the mesh's own space."""
    face = gather(values, 0, section, triangle, 16, 0)
    x, x_slope = attribute(values, section, 4, 1, triangle, point)
    y, y_slope = attribute(values, section, 4, 2, triangle, point)
    z, z_slope = attribute(values, section, 4, 3, triangle, point)
    curvature = sqrt((dot(x_slope, x_slope) + dot(y_slope, y_slope) + dot(z_slope, z_slope)) * 0.5)
    return scaled((x, y, z), copysign(1.0, 0.0 - dot((face[0], face[1], face[2]), ray))), curvature


@inline
def fetch_triangles(stage: Stage, bundle: Plane, packet: int) -> None:
    """Start to fetch what `describe` will read of a packet that lies on one object."""
    level = int(stage.bodies[int(bundle[packet, PACKET.owner]), BODY.level])
    section = int(stage.stock.levels[level, LEVEL.normals])
    for lane in range(WIDTH if level else 0):
        prefetch(stage.stock.values, 0, section + 16 * int(bundle[packet, PACKET.triangle + lane]))


@inline
def _overlay(bundle: Plane, packet: int, field: int, own: Any, value: Any, first: bool, otherwise: float) -> None:
    """Store a field in an owner's lanes. With the first owner, the rest get `otherwise`, which the sky keeps."""
    store(bundle, packet, field, where(own, value, repeat(otherwise) if first else load(bundle, packet, field)))


@inline
def _put_surface(
    bodies: Plane, bundle: Plane, packet: int, owner: int, own: Any, normal: Vector, spread: Any, first: bool
) -> None:
    facing = maximum(0.0 - dot(normal, load_vector(bundle, packet, PACKET.direction)), LEAST_FACING)
    for axis in range(3):
        _overlay(bundle, packet, PACKET.normal + WIDTH * axis, own, normal[axis], first, 0.0)
        _overlay(bundle, packet, PACKET.colour + WIDTH * axis, own, bodies[owner, BODY.colour + axis], first, 0.0)
    _overlay(bundle, packet, PACKET.facing, own, facing, first, 1.0)
    _overlay(bundle, packet, PACKET.inverse_facing, own, 1.0 / facing, first, 1.0)
    _overlay(bundle, packet, PACKET.mirror, own, bodies[owner, BODY.mirror], first, 0.0)
    _overlay(bundle, packet, PACKET.gloss, own, bodies[owner, BODY.coated], first, 0.0)
    _overlay(bundle, packet, PACKET.spread, own, spread, first, 0.0)


@device
def describe(stage: Stage, bundle: Plane, active: int) -> None:
    """Fill in the surface at each point. The sky gets a black one with no normal."""
    bodies, levels = stage.bodies, stage.stock.levels
    while active:
        packet, active = next_bit(active)
        owners, position = load(bundle, packet, PACKET.owner), load_vector(bundle, packet, PACKET.position)
        remaining, own = bits(owners > GROUND), owners == GROUND
        store_vector(bundle, packet, PACKET.grain, (repeat(0.0), repeat(0.0), repeat(0.0)))
        if stage.shot[0, SHOT.emits]:
            store_vector(bundle, packet, PACKET.emitted, (repeat(0.0), repeat(0.0), repeat(0.0)))
        first = True
        if bits(own) or not remaining:
            _put_surface(bodies, bundle, packet, GROUND, own, ground_normal(stage.shot, position), 0.0, first)
            first = False
            if bodies[GROUND, BODY.texture] and bits(own):
                paint_ground(stage, bundle, packet, own)
        while remaining:
            owner, own, remaining = next_value(bundle, packet, PACKET.owner, owners, remaining)
            point = into_body(bodies, owner, difference(position, vector_at(bodies, owner, BODY.centre)))
            level, painted = int(bodies[owner, BODY.level]), bodies[owner, BODY.texture] > 0.0
            if level:
                triangle = where(own, load(bundle, packet, PACKET.triangle), 0.0)
                ray = into_body(bodies, owner, load_vector(bundle, packet, PACKET.direction))
                local, curvature = _mesh_surface(
                    stage.stock.values, int(levels[level, LEVEL.normals]), triangle, point, ray
                )
                painted |= (
                    max(levels[level, LEVEL.uvs], levels[level, LEVEL.colours], levels[level, LEVEL.materials]) >= 0
                )
            else:
                local, curvature = solid_surface(int(bodies[owner, BODY.shape]), bodies[owner, BODY.rounding], point)
                if bodies[owner, BODY.is_room]:
                    local = scaled(local, repeat(-1.0))
            normal = combination(bodies, owner, BODY.inverse, local)
            normal = normalised(normal)
            spread = minimum(curvature * load(bundle, packet, PACKET.width) * (1.0 / bodies[owner, BODY.scale]), 1.0)
            _put_surface(bodies, bundle, packet, owner, own, normal, spread, first)
            first = False
            if bodies[owner, BODY.brushed]:
                grain = combination(bodies, owner, BODY.axes, (0.0 - point[1], point[0], 0.0))
                grain = normalised(along(grain, 0.0 - dot(grain, normal), normal))
                store_vector(
                    bundle, packet, PACKET.grain, chosen(own, grain, load_vector(bundle, packet, PACKET.grain))
                )
            if painted:
                paint_object(stage, bundle, packet, owner, own, point, local)
            if bodies[owner, BODY.emission]:
                strength, emitted = (
                    where(own, bodies[owner, BODY.emission], 0.0),
                    load_vector(bundle, packet, PACKET.emitted),
                )
                store_vector(
                    bundle, packet, PACKET.emitted, along(emitted, strength, load_vector(bundle, packet, PACKET.colour))
                )
        weigh_lobes(bundle, packet)


@device
def add_emitted(bundle: Plane, active: int) -> None:
    """Add their own light to the radiance of described points, in a shot in which something emits."""
    while active:
        packet, active = next_bit(active)
        radiance = added(load_vector(bundle, packet, PACKET.radiance), load_vector(bundle, packet, PACKET.emitted))
        store_vector(bundle, packet, PACKET.radiance, radiance)
