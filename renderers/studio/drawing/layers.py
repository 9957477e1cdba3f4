"""The mask, depth and normal, each from the sample at a pixel's centre."""

import numpy as np
from numpy.typing import NDArray

from worldgen.compiling import device, inline

from ...kit.lanes import WIDTH, Plane, count_from, load, repeat, store, store_bytes, where
from ...kit.teams import takes_turn
from ...kit.vectors import vector_at
from .bundle import PACKET, PACKETS, next_bit, put_camera_hit
from .foreground import BLOCK, FILM, UNTOUCHED, Foreground, film_at, lines_near_objects, owner_and_triangle, tile_at
from .ground import hit_ground
from .raster import SIDE, TILE
from .stage import GROUND, MISS, SHOT, Stage, camera_direction
from .surfaces import describe


@inline
def _centre_of(foreground: Foreground, y: int, x: int) -> tuple[float, float]:
    """The nearness at the centre of a touched block's pixel, and the number of its object and triangle."""
    row, column = 2 * y + 2, 2 * x + 2
    tile, lane = tile_at(foreground, row, column), (row & 3) * SIDE + (column & 3)
    return foreground.tiles[tile, TILE.nearness + lane], foreground.tiles[tile, TILE.other + lane]


@device
def fill_mask(foreground: Foreground, height: int, width: int, mask: NDArray[np.uint8]) -> None:
    """Fill a mask that starts as zeros."""
    for top in range(0, height, WIDTH):
        for left in range(0, width, WIDTH):
            lines = lines_near_objects(foreground.blocks, top, left) & (1 << min(height - top, WIDTH)) - 1
            if not lines or not takes_turn():
                continue
            while lines:
                line, lines = next_bit(lines)
                at, cell = film_at(2 * (top + line) + 2, 2 * left + 2)
                if left + WIDTH <= width:
                    store_bytes(mask, top + line, left, load(foreground.film, at + FILM.owner, cell))
                else:
                    for lane in range(width - left):
                        mask[top + line, left + lane] = int(foreground.film[at + FILM.owner, cell + lane])


@inline
def _look(shot: Plane, foreground: Foreground, y: int, left: int, bundle: Plane, packet: int) -> None:
    """Put a run of pixels' centres into a packet, with the depth in `irradiance`, which only lamps use."""
    for lane in range(WIDTH):
        nearness = number = 0.0
        if foreground.blocks[(2 * y + 2) // BLOCK, (2 * (left + lane) + 2) // BLOCK] != UNTOUCHED:
            nearness, number = _centre_of(foreground, y, left + lane)
        bundle[packet, PACKET.irradiance + lane], bundle[packet, PACKET.triangle + lane] = nearness, number
    direction, nearness = (
        camera_direction(shot, count_from(left + 0.5), repeat(y + 0.5)),
        load(bundle, packet, PACKET.irradiance),
    )
    depth = where(nearness > 0.0, 1.0 / nearness, hit_ground(shot, vector_at(shot, 0, SHOT.eye), direction))
    owner, triangle = owner_and_triangle(where(nearness > 0.0, load(bundle, packet, PACKET.triangle), 0.0))
    put_camera_hit(shot, bundle, packet, direction, depth, where(nearness > 0.0, owner, GROUND), 1.0)
    store(bundle, packet, PACKET.triangle, triangle)
    store(bundle, packet, PACKET.irradiance, where(depth < MISS, depth, 0.0))


@device
def fill_depth_and_normal(
    stage: Stage, height: int, width: int, foreground: Foreground, depth: Plane, normal: Plane, bundle: Plane
) -> None:
    """One that is not wanted has no rows. Those of `normal` are flat."""
    for top in range(0, height, PACKETS):
        rows = min(PACKETS, height - top)
        for left in range(0, width, WIDTH):
            if not takes_turn():
                continue
            columns = min(WIDTH, width - left)
            for packet in range(rows):
                _look(stage.shot, foreground, top + packet, left, bundle, packet)
                for lane in range(columns if len(depth) else 0):
                    depth[top + packet, left + lane] = bundle[packet, PACKET.irradiance + lane]
            if len(normal):
                describe(stage, bundle, (1 << rows) - 1)
                for packet in range(rows):
                    for lane in range(columns):
                        for axis in range(3):  # Adding 0 gives every zero the same sign.
                            normal[top + packet, 3 * (left + lane) + axis] = (
                                bundle[packet, PACKET.normal + axis * WIDTH + lane] + 0.0
                            )
