"""Mask, depth and normal, from one ray through the middle of each pixel."""

from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from worldgen.compiling import device, inline

from ...kit.lanes import (
    WIDTH,
    Lanes,
    Plane,
    bits,
    copysign,
    count_from,
    load,
    maximum,
    minimum,
    repeat,
    store,
    store_bytes,
    trailing_zeros,
    where,
)
from ...kit.vectors import Vector, load_vector, ray_direction, store_vector
from .. import measurements as fit
from ..outputs import LAYERS
from .objects import CELL, FACTS, VECTORS, Solids, next_cell, out_of, vector_at
from .rays import BUNDLE, aim, on_solid, solids_within, trace
from .shot import Shot, depth_of_room, nearness_of_room

_SPARE = CELL  # A cell has a packet for each row of pixels, which leaves one of a bundle's.

_MASK, _DEPTH, _NORMAL = map(list(LAYERS).index, ("mask", "depth", "normal"))

# In the order of LAYERS, each (rows, height, width x channels). One that is not wanted has no height.
BatchLayers: TypeAlias = tuple[NDArray[Any], ...]


class Layers(NamedTuple):
    """Of one image, whose width is a multiple of WIDTH. They start as zeros."""

    mask: NDArray[np.uint8]
    depth: Plane
    normal: Plane


@inline
def _normal_of_room(shot: Shot, direction: Vector, depth: Lanes) -> Vector:
    side, floor, end = nearness_of_room(shot, direction)
    length = where(depth < fit.SKY_DEPTH, 1.0, 0.0)
    level = where(floor > maximum(side, end), 0.0, length)
    along_x = where(side > end, level, 0.0)
    return 0.0 - copysign(along_x, direction[0]), length - level, 0.0 - copysign(level - along_x, direction[2])


@inline
def _axes(vectors: Plane, solid: int) -> tuple[Vector, Vector, Vector]:
    return (
        vector_at(vectors, solid, VECTORS.x_axis),
        vector_at(vectors, solid, VECTORS.y_axis),
        vector_at(vectors, solid, VECTORS.z_axis),
    )


@device
def _write_normals(bundle: Plane, lanes: int, normals: Plane, y: int, left: int) -> None:
    """Interleave those of the spare packet's normals that have their bit set in `lanes`."""
    while lanes:
        lane = trailing_zeros(lanes)
        lanes &= lanes - 1
        for axis in range(3):
            normals[y, 3 * (left + lane) + axis] = bundle[_SPARE, BUNDLE.normal + axis * WIDTH + lane]


@device
def _survey_room(shot: Shot, height: int, width: int, bundle: Plane, layers: Layers) -> None:
    for left in range(0, width, WIDTH):
        for y in range(height):
            direction = ray_direction(shot.rays, count_from(left + 0.5), repeat(y) + 0.5)
            depth = depth_of_room(shot, direction)
            if len(layers.depth):
                store(layers.depth, y, left, depth)
            if len(layers.normal):
                store_vector(bundle, _SPARE, BUNDLE.normal, _normal_of_room(shot, direction, depth))
                _write_normals(bundle, 2**WIDTH - 1, layers.normal, y, left)


@device
def _survey_cell(shot: Shot, solids: Solids, left: int, top: int, bottom: int, bundle: Plane, layers: Layers) -> None:
    """Lay the solids over the room in sixteen columns."""
    aim(bundle, count_from(left + 0.5), repeat(0.0), repeat(0.0), count_from(top + 0.5))
    seen, _ = solids_within(solids, count_from(left), repeat(top), repeat(bottom))
    met, (vectors, facts) = trace(shot, solids, seen, False, bundle, top, bottom - top), solids
    for y in range(top, bottom):
        packet, number, remaining = y - top, repeat(0.0), met
        while remaining:
            solid = trailing_zeros(remaining)
            remaining &= remaining - 1
            shown = on_solid(load(bundle, packet, BUNDLE.surface), facts[solid, FACTS.rank])
            number = where(shown, facts[solid, FACTS.number], number)
            if len(layers.normal):
                normal = out_of(_axes(vectors, solid), load_vector(bundle, packet, BUNDLE.normal))
                store_vector(bundle, _SPARE, BUNDLE.normal, normal)
                _write_normals(bundle, bits(shown), layers.normal, y, left)
        if len(layers.mask):
            store_bytes(layers.mask, y, left, number)
        if len(layers.depth):
            store(layers.depth, y, left, minimum(load(bundle, packet, BUNDLE.depth), load(layers.depth, y, left)))


@device
def survey(shot: Shot, solids: Solids, height: int, width: int, bundle: Plane, batch: BatchLayers, row: int) -> None:
    """Fill one row's layers."""
    layers = Layers(batch[_MASK][row], batch[_DEPTH][row], batch[_NORMAL][row])
    if len(layers.depth) or len(layers.normal):
        _survey_room(shot, height, width, bundle, layers)
    left, _, _ = next_cell(solids, False, 0, width, 0)
    while left < width:
        right = left + WIDTH
        _, top, bottom = next_cell(solids, False, left, right, 0)
        while top < bottom:
            within = min(left, (width - 1) // WIDTH * WIDTH)  # So that the last lane is in the image.
            _survey_cell(shot, solids, within, top, bottom, bundle, layers)
            _, top, bottom = next_cell(solids, False, left, right, bottom)
        left, _, _ = next_cell(solids, False, right, width, 0)
