"""Score one encoder on scenes that differ only in how strongly their factors are confounded.

The factors are three hues of five levels. Each copies a shared confounder with some probability and is otherwise
uniform, so its own distribution is the same in every scene. Each latent is one hue plus half of the next, which has an
IRS of 2/3 by the definition.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

import worldgen as wg
from worldgen import metrics

HUES = {"levels": {"from": 0, "to": 0.8, "count": 5}}
PIXELS = {"floor_hue": (31, 1), "wall_hue": (11, 1), "object_hue": (19, 16)}  # Where each one shows, at 32x32.
SUMS = np.eye(3) + 0.5 * np.roll(np.eye(3), 1, axis=0)
ROWS = 50_000


def scene(correlation: float) -> wg.World:
    copying = correlation**0.5
    weights = copying * np.eye(5) + (1 - copying) / 5
    hue = HUES | {"given": "palette", "table": {level / 5: row for level, row in enumerate(weights.tolist())}}
    return wg.load(
        {
            "worldgen": 1,
            "confounders": {"palette": HUES},
            "factors": dict.fromkeys(PIXELS, hue),
            "noise": {"light_azimuth": {"range": [-20, 20]}},
            "render": {"size": 32, "inputs": {"pixel_noise": 0.01}},
        }
    )


def encode(images: NDArray[Any]) -> NDArray[Any]:
    red, green, blue = np.stack([images[:, y, x] for y, x in PIXELS.values()]).astype(float).T
    turns = np.arctan2(3**0.5 * (green - blue), 2 * red - green - blue) / (2 * np.pi)
    return np.asarray(np.rint(5 * turns) % 5 @ SUMS)


def main() -> None:
    print("| Correlation of the factors | Interventional | `adjusted` | `dlib` |\n|---|---|---|---|")
    for correlation in 0, 0.3, 0.6, 0.9, 1:
        world = scene(correlation)
        rendered = wg.evaluate(encode, world, metrics=["irs"])["irs"]
        batch = world.samples(ROWS)[:]
        codes, levels = encode(batch["image"]), batch["levels"]
        if not np.array_equal(codes, levels @ SUMS):
            raise SystemExit("the encoder misread a hue")
        try:
            adjusted = f"{metrics.irs(codes, levels, estimator='adjusted').score:.3f}"
        except wg.WorldgenError:
            adjusted = "empty cells"
        dlib = metrics.irs(codes, levels, estimator="dlib").score
        print(f"| {correlation} | {rendered.score:.3f} ± {rendered.spread:.3f} | {adjusted} | {dlib:.3f} |")


if __name__ == "__main__":
    main()
