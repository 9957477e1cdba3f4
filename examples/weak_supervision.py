"""Learn the factors of shapes3d from pairs alone, knowing only which factor changed in each, and score the code.

python examples/weak_supervision.py [STEPS]
"""

import sys

import torch
from torch import nn

import worldgen as wg
from worldgen.torch import encoder, stream

steps = int(sys.argv[1]) if len(sys.argv) > 1 else 1500
torch.manual_seed(0)

world = wg.load("shapes3d", size=32)
pairs = world.match_pairs(10**9, change=1)

convolutions = [nn.Sequential(nn.Conv2d(channels, 24, 4, 2, 1), nn.ReLU()) for channels in (3, 24, 24)]
network = nn.Sequential(*convolutions, nn.Flatten(), nn.Linear(24 * 4 * 4, 128), nn.ReLU(), nn.Linear(128, 6))
optimiser = torch.optim.Adam(network.parameters(), 2e-3)


def report(when: str) -> None:
    results = wg.evaluate(encoder(network), world, metrics=["irs"])
    print(f"{when}: {len(results['irs'].captured)} factors captured, IRS {results['irs'].score:.2f}")


report("before")
for _, batch in zip(range(steps), stream(pairs, 32), strict=False):
    codes = network(batch["image"].flatten(0, 1)).unflatten(0, (-1, 2))
    moved = (codes[:, 0] - codes[:, 1]).abs()  # The latent of the changed factor should move most.
    loss = nn.functional.cross_entropy(moved, batch["changed"].float())
    optimiser.zero_grad()
    loss.backward()  # type: ignore[no-untyped-call]
    optimiser.step()
report("after")
