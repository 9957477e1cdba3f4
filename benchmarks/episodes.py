"""Compare movi-a and pusht with episodes of PyBullet and gym-pusht, which are not in this repository.

FOLDER holds movi_a_episodes.npz and pusht_episodes.npz.
"""

import argparse
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
from likeness import psnr
from numpy.typing import NDArray

import worldgen as wg

Episodes = Mapping[str, NDArray[Any]]


def movi_a(episodes: Episodes) -> Iterator[str]:
    world = wg.load("movi-a")
    factors = world.sequences(2000, frames=24).select("factors")[:][0]
    counts = factors[:, 0, world.factors.index("count")]
    columns = {i: [world.factors.index(f"object{i}_{axis}") for axis in "xyz"] for i in range(1, 11)}
    ours = np.concatenate([factors[counts >= i][..., own] for i, own in columns.items()])
    for name, tracks in ("movi-a", ours), ("PyBullet", episodes["position"][episodes["shape"] >= 0]):
        steps = np.linalg.norm(np.diff(tracks, axis=1), axis=2)
        path, speed, height = steps.sum(axis=1).mean(), 12 * steps[:, -1].mean(), tracks[:, -1, 2].mean()
        yield f"{name}: path {path:.2f}, last speed {speed:.2f}, last height {height:.3f}"


def pusht(episodes: Episodes) -> Iterator[str]:
    world, states = wg.load("pusht"), episodes["states"][..., :5].copy()
    states[..., 4] %= 2 * np.pi
    frame = world.counterfactual(
        world.samples(len(states))[:], do=dict(zip(world.factors, states[:, 0].T, strict=False))
    )
    scores = list(map(psnr, frame["image"], episodes["images"][:, 0]))
    yield f"pusht's first frames: mean {np.mean(scores):.1f} dB, least {min(scores):.1f} dB"
    for x, y in episodes["actions"].transpose(1, 2, 0):
        frame = world.step(frame, do={"target_x": x, "target_y": y})
    across, down, turn = (frame["factors"][:, 2:5] - states[:, -1, 2:]).T
    for unit, gaps in ("units", np.hypot(across, down)), ("degrees", np.abs(np.angle(np.exp(1j * turn), deg=True))):
        yield f"the block's end in {unit}: median {np.median(gaps):.1f}, nine in ten under {np.quantile(gaps, 0.9):.1f}"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder
    for compare in movi_a, pusht:
        print(*compare(np.load(folder / f"{compare.__name__}_episodes.npz")), sep="\n")
