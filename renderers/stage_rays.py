"""Trace and light a *bundle* of rays from the eye: up to sixteen *packets* of sixteen rays.

Each step runs over the whole bundle for one part, so that its loop is short and has no branch that varies. A set of
parts is an integer with a bit for each.
"""

from typing import Any

from . import room_fit as fit
from .geometry import Vector, along, dot, saturate
from .jit import device, inline
from .lanes import WIDTH, Lanes, bits, load, maximum, minimum, repeat, store, trailing_zeros, where
from .solids import enter
from .stage import Plane, Stage, depth_of_room, difference, product
from .stage_parts import (
    COLOUR,
    EYE,
    KIND,
    LIGHT,
    RANK,
    SHADERS,
    SHADOW_WINDOW,
    SIZE,
    TO_HEADLIGHT,
    TO_LIGHT,
    WINDOW,
    Parts,
    axes_of,
    into,
    vector_at,
)

PACKETS = 16
# A bundle has a row for each packet, with these fields. The normal is in the coordinates of the part that was met.
# SURFACE is 0 for the room, and otherwise tells apart the faces of all parts; it is even, and higher for nearer parts.
DIRECTION, NORMAL, FROM_LIGHT, RGB = range(0, 12 * WIDTH, 3 * WIDTH)
DEPTH, SURFACE, SHADOWED, BUNDLE_COLUMNS = range(12 * WIDTH, 16 * WIDTH, WIDTH)

_SURFACES_A_PART = 8
_SHORT_OF_THE_POINT = 0.9999  # Of the way from the light. Without it, surfaces that coincide would shadow each other.


@inline
def load_vector(bundle: Plane, packet: int, field: int) -> Vector:
    return load(bundle, packet, field), load(bundle, packet, field + WIDTH), load(bundle, packet, field + 2 * WIDTH)


@inline
def store_vector(bundle: Plane, packet: int, field: int, vector: Vector) -> None:
    store(bundle, packet, field, vector[0])
    store(bundle, packet, field + WIDTH, vector[1])
    store(bundle, packet, field + 2 * WIDTH, vector[2])


@inline
def _update(bundle: Plane, packet: int, field: int, mask: Any, lanes: Lanes) -> None:
    store(bundle, packet, field, where(mask, lanes, load(bundle, packet, field)))


@inline
def update_vector(bundle: Plane, packet: int, field: int, mask: Any, vector: Vector) -> None:
    _update(bundle, packet, field, mask, vector[0])
    _update(bundle, packet, field + WIDTH, mask, vector[1])
    _update(bundle, packet, field + 2 * WIDTH, mask, vector[2])


@inline
def on_part(surface: Lanes, rank: int) -> Any:
    return (surface > rank * _SURFACES_A_PART) & (surface < (rank + 1) * _SURFACES_A_PART)


@device
def parts_within(parts: Parts, count: int, left: int, right: int, top: int, bottom: int) -> tuple[int, int]:
    """The parts that a window may show, and those whose shadows on the room it may show."""
    seen = casting = 0
    for part in range(count):
        seen |= _overlaps(parts.facts, part, WINDOW, left, right, top, bottom) << part
        casting |= _overlaps(parts.facts, part, SHADOW_WINDOW, left, right, top, bottom) << part
    return seen, casting


@inline
def _overlaps(facts: Any, part: int, window: int, left: int, right: int, top: int, bottom: int) -> Any:
    across = (facts[part, window] < right) & (facts[part, window + 1] > left)
    return across & (facts[part, window + 2] < bottom) & (facts[part, window + 3] > top)


