"""Time the default evaluation, with its floor and ceiling, of an untrained encoder of the standard VAE."""

import sys
import time
from typing import Any

import torch
from numpy.typing import NDArray
from timing import machine

import worldgen as wg
from worldgen.training.networks import ImageAutoencoder


def measure(scene: str) -> None:
    network, images, encoding = ImageAutoencoder((64, 64, 3), 10, "standard"), 0, 0.0

    @torch.inference_mode()
    def encode(batch: NDArray[Any]) -> torch.Tensor:
        nonlocal images, encoding
        start = time.perf_counter()
        codes = network.encode(network.prepare(batch)).mean
        images, encoding = images + len(batch), encoding + time.perf_counter() - start
        return codes

    start = time.perf_counter()
    wg.evaluate(encode, wg.load(scene), baselines=True)
    print(
        f"{scene}: {images:,} images, {time.perf_counter() - start:.0f} s, of which the encoder took {encoding:.0f} s"
    )


if __name__ == "__main__":
    torch.manual_seed(0)
    print(machine())
    for name in sys.argv[1:] or ("shapes3d", "shapes3d-confounded"):
        measure(name)
