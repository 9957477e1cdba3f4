"""The colours of the objects' samples.

The samples at pixels' centres are shaded first. Each other sample is the mean of the two centres that it lies between.
It is shaded too if the light bends there, at an outline, on a texture, and where metal curves tightly.

A block's samples wait in a *queue*, one object after another, so that they fill whole packets.
"""

from typing import Any

from worldgen.compiling import device, inline

from ...kit.lanes import (
    WIDTH,
    Lanes,
    Plane,
    absolute,
    bits,
    gather,
    greatest,
    load,
    load_quads,
    maximum,
    minimum,
    prefetch,
    repeat,
    store,
    truncated,
    where,
)
from ...kit.records import record
from ...kit.teams import takes_turn
from ..preparing.stock import LEVEL
from .background import DARK
from .bundle import PACKET, PACKETS, lane_of, next_bit, put_camera_hit
from .foreground import (
    ALL_LINES,
    BLOCK,
    CELL_ROWS,
    FILM,
    UNTOUCHED,
    Foreground,
    Rows,
    clear_height,
    film_at,
    find_owners,
    in_pixels,
    owner_and_triangle,
    tile_at,
)
from .mirrors import differ_by
from .raster import SIDE, TILE, columns_of_tile, rows_of_tile
from .shading import Lighting, shade
from .stage import BODY, SHOT, Stage, camera_direction
from .surfaces import fetch_triangles

# One row. For each of a cell's four samples, `wanted` has the block's cells: an owner to be shaded, or else 0.
# A place in the queue holds `y * BLOCK + x` of a sample in its block.
QUEUE = record(wanted=4 * WIDTH * WIDTH, places=3 * WIDTH * WIDTH + WIDTH)

# Second differences, over the root of the light, up to which a mean serves: along an axis, and along a diagonal. Each
# moves a pixel by two or three levels.
_SMOOTH, _SMOOTH_ASLANT = 0.2, 0.3
_TIGHT = 0.2  # In radians: the turn of metal's normal between two centres that a whole highlight can hide in.
_UNKNOWN = 1e15  # The bend at a centre that lacks a neighbour on the same object.


@inline
def _wanted_at(sample: int, line: int) -> int:
    return int(QUEUE.wanted + (sample * WIDTH + line) * WIDTH)


@inline
def _line_up(queue: Plane, first: int, end: int, lines: int) -> int:
    """Queue the wanted among the cells' samples `first` to `end`, by squares of 4x4 cells. Gives their count."""
    owners, count = repeat(0.0), 0
    for at in range(_wanted_at(first, 0), _wanted_at(end, 0), WIDTH):
        owners = maximum(owners, load(queue, 0, at))
    while bits(owners > 0.0):
        owner, owners = greatest(owners), repeat(0.0)
        for top in range(0, WIDTH, SIDE):
            for step in range(0, WIDTH if lines >> top & 15 else 0, SIDE):
                left = WIDTH - SIDE - step if top & SIDE else step  # To and fro, so each square touches the last.
                for sample in range(first, end):
                    wanted = load_quads(queue, 0, _wanted_at(sample, top) + left, WIDTH)
                    owners = maximum(owners, where(wanted < owner, wanted, 0.0))
                    own, corner = bits(wanted == owner), (2 * top + (sample >> 1)) * BLOCK + 2 * left + (sample & 1)
                    if own == ALL_LINES:
                        store(queue, 0, QUEUE.places + count, (rows_of_tile() * BLOCK + columns_of_tile()) * 2 + corner)
                        own, count = 0, count + WIDTH
                    while own:
                        lane, own = next_bit(own)
                        queue[0, QUEUE.places + count] = corner + 2 * ((lane >> 2) * BLOCK + (lane & 3))
                        count += 1
    if count:  # The last packet's spare lanes repeat the last sample.
        store(queue, 0, QUEUE.places + count, repeat(queue[0, QUEUE.places + count - 1]))
    return count


@inline
def _put_samples(
    shot: Plane, foreground: Foreground, top: int, left: int, places: Lanes, bundle: Plane, packet: int
) -> None:
    y = truncated(places * (1 / BLOCK))
    x = places - y * BLOCK
    row, column = truncated(y * (1 / SIDE)), truncated(x * (1 / SIDE))
    tile, lane = row * tile_at(foreground, SIDE, 0) + column, (y - row * SIDE) * SIDE + (x - column * SIDE)
    first = tile_at(foreground, top, left)
    nearness = gather(foreground.tiles, first, TILE.nearness, tile, TILE.size, lane)[0]
    owner, triangle = owner_and_triangle(gather(foreground.tiles, first, TILE.other, tile, TILE.size, lane)[0])
    direction = camera_direction(shot, in_pixels(x + left), in_pixels(y + top))
    put_camera_hit(shot, bundle, packet, direction, 1.0 / nearness, owner, 0.5)
    store(bundle, packet, PACKET.triangle, triangle)


