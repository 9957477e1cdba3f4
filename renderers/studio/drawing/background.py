"""The ground and the sky, in *squares* of 16x16 pixels.

Most of the ground is smooth. So it is first shaded at *nodes*, four pixels apart, with beams that wide, which nothing
slips between. A tile of 4x4 pixels is interpolated from its corners unless the nodes around it bend. Then each of its
pixels is shaded, and eight times over where the ground meets the sky. A node's beam makes every edge look soft, so the
node also keeps how sharp the edge is that it lies on, and a slighter bend counts at a sharp one. Nodes are
sharpened by as much as their beams and the interpolation blur them.
"""

from typing import Any

from worldgen.compiling import device, inline

from ...kit.antialiasing import SAMPLES
from ...kit.bare import row_length
from ...kit.colour import mix, srgb
from ...kit.lanes import (
    WIDTH,
    Lanes,
    Plane,
    absolute,
    bits,
    constant,
    count_from,
    inverse_root,
    load,
    load_quads,
    maximum,
    positive,
    rearrangement,
    repeat,
    store,
    store_quads,
    where,
)
from ...kit.records import record
from ...kit.teams import member, members, takes_turn
from ...kit.vectors import Vector, scaled, store_vector, vector_at
from ..preparing.stock import MIPMAP, PICTURE
from .bundle import PACKET, next_bit, put_camera_hit
from .ground import hit_ground
from .raster import SIDE, columns_of_tile, rows_of_tile
from .screens import before_screens
from .shading import Lighting, shade
from .stage import BODY, GROUND, MISS, SHOT, Stage, camera_direction
from .textures import read_picture

# The rows that each row of nodes has. The first node is in column 1.
NODES = record(shaded=3, colour=3, shown=3, sky=1, edge=1, bend=1)
SQUARE_ROW = record(colour=3 * WIDTH, objects=4 * WIDTH)  # The objects have a colour and a coverage.

_SMOOTH = 0.055  # A second difference, over the root of the light, that moves a pixel by less than a level.
_SMOOTH_IF_SOFT = 0.26  # The mean of those at a tile's corners, where no sharp edge can hide between them.
_SHARPENING = 0.16  # Of its second differences, taken from a node: half the variance of its blur, in nodes.
DARK = 0.002  # Added to the light under that root, since sRGB is straight near black.
_AT_HORIZON = 1e9

