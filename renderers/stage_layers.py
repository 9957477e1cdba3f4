"""Mask, depth and normal, from one ray through the middle of each pixel."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from . import room_fit as fit
from .geometry import Vector
from .jit import device, inline
from .lanes import WIDTH, Lanes, copysign, count_from, load, maximum, repeat, store, store_bytes, trailing_zeros, where
from .stage import Plane, Stage, nearness_of_room
from .stage_objects import NUMBER, RANK, X_AXIS, Y_AXIS, Z_AXIS, Solids, out_of, vector_at
from .stage_rays import (
    DEPTH,
    NORMAL,
    PACKETS,
    SURFACE,
    aim,
    direction_of,
    load_vector,
    on_solid,
    solids_within,
    start_pencil,
    store_vector,
    trace,
)


class Layers(NamedTuple):
    """Of one image, whose width is a multiple of WIDTH. A layer that is not wanted has no rows."""

    mask: NDArray[np.uint8]
    depth: Plane
    normal: Plane  # (height, 3 * width)


@inline
def _normal_of_room(stage: Stage, direction: Vector, depth: Lanes) -> Vector:
    side, floor, end = nearness_of_room(stage, direction)
    length = where(depth < fit.SKY_DEPTH, 1.0, 0.0)
    level = where(floor > maximum(side, end), 0.0, length)
    along_x = where(side > end, level, 0.0)
    return 0.0 - copysign(along_x, direction[0]), length - level, 0.0 - copysign(level - along_x, direction[2])


@device
def _write_normals(
    stage: Stage, solids: Solids, bundle: Plane, packets: int, top: int, left: int, normals: Plane
) -> None:
    vectors, start = solids.vectors, start_pencil(stage.rays, bundle)
    for packet in range(packets):
        x, y, z = _normal_of_room(stage, direction_of(start, bundle, packet), load(bundle, packet, DEPTH))
        for solid in range(len(vectors)):
            axes = (
                vector_at(vectors, solid, X_AXIS),
                vector_at(vectors, solid, Y_AXIS),
                vector_at(vectors, solid, Z_AXIS),
            )
            normal = out_of(axes, load_vector(bundle, packet, NORMAL))
            shown = on_solid(load(bundle, packet, SURFACE), solids.facts[solid, RANK])
            x, y, z = where(shown, normal[0], x), where(shown, normal[1], y), where(shown, normal[2], z)
        store_vector(bundle, packet, NORMAL, (x, y, z))
        for lane in range(WIDTH):
            for axis in range(3):
                normals[top + packet, 3 * (left + lane) + axis] = bundle[packet, NORMAL + axis * WIDTH + lane]


@device
def survey(stage: Stage, solids: Solids, height: int, width: int, bundle: Plane, layers: Layers) -> None:
    for top in range(0, height, PACKETS):
        packets = min(PACKETS, height - top)
        for left in range(0, width, WIDTH):
            aim(bundle, count_from(left + 0.5), repeat(0.0), repeat(0.0), count_from(top + 0.5))
            seen, _ = solids_within(solids, count_from(left), repeat(top), repeat(top + packets))
            met = trace(stage, solids, seen, True, bundle, packets)
            for packet in range(packets if len(layers.mask) else 0):
                number, remaining = repeat(0.0), met
                while remaining:
                    facts = solids.facts[trailing_zeros(remaining)]
                    remaining &= remaining - 1
                    number = where(on_solid(load(bundle, packet, SURFACE), facts[RANK]), facts[NUMBER], number)
                store_bytes(layers.mask, top + packet, left, number)
            for packet in range(packets if len(layers.depth) else 0):
                store(layers.depth, top + packet, left, load(bundle, packet, DEPTH))
            if len(layers.normal):
                _write_normals(stage, solids, bundle, packets, top, left, layers.normal)
