"""Pictures on the ground and on objects, and a mesh's own colours, light and relief."""

from typing import Any

from worldgen.assets.decoded import EMISSION_MAP, NORMAL_MAP
from worldgen.compiling import device, inline

from ...kit.lanes import Lanes, Plane, absolute, bits, copysign, gather, greatest, load, maximum, repeat, store, where
from ...kit.vectors import (
    Vector,
    along,
    chosen,
    dot,
    load_vector,
    normalised,
    product,
    saturate,
    scaled,
    store_vector,
    vector_at,
)
from ..preparing.shapes import FINISH
from ..preparing.stock import LEVEL, SHAPE
from .bundle import LEAST_FACING, PACKET, across_beam
from .ground import uphill_and_across
from .stage import BODY, GROUND, SHOT, Stage, combination, into_body
from .textures import read_picture

Coordinates = tuple[Lanes, Lanes, Vector, Vector]  # u and v in a picture, and their gradients in the world.


@inline
def attribute(values: Plane, section: int, rows: int, row: int, triangle: Lanes, point: Vector) -> tuple[Lanes, Vector]:
    """One of the `rows` affine functions that each triangle has in a section: its value, and its gradient."""
    x, y, z, constant = gather(values, 0, section + 4 * row, triangle, 4 * rows, 0)
    return dot((x, y, z), point) + constant, (x, y, z)


@device
def _read(stage: Stage, bundle: Plane, packet: int, picture: int, wanted: Any, where_in: Coordinates) -> Vector:
    u, v, u_slope, v_slope = where_in
    direction, normal = load_vector(bundle, packet, PACKET.direction), load_vector(bundle, packet, PACKET.normal)
    inverse_facing, width = load(bundle, packet, PACKET.inverse_facing), load(bundle, packet, PACKET.width)
    u_change = scaled(across_beam(u_slope, direction, normal, inverse_facing), width)
    v_change = scaled(across_beam(v_slope, direction, normal, inverse_facing), width)
    return read_picture(stage.stock, picture, wanted, u, v, u_change, v_change)


@inline
def _tint(bundle: Plane, packet: int, wanted: Any, tint: Vector) -> None:
    colour = load_vector(bundle, packet, PACKET.colour)
    store_vector(bundle, packet, PACKET.colour, chosen(wanted, product(colour, tint), colour))


@device
def paint_ground(stage: Stage, bundle: Plane, packet: int, own: Any) -> None:
    """Seen from above with the sweep at the right, the picture is upright. It runs on up the sweep."""
    shot, repeats = stage.shot, stage.bodies[GROUND, BODY.repeats]
    position = load_vector(bundle, packet, PACKET.position)
    uphill, across = uphill_and_across(shot, position)
    u, v = (uphill + position[2] - shot[0, SHOT.ground_z]) * repeats + 0.5, 0.5 - across * repeats
    x, y = repeat(shot[0, SHOT.uphill] * repeats), repeat(shot[0, SHOT.uphill + 1] * repeats)
    picture, where_in = (
        int(stage.bodies[GROUND, BODY.texture]),
        (u, v, (x, y, repeat(repeats)), (y, 0.0 - x, repeat(0.0))),
    )
    _tint(bundle, packet, own, _read(stage, bundle, packet, picture, own, where_in))


@inline
def _box_slopes(normal: Vector) -> tuple[Vector, Vector]:
    """The gradients of texture coordinates that put a picture on each side of a box, upright and not mirrored."""
    x, y, z = absolute(normal[0]), absolute(normal[1]), absolute(normal[2])
    on_top = (z >= x) & (z >= y)
    on_x = ~on_top & (x >= y)
    u_slope = (
        where(on_x, 0.0, where(on_top, 1.0, copysign(1.0, 0.0 - normal[1]))),
        where(on_x, copysign(1.0, normal[0]), 0.0),
        repeat(0.0),
    )
    return u_slope, (repeat(0.0), where(on_top, copysign(1.0, 0.0 - normal[2]), 0.0), where(on_top, 0.0, -1.0))


