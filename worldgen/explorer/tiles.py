"""Rows as the page shows them: a *tile* has a row's views, each with its pictures and its caption."""

import base64
import io
import math
from collections.abc import Callable, Collection, Iterable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from ..engine import Batch
from ..errors import WorldgenError
from ..inspection.pictures.layers import fastest_in, pictures_of
from ..inspection.views import Caption, Row, captions_of, is_film, layers_in, shown_values, value_text, view_of
from ..storage.manifest import Manifest

SHEET_PLACES = 12
_MOST_FRAMES, _MOST_ABREAST, _LARGEST_SIDE = 64, 16, 512
_SMALL_PIXELS = 128 * 128  # Larger images come half as many.
_SHEET_VIEWS, _SHEET_PIXELS, _ROW_PIXELS = 144, 2**22, 2**25


def image_size(manifest: Manifest) -> list[int]:
    """The height and width of a row's picture. That of a vector has a size of its own."""
    first = next(iter(manifest.arrays.values()))
    sides = dict(zip(first.dimensions, first.shape, strict=True))
    return [sides["height"], sides["width"]] if "height" in sides else [64, 128]


def fitting(manifest: Manifest, places: int) -> int:
    """How many rows to show where there is room for so many small images."""
    views, pixels = manifest.views or 1, math.prod(image_size(manifest))
    if views * pixels > _ROW_PIXELS:
        raise WorldgenError(
            f"a row has {views * pixels:,} pixels in its views, and the page takes at most {_ROW_PIXELS:,};"
            " ask for fewer views or a smaller --size"
        )
    places //= 2 if pixels > _SMALL_PIXELS else 1
    wanted = places if is_film(manifest) else max(2, places // views)
    return max(1, min(wanted, _SHEET_VIEWS // views, _SHEET_PIXELS // (views * pixels)))


def rows_in(batch: Batch) -> Iterator[Row]:
    return ({key: values[place] for key, values in batch.items()} for place in range(len(batch["factors"])))


def sheet_tile(manifest: Manifest, row: Row, texts: Iterable[str], names: Collection[str]) -> dict[str, Any]:
    """A tile with every layer, and any `texts` of the scene's own. Without `names`, the captions are a preview's."""
    captions = list(captions_of(manifest, row, _shown_views(manifest)))

    def caption(number: int, view: Row) -> Caption:
        return [("row", str(row["index"])), *_values(manifest, view, names)] if names else captions[number]

    tile = _tile(manifest, row, layers_in(manifest), caption)
    for view, text in zip(tile["views"], texts, strict=False):
        view["text"] = text
    return tile


def brief_tile(manifest: Manifest, row: Row, names: Iterable[str]) -> dict[str, Any]:
    """A tile with the first layer, and these variables' values."""
    first = dict([next(iter(layers_in(manifest).items()))])
    return _tile(manifest, row, first, lambda _, view: _values(manifest, view, names))


def add_objects(tiles: list[dict[str, Any]], masks: NDArray[Any] | None, marked: Collection[int]) -> None:
    """Give each view its mask, for clicks, and a box round each marked object, in shares of the picture."""
    for tile, own in zip(tiles, () if masks is None else masks, strict=False):
        for view, mask in zip(tile["views"], own, strict=False):
            step = -(-max(mask.shape) // _LARGEST_SIDE)
            view["objects"] = encoded(mask[::step, ::step].astype(np.uint8))
            view["marks"] = [_box_round(mask == number) for number in marked if number in mask]


def _box_round(pixels: NDArray[np.bool_]) -> dict[str, float]:
    places = np.argwhere(pixels)
    (top, left), (bottom, right) = places.min(axis=0) / pixels.shape, (places.max(axis=0) + 1) / pixels.shape
    return {"left": left, "top": top, "width": right - left, "height": bottom - top}


def _values(manifest: Manifest, view: Row, names: Iterable[str]) -> Caption:
    values = shown_values(manifest.origin, view)
    return [(name, value_text(manifest.origin, name, values[name])) for name in names]


def data_address(png: bytes) -> str:
    return f"data:image/png;base64,{base64.b64encode(png).decode()}"


def _shown_views(manifest: Manifest) -> int:
    return min(manifest.views or 1, _MOST_FRAMES if is_film(manifest) else _MOST_ABREAST)


def _tile(
    manifest: Manifest, row: Row, per_pixel: dict[str, bool], caption: Callable[[int, Row], Caption]
) -> dict[str, Any]:
    views, fastest = [], fastest_in(row)
    for number in range(_shown_views(manifest)):
        view = view_of(manifest, row, number)
        pictures = pictures_of({key: view[key] for key in per_pixel}, per_pixel, _LARGEST_SIDE, fastest)
        layers = [[key, encoded(picture)] for key, picture in pictures.items()]
        views.append({"layers": layers, "caption": caption(number, view)})
    return {"row": str(row["index"]), "views": views}


def encoded(picture: NDArray[np.uint8]) -> str:
    Image.fromarray(picture).save(png := io.BytesIO(), "PNG", compress_level=1)
    return data_address(png.getvalue())
