"""The studio's kernel: for each row of inputs, set the stage and light it, then draw the image and its layers."""

from collections.abc import Mapping
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from worldgen.compiling import Kernel, Team
from worldgen.devices import Array, Device, Plan, Scratch

from ...kit.bare import bare
from ...kit.lanes import WIDTH
from ...kit.padding import padded_width
from ...kit.teams import barrier, member, members, next_row, takes_turn
from ..inputs import DEFAULTS, MOST_LAMPS, MOST_OBJECTS
from ..preparing.stock import Stock
from .background import NODES, SQUARE_ROW, find_bends, shade_nodes
from .bounce import GLOW, GRID, PATCH_LIGHT, PATCH_ROWS, Glows, has_indirect_light
from .bundle import PACKET, PACKETS
from .film import develop
from .flow import fill_flow
from .foreground import BLOCK, CELL_ROWS, MARGIN_COLUMNS, MARGIN_ROWS, Foreground, rasterise, wipe
from .glows import finish_glows, start_glows
from .layers import fill_depth_and_normal, fill_mask
from .raster import SET_UP, SIDE, TILE
from .reach import remove_unreached
from .samples import QUEUE, shade_between, shade_centres
from .screens import find_screens
from .setting import set_stage
from .shading import Lighting
from .shadow_maps import MAP_RANGE, MOST_MAPS, Shadows, draw_shadow_maps
from .shadow_pool import AREA, POOL_LINES, Pool, has_overflowed
from .shadow_tables import MAP
from .stage import BODY, LAMP, SHOT, SPHERES, Stage

_LAYERS = {"image": np.uint8, "mask": np.uint8, "depth": np.float32, "normal": np.float32, "flow": np.float32}


class _Desk(NamedTuple):
    """The kernel's scratch. Each member of a team has its own of the last six."""

    table: Any  # Of one row's inputs.
    shot: Any
    bodies: Any
    spheres: Any
    lamps: Any
    maps: Any
    ranges: Any
    pool: Any
    taken: Any
    glows: Any
    grid: Any
    patch_light: Any
    tiles: Any
    blocks: Any
    film: Any
    normals: Any
    nodes: Any
    area: Any
    set_up: Any
    bundle: Any
    queue: Any
    square: Any
    spare: Any  # One run of pixels.


def _draw_rows(
    defaults: NDArray[np.float64],
    places: NDArray[np.int64],
    given: NDArray[np.float64],
    arrays: tuple[Any, ...],
    images: NDArray[np.uint8],
    masks: NDArray[np.uint8],
    depths: NDArray[np.float32],
    normals: NDArray[np.float32],
    flows: NDArray[np.float32],
    motions: NDArray[np.float32],
    is_drawn: NDArray[np.bool_],
    scratch: tuple[Any, ...],
) -> None:
    """Draw the rows that are not yet drawn. Between two barriers, no step reads what another writes."""
    desk = _Desk(*scratch)
    stock = Stock(bare(arrays[0]), bare(arrays[1]), bare(arrays[2]), bare(arrays[3]), bare(arrays[4]))
    stage = Stage(stock, bare(desk.shot), bare(desk.bodies), bare(desk.spheres), bare(desk.lamps))
    pool = Pool(bare(desk.pool), desk.pool.size, bare(desk.taken), bare(desk.area))
    shadows = Shadows(bare(desk.maps), bare(desk.ranges), pool.values)
    lighting = Lighting(shadows, Glows(bare(desk.glows), bare(desk.grid), bare(desk.patch_light)))
    table, set_up, bundle, nodes = bare(desk.table), bare(desk.set_up), bare(desk.bundle), bare(desk.nodes)
    queue, square = bare(desk.queue), bare(desk.square)
    foreground = Foreground(bare(desk.tiles), desk.blocks, bare(desk.film), bare(desk.normals))
    height, width, row = images.shape[1], images.shape[2] // 3, -1
    for thing in range(member(), len(defaults), members()):
        for column in range(defaults.shape[1]):
            table[thing, column] = defaults[thing, column]
    while True:
        row = next_row(row)
        if row >= len(images):
            return
        if is_drawn[row]:
            continue
        if takes_turn():
            for column in range(len(places)):
                table[places[column, 0], places[column, 1]] = given[column, row]
            set_stage(table, height, width, stage)
            remove_unreached(stage, height, width, bundle)
            find_screens(stage)
            pool.taken[0, 0] = 0
        barrier()
        if has_indirect_light(stage.shot) and takes_turn():
            start_glows(stage, shadows, lighting.glows, bundle)
        draw_shadow_maps(stage, shadows, pool, set_up)
        rasterise(stage, height, width, foreground, set_up)
        barrier()
        if has_overflowed(pool):
            assert pool.length < POOL_LINES * WIDTH
            wipe(foreground)
            continue
        if has_indirect_light(stage.shot) and takes_turn():
            finish_glows(stage, shadows, lighting.glows, bundle)
        barrier()
        shade_nodes(stage, lighting, height, width, nodes, bundle)
        barrier()
        find_bends(stage, height, width, nodes)
        # Each step reads the row of blocks below its own. A lone member keeps them close, so that they share the cache.
        step = len(desk.blocks) + 2 if members() > 1 else 1
        for top in range(0, len(desk.blocks) + 2, step):
            shade_centres(stage, lighting, foreground, (top, top + step), queue, bundle)
            barrier()
            shade_between(stage, lighting, foreground, (top - 1, top + step - 1), queue, bundle)
            barrier()
            finished = top - 2, top + step - 2
            develop(stage, lighting, foreground, finished, nodes, square, bundle, images[row], bare(desk.spare))
        if masks.shape[1]:
            fill_mask(foreground, height, width, bare(masks[row]))
        if depths.shape[1] or normals.shape[1]:
            fill_depth_and_normal(stage, height, width, foreground, depths[row], normals[row], bundle)
        if flows.shape[1]:
            fill_flow(stage.shot, foreground, bare(motions[row]), height, width, bare(flows[row]), bundle)
        barrier()
        wipe(foreground)
        if member() == 0:
            is_drawn[row] = True


