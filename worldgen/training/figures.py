"""The report's pictures, as HTML that needs no other file. Text in them is escaped."""

import base64
import io
from collections.abc import Mapping
from html import escape

import numpy as np
import torch
from numpy.typing import NDArray
from PIL import Image
from torch import Tensor

from .models.networks import Autoencoder, ImageAutoencoder

_SIDE, _GAP = 64, 2  # Of a tile, in pixels. Larger images shrink to at most twice this.
_POINTS = 300  # The most in a curve.
_WIDTH, _HEIGHT, _LEFT, _TOP, _BOTTOM = 300, 180, 56, 22, 22


def strip(network: Autoencoder, inputs: Tensor, description: str) -> str:
    """Observations side by side. A vector is a band of colours, from blue at -2.5 standard deviations to red at 2.5."""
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
    return (
        f'<img alt="{escape(description)}" src="data:image/png;base64,{base64.b64encode(encoded.getvalue()).decode()}">'
    )


def curves(log: Mapping[str, NDArray[np.float64]]) -> str:
    """A chart for each column of a loss log, since the terms differ in size by orders of magnitude."""
    parts = np.array_split(np.arange(len(log["step"])), min(_POINTS, len(log["step"])))
    means = {name: np.array([values[part].mean() for part in parts]) for name, values in log.items()}
    steps = means.pop("step")
    return "".join(_curve(name, steps, values, int(log["step"].max())) for name, values in means.items())


def _curve(name: str, steps: NDArray[np.float64], values: NDArray[np.float64], last: int) -> str:
    # The first steps' loss can dwarf the rest, so they may run off the top.
    low, high = float(values.min()), float(values[len(values) // 50 :].max())
    bottom, right = _HEIGHT - _BOTTOM, _WIDTH - 8
    across = _LEFT + steps / max(last, 1) * (right - _LEFT)
    down = bottom - np.clip((values - low) / (high - low or 1), 0, 1) * (bottom - _TOP)
    points = [f"{x:.1f},{y:.1f}" for x, y in zip(across, down, strict=True)]
    labels = [
        (_LEFT, 13, "start", name),
        (_LEFT - 5, _TOP + 8, "end", f"{high:.4g}"),
        (_LEFT - 5, bottom, "end", f"{low:.4g}"),
        (_LEFT, _HEIGHT - 6, "start", "0"),
        (right, _HEIGHT - 6, "end", f"step {last:,}"),
    ]
    return (
        f'<svg role="img" aria-label="{escape(name)} by step" width="{_WIDTH}" height="{_HEIGHT}">'
        f'<path class="axes" d="M{_LEFT},{_TOP}V{bottom}H{right}"/><polyline points="{points[0]} {" ".join(points)}"/>'
        + "".join(f'<text x="{x}" y="{y}" text-anchor="{end}">{escape(text)}</text>' for x, y, end, text in labels)
        + "</svg>"
    )
