"""Trace and light a *bundle* of rays from the eye: up to sixteen *packets* of sixteen rays.

The packets are copies of sixteen image positions, each moved by its own offset. Each step runs over the whole bundle
for one solid, so that its loop is short and has no branch that varies. A set of solids is an integer with a bit each.
"""

from typing import Any

from worldgen.compiling import device, inline

from ...kit.colour import clipped
from ...kit.lanes import (
    WIDTH,
    Lanes,
    Plane,
    absolute,
    bits,
    fence,
    load,
    minimum,
    positive,
    repeat,
    store,
    trailing_zeros,
    where,
)
from ...kit.records import record
from ...kit.vectors import (
    Pencil,
    Vector,
    along,
    difference,
    dot,
    load_vector,
    ray_direction,
    saturate,
    scaled,
    store_vector,
)
from .. import measurements as fit
from .objects import FACTS, VECTORS, Solids, vector_at, window_at
from .shapes import MOST_FACES, enter, nearer
from .shot import Shot, depth_of_room

PACKETS = WIDTH
# A bundle has a row for each packet, with a lane for each ray.
BUNDLE = record(
    normal=3 * WIDTH,  # In the coordinates of the shape that was met.
    rgb=3 * WIDTH,
    depth=WIDTH,
    surface=WIDTH,  # 0 for the room. Otherwise it tells all solids' faces apart: it is even, and higher if nearer.
    shadowed=WIDTH,  # 0 or 1.
)
# One more row has the positions, a lane for each ray; and, a lane for each packet, its offset and what that adds to the
# directions.
_AIM = record(x=WIDTH, y=WIDTH, offset_x=WIDTH, offset_y=WIDTH, step=3 * WIDTH)

# Packet p of a bundle lies within or along the top of the row of pixels `top + p`, unless `top` is this.
SCATTERED = -1

_SURFACES_A_SOLID = 2 * (MOST_FACES + 1)
_SHORT_OF_THE_POINT = 0.9999  # Of the way from the light. Without it, surfaces that coincide would shadow each other.


@inline
def _update(bundle: Plane, packet: int, field: int, mask: Any, lanes: Lanes) -> None:
    store(bundle, packet, field, where(mask, lanes, fence(load(bundle, packet, field))))


@inline
def _overlay(bundle: Plane, packet: int, field: int, mask: Any, vector: Vector, first: bool) -> None:
    """Store a vector where the mask is set. For the first solid the other lanes hold nothing worth keeping."""
    if first:
        store_vector(bundle, packet, field, vector)
    else:
        _update(bundle, packet, field, mask, vector[0])
        _update(bundle, packet, field + WIDTH, mask, vector[1])
        _update(bundle, packet, field + 2 * WIDTH, mask, vector[2])


@inline
def on_solid(surface: Lanes, rank: int) -> Any:
    return absolute(surface - (rank + 0.5) * _SURFACES_A_SOLID) < 0.5 * _SURFACES_A_SOLID


@inline
def _overlaps(facts: Any, solid: int, window: int, x: Lanes, top: Lanes, bottom: Lanes) -> Any:
    its_left, its_right, its_top, its_bottom = window_at(facts, solid, window)
    across = minimum(x + 1.0 - its_left, its_right - x)
    return bits(minimum(across, minimum(bottom - its_top, its_bottom - top)) > 0.0) != 0


@inline
def solids_within(solids: Solids, x: Lanes, top: Lanes, bottom: Lanes) -> tuple[int, int]:
    """The solids that sixteen upright runs of pixels may show, and those whose shadows on the room they may show."""
    seen = casting = 0
    for solid in range(len(solids.facts)):
        seen |= _overlaps(solids.facts, solid, FACTS.window, x, top, bottom) << solid
        casting |= _overlaps(solids.facts, solid, FACTS.shadow_window, x, top, bottom) << solid
    return seen, casting


@inline
def _packets_within(facts: Any, solid: int, window: int, top: int, packets: int) -> range:
    if top == SCATTERED:
        return range(packets)
    _, _, its_top, its_bottom = window_at(facts, solid, window)
    return range(max(its_top - top, 0), min(its_bottom + 1 - top, packets))


@inline
def aim(bundle: Plane, x: Lanes, y: Lanes, offset_x: Lanes, offset_y: Lanes) -> None:
    store(bundle, PACKETS, _AIM.x, x)
    store(bundle, PACKETS, _AIM.y, y)
    store(bundle, PACKETS, _AIM.offset_x, offset_x)
    store(bundle, PACKETS, _AIM.offset_y, offset_y)


@inline
def start_pencil(rays: Pencil, bundle: Plane) -> Vector:
    """The directions before any offset, for `direction_of`."""
    step = along(
        scaled(rays.across, load(bundle, PACKETS, _AIM.offset_x)), load(bundle, PACKETS, _AIM.offset_y), rays.down
    )
    store_vector(bundle, PACKETS, _AIM.step, step)
    return ray_direction(rays, load(bundle, PACKETS, _AIM.x), load(bundle, PACKETS, _AIM.y))


@inline
def direction_of(start: Vector, bundle: Plane, packet: int) -> Vector:
    steps = bundle[PACKETS]
    return (
        start[0] + steps[_AIM.step + packet],
        start[1] + steps[_AIM.step + WIDTH + packet],
        start[2] + steps[_AIM.step + 2 * WIDTH + packet],
    )


