"""Concepts with a class by rule: see which factors can change the class, in pairs that differ in one."""

from pathlib import Path

import worldgen as wg

world = wg.load(Path(__file__).with_name("concepts.yaml"))
pairs = world.match_pairs(2000, change=1)[:]
target = pairs["outcomes"][..., world.outcomes.index("target")]  # Each view has its own.
flips = target[:, 0] != target[:, 1]

print(f"{target[:, 0].mean():.1%} of the scenes are in the class")
for name, changed in zip(world.factors, pairs["changed"].T, strict=True):
    print(f"changing {name} changes the class in {flips[changed].mean():.0%} of {changed.sum()} pairs")