@device
def trace(stage: Stage, parts: Parts, candidates: int, bundle: Plane, packets: int) -> int:
    """From DIRECTION find DEPTH, SURFACE and, on parts, NORMAL. Returns the candidates that some ray may show."""
    vectors, facts = parts
    for packet in range(packets):
        store(bundle, packet, DEPTH, depth_of_room(stage, load_vector(bundle, packet, DIRECTION)))
        store(bundle, packet, SURFACE, repeat(0.0))
    met = 0
    while candidates:
        part = trailing_zeros(candidates)
        candidates &= candidates - 1
        kind, size, eye = facts[part, KIND], vector_at(vectors, part, SIZE), vector_at(vectors, part, EYE)
        axes, first_surface = axes_of(vectors, part), facts[part, RANK] * _SURFACES_A_PART
        lanes_met = 0
        for packet in range(packets):
            depth, face, normal = enter(kind, size, eye, into(axes, load_vector(bundle, packet, DIRECTION)))
            nearer = (depth > 0.0) & (depth < load(bundle, packet, DEPTH))
            _update(bundle, packet, DEPTH, nearer, depth)
            _update(bundle, packet, SURFACE, nearer, first_surface + face + face)
            update_vector(bundle, packet, NORMAL, nearer, normal)
            lanes_met |= bits(nearer)
        met |= (lanes_met != 0) << part
    return met


@device
def _cast_shadows(stage: Stage, parts: Parts, shaders: int, bundle: Plane, packets: int) -> None:
    """A convex part does not shadow itself; its shading darkens the side that is turned from the light."""
    vectors, facts = parts
    eye = difference(stage.rays.origin, stage.light)
    for packet in range(packets):
        point = along(eye, load(bundle, packet, DEPTH), load_vector(bundle, packet, DIRECTION))
        store_vector(bundle, packet, FROM_LIGHT, point)
    while shaders:
        part = trailing_zeros(shaders)
        shaders &= shaders - 1
        kind, size, light = facts[part, KIND], vector_at(vectors, part, SIZE), vector_at(vectors, part, LIGHT)
        axes, rank = axes_of(vectors, part), facts[part, RANK]
        for packet in range(packets):
            way, _, _ = enter(kind, size, light, into(axes, load_vector(bundle, packet, FROM_LIGHT)))
            way = where(on_part(load(bundle, packet, SURFACE), rank), 0.0, way)
            blocked = (way > 0.0) & (way < _SHORT_OF_THE_POINT) & (load(bundle, packet, DEPTH) < fit.SKY_DEPTH)
            _update(bundle, packet, SHADOWED, blocked, repeat(1.0))


@device
def illuminate(stage: Stage, parts: Parts, met: int, casting: int, bundle: Plane, packets: int) -> None:
    """After `trace`, find SHADOWED (0 or 1) and RGB, which is 0 where a ray shows the room."""
    vectors, facts = parts
    nothing = repeat(0.0)
    for packet in range(packets):
        store(bundle, packet, SHADOWED, nothing)
        store_vector(bundle, packet, RGB, (nothing, nothing, nothing))
    remaining = met
    while remaining:
        casting |= facts[trailing_zeros(remaining), SHADERS]
        remaining &= remaining - 1
    if casting:
        _cast_shadows(stage, parts, casting, bundle, packets)
    while met:
        part = trailing_zeros(met)
        met &= met - 1
        colour, rank = vector_at(vectors, part, COLOUR), facts[part, RANK]
        to_light, to_headlight = vector_at(vectors, part, TO_LIGHT), vector_at(vectors, part, TO_HEADLIGHT)
        in_light = product(colour, stage.light_colour)
        for packet in range(packets):
            normal = load_vector(bundle, packet, NORMAL)
            facing = where(load(bundle, packet, SHADOWED) > 0.0, -1.0, dot(to_light, normal))
            base = fit.OBJECT_AMBIENT + fit.OBJECT_HEADLIGHT * maximum(dot(to_headlight, normal), 0.0)
            sheen = saturate(fit.SHEEN_OFFSET + fit.SHEEN_SLOPE * facing) * (255.0 * fit.SHEEN)
            rgb = colour[0] * base, colour[1] * base, colour[2] * base
            rgb = along(along(rgb, fit.OBJECT_DIFFUSE * maximum(facing, 0.0), in_light), sheen, stage.light_colour)
            update_vector(bundle, packet, RGB, on_part(load(bundle, packet, SURFACE), rank), clipped(rgb))


@inline
def clipped(colour: Vector) -> Vector:
    return minimum(colour[0], 255.0), minimum(colour[1], 255.0), minimum(colour[2], 255.0)
