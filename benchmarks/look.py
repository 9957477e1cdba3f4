"""How closely the room renderer reproduces real frames of 3D Shapes.

python benchmarks/look.py FRAMES.npz        with `images` (n, 64, 64, 3) and their level indices, `levels` (n, 6)
"""

import argparse

import numpy as np

import worldgen as wg


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("frames")
    frames = np.load(parser.parse_args().frames)
    world = wg.load("shapes3d")
    grid, counts = world.grid(), [len(world.levels[name]) for name in world.factors]
    psnr, margins = [], []
    for frame, own in zip(frames["images"], frames["levels"].tolist(), strict=True):
        others = [[*own[:i], n, *own[i + 1 :]] for i, count in enumerate(counts) for n in range(count) if n != own[i]]
        images = grid[np.ravel_multi_index(tuple(np.transpose([own, *others])), counts)]["image"]
        errors = np.square(images - frame.astype(float)).mean(axis=(1, 2, 3))
        psnr.append(10 * np.log10(255**2 / errors[0]))
        margins.append(errors[1:].min() / errors[0])
    print(f"PSNR over {len(psnr)} frames: mean {np.mean(psnr):.1f} dB, least {min(psnr):.1f} dB")
    print(f"any one other level has at least {min(margins):.2f} times the squared error")


if __name__ == "__main__":
    main()