@inline
def _rays_at(vectors: Plane, solid: int) -> Pencil:
    eye, corner = vector_at(vectors, solid, VECTORS.eye), vector_at(vectors, solid, VECTORS.corner)
    return Pencil(eye, corner, vector_at(vectors, solid, VECTORS.across), vector_at(vectors, solid, VECTORS.down))


@device
def trace(shot: Shot, solids: Solids, candidates: int, with_room: bool, bundle: Plane, top: int, packets: int) -> int:
    """Find `depth`, `surface` and, on solids, `normal`. Returns the candidates that some ray may show.

    Unless `with_room`, the room is left at the sky's depth wherever it can hide no candidate.
    """
    vectors, facts = solids
    for solid in range(len(facts)):
        with_room |= (candidates >> solid & 1) > facts[solid, FACTS.clear]
    start = start_pencil(shot.rays, bundle)
    for packet in range(packets):
        depth = depth_of_room(shot, direction_of(start, bundle, packet)) if with_room else repeat(fit.SKY_DEPTH)
        store(bundle, packet, BUNDLE.depth, depth)
        store(bundle, packet, BUNDLE.surface, repeat(0.0))
    met = 0
    while candidates:
        solid = trailing_zeros(candidates)
        candidates &= candidates - 1
        shape, rays, first_surface = (
            facts[solid, FACTS.shape],
            _rays_at(vectors, solid),
            facts[solid, FACTS.rank] * _SURFACES_A_SOLID,
        )
        start, lanes_met = start_pencil(rays, bundle), 0
        for packet in _packets_within(facts, solid, FACTS.window, top, packets):
            depth, face, normal = enter(shape, rays.origin, direction_of(start, bundle, packet))
            leads = nearer(depth, load(bundle, packet, BUNDLE.depth))
            _update(bundle, packet, BUNDLE.depth, leads, depth)
            _update(bundle, packet, BUNDLE.surface, leads, first_surface + face + face)
            _overlay(bundle, packet, BUNDLE.normal, leads, normal, met == 0)
            lanes_met |= bits(leads)
        met |= (lanes_met != 0) << solid
    return met


@inline
def _cast_shadow(solids: Solids, solid: int, bundle: Plane, packets: range) -> None:
    """On the room and the other solids. On the solid itself, shading darkens the side that is turned from the light."""
    shape, rank = solids.facts[solid, FACTS.shape], solids.facts[solid, FACTS.rank]
    rays, light = _rays_at(solids.vectors, solid), vector_at(solids.vectors, solid, VECTORS.light)
    start, eye = start_pencil(rays, bundle), difference(rays.origin, light)
    for packet in packets:
        depth = load(bundle, packet, BUNDLE.depth)
        way, _, _ = enter(shape, light, along(eye, depth, direction_of(start, bundle, packet)))
        reach = where(depth < fit.SKY_DEPTH, _SHORT_OF_THE_POINT, 0.0)
        reach = where(on_solid(load(bundle, packet, BUNDLE.surface), rank), 0.0, fence(reach))
        _update(bundle, packet, BUNDLE.shadowed, nearer(way, reach), repeat(1.0))


@device
def illuminate(solids: Solids, met: int, casting: int, bundle: Plane, top: int, packets: int) -> None:
    """After `trace`, find `shadowed` and, on solids, `rgb`."""
    vectors, facts = solids
    for packet in range(packets):
        store(bundle, packet, BUNDLE.shadowed, repeat(0.0))
    shaders = 0
    for solid in range(len(facts)):
        shaders |= facts[solid, FACTS.shaders] * (met >> solid & 1)
    casting |= shaders
    while casting:
        solid = trailing_zeros(casting)
        casting &= casting - 1
        on_room = _packets_within(facts, solid, FACTS.shadow_window, top, packets)
        _cast_shadow(solids, solid, bundle, range(packets) if shaders >> solid & 1 else on_room)
    first = True
    while met:
        solid = trailing_zeros(met)
        met &= met - 1
        colour, rank = vector_at(vectors, solid, VECTORS.colour), facts[solid, FACTS.rank]
        to_light = vector_at(vectors, solid, VECTORS.to_light)
        to_headlight = vector_at(vectors, solid, VECTORS.to_headlight)
        in_light, in_sheen = vector_at(vectors, solid, VECTORS.in_light), vector_at(vectors, solid, VECTORS.in_sheen)
        for packet in _packets_within(facts, solid, FACTS.window, top, packets):
            normal = load_vector(bundle, packet, BUNDLE.normal)
            facing = dot(to_light, normal) - 2.0 * load(bundle, packet, BUNDLE.shadowed)
            rgb = scaled(colour, fit.OBJECT_AMBIENT + positive(dot(to_headlight, normal)))
            rgb = along(rgb, positive(facing), in_light)
            rgb = along(rgb, saturate(fit.SHEEN_OFFSET + fit.SHEEN_SLOPE * facing), in_sheen)
            shown = on_solid(load(bundle, packet, BUNDLE.surface), rank)
            _overlay(bundle, packet, BUNDLE.rgb, shown, clipped(rgb), first)
        first = False
