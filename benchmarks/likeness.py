"""How closely the bundled scenes reproduce frames of the data sets that they stand for. It prints a Markdown table.

python benchmarks/likeness.py FOLDER

FOLDER has any of these files. The frames are not in this repository.

  shapes3d_frames.npz                   `images`, and their level indices as `levels`
  dsprites_frames.npz                   `imgs` and `latents_values`, as in the data set's own file
  causal3dident_frames.npz              `images`, `masks`, `shape`, and `latents` with their `names`;
                                        it also needs meshes/teapot.obj and meshes/cow.obj
  clevr_, pendulum_, flow_frames.npz    `images`, for clevr `masks`, and a column for each variable
"""

import argparse
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import binary_dilation

import worldgen as wg

Frames = Mapping[str, NDArray[Any]]
SCENES = "shapes3d", "dsprites", "causal3dident", "clevr", "pendulum", "flow"


def redrawn(scene: str, frames: Frames, folder: Path) -> NDArray[Any]:
    """worldgen's images of the frames' own values."""
    meshes = {name: folder / "meshes" / f"{name}.obj" for name in ("teapot", "cow") if scene == "causal3dident"}
    world = wg.load(scene, assets=meshes)
    if scene == "shapes3d":
        counts = [len(world.levels[name]) for name in world.factors]
        return np.asarray(world.grid()[np.ravel_multi_index(tuple(frames["levels"].T), counts)]["image"])
    if scene == "dsprites":  # The first column is the colour, and shapes count from 1.
        values = dict(zip(world.factors, (frames["latents_values"][:, 1:] - [1, 0, 0, 0, 0]).T, strict=True))
    elif scene == "causal3dident":
        values = {"shape": frames["shape"].tolist(), **dict(zip(frames["names"], frames["latents"].T, strict=True))}
    else:
        values = {name: frames[name].tolist() for name in (*world.factors, *world.noise) if name in frames}
    return world.render(values)


def psnr(ours: NDArray[Any], theirs: NDArray[Any]) -> float:
    return float(10 * np.log10(255**2 / np.square(ours - theirs.astype(float)).mean()))


def cells(ours: NDArray[Any], frames: Frames) -> Iterator[str]:
    """The mean and the least, over whole frames and then over the objects."""
    if "imgs" in frames:
        drawn, real = ours[..., 0] > 0, frames["imgs"] > 0
        overlaps = (drawn & real).sum(axis=(1, 2)) / (drawn | real).sum(axis=(1, 2))
        yield from (f"IoU {overlaps.mean():.3f}", f"{overlaps.min():.3f}")
        return
    regions: list[list[Any]] = [[...] * len(ours)]
    if "masks" in frames:
        regions.append([binary_dilation(mask, iterations=2) for mask in frames["masks"]])
    for region in regions:
        scores = [psnr(a[part], b[part]) for a, b, part in zip(ours, frames["images"], region, strict=True)]
        yield from (f"{np.mean(scores):.1f} dB", f"{min(scores):.1f} dB")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder
    files = {scene: file for scene in SCENES if (file := folder / f"{scene}_frames.npz").exists()}
    if not files:
        parser.error(f"{folder} has none of those files")
    print("| Scene | Frames | Mean | Least | Mean on the objects | Least on the objects |\n" + "|---" * 6 + "|")
    for scene, file in files.items():
        frames = dict(np.load(file))
        ours = redrawn(scene, frames, folder)
        print("|", " | ".join([f"`{scene}`", str(len(ours)), *cells(ours, frames), "", ""][:6]), "|")


if __name__ == "__main__":
    main()
