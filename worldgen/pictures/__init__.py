"""Labelled pictures of data sets. A *traversal* varies one factor of one row, and holds all else, pixel noise too."""

import math
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFont

from .. import rng
from ..spec.scene import SECTIONS

if TYPE_CHECKING:
    from ..datasets import Dataset

_SIDE, _LARGEST_SIDE = 128, 256  # Of an image on the page, in pixels.
_GAP, _LINE = 8, 14
_STEPS, _FRAMES = 10, 30  # The most values in a still traversal, and the frames of a moving one.
_INK, _FAINT = (20, 20, 20), (105, 105, 105)


class _Tile(NamedTuple):
    image: NDArray[np.uint8]
    caption: list[tuple[str, str]]  # Lines of a name on the left and a value on the right.


def spread_rows(length: int, count: int, seed: int) -> list[int]:
    """One row from each of `count` equal parts, because the first rows of a grid are all alike."""
    count = min(count, length)
    words = rng.Streams(rng.checked_seed(seed), {"kind": "preview"}, ["row"]).words(np.arange(count))[:, 0].tolist()
    starts = [length * part // count for part in range(count + 1)]
    return [start + word % (end - start) for start, end, word in zip(starts, starts[1:], words, strict=False)]


def contact_sheet(data: "Dataset", rows: Sequence[int]) -> Image.Image:
    origin = data._manifest.origin
    tiles = []
    for row in map(data.__getitem__, rows):
        values = _values_of(data, row)
        caption = [(name, _text(value, origin["labels"].get(name))) for name, value in values.items()]
        tiles.append(_Tile(_shrunk(row["image"]), [("row", str(row["index"])), *caption]))
    return _page(f"{origin['spec']['name']}: {origin['recipe']['kind']}, seed {origin['seed']}", _wrapped(tiles, 8))


def traversal_sheet(data: "Dataset", row: int) -> Image.Image:
    title = f"{data.world.name}: each factor of row {row} in turn, with all else held"
    return _page(title, list(_traversals(data, row, _STEPS)))


def traversal_frames(data: "Dataset", row: int) -> list[Image.Image]:
    traversals = list(_traversals(data, row, _FRAMES))
    frames = ([tiles[frame * len(tiles) // _FRAMES] for tiles in traversals] for frame in range(_FRAMES))
    # Pillow's default way to a GIF's 256 colours loses the rare ones, which are the anti-aliased edges.
    return [_page(data.world.name, _wrapped(tiles, 8)).quantize(method=Image.Quantize.MAXCOVERAGE) for tiles in frames]


def _values_of(data: "Dataset", row: dict[str, Any]) -> dict[str, float]:
    columns = data._manifest.origin["columns"]
    return {name: float(row[key][i]) for key in SECTIONS for i, name in enumerate(columns.get(key, ()))}


def _text(value: float, labels: Sequence[str] | None) -> str:
    return labels[int(value)] if labels else f"{value:.3g}"


def _traversals(data: "Dataset", index: int, most: int) -> Iterator[list[_Tile]]:
    binding, row = data.world._binding, data[index]
    for name in data.world.factors:
        domain = binding.scene.variables[name].domain
        if domain.levels:
            steps = domain.values[np.unique(np.linspace(0, len(domain.levels) - 1, most).round().astype(int))]
        else:
            steps = np.linspace(domain.low, domain.high, most, endpoint=domain.period != domain.high - domain.low)
        columns = {other: np.full(len(steps), value) for other, value in _values_of(data, row).items()} | {name: steps}
        words = np.full(len(steps), row["exogenous"][-1]).view(np.uint64)
        images = binding.render(columns, words, np.full(len(steps), index), threads=1)["image"]
        yield [
            _Tile(_shrunk(image), [(name, _text(step, domain.labels))])
            for image, step in zip(images, steps, strict=True)
        ]


def _wrapped(tiles: list[_Tile], most: int) -> list[list[_Tile]]:
    width = max(most, math.isqrt(len(tiles)))
    return [tiles[start : start + width] for start in range(0, len(tiles), width)]


def _shrunk(image: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """Large images get smaller before a page's worth of them is held in memory."""
    return np.asarray(Image.fromarray(image).reduce(-(-max(image.shape[:2]) // _LARGEST_SIDE)))


def _page(title: str, lines: list[list[_Tile]]) -> Image.Image:
    font = _font()
    height, width, _ = lines[0][0].image.shape
    zoom = max(1, _SIDE // max(height, width))
    captions = [pair for line in lines for tile in line for pair in tile.caption]
    widest = max(font.getlength(f"{name}  {value}") for name, value in captions)
    cell_width = max(width * zoom, min(math.ceil(widest), _LARGEST_SIDE))
    step_x, step_y = cell_width + _GAP, height * zoom + _LINE * len(lines[0][0].caption) + _GAP + 2
    top = _LINE + 2 * _GAP
    page_width = max(step_x * max(map(len, lines)), min(math.ceil(font.getlength(title)), 1024) + _GAP) + _GAP
    page = Image.new("RGB", (page_width, top + step_y * len(lines)), "white")
    pen = ImageDraw.Draw(page)
    pen.text((_GAP, _GAP), title[:200], _INK, font)
    for down, line in enumerate(lines):
        for across, tile in enumerate(line):
            x, y = _GAP + across * step_x, top + down * step_y
            page.paste(Image.fromarray(tile.image.repeat(zoom, 0).repeat(zoom, 1)), (x, y))
            for number, (name, value) in enumerate(tile.caption):
                text_y = y + height * zoom + 2 + number * _LINE
                pen.text((x, text_y), _short(name), _FAINT, font)
                pen.text((x + cell_width - font.getlength(_short(value)), text_y), _short(value), _INK, font)
    return page


def _short(text: str) -> str:
    return text if len(text) <= 20 else text[:18] + ".."


def _font() -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
    """Pillow's own font has little beyond ASCII, so a system font comes first."""
    for name in ("DejaVuSans.ttf", "Arial.ttf", "arial.ttf"):
        try:
            return ImageFont.truetype(name, 11)
        except (OSError, ImportError):
            continue
    return ImageFont.load_default(11)