_left_nodes, _right_nodes = (rearrangement(lane // SIDE + shift for lane in range(WIDTH)) for shift in range(2))
_between_nodes = constant((lane % SIDE + 0.5) / SIDE for lane in range(WIDTH))


@device
def _backdrop(stage: Stage, wanted: Any, x: Lanes, y: Lanes) -> Vector:
    """The backdrop's picture, which is centred and just covers the image."""
    shot, picture = stage.shot, int(stage.shot[0, SHOT.backdrop])
    first = int(stage.stock.pictures[picture, PICTURE.first_mipmap])
    width, height = stage.stock.mipmaps[first, MIPMAP.width], stage.stock.mipmaps[first, MIPMAP.height]
    texels = 0.5 * min(width / shot[0, SHOT.middle], height / shot[0, SHOT.middle + 1])  # In a pixel.
    u, v = (x - shot[0, SHOT.middle]) * (texels / width), (y - shot[0, SHOT.middle + 1]) * (texels / height)
    # A texture would go on into its opposite side.
    u_end, v_end, zero = 0.5 - 0.5 * max(texels, 1.0) / width, 0.5 - 0.5 * max(texels, 1.0) / height, repeat(0.0)
    u, v = 0.5 - maximum(0.0 - maximum(u, -u_end), -u_end), 0.5 - maximum(0.0 - maximum(v, -v_end), -v_end)
    return read_picture(
        stage.stock, picture, wanted, u, v, (zero + texels / width, zero, zero), (zero, zero + texels / height, zero)
    )


@inline
def _look(stage: Stage, bundle: Plane, packet: int, x: Lanes, y: Lanes, pixels: float) -> Any:
    """Start rays through positions in the image. Returns the mask of those that see the sky."""
    shot, direction = stage.shot, camera_direction(stage.shot, x, y)
    depth = hit_ground(shot, vector_at(shot, 0, SHOT.eye), direction)
    if shot[0, SHOT.screens]:
        depth = before_screens(stage, direction, depth, max(pixels, 1.0))
    put_camera_hit(shot, bundle, packet, direction, depth, GROUND, pixels)
    return depth >= MISS


@inline
def _tiles_within(columns: int, rows: int) -> int:
    """The packets of a bundle that start within so many columns and rows."""
    in_row = (1 << min((columns + SIDE - 1) // SIDE, SIDE)) - 1
    return int(in_row * 0x1111 & (1 << SIDE * min((rows + SIDE - 1) // SIDE, SIDE)) - 1)


@inline
def _second_differences(nodes: Plane, row: int, column: int, rows: int, inner: Any, field: int) -> tuple[Lanes, Lanes]:
    """The sum of the two, along rows and along columns, and the sum of their sizes."""
    at = row * NODES.size + field
    twice, down = load(nodes, at, column) * 2.0, repeat(0.0)
    across = where(inner, load(nodes, at, column - 1) + load(nodes, at, column + 1) - twice, 0.0)
    if 0 < row < rows - 1:
        down = load(nodes, at - NODES.size, column) + load(nodes, at + NODES.size, column) - twice
    return across + down, absolute(across) + absolute(down)


@inline
def _nodes_along(pixels: int) -> int:
    return (pixels + SIDE - 1) // SIDE + 1


@device
def shade_nodes(stage: Stage, lighting: Lighting, height: int, width: int, nodes: Plane, bundle: Plane) -> None:
    rows, columns, step = _nodes_along(height), _nodes_along(width), NODES.size * row_length(nodes)
    for top in range(0, rows, WIDTH):
        for left in range(0, columns, WIDTH):
            if not takes_turn():
                continue
            remaining = active = _tiles_within(columns - left, rows - top)
            while remaining:
                packet, remaining = next_bit(remaining)
                column, row = left + (packet & 3) * SIDE, top + (packet >> 2) * SIDE
                sky = _look(
                    stage, bundle, packet, (columns_of_tile() + column) * SIDE, (rows_of_tile() + row) * SIDE, SIDE
                )
                store_quads(nodes, row * NODES.size + NODES.sky, column + 1, step, where(sky, 1.0, 0.0))
            shade(stage, lighting, bundle, active)
            while active:
                packet, active = next_bit(active)
                column, row = left + (packet & 3) * SIDE, top + (packet >> 2) * SIDE
                for channel in range(3):
                    light = load(bundle, packet, PACKET.seen + channel * WIDTH)
                    store_quads(nodes, row * NODES.size + NODES.shaded + channel, column + 1, step, light)
                # The foot of a screen's shadow is traced, and has no measure of its sharpness.
                edge = repeat(1.0) if stage.shot[0, SHOT.screens] else load(bundle, packet, PACKET.edge)
                store_quads(nodes, row * NODES.size + NODES.edge, column + 1, step, edge)


@device
def find_bends(stage: Stage, height: int, width: int, nodes: Plane) -> None:
    """Fill in the rest of the shaded nodes: their sharpened colours, as light and as sRGB, and the bend at each."""
    rows, columns = _nodes_along(height), _nodes_along(width)
    # Nodes tell nothing of what lies between them on a picture or in a mirror.
    on_ground = 1.0 if stage.bodies[GROUND, BODY.texture] else 0.0
    on_ground = _AT_HORIZON if stage.bodies[GROUND, BODY.mirror] else on_ground
    on_sky = 1.0 if stage.shot[0, SHOT.backdrop] else 0.0
    for row in range(member(), rows, members()):
        for column in range(1, columns + 1, WIDTH):
            inner = (count_from(column) > 1.0) & (count_from(column) < columns)
            bend = where(load(nodes, row * NODES.size + NODES.sky, column) > 0.0, on_sky, on_ground)
            bend = where(_second_differences(nodes, row, column, rows, inner, NODES.sky)[1] > 0.0, _AT_HORIZON, bend)
            for channel in range(3):
                light = load(nodes, row * NODES.size + NODES.shaded + channel, column)
                blur, size = _second_differences(nodes, row, column, rows, inner, NODES.shaded + channel)
                bend = maximum(size * inverse_root(light + DARK), bend)
                light = positive(light - blur * _SHARPENING)
                store(nodes, row * NODES.size + NODES.colour + channel, column, light)
                store(nodes, row * NODES.size + NODES.shown + channel, column, srgb(light))
            store(nodes, row * NODES.size + NODES.bend, column, bend)


@inline
def _along_nodes(nodes: Plane, at: int, column: int) -> Vector:
    red, green, blue = load(nodes, at, column), load(nodes, at + 1, column), load(nodes, at + 2, column)
    left = _left_nodes(red, red), _left_nodes(green, green), _left_nodes(blue, blue)
    return mix(left, (_right_nodes(red, red), _right_nodes(green, green), _right_nodes(blue, blue)), _between_nodes())


@device
def shade_pixels(
    stage: Stage, lighting: Lighting, top: int, left: int, active: int, samples: int, square: Plane, bundle: Plane
) -> None:
    step = row_length(square)
    for sample in range(samples):
        remaining = active
        while remaining:
            packet, remaining = next_bit(remaining)
            x, y = (
                columns_of_tile() + (left + (packet & 3) * SIDE + 0.5),
                rows_of_tile() + (top + (packet >> 2) * SIDE + 0.5),
            )
            aside, lower = (
                (SAMPLES[sample, 0] * 1.3 - 0.65, SAMPLES[sample, 1] * 1.3 - 0.65) if samples > 1 else (0.0, 0.0)
            )
            sky = _look(stage, bundle, packet, x + aside, y + lower, 1.0 if samples == 1 else 0.5)
            if stage.shot[0, SHOT.backdrop] and bits(sky):
                weight = where(sky, 0.0, 1.0)
                store_vector(bundle, packet, PACKET.weight, (weight, weight, weight))
                store_vector(bundle, packet, PACKET.seen, scaled(_backdrop(stage, sky, x, y), 1.0 - weight))
        shade(stage, lighting, bundle, active)
        remaining = active
        while remaining:
            packet, remaining = next_bit(remaining)
            for channel in range(3):
                row, column = (packet >> 2) * SIDE, channel * WIDTH + (packet & 3) * SIDE
                light = load(bundle, packet, PACKET.seen + channel * WIDTH) * (1.0 / samples)
                store_quads(
                    square, row, column, step, light + load_quads(square, row, column, step) if sample else light
                )


@inline
def around_band(nodes: Plane, top: int, left: int, field: int) -> tuple[Vector, Vector]:
    """A colour along the upper and the lower side of a *band*, which is the four tiles that start at this pixel."""
    at, column = top // SIDE * NODES.size + field, left // SIDE + 1
    return _along_nodes(nodes, at, column), _along_nodes(nodes, at + NODES.size, column)


@inline
def within_band(sides: tuple[Vector, Vector], line: int) -> Vector:
    return mix(sides[0], sides[1], repeat((line + 0.5) / SIDE))


@inline
def _at_corners(nodes: Plane, top: int, left: int, field: int) -> tuple[Lanes, Lanes, Lanes, Lanes]:
    """A field at the four corners of each tile of the square at this pixel."""
    at, column, step = top // SIDE * NODES.size + field, left // SIDE + 1, NODES.size * row_length(nodes)
    upper, below = (load_quads(nodes, at, column, step), load_quads(nodes, at, column + 1, step)), at + NODES.size
    return upper[0], upper[1], load_quads(nodes, below, column, step), load_quads(nodes, below, column + 1, step)


@inline
def rough_tiles(nodes: Plane, top: int, left: int, rows: int, columns: int) -> tuple[int, int]:
    """The tiles that bend in the square at this pixel, and those at a horizon. So many rows and columns remain."""
    a, b, c, d = _at_corners(nodes, top, left, NODES.edge)
    sharpness = maximum(maximum(a, b), maximum(c, d))
    a, b, c, d = _at_corners(nodes, top, left, NODES.bend)
    bend = maximum(maximum(a, b), maximum(c, d))
    bends = (bend * sharpness * sharpness > _SMOOTH) | (a + b + c + d > 4.0 * _SMOOTH_IF_SOFT)
    within = _tiles_within(columns, rows)
    at_horizon = bits(bend >= _AT_HORIZON) & within
    return bits(bends) & within & ~at_horizon, at_horizon
