"""Filter the objects' samples into pixels, lay them over the background, and show the light as sRGB."""

import numpy as np
from numpy.typing import NDArray

from worldgen.compiling import device, inline

from ...kit.antialiasing import SAMPLES
from ...kit.bare import bare
from ...kit.colour import srgb
from ...kit.lanes import WIDTH, Lanes, Plane, bits, load, minimum, repeat, store, store_pixels, trailing_zeros
from ...kit.teams import takes_turn
from ...kit.vectors import Vector, along, load_vector, store_vector
from .background import NODES, SQUARE_ROW, around_band, rough_tiles, shade_pixels, within_band
from .foreground import CELL_ROWS, FILM, Foreground, Rows, film_at, lines_near_objects
from .raster import SIDE
from .shading import Lighting
from .stage import Stage

# The weights of samples at 0, 1/2 and 1 pixel from a pixel's centre, along each axis: Cycles' Blackman-Harris window.
_CENTRE, _BORDER, _BEYOND = 0.43, 0.25, 0.035
_OPAQUE = 0.99999  # The coverage of a pixel whose samples all show objects, less what rounding may take.


@inline
def _weighted(a: Lanes, b: Lanes, c: Lanes, d: Lanes, e: Lanes) -> Lanes:
    return (a + e) * _BEYOND + (b + d) * _BORDER + c * _CENTRE


@inline
def _across(film: Plane, at: int, cell: int, is_owner: bool) -> Lanes:
    """Filter a field along a row of samples, for sixteen pixels. Owners give the coverage."""
    a, b, c = load(film, at, cell), load(film, at + FILM.size, cell), load(film, at, cell + 1)
    d, e = load(film, at + FILM.size, cell + 1), load(film, at, cell + 2)
    if is_owner:
        return _weighted(minimum(a, 1.0), minimum(b, 1.0), minimum(c, 1.0), minimum(d, 1.0), minimum(e, 1.0))
    return _weighted(a, b, c, d, e)


@inline
def _filter(film: Plane, top: int, left: int, lines: int, field: int, is_owner: bool, square: Plane) -> None:
    """Put a field of the objects into the square, from the first of these lines to the last."""
    line = trailing_zeros(lines)
    (at, cell), half = film_at(2 * (top + line), 2 * left), CELL_ROWS // 2
    at += field
    a, b = _across(film, at, cell, is_owner), _across(film, at + half, cell, is_owner)
    c = _across(film, at + 2 * half, cell, is_owner)
    while lines >> line:
        d, e = _across(film, at + 3 * half, cell, is_owner), _across(film, at + 4 * half, cell, is_owner)
        store(square, line, SQUARE_ROW.objects + field * WIDTH, _weighted(a, b, c, d, e))
        a, b, c, at, line = c, d, e, at + CELL_ROWS, line + 1


@inline
def _hidden_tiles(square: Plane, lines: int) -> int:
    """The tiles of the background that the objects cover wholly."""
    hidden = 0
    for top in range(0, WIDTH, SIDE):
        if lines >> top & 15 == 15:
            coverage = repeat(1.0)
            for line in range(top, top + SIDE):
                coverage = minimum(coverage, load(square, line, SQUARE_ROW.objects + FILM.owner * WIDTH))
            covered = bits(coverage > _OPAQUE)
            for tile in range(SIDE):
                hidden |= (covered >> SIDE * tile & 15 == 15) << top + tile
    return hidden


@inline
def _show(image: NDArray[np.uint8], width: int, y: int, left: int, levels: Vector, spare: NDArray[np.uint8]) -> None:
    if left + WIDTH <= width:
        store_pixels(image, y, 3 * left, levels)
    else:
        store_pixels(spare, 0, 0, levels)
        for byte in range(3 * (width - left)):
            image[y, 3 * left + byte] = spare[0, byte]


@device
def develop(
    stage: Stage,
    lighting: Lighting,
    foreground: Foreground,
    block_rows: Rows,
    nodes: Plane,
    square: Plane,
    bundle: Plane,
    image: NDArray[np.uint8],
    spare: NDArray[np.uint8],
) -> None:
    """Draw the pixels of some rows of blocks. The image's rows are flat, and `spare` is one run of pixels."""
    height, width, pixels = image.shape[0], image.shape[1] // 3, bare(image)
    for top in range(max(block_rows[0], 0) * WIDTH, min(block_rows[1] * WIDTH, height), WIDTH):
        rows = min(height - top, WIDTH)
        for left in range(0, width, WIDTH):
            if not takes_turn():
                continue
            bent, at_horizon = rough_tiles(nodes, top, left, rows, width - left)
            lines = lines_near_objects(foreground.blocks, top, left)
            # A band of tiles has four bits, both among tiles and among lines.
            rough = lines | bent | at_horizon
            for band in range(0, rows, SIDE):
                if rough >> band & 15:
                    sides = around_band(nodes, top + band, left, NODES.colour)
                    for line in range(SIDE):
                        store_vector(square, band + line, SQUARE_ROW.colour, within_band(sides, line))
                else:  # Its levels of sRGB are as smooth as its light.
                    sides = around_band(nodes, top + band, left, NODES.shown)
                    for line in range(min(rows - band, SIDE)):
                        _show(pixels, width, top + band + line, left, within_band(sides, line), spare)
            if not rough:
                continue
            if lines:
                for channel in range(3):
                    _filter(foreground.film, top, left, lines, FILM.colour + channel, False, square)
                _filter(foreground.film, top, left, lines, FILM.owner, True, square)
                in_sight = ~_hidden_tiles(square, lines)
                bent, at_horizon = bent & in_sight, at_horizon & in_sight
            for tiles, samples in (bent, 1), (at_horizon, len(SAMPLES)):
                if tiles:
                    shade_pixels(stage, lighting, top, left, tiles, samples, square, bundle)
            for line in range(rows):
                if rough >> (line & -SIDE) & 15:
                    light = load_vector(square, line, SQUARE_ROW.colour)
                    if lines >> line & 1:
                        coverage = load(square, line, SQUARE_ROW.objects + FILM.owner * WIDTH)
                        light = along(load_vector(square, line, SQUARE_ROW.objects), 1.0 - coverage, light)
                    _show(pixels, width, top + line, left, (srgb(light[0]), srgb(light[1]), srgb(light[2])), spare)
