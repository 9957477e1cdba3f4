"""Captioned pictures, laid out in lines."""

import io
import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFont

from ...threads import run_all, thread_count
from .layers import LARGEST_SIDE

GAP, LINE = 8, 14  # In pixels.
INK, FAINT = (20, 20, 20), (105, 105, 105)
_SIDE = 128  # Smaller images are enlarged towards this.
_COARSER = [(value + 1) // 3 * 3 for value in range(256)] * 3  # Fewer colours are quicker to choose a palette from.


class Tile(NamedTuple):
    image: NDArray[np.uint8]
    caption: list[tuple[str, str]]  # Lines of a name on the left and a value on the right.


def page(title: str, lines: list[list[Tile]], together: int = 1, least_width: int = 0) -> Image.Image:
    """Lay out the tiles, each at least `least_width` wide. Each run of `together` tiles is set apart from the next."""
    text = font()
    height, width, _ = lines[0][0].image.shape
    zoom = max(1, min(_SIDE // width, 4 * _SIDE // height))
    cell_width = max(width * zoom, least_width, caption_width(tile for line in lines for tile in line))
    apart = 3 * GAP * (together > 1)
    lefts = [GAP + n * (cell_width + GAP) + n // together * apart for n in range(max(map(len, lines)))]
    tops = [LINE + 2 * GAP]
    for line in lines:
        tops.append(tops[-1] + height * zoom + LINE * max(len(tile.caption) for tile in line) + GAP + 2)
    sheet, pen = blank_page(title, lefts[-1] + cell_width + GAP, tops[-1])
    for y, line in zip(tops, lines, strict=False):
        for x, tile in zip(lefts, line, strict=False):
            sheet.paste(Image.fromarray(tile.image.repeat(zoom, 0).repeat(zoom, 1)), (x, y))
            for number, (name, value) in enumerate(tile.caption):
                text_y = y + height * zoom + 2 + number * LINE
                pen.text((x, text_y), short(name), FAINT, text)
                pen.text((x + cell_width - text.getlength(short(value)), text_y), short(value), INK, text)
    return sheet


def caption_width(tiles: Iterable[Tile]) -> int:
    text, pairs = font(), {pair for tile in tiles for pair in tile.caption}
    return min(math.ceil(max(text.getlength(f"{short(name)}  {short(value)}") for name, value in pairs)), LARGEST_SIDE)


def blank_page(title: str, width: int, height: int) -> tuple[Image.Image, ImageDraw.ImageDraw]:
    title = title[:200]
    sheet = Image.new("RGB", (max(width, min(math.ceil(font().getlength(title)), 1024) + 2 * GAP), height), "white")
    pen = ImageDraw.Draw(sheet)
    pen.text((GAP, GAP), title, INK, font())
    return sheet, pen


def as_png(picture: Image.Image) -> bytes:
    picture.save(encoded := io.BytesIO(), "PNG")
    return encoded.getvalue()


def as_gif(title: str, films: Sequence[Sequence[Tile]], across: int, milliseconds: int) -> bytes:
    """Play films of equal length side by side, `across` to a line, in a layout that holds still."""
    tiles = [tile for film in films for tile in film]
    width, lines = caption_width(tiles), max(len(tile.caption) for tile in tiles)
    frames: dict[int, Image.Image] = {}

    def draw(number: int) -> None:
        shown = (film[number] for film in films)
        padded = [Tile(image, caption + [("", "")] * (lines - len(caption))) for image, caption in shown]
        sheet = page(title, wrapped(padded, across), least_width=width).point(_COARSER)
        # Pillow's default way to a GIF's 256 colours loses the rare ones, which are the anti-aliased edges. This way
        # keeps them, and a round of k-means then takes most of the bands out of smooth shading.
        frames[number] = sheet.quantize(method=Image.Quantize.MAXCOVERAGE, kmeans=sheet.width * sheet.height)

    run_all(draw, range(len(films[0])), thread_count(None))
    first, *rest = (frames[number] for number in sorted(frames))
    first.save(encoded := io.BytesIO(), "GIF", save_all=True, append_images=rest, duration=milliseconds, loop=0)
    return encoded.getvalue()


def wrapped(tiles: list[Tile], width: int) -> list[list[Tile]]:
    return [tiles[start : start + width] for start in range(0, len(tiles), width)]


def short(text: str) -> str:
    return text if len(text) <= 22 else f"{text[:10]}..{text[-10:]}"


def font() -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
    """The captions' font. Pillow's own has little beyond ASCII, so a system font comes first."""
    for name in ("DejaVuSans.ttf", "Arial.ttf", "arial.ttf"):
        try:
            return ImageFont.truetype(name, 11)
        except (OSError, ImportError):
            continue
    return ImageFont.load_default(11)
