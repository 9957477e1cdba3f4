"""Time the default evaluation, with its floor and ceiling, of an untrained encoder of the reference VAE."""

import argparse
import time
from typing import Any

import torch
from numpy.typing import NDArray
from timing import machine

import worldgen as wg
from worldgen.training.models.networks import ImageAutoencoder, initialised, seeded
from worldgen.training.settings import PRESETS


def measure(scene: str, preset: str) -> None:
    with seeded(0):
        network = ImageAutoencoder((64, 64, 3), 10, preset).move_to(torch.device("cpu"))
        initialised(network.encoder)
    images, encoding = 0, 0.0

    @torch.inference_mode()
    def encode(batch: NDArray[Any]) -> torch.Tensor:
        nonlocal images, encoding
        start = time.perf_counter()
        codes = network.encode(network.prepare(batch)).mean
        images, encoding = images + len(batch), encoding + time.perf_counter() - start
        return codes

    start = time.perf_counter()
    wg.evaluate(encode, wg.load(scene), baselines=True)
    seconds = time.perf_counter() - start
    print(
        f"{scene}, {preset}: {images:,} images, {seconds:.1f} s, of which the encoder took {encoding:.1f} s", flush=True
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scenes", nargs="*", default=["shapes3d", "shapes3d-confounded"])
    parser.add_argument("--presets", nargs="+", choices=PRESETS, default=list(PRESETS))
    options = parser.parse_args()
    print(machine())
    for name in options.scenes:
        for network in options.presets:
            measure(name, network)