@device
def paint_object(stage: Stage, bundle: Plane, packet: int, owner: int, own: Any, point: Vector, normal: Vector) -> None:
    """Paint with the scene's texture, or else the mesh's own. The point and the normal are in the shape's space."""
    bodies, values, levels = stage.bodies, stage.stock.values, stage.stock.levels
    level, picture = int(bodies[owner, BODY.level]), int(bodies[owner, BODY.texture])
    triangle = where(own, load(bundle, packet, PACKET.triangle), 0.0)
    if level and levels[level, LEVEL.colours] >= 0:
        section = int(levels[level, LEVEL.colours])
        red = saturate(attribute(values, section, 3, 0, triangle, point)[0])
        green = saturate(attribute(values, section, 3, 1, triangle, point)[0])
        blue = saturate(attribute(values, section, 3, 2, triangle, point)[0])
        _tint(bundle, packet, own, (red, green, blue))
    pictures, repeats = repeat(picture), repeat(bodies[owner, BODY.repeats])
    if level and levels[level, LEVEL.uvs] >= 0:
        u, u_slope = attribute(values, int(levels[level, LEVEL.uvs]), 2, 0, triangle, point)
        v, v_slope = attribute(values, int(levels[level, LEVEL.uvs]), 2, 1, triangle, point)
        if not picture:
            number = gather(values, 0, int(levels[level, LEVEL.normals]), triangle, 16, 0)[3]
            first = stage.stock.shapes[int(bodies[owner, BODY.shape]), SHAPE.textures]
            pictures = where(number < 0.0, 0.0, number + first)
            if levels[level, LEVEL.cuts] >= 0:  # Its colours stay with its outline.
                repeats = repeat(1.0)
    else:
        u_slope, v_slope = _box_slopes(normal)
        u, v = dot(u_slope, point) + 0.5, dot(v_slope, point) + 0.5
    u_slope, v_slope = (
        combination(bodies, owner, BODY.inverse, u_slope),
        combination(bodies, owner, BODY.inverse, v_slope),
    )
    pictures = where(own, pictures, 0.0)
    while bits(pictures > 0.0):
        picture, where_in = (
            int(greatest(pictures)),
            (u * repeats, v * repeats, scaled(u_slope, repeats), scaled(v_slope, repeats)),
        )
        _tint(bundle, packet, pictures == picture, _read(stage, bundle, packet, picture, pictures == picture, where_in))
        pictures = where(pictures == picture, 0.0, pictures)
    if level and levels[level, LEVEL.materials] >= 0:
        _finish(stage, bundle, packet, owner, own, (u, v, u_slope, v_slope))


@inline
def _moved(values: Plane, at: int, where_in: Coordinates) -> Coordinates:
    (a, b, c), (d, e, f), (u, v, u_slope, v_slope) = vector_at(values, 0, at), vector_at(values, 0, at + 3), where_in
    return (
        u * a + v * b + c,
        u * d + v * e + f,
        along(scaled(u_slope, a), b, v_slope),
        along(scaled(u_slope, d), e, v_slope),
    )


@inline
def _tilt(bundle: Plane, packet: int, wanted: Any, texel: Vector, relief: Lanes, where_in: Coordinates) -> None:
    """Turn the normal as a map says: its red runs along u, and its green against v."""
    normal, direction = load_vector(bundle, packet, PACKET.normal), load_vector(bundle, packet, PACKET.direction)
    right = normalised(along(where_in[2], 0.0 - dot(where_in[2], normal), normal))
    down = normalised(along(where_in[3], 0.0 - dot(where_in[3], normal), normal))
    tilted = scaled(normal, maximum(texel[2] * 2.0 - 1.0, 0.01))
    tilted = along(along(tilted, (texel[0] * 2.0 - 1.0) * relief, right), (1.0 - texel[1] * 2.0) * relief, down)
    normal = chosen(wanted, normalised(tilted), normal)
    facing = where(wanted, maximum(0.0 - dot(normal, direction), LEAST_FACING), load(bundle, packet, PACKET.facing))
    store_vector(bundle, packet, PACKET.normal, normal)
    store(bundle, packet, PACKET.facing, facing)
    store(bundle, packet, PACKET.inverse_facing, 1.0 / facing)


@device
def _finish(stage: Stage, bundle: Plane, packet: int, owner: int, own: Any, where_in: Coordinates) -> None:
    """Add what a mesh's materials have besides a colour."""
    bodies, values, levels = stage.bodies, stage.stock.values, stage.stock.levels
    level, triangle = int(bodies[owner, BODY.level]), where(own, load(bundle, packet, PACKET.triangle), 0.0)
    first = int(stage.stock.shapes[int(bodies[owner, BODY.shape]), SHAPE.textures])
    numbers = where(own, gather(values, 0, int(levels[level, LEVEL.materials]), triangle, 1, 0)[0], -1.0)
    while bits(numbers >= 0.0):
        number = int(greatest(numbers))
        at, wanted = int(levels[level, LEVEL.finishes]) + number * FINISH.size, numbers == number
        numbers = where(wanted, -1.0, numbers)
        light = scaled(
            product(vector_at(values, 0, at + FINISH.emission), vector_at(bodies, owner, BODY.colour)), repeat(1.0)
        )
        for kind in range(EMISSION_MAP, NORMAL_MAP + 1):
            if values[0, at + FINISH.maps + kind] >= 0.0:
                moved = _moved(values, at + FINISH.transforms + 6 * kind, where_in)
                texel = _read(stage, bundle, packet, first + int(values[0, at + FINISH.maps + kind]), wanted, moved)
                if kind == EMISSION_MAP:
                    light = product(light, texel)
                else:  # From behind, bumps are dents.
                    x, y, z, _ = gather(values, 0, int(levels[level, LEVEL.normals]), triangle, 16, 0)
                    ray = into_body(bodies, owner, load_vector(bundle, packet, PACKET.direction))
                    relief = copysign(1.0, 0.0 - dot((x, y, z), ray)) * values[0, at + FINISH.relief]
                    _tilt(bundle, packet, wanted, texel, relief, moved)
        if values[0, at + FINISH.unlit]:
            light = load_vector(bundle, packet, PACKET.colour)
            _tint(bundle, packet, wanted, (repeat(0.0), repeat(0.0), repeat(0.0)))
            store(bundle, packet, PACKET.gloss, where(wanted, 0.0, load(bundle, packet, PACKET.gloss)))
        store_vector(bundle, packet, PACKET.emitted, chosen(wanted, light, load_vector(bundle, packet, PACKET.emitted)))
