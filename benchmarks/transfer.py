"""Whether a small network that has seen only worldgen's shapes3d can read real frames of 3D Shapes.

python benchmarks/transfer.py FRAMES.npz    with `images` (n, 64, 64, 3) and their level indices, `levels` (n, 6)
python benchmarks/transfer.py               scores fresh worldgen images alone, which is the way to tune it
"""

import argparse
import time
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from timing import machine
from torch import Tensor, nn
from torch.nn import functional

import worldgen as wg
from worldgen.torch import stream

BATCH = 64
EXACT, NEAR = ("floor_hue", "wall_hue", "object_hue", "shape"), ("scale", "orientation")


def reader(outputs: int) -> nn.Module:
    layers: list[nn.Module] = []
    for before, after, kernel, stride, padding in (3, 32, 4, 4, 0), (32, 48, 3, 2, 1), (48, 64, 3, 2, 1):
        layers += [nn.Conv2d(before, after, kernel, stride, padding, bias=False), nn.BatchNorm2d(after), nn.ReLU()]
    dense = [nn.Flatten(), nn.Linear(64 * 4 * 4, 256), nn.BatchNorm1d(256), nn.ReLU(), nn.Linear(256, outputs)]
    return nn.Sequential(*layers, *dense)


def disturbed(images: Tensor, grain: Tensor) -> Tensor:
    """Random gain, offset and grain, so that the network does not lean on one renderer's exact values."""
    gain, offset, strength = torch.rand(3, len(images), 1, 1, 1)
    start = int(torch.randint(len(grain) - len(images), ()))  # Fresh grain would take a third of each step.
    return torch.addcmul(0.1 * offset - 0.05, images, 0.9 + 0.2 * gain).addcmul_(
        grain[start : start + len(images)], 0.05 * strength
    )


def train(world: wg.World, counts: list[int], steps: int, seed: int) -> nn.Module:
    torch.manual_seed(seed)
    network = reader(sum(counts))
    optimiser = torch.optim.AdamW(network.parameters(), fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 5e-3, total_steps=steps, pct_start=0.15)
    grain = torch.randn(16 * BATCH, 3, 64, 64)
    for _, batch in zip(range(steps), stream(world, BATCH, seed=seed), strict=False):
        images = disturbed(batch["image"], grain).contiguous(memory_format=torch.channels_last)
        losses = map(functional.cross_entropy, network(images).split(counts, dim=1), batch["levels"].T)
        optimiser.zero_grad()
        torch.stack(list(losses)).sum().backward()  # type: ignore[no-untyped-call]
        optimiser.step()
        schedule.step()
    return network.eval()


def describe(network: nn.Module, world: wg.World, counts: list[int], images: NDArray[Any], levels: NDArray[Any]) -> str:
    with torch.no_grad():
        logits = network(torch.from_numpy(images).permute(0, 3, 1, 2) / 255).split(counts, dim=1)
    read = np.stack([part.argmax(1).numpy() for part in logits], axis=1)
    errors = dict(zip(world.factors, np.abs(read - levels).T, strict=True))
    exact = np.all([errors[name] == 0 for name in EXACT], axis=0).sum()
    near = np.all([errors[name] <= 1 for name in NEAR], axis=0).sum()
    each = ", ".join(f"{name} {(error == 0).sum()}" for name, error in errors.items())
    return (
        f"all hues and the shape right on {exact} of {len(images)}, both scale and orientation within one level"
        f" on {near}\n  exactly right: {each}"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("frames", nargs="?")
    parser.add_argument("--steps", type=int, default=3000)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    frames = np.load(options.frames) if options.frames else None
    world = wg.load("shapes3d")
    counts = [len(world.levels[name]) for name in world.factors]
    started = time.perf_counter()
    network = train(world, counts, options.steps, options.seed)
    print(f"{options.steps:,} steps of {BATCH} images in {time.perf_counter() - started:.0f} s on {machine()}")
    fresh = world.samples(1000, options.seed + 1)[:]
    print("worldgen:", describe(network, world, counts, fresh["image"], fresh["levels"]))
    if frames is not None:
        print("real:", describe(network, world, counts, frames["images"], frames["levels"]))


if __name__ == "__main__":
    main()
