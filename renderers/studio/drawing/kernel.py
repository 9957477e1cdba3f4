"""The studio's kernel: for each row of inputs, set the stage and light it, then draw the image and its layers."""

from collections.abc import Mapping
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from worldgen.compiling import Kernel

from ...kit.lanes import WIDTH, Plane
from ...kit.padding import aligned_plane, padded_width
from ..inputs import MOST_LAMPS, MOST_OBJECTS
from ..preparing.stock import Stock
from .background import NODES, shade_nodes
from .bounce import GLOW, GRID, PATCH_LIGHT, PATCH_ROWS, Glows, has_indirect_light
from .bundle import PACKET, PACKETS
from .film import develop
from .foreground import BLOCK, FILM, Foreground, rasterise, shade_objects, wipe
from .glows import set_glows
from .layers import fill_depth_and_normal, fill_mask
from .raster import SET_UP, SIDE, TILE
from .shading import Lighting
from .shadow_maps import MAP_RANGE, MOST_MAPS, MOST_SIDE, POOL_SIZE, Shadows, draw_shadow_maps
from .shadow_tables import CELL_MARGIN, CELLS, MAP
from .stage import BODY, LAMP, SHOT, SPHERES, Stage, set_stage


def _draw_rows(
    table: NDArray[np.float64],
    places: NDArray[np.int64],
    given: NDArray[np.float64],
    arrays: tuple[Any, ...],
    images: NDArray[np.uint8],
    masks: NDArray[np.uint8],
    depths: NDArray[np.float32],
    normals: NDArray[np.float32],
    planes: tuple[Plane, ...],
    blocks: NDArray[np.uint8],
    spare: NDArray[np.uint8],
) -> None:
    shot, bodies, spheres, lamps, maps, ranges, pool, cells, glows, grid, patch_light = planes[:11]
    tiles, film, set_up, bundle, nodes, square = planes[11:]
    stage = Stage(Stock(*arrays), shot, bodies, spheres, lamps)
    lighting = Lighting(Shadows(maps, ranges, pool, cells), Glows(glows, grid, patch_light))
    foreground, height, width = Foreground(tiles, blocks, film), images.shape[1], images.shape[2] // 3
    for row in range(len(images)):
        for column in range(len(places)):
            table[places[column, 0], places[column, 1]] = given[column, row]
        set_stage(table, height, width, stage)
        draw_shadow_maps(stage, lighting.shadows, tiles, set_up)
        if has_indirect_light(shot):
            set_glows(stage, lighting.shadows, lighting.glows, bundle)
        rasterise(stage, height, width, foreground, set_up)
        shade_objects(stage, lighting, foreground, bundle)
        shade_nodes(stage, lighting, height, width, nodes, bundle)
        develop(stage, lighting, foreground, nodes, square, bundle, images[row], spare)
        if masks.shape[1]:
            fill_mask(foreground, masks[row])
        if depths.shape[1] or normals.shape[1]:
            fill_depth_and_normal(stage, height, width, foreground, depths[row], normals[row], bundle)
        wipe(foreground)


KERNEL = Kernel(
    "the studio renderer",
    _draw_rows,
    "void(f8[:, ::1], i8[:, ::1], f8[:, ::1], Tuple((f4[:, ::1], f8[:, ::1], f8[:, ::1], f8[:, ::1], f4[:, ::1])),"
    " u1[:, :, ::1], u1[:, :, ::1], f4[:, :, ::1], f4[:, :, ::1], UniTuple(f4[:, ::1], 17), u1[:, ::1], u1[:, ::1])",
)


def _scratch(height: int, width: int) -> tuple[Any, ...]:
    rows, columns = (2 * padded_width(side) // BLOCK + 1 for side in (height, width))
    node_rows, node_columns = (padded_width(padded_width(side) // SIDE + 1) for side in (height, width))
    shapes = [
        (1, SHOT.size),
        (MOST_OBJECTS + 1, BODY.size),
        (1, SPHERES.size),
        (MOST_LAMPS, LAMP.size),
        (MOST_MAPS, MAP.size),
        (MOST_LAMPS * MOST_OBJECTS, MAP_RANGE.size),
        (1, POOL_SIZE + WIDTH),
        ((MOST_SIDE // SIDE + 2 * CELL_MARGIN + 1) * CELLS.size, MOST_SIDE // SIDE + 2 * WIDTH),
        (MOST_OBJECTS + 1, GLOW.size),
        (1, GRID.size),
        (1, PATCH_ROWS * WIDTH * PATCH_LIGHT.size),
        (max(rows * columns * PACKETS, (MOST_SIDE // SIDE) ** 2), TILE.size),
        (rows * BLOCK * FILM.size, columns * BLOCK),
        (1, SET_UP.size),
        (PACKETS, PACKET.size),
        (node_rows * NODES.size, node_columns + WIDTH),
        (WIDTH, 3 * WIDTH),
    ]
    planes = tuple(aligned_plane(*shape) for shape in shapes)
    return planes, np.zeros((rows, columns), np.uint8), np.zeros((1, 3 * WIDTH), np.uint8)


@lru_cache(maxsize=4)
def _idle_scratch(height: int, width: int) -> list[tuple[Any, ...]]:
    """Fresh memory costs more than a small batch does, so a call borrows its scratch from here."""
    return []


def draw(
    defaults: NDArray[np.float64],
    places: NDArray[np.int64],
    given: NDArray[np.float64],
    stock: Stock,
    out: Mapping[str, NDArray[Any]],
) -> None:
    """Each row of `given` is an input's values, and that of `places` is where it replaces one of the defaults."""
    count, height, width, _ = out["image"].shape
    layers = [
        out[key].reshape(count, height, -1) if key in out else np.empty((count, 0, 0), kind)
        for key, kind in (("image", np.uint8), ("mask", np.uint8), ("depth", np.float32), ("normal", np.float32))
    ]
    idle = _idle_scratch(height, width)
    try:
        scratch = idle.pop()
    except IndexError:
        scratch = _scratch(height, width)
    KERNEL.load()(defaults.copy(), places, given, tuple(stock), *layers, *scratch)
    idle.append(scratch)
