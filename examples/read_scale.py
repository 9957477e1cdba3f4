"""Train a small network to read the object's scale from an endless stream of fresh images.

python examples/read_scale.py [STEPS]
"""

import sys

import torch
from torch import nn

import worldgen as wg
from worldgen.torch import stream

steps = int(sys.argv[1]) if len(sys.argv) > 1 else 600
device = "cuda" if torch.cuda.is_available() else "cpu"
torch.manual_seed(0)

world = wg.load("shapes3d", size=32)
column = world.factors.index("scale")
convolutions = [nn.Sequential(nn.Conv2d(channels, 16, 4, 2, 1), nn.ReLU()) for channels in (3, 16, 16)]
network = nn.Sequential(*convolutions, nn.Flatten(), nn.Linear(16 * 4 * 4, 1)).to(device)
optimiser = torch.optim.Adam(network.parameters(), 3e-3)

for step, batch in zip(range(1, steps + 1), stream(world, 64, device=device), strict=False):
    error = network(batch["image"] - 0.5)[:, 0] + 1 - batch["factors"][:, column].float()
    optimiser.zero_grad()
    error.square().mean().backward()
    optimiser.step()
    if step % 100 == 0:  # No image is seen twice, so the training error is a test error too.
        print(f"step {step}: mean absolute error {error.abs().mean():.3f}")
