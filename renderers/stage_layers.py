"""Mask, depth and normal, from one ray through the middle of each pixel."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from . import room_fit as fit
from .geometry import Vector, ray_direction
from .jit import device, inline
from .lanes import WIDTH, copysign, count_from, load, maximum, repeat, store, store_bytes, trailing_zeros, where
from .stage import Plane, Stage, nearness_of_room
from .stage_parts import NUMBER, RANK, Parts, axes_of, out_of
from .stage_rays import (
    DEPTH,
    DIRECTION,
    NORMAL,
    PACKETS,
    SURFACE,
    load_vector,
    on_part,
    parts_within,
    store_vector,
    trace,
)


class Layers(NamedTuple):
    """Of one image, whose width is a multiple of WIDTH. A layer that is not wanted has no rows."""

    mask: NDArray[np.uint8]
    depth: Plane
    normal: Plane  # (height, 3 * width)


@inline
def _normal_of_room(stage: Stage, bundle: Plane, packet: int) -> Vector:
    direction = load_vector(bundle, packet, DIRECTION)
    side, floor, end = nearness_of_room(stage, direction)
    solid = where(load(bundle, packet, DEPTH) < fit.SKY_DEPTH, 1.0, 0.0)
    upright = where(floor > maximum(side, end), 0.0, solid)
    along_x = where(side > end, upright, 0.0)
    return 0.0 - copysign(along_x, direction[0]), solid - upright, 0.0 - copysign(upright - along_x, direction[2])


@device
def _write_normals(stage: Stage, parts: Parts, met: int, bundle: Plane, packet: int, row: Plane) -> None:
    surface, own = load(bundle, packet, SURFACE), load_vector(bundle, packet, NORMAL)
    x, y, z = _normal_of_room(stage, bundle, packet)
    while met:
        part = trailing_zeros(met)
        met &= met - 1
        shown, normal = on_part(surface, parts.facts[part, RANK]), out_of(axes_of(parts.vectors, part), own)
        x, y, z = where(shown, normal[0], x), where(shown, normal[1], y), where(shown, normal[2], z)
    store_vector(bundle, packet, NORMAL, (x, y, z))
    for lane in range(WIDTH):
        for axis in range(3):
            row[3 * lane + axis] = bundle[packet, NORMAL + axis * WIDTH + lane]


@device
def survey(stage: Stage, parts: Parts, part_count: int, height: int, width: int, bundle: Plane, layers: Layers) -> None:
    for top in range(0, height, PACKETS):
        packets = min(PACKETS, height - top)
        for left in range(0, width, WIDTH):
            for packet in range(packets):
                direction = ray_direction(stage.rays, count_from(left + 0.5), repeat(top + packet) + 0.5)
                store_vector(bundle, packet, DIRECTION, direction)
            seen, _ = parts_within(parts, part_count, left, left + WIDTH, top, top + packets)
            met = trace(stage, parts, seen, bundle, packets)
            for packet in range(packets):
                if len(layers.mask):
                    number, remaining = repeat(0.0), met
                    while remaining:
                        facts = parts.facts[trailing_zeros(remaining)]
                        remaining &= remaining - 1
                        number = where(on_part(load(bundle, packet, SURFACE), facts[RANK]), facts[NUMBER], number)
                    store_bytes(layers.mask, top + packet, left, number)
                if len(layers.depth):
                    store(layers.depth, top + packet, left, load(bundle, packet, DEPTH))
                if len(layers.normal):
                    _write_normals(stage, parts, met, bundle, packet, layers.normal[top + packet, 3 * left :])
