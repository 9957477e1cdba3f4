"""The layer `flow`: the point at each pixel's centre, carried by the motion of the surface that it lies on."""

from worldgen.compiling import device, inline

from ...kit.lanes import (
    WIDTH,
    Lanes,
    Plane,
    bits,
    count_from,
    evens,
    greatest,
    load,
    load_quads,
    rearrangement,
    repeat,
    store,
    where,
)
from ...kit.teams import takes_turn
from ...kit.vectors import vector_at
from ..poses import MOTION
from .foreground import FILM, Foreground, film_at, lines_near_objects, tile_at
from .ground import hit_ground
from .raster import SIDE, TILE
from .stage import GROUND, MISS, SHOT, camera_direction

_NEAREST = 1e-6  # The least share of its depth that a point may keep. Any nearer, it counts as behind the camera.
_shifted = rearrangement([*range(1, WIDTH), WIDTH])
_first_pairs, _last_pairs = (
    rearrangement(start + lane // 2 + WIDTH * (lane % 2) for lane in range(WIDTH)) for start in (0, WIDTH // 2)
)


@inline
def _nearness_of_objects(foreground: Foreground, y: int, left: int) -> Lanes:
    """At the centres of a run of pixels. Where the film shows no object, it may be anything."""
    tiles, tile, step = foreground.tiles, tile_at(foreground, 2 * y + 2, 2 * left), WIDTH // SIDE
    column = TILE.nearness + (2 * y + 2 & 3) * SIDE
    first, second = load_quads(tiles, tile, column, TILE.size), load_quads(tiles, tile + step, column, TILE.size)
    return _shifted(evens(first, second), load_quads(tiles, tile + 2 * step, column, TILE.size))


@inline
def _added(motions: Plane, owner: int, row: int, x: Lanes, y: Lanes, nearness: Lanes) -> Lanes:
    across = x * motions[owner, row] + (y * motions[owner, row + 1] + motions[owner, row + 2])
    return across + nearness * motions[owner, row + 3]


@inline
def _carried(motions: Plane, owner: int, x: Lanes, y: Lanes, nearness: Lanes) -> tuple[Lanes, Lanes]:
    deeper = _added(motions, owner, MOTION.z, x, y, nearness)
    is_ahead, inverse = (nearness > 0.0) & (deeper > _NEAREST - 1.0), 1.0 / (deeper + 1.0)
    right = (_added(motions, owner, MOTION.x, x, y, nearness) - x * deeper) * inverse
    down = (_added(motions, owner, MOTION.y, x, y, nearness) - y * deeper) * inverse
    return where(is_ahead, right + 0.0, 0.0), where(is_ahead, down + 0.0, 0.0)  # Every zero gets the same sign.


@inline
def _flow_of_run(
    shot: Plane, foreground: Foreground, motions: Plane, line: int, left: int, has_objects: bool
) -> tuple[Lanes, Lanes]:
    right = down = repeat(0.0)
    x, y = count_from(left + 0.5), repeat(line + 0.5)
    from_middle = x - shot[0, SHOT.middle], y - shot[0, SHOT.middle + 1]
    if motions[GROUND, MOTION.moves]:
        depth = hit_ground(shot, vector_at(shot, 0, SHOT.eye), camera_direction(shot, x, y))
        right, down = _carried(motions, GROUND, from_middle[0], from_middle[1], where(depth < MISS, 1.0 / depth, 0.0))
    if has_objects:
        at, cell = film_at(2 * line + 2, 2 * left + 2)
        owners = load(foreground.film, at + FILM.owner, cell)
        while bits(owners > 0.0):
            owner = greatest(owners)
            is_own, nearness = owners == owner, _nearness_of_objects(foreground, line, left)
            own = _carried(motions, int(owner), from_middle[0], from_middle[1], nearness)
            right, down, owners = where(is_own, own[0], right), where(is_own, own[1], down), where(is_own, 0.0, owners)
    return right, down


@device
def fill_flow(
    shot: Plane, foreground: Foreground, motions: Plane, height: int, width: int, flow: Plane, spare: Plane
) -> None:
    """Fill every value of `flow`, whose rows are flat. `spare` has room for a run."""
    for line in range(height):
        if not takes_turn():
            continue
        for left in range(0, width, WIDTH):
            has_objects = lines_near_objects(foreground.blocks, line, left) >> line % WIDTH & 1 != 0
            right, down = _flow_of_run(shot, foreground, motions, line, left, has_objects)
            if left + WIDTH <= width:
                store(flow, line, 2 * left, _first_pairs(right, down))
                store(flow, line, 2 * left + WIDTH, _last_pairs(right, down))
            else:
                store(spare, 0, 0, _first_pairs(right, down))
                store(spare, 0, WIDTH, _last_pairs(right, down))
                for column in range(2 * (width - left)):
                    flow[line, 2 * left + column] = spare[0, column]
