"""Time the interventional IRS, and measure its peak memory, for codes of more and more latents.

The encoder is a random linear map of 8x8 images of shapes3d, so that nearly all the cost is the estimator's own. To
compare with another version of worldgen, name its clone after --against.
"""

import argparse
import json
import os
import resource
import subprocess
import sys
import time
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from timing import machine


def measure(scene: str, latents: int) -> dict[str, Any]:
    import worldgen as wg

    world, images, encoding = wg.load(scene, size=8, threads=1), 0, 0.0
    world = world.split("train") if scene == "shapes3d-confounded" else world
    world.samples(1)[0]  # Loads the renderer.
    weights = np.random.default_rng(0).standard_normal((8 * 8 * 3, latents)).astype(np.float32)

    def encode(batch: NDArray[Any]) -> NDArray[Any]:
        nonlocal images, encoding
        start = time.perf_counter()
        codes: NDArray[Any] = batch.reshape(len(batch), -1) @ weights
        images, encoding = images + len(batch), encoding + time.perf_counter() - start
        return codes

    start = time.perf_counter()
    score = wg.evaluate(encode, world, ["irs"])["irs"].score
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return {"seconds": time.perf_counter() - start, "encoder": encoding, "images": images, "peak": peak, "score": score}


def report(clone: Path, scene: str, latents: int) -> str:
    """From a process of its own, since peak memory never falls."""
    command = [sys.executable, __file__, "--child", "--scene", scene, "--latents", str(latents)]
    run = subprocess.run(command, env=os.environ | {"PYTHONPATH": str(clone)}, stdout=subprocess.PIPE, check=True)
    found = json.loads(run.stdout)
    return (
        f"{clone.name}, {latents:,} latents: {found['images']:,} images, {found['seconds']:.1f} s (the encoder"
        f" {found['encoder']:.1f} s), {found['peak'] / 1e6:,.0f} MB, IRS {found['score']:.6f}"
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scene", default="shapes3d")
    parser.add_argument("--latents", nargs="+", type=int, default=[100, 1024])
    parser.add_argument("--against", type=Path, metavar="CLONE")
    parser.add_argument("--child", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.child:
        print(json.dumps(measure(options.scene, *options.latents)))
    else:
        print(machine())
        for count in options.latents:
            for folder in filter(None, [options.against, Path(__file__).resolve().parent.parent]):
                print(report(folder, options.scene, count), flush=True)