@device
def _shade_wanted(
    stage: Stage,
    lighting: Lighting,
    foreground: Foreground,
    row: int,
    column: int,
    first: int,
    end: int,
    queue: Plane,
    bundle: Plane,
) -> None:
    """Shade onto the film a block's wanted samples, among those numbered `first` to `end` in each cell."""
    top, left, count = row * BLOCK, column * BLOCK, _line_up(queue, first, end, foreground.blocks[row, column])
    film = foreground.film
    for start in range(0, count, PACKETS * WIDTH):
        taken = min(count - start, PACKETS * WIDTH)
        packets = (taken + WIDTH - 1) // WIDTH
        for packet in range(packets):
            places = load(queue, 0, QUEUE.places + start + packet * WIDTH)
            _put_samples(stage.shot, foreground, top, left, places, bundle, packet)
            fetch_triangles(stage, bundle, packet)
        shade(stage, lighting, bundle, (1 << packets) - 1)
        for number in range(taken):
            place = int(queue[0, QUEUE.places + start + number])
            at, cell = film_at(top + place // BLOCK, left + (place & BLOCK - 1))
            packet, lane = number // WIDTH, number & WIDTH - 1
            film[at, cell], film[at + 1, cell], film[at + 2, cell] = lane_of(bundle, packet, PACKET.seen, lane)
            if first == 0:
                foreground.normals[at // CELL_ROWS, cell] = bundle[packet, PACKET.first_normal + lane]


@device
def shade_centres(
    stage: Stage, lighting: Lighting, foreground: Foreground, rows: Rows, queue: Plane, bundle: Plane
) -> None:
    """Find the owners of all samples, and the colours of the centres."""
    blocks, clear = foreground.blocks, clear_height(stage)
    for row in range(max(rows[0], 0), min(rows[1], len(blocks))):
        for column in range(blocks.shape[1]):
            if blocks[row, column] == UNTOUCHED or not takes_turn():
                continue
            find_owners(stage.shot, foreground, row, column, clear)
            if blocks[row, column] & ALL_LINES:
                at, cell = film_at(row * BLOCK, column * BLOCK)
                for line in range(WIDTH):
                    store(
                        queue, 0, _wanted_at(0, line), load(foreground.film, at + line * CELL_ROWS + FILM.owner, cell)
                    )
                for line in range(WIDTH * CELL_ROWS):  # They arrive while the centres are shaded.
                    prefetch(foreground.film, at + line, cell)
                _shade_wanted(stage, lighting, foreground, row, column, 0, 1, queue, bundle)


@inline
def _four(film: Plane, at: int, cell: int, down: int, right: int) -> tuple[Lanes, Lanes, Lanes, Lanes]:
    """A field of four centres in a line, of which this is the second."""
    step = down * CELL_ROWS
    a, b = load(film, at - step, cell - right), load(film, at, cell)
    return a, b, load(film, at + step, cell + right), load(film, at + 2 * step, cell + 2 * right)


@device
def _textured_and_metal(stage: Stage) -> tuple[int, int]:
    """The objects of each kind, as bits."""
    textured, metal, remaining = 0, 0, int(stage.shot[0, SHOT.objects])
    while remaining:
        place, remaining = next_bit(remaining)
        levels, level = stage.stock.levels, int(stage.bodies[place + 1, BODY.level])
        has_uvs = max(levels[level, LEVEL.uvs], levels[level, LEVEL.cuts]) > 0
        textured |= (has_uvs or stage.bodies[place + 1, BODY.texture] > 0.0) << place
        metal |= (stage.bodies[place + 1, BODY.mirror] > 0.0) << place
    return textured, metal


@inline
def _is_among(owners: Lanes, objects: int) -> Any:
    found = owners < 0.0
    while objects:
        place, objects = next_bit(objects)
        found = found | (owners == place + 1)
    return found


@inline
def _interpolate(foreground: Foreground, at: int, cell: int, sample: int, textured: int, metal: int) -> Lanes:
    """Fill in one sample of each of sixteen cells. Gives its owner where it must be shaded instead, or else 0.

    The sample lies between the centres b and c, of a line a, b, c, d. An edge there bends the light at both, so the
    lesser of their second differences counts.
    """
    film, own, down, right = foreground.film, at + sample * FILM.size, sample >> 1, sample & 1
    owners = load(film, own + FILM.owner, cell)
    a, b, c, d = _four(film, at + FILM.owner, cell, down, right)
    before, after = where(a == owners, 0.0, _UNKNOWN), where(d == owners, 0.0, _UNKNOWN)
    excess = absolute(b - owners) + absolute(c - owners)  # Positive where the mean will not serve.
    allowed = repeat(_SMOOTH_ASLANT**2 if down & right else _SMOOTH**2)
    for channel in range(3):
        a, b, c, d = _four(film, at + FILM.colour + channel, cell, down, right)
        mean, step = (b + c) * 0.5, c - b
        bend = minimum(absolute(a - b + step) + before, absolute(d - c - step) + after)
        excess = maximum(bend * bend - (mean + DARK) * allowed, excess)
        store(film, own + FILM.colour + channel, cell, where(owners > 0.0, mean, 0.0))
    if metal:
        normals, row = foreground.normals, at // CELL_ROWS
        curves = differ_by(load(normals, row, cell), load(normals, row + down, cell + right), _TIGHT)
        excess = where(_is_among(owners, metal) & curves, 1.0, excess)
    if textured:
        excess = where(_is_among(owners, textured), 1.0, excess)
    return where(excess > 0.0, owners, 0.0)


@device
def shade_between(
    stage: Stage, lighting: Lighting, foreground: Foreground, rows: Rows, queue: Plane, bundle: Plane
) -> None:
    """Colour the samples between the centres."""
    blocks, (textured, metal) = foreground.blocks, _textured_and_metal(stage)
    for row in range(max(rows[0], 0), min(rows[1], len(blocks))):
        for column in range(blocks.shape[1]):
            lines = blocks[row, column] & ALL_LINES
            if not lines or not takes_turn():
                continue
            at, cell = film_at(row * BLOCK, column * BLOCK)
            for line in range(WIDTH):
                for sample in range(1, 4):
                    wanted = repeat(0.0)
                    if lines >> line & 1:
                        wanted = _interpolate(foreground, at + line * CELL_ROWS, cell, sample, textured, metal)
                    store(queue, 0, _wanted_at(sample, line), wanted)
            _shade_wanted(stage, lighting, foreground, row, column, 1, 4, queue, bundle)
