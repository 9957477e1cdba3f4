"""The objects, at four samples for each pixel.

Sample 2p + 2 lies at the centre of pixel p, along each axis. A *block* is 4x4 tiles, which is one bundle. Only the
blocks that an object may reach are touched.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from worldgen.compiling import device, inline

from ...kit.bare import row_length
from ...kit.lanes import Lanes, Plane, bits, load, repeat, store, store_quads, truncated, where
from ...kit.records import record
from ...kit.vectors import load_vector, scaled, vector_at
from ..preparing.detail import MOST_TRIANGLES
from .bundle import PACKET, PACKETS, next_bit, put_camera_hit
from .ground import hit_ground
from .raster import SIDE, TILE, View, bounds_in, columns_of_tile, draw_object, rows_of_tile
from .shading import Lighting, shade
from .stage import BODY, MISS, SHOT, Stage, camera_direction

BLOCK = SIDE * SIDE  # Its side, in samples.
UNTOUCHED, CLEARED, SHADED = range(3)
FILM = record(colour=3, coverage=1)  # The rows that each row of samples has.


class Foreground(NamedTuple):
    tiles: Plane
    blocks: NDArray[np.uint8]  # The state of each.
    film: Plane  # Zeros, outside the blocks that are SHADED.


@inline
def tile_at(foreground: Foreground, row: int, column: int, packet: int) -> int:
    """Of a block."""
    return int(((row * SIDE + (packet >> 2)) * foreground.blocks.shape[1] + column) * SIDE + (packet & 3))


@inline
def owner_and_triangle(number: Lanes) -> tuple[Lanes, Lanes]:
    before = truncated(number * (1 / MOST_TRIANGLES))
    return before + 1.0, number - before * MOST_TRIANGLES


@device
def rasterise(stage: Stage, height: int, width: int, foreground: Foreground, scratch: Plane) -> None:
    shot, blocks = stage.shot, foreground.blocks
    eye, forward = scaled(vector_at(shot, 0, SHOT.eye), 1.0), scaled(vector_at(shot, 0, SHOT.forward), 1.0)
    right, down = scaled(vector_at(shot, 0, SHOT.right), 1.0), scaled(vector_at(shot, 0, SHOT.down), 1.0)
    view = View(eye, right, down, forward, 2.0 * shot[0, SHOT.focal], width + 1.0, height + 1.0, False, 1.0, 0.0)
    remaining = int(shot[0, SHOT.objects])
    while remaining:
        place, remaining = next_bit(remaining)
        left, top, end, bottom = bounds_in(view, stage, place + 1)
        window = (
            max(int(left * view.focal + view.middle_x), 0),
            max(int(top * view.focal + view.middle_y), 0),
            min(int(end * view.focal + view.middle_x) + 2, 2 * width + 3),
            min(int(bottom * view.focal + view.middle_y) + 2, 2 * height + 3),
        )
        if window[0] >= window[2] or window[1] >= window[3]:
            continue
        for row in range(window[1] // BLOCK, (window[3] - 1) // BLOCK + 1):
            for column in range(window[0] // BLOCK, (window[2] - 1) // BLOCK + 1):
                if blocks[row, column] == UNTOUCHED:
                    blocks[row, column] = CLEARED
                    for packet in range(PACKETS):
                        store(foreground.tiles, tile_at(foreground, row, column, packet), TILE.nearness, repeat(0.0))
        level = int(stage.bodies[place + 1, BODY.level])
        draw_object(view, stage, place + 1, level, window, foreground.tiles, SIDE * blocks.shape[1], False, scratch)


@inline
def _collect(shot: Plane, foreground: Foreground, row: int, column: int, bundle: Plane) -> int:
    """Put a block's samples into the bundle, without those that the ground hides. Returns the packets that have any."""
    tiles, active = foreground.tiles, 0
    for packet in range(PACKETS):
        tile = tile_at(foreground, row, column, packet)
        nearness = load(tiles, tile, TILE.nearness)
        if bits(nearness > 0.0):
            x = columns_of_tile() * 0.5 + (column * BLOCK + (packet & 3) * SIDE - 1) * 0.5
            y = rows_of_tile() * 0.5 + (row * BLOCK + (packet >> 2) * SIDE - 1) * 0.5
            direction, depth = camera_direction(shot, x, y), 1.0 / nearness
            seen = (nearness > 0.0) & (depth < hit_ground(shot, vector_at(shot, 0, SHOT.eye), direction))
            store(tiles, tile, TILE.nearness, where(seen, nearness, 0.0))
            owner, triangle = owner_and_triangle(where(seen, load(tiles, tile, TILE.other), 0.0))
            put_camera_hit(shot, bundle, packet, direction, where(seen, depth, MISS), owner, 0.5)
            store(bundle, packet, PACKET.triangle, triangle)
            active |= (bits(seen) != 0) << packet
    return active


@device
def shade_objects(stage: Stage, lighting: Lighting, foreground: Foreground, bundle: Plane) -> None:
    blocks, film = foreground.blocks, foreground.film
    step = FILM.size * row_length(film)
    for row in range(blocks.shape[0]):
        for column in range(blocks.shape[1]):
            active = _collect(stage.shot, foreground, row, column, bundle) if blocks[row, column] else 0
            if active:
                blocks[row, column] = SHADED
                shade(stage, lighting, bundle, active)
            while active:
                packet, active = next_bit(active)
                covered = load(foreground.tiles, tile_at(foreground, row, column, packet), TILE.nearness) > 0.0
                colour = load_vector(bundle, packet, PACKET.seen)
                y, x = FILM.size * (row * BLOCK + (packet >> 2) * SIDE), column * BLOCK + (packet & 3) * SIDE
                for channel in range(3):
                    store_quads(film, y + FILM.colour + channel, x, step, where(covered, colour[channel], 0.0))
                store_quads(film, y + FILM.coverage, x, step, where(covered, 1.0, 0.0))


@device
def wipe(foreground: Foreground) -> None:
    blocks = foreground.blocks
    for row in range(blocks.shape[0]):
        for column in range(blocks.shape[1]):
            if blocks[row, column] == SHADED:
                for line in range(FILM.size * BLOCK):
                    store(foreground.film, row * FILM.size * BLOCK + line, column * BLOCK, repeat(0.0))
            blocks[row, column] = UNTOUCHED
