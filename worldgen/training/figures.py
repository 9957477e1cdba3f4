"""The report's pictures and curves."""

import base64
import io
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from PIL import Image
from torch import Tensor

from .models.networks import Autoencoder, ImageAutoencoder

_SIDE, _GAP = 64, 2  # Of a tile, in pixels. Larger images shrink to at most twice this.
_POINTS = 300  # The most in a curve.


class Curve(NamedTuple):
    name: str
    points: list[tuple[float, float]]  # Across and up, each from 0 to 1.
    low: float  # The values at the bottom and at the top.
    high: float
    last_step: int


def strip(network: Autoencoder, inputs: Tensor) -> str:
    """Observations side by side, as a PNG in a data URL.

    A vector is a band of colours, from blue at -2.5 standard deviations to red at 2.5.
    """
    if isinstance(network, ImageAutoencoder):
        channels = [0, 1, 2] if inputs.shape[1] >= 3 else [0, 0, 0]
        colours = inputs[:, channels].permute(0, 2, 3, 1)
        zoom = max(1, _SIDE // max(colours.shape[1:3]))
        colours = colours.repeat_interleave(zoom, 1).repeat_interleave(zoom, 2)
    else:
        shown = inputs[:, torch.arange(_SIDE) * inputs.shape[1] // _SIDE] / 2.5
        colours = 1 - torch.stack([-shown, shown.abs(), shown], dim=2).clamp(0, 1)
        colours = colours[:, None].expand(-1, _SIDE // 2, -1, -1)
    pixels = (colours * 255).round().byte().cpu().numpy()
    tiles = [Image.fromarray(tile).reduce(-(-max(tile.shape[:2]) // (2 * _SIDE))) for tile in pixels]
    width, height = tiles[0].size
    page = Image.new("RGBA", ((width + _GAP) * len(tiles) - _GAP, height))
    for place, tile in enumerate(tiles):
        page.paste(tile, (place * (width + _GAP), 0))
    page.save(encoded := io.BytesIO(), "PNG")
    return f"data:image/png;base64,{base64.b64encode(encoded.getvalue()).decode()}"


def curves(log: Mapping[str, NDArray[np.float64]]) -> list[Curve]:
    """A chart for each column of a loss log, since the terms differ in size by orders of magnitude."""
    parts = np.array_split(np.arange(len(log["step"])), min(_POINTS, len(log["step"])))
    means = {name: np.array([values[part].mean() for part in parts]) for name, values in log.items()}
    steps = means.pop("step")
    return [_curve(name, steps, values, int(log["step"].max())) for name, values in means.items()]


def _curve(name: str, steps: NDArray[np.float64], values: NDArray[np.float64], last: int) -> Curve:
    # The first steps' loss can dwarf the rest, so they may run off the top.
    low, high = float(values.min()), float(values[len(values) // 50 :].max())
    across, up = steps / max(last, 1), np.clip((values - low) / (high - low or 1), 0, 1)
    return Curve(name, list(zip(across, up, strict=True)), low, high, last)
