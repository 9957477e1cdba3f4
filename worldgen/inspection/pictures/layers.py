"""Whatever a renderer puts out for one view, as RGB pictures."""

from collections.abc import Mapping
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw

LARGEST_SIDE = 256
_BARS_HEIGHT, _BARS_WIDTH = 64, 128
# Black, then the palette of Okabe and Ito, which stays distinct without colour vision.
_FIRST_IDS = 0x000000, 0xE69F00, 0x56B4E9, 0x009E73, 0xF0E442, 0x0072B2, 0xD55E00, 0xCC79A7, 0xFFFFFF
_MOST_IDS = 255
# The Middlebury colour wheel (Baker et al. 2011): its steps from the right, clockwise, and the colour at each.
_WHEEL_STEPS = 0, 15, 21, 25, 36, 49, 55
_WHEEL = np.array([(1, 0, 0), (1, 1, 0), (0, 1, 0), (0, 1, 1), (0, 0, 1), (1, 0, 1), (1, 0, 0)])


def fastest_in(layers: Mapping[str, NDArray[Any]]) -> float:
    """The length of flow that gets full colour. A few points near the camera must not leave the rest pale."""
    if "flow" not in layers or layers["flow"].shape[-1:] != (2,):
        return 1.0
    lengths = np.hypot(layers["flow"][..., 0], layers["flow"][..., 1])
    moving = lengths[np.isfinite(lengths) & (lengths > 0)]
    return float(np.quantile(moving, 0.99)) if moving.size else 1.0


def picture_of(
    layers: Mapping[str, NDArray[Any]], per_pixel: Mapping[str, bool], fastest: float | None = None
) -> NDArray[np.uint8]:
    """The layers, one under another."""
    parts = pictures_of(layers, per_pixel, fastest=fastest).values()
    width = max(part.shape[1] for part in parts)
    return np.vstack([np.pad(part, [(0, 0), (0, width - part.shape[1]), (0, 0)]) for part in parts])


def pictures_of(
    layers: Mapping[str, NDArray[Any]],
    per_pixel: Mapping[str, bool],
    side: int = LARGEST_SIDE,
    fastest: float | None = None,
) -> dict[str, NDArray[np.uint8]]:
    """A picture of each layer. `boxes` are drawn on the second, which is most often the mask.

    The views of a row share the `fastest` flow, so that a colour means one motion in all of them.
    """
    if per_pixel.get("flow") and layers["flow"].shape[2:] == (2,):
        layers = {**layers, "flow": _on_wheel(layers["flow"] / (fastest or fastest_in(layers)))}
    if "boxes" in layers and layers["boxes"].shape[1:] == (4,) and per_pixel[first := next(iter(layers))]:
        pixels = [key for key in layers if per_pixel[key] and key != "flow"]
        under = pixels[1] if pixels[1:] else first
        outlined = {under if pixels[1:] else "boxes": _outlined(_coloured(under, layers[under]), layers["boxes"])}
        layers = {key: array for key, array in layers.items() if key != "boxes"} | outlined
        per_pixel = {**per_pixel, "boxes": True}
    return {
        key: _shrunk(_coloured(key, array), side) if per_pixel[key] else _bars(array) for key, array in layers.items()
    }


def _coloured(key: str, layer: NDArray[Any]) -> NDArray[Any]:
    layer = layer.reshape(*layer.shape[:2], -1)
    if layer.shape[2] == 3:
        return layer if layer.dtype == np.uint8 else np.clip(127.5 * (layer + 1.0), 0, 255)  # Directions.
    layer = layer[..., 0]
    if layer.dtype.kind != "f":
        colours: NDArray[Any] = _palette()[np.where(layer > 0, (layer.astype(np.int64) - 1) % _MOST_IDS + 1, 0)]
        return colours
    if key == "depth" and layer.min() > 0:  # What is near is bright, and a distant sky leaves the rest its contrast.
        layer = 1.0 / layer
    grey: NDArray[Any] = 255.0 * (layer - layer.min()) / (np.ptp(layer) or 1.0)
    return grey[..., None].repeat(3, axis=2)


@cache
def _palette() -> NDArray[np.uint8]:
    """A colour for each number of a mask. After the first few, each is the one farthest from all before it."""
    chosen = [np.array(list(colour.to_bytes(3))) for colour in _FIRST_IDS]
    cube = np.indices((8, 8, 8)).reshape(3, -1).T * 255 // 7
    gaps = np.square(cube[:, None] - chosen).sum(axis=2).min(axis=1)
    while len(chosen) <= _MOST_IDS:
        chosen.append(cube[gaps.argmax()])
        gaps = np.minimum(gaps, np.square(cube - chosen[-1]).sum(axis=1))
    return np.array(chosen, np.uint8)


def _on_wheel(flow: NDArray[Any]) -> NDArray[np.uint8]:
    right, down = np.moveaxis(np.nan_to_num(flow), -1, 0)
    steps = np.arctan2(down, right) / (2 * np.pi) % 1.0 * _WHEEL_STEPS[-1]
    hues = np.stack([np.interp(steps, _WHEEL_STEPS, channel) for channel in _WHEEL.T], axis=-1)
    colours = 255.0 * (1.0 - np.minimum(np.hypot(right, down), 1.0)[..., None] * (1.0 - hues))
    return np.asarray(colours + 0.5, np.uint8)


def _outlined(picture: NDArray[Any], boxes: NDArray[Any]) -> NDArray[np.uint8]:
    image = Image.fromarray(picture.astype(np.uint8))
    for left, top, right, bottom in boxes.tolist():
        if right > left and bottom > top:
            ImageDraw.Draw(image).rectangle((left, top, right - 1, bottom - 1), outline=(255, 255, 255))
    return np.asarray(image)


def _shrunk(image: NDArray[Any], side: int) -> NDArray[np.uint8]:
    """Shrink a large image, before a page's worth of them is held in memory."""
    return np.asarray(Image.fromarray(image.astype(np.uint8)).reduce(-(-max(image.shape[:2]) // side)))


def _bars(vector: NDArray[Any]) -> NDArray[np.uint8]:
    """A bar for each entry, on one scale for all pictures, which is squeezed towards its ends."""
    entries = vector.ravel()[:_BARS_WIDTH].astype(np.float64)
    width = _BARS_WIDTH // len(entries)
    heights = (entries / (1.0 + np.abs(entries))).repeat(width)
    heights[:: width or 1] *= width < 3  # A gap between bars, where there is room.
    y = np.linspace(1.0, -1.0, _BARS_HEIGHT)[:, None]
    is_bar = (np.abs(y) <= np.abs(heights)) & (y * heights > 0)
    return np.where(is_bar[..., None], np.where(y[..., None] > 0, _palette()[5], _palette()[6]), 238).astype(np.uint8)
