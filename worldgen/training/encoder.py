"""A trained network as a function on NumPy arrays, and the device that it runs on."""

import re
from typing import Any

import numpy as np
import torch
from numpy.typing import ArrayLike, NDArray

from ..errors import WorldgenError, quoted
from .runs import Run

_CHUNK_VALUES = 128 * 64 * 64 * 3  # Larger chunks fall out of the CPU's cache.


def checked_device(device: Any) -> torch.device:
    """By default CUDA, or else MPS, or else the CPU."""
    if device is None:
        device = "cuda" if torch.cuda.is_available() else "mps" if torch.backends.mps.is_available() else "cpu"
    try:
        probe = torch.zeros(1, device=device)
        probe.item()  # The meta device holds no values.
    except (RuntimeError, AssertionError, TypeError, ImportError) as error:
        cause = re.split(r"\n|\. ", str(error))[0]
        raise WorldgenError(f"cannot use the device {quoted(device)}: {cause}") from None
    return probe.device


class Encoder:
    """Gives the posterior's means, float32 (n, latents), for n observations as a batch holds them."""

    def __init__(self, run: Run, device: torch.device) -> None:
        self._network = run.network.move_to(device)
        self._shape, self._dtype, self._latents = tuple(run.data["shape"]), run.data["dtype"], run.settings.latents

    def __call__(self, observations: ArrayLike) -> NDArray[np.float32]:
        array = np.asarray(observations)
        right_type = array.dtype == np.uint8 if self._dtype == "uint8" else array.dtype.kind in "fiub"
        if array.ndim == 0 or array.shape[1:] != self._shape or not right_type:
            expected = ", ".join(map(str, ("n", *self._shape)))
            raise WorldgenError(f"this model takes {self._dtype} ({expected}), not {array.dtype} {array.shape}")
        codes = np.empty((len(array), self._latents), np.float32)
        chunk = max(1, _CHUNK_VALUES // int(np.prod(self._shape)))
        with torch.no_grad():
            for start in range(0, len(array), chunk):
                inputs = self._network.prepare(array[start : start + chunk])
                codes[start : start + chunk] = self._network.encode(inputs).mean.cpu().numpy()
        return codes