@lru_cache(maxsize=4)
def _plan(height: int, width: int) -> Plan:
    rows, columns = (2 * padded_width(side) // BLOCK + 1 for side in (height, width))
    cell_rows, cell_columns = rows * WIDTH + 2 * MARGIN_ROWS, columns * WIDTH + 2 * MARGIN_COLUMNS
    node_rows, node_columns = (padded_width(padded_width(side) // SIDE + 1) for side in (height, width))
    desk = _Desk(
        table=Scratch(DEFAULTS.shape, np.float64),
        shot=Scratch((1, SHOT.size)),
        bodies=Scratch((MOST_OBJECTS + 1, BODY.size)),
        spheres=Scratch((1, SPHERES.size)),
        lamps=Scratch((MOST_LAMPS, LAMP.size)),
        maps=Scratch((MOST_MAPS, MAP.size)),
        ranges=Scratch((MOST_LAMPS * MOST_OBJECTS, MAP_RANGE.size)),
        pool=Scratch((POOL_LINES, WIDTH), elastic=True),
        taken=Scratch((1, 1), np.int64),
        glows=Scratch((MOST_OBJECTS + 1, GLOW.size)),
        grid=Scratch((1, GRID.size)),
        patch_light=Scratch((1, PATCH_ROWS * WIDTH * PATCH_LIGHT.size)),
        tiles=Scratch((rows * columns * (BLOCK // SIDE) ** 2 + 1, TILE.size)),  # A gather reads beyond its place.
        blocks=Scratch((rows, columns), np.int64),
        film=Scratch((cell_rows * CELL_ROWS, cell_columns)),
        normals=Scratch((cell_rows, cell_columns)),
        nodes=Scratch((node_rows * NODES.size, node_columns + WIDTH)),
        area=Scratch((1, AREA.size), np.int64, per_member=True),
        set_up=Scratch((1, SET_UP.size), per_member=True),
        bundle=Scratch((PACKETS, PACKET.size), per_member=True),
        queue=Scratch((1, QUEUE.size), per_member=True),
        square=Scratch((WIDTH, SQUARE_ROW.size), per_member=True),
        spare=Scratch((1, 3 * WIDTH), np.uint8, per_member=True),
    )
    return Plan(*desk)


_DESK_TYPES = ", ".join(f"{np.dtype(part.dtype)}[:, ::1]" for part in _plan(WIDTH, WIDTH).parts)
KERNEL = Kernel(
    "the studio renderer",
    _draw_rows,
    "void(f8[:, ::1], i8[:, ::1], f8[:, ::1], Tuple((f4[:, ::1], f8[:, ::1], f8[:, ::1], f8[:, ::1], f4[:, ::1])),"
    " u1[:, :, ::1], u1[:, :, ::1], f4[:, :, ::1], f4[:, :, ::1], f4[:, :, ::1], f4[:, :, ::1], b1[::1],"
    f" Tuple(({_DESK_TYPES})))",
    team=Team(16),
)


def draw(
    on: Device,
    defaults: NDArray[np.float64],
    places: NDArray[np.int64],
    given: NDArray[np.float64],
    stock: Stock,
    motions: NDArray[np.float32],
    out: Mapping[str, Array],
) -> None:
    """Draw a batch. Each row of `given` is an input's values, and that of `places` is its place in the defaults."""
    count, height, width, _ = out["image"].shape
    layers = [
        out[key].reshape(count, height, -1) if key in out else np.empty((count, 0, 0), kind)
        for key, kind in _LAYERS.items()
    ]
    arguments = defaults, places, given, on.kept(*stock), *layers, motions, on.zeros((count,), np.bool_)
    on.run(KERNEL, count, arguments, _plan(height, width))
