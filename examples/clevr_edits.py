"""Make CLEVR pairs that differ in one attribute of one object, with masks, and a caption that says what changed.

python examples/clevr_edits.py [PAIRS]
"""

import sys

import numpy as np
from PIL import Image

import worldgen as wg

world = wg.load("clevr", size=(120, 160))
edits = []
for name in (f"object{number}_{key}" for number in (1, 2, 3) for key in ("shape", "color", "material")):
    labels = world.levels[name]  # Each edit moves on to the next label. Objects 1 to 3 are in every scene.
    moves = ", ".join(f"{old}={new}" for old, new in zip(labels, labels[1:] + labels[:1], strict=True))
    edits.append({name: f"pick({name}, {moves})"})
pairs = world.counterfactual_pairs(int(sys.argv[1]) if len(sys.argv) > 1 else 4, do=edits)[:]

lines = []
for images, masks, levels, changed in zip(*(pairs[key] for key in ("image", "mask", "levels", "changed")), strict=True):
    before, after = (
        {name: world.levels[name][at] for name, at in zip(world.factors, view, strict=True) if at >= 0}
        for view in levels
    )
    name = world.factors[changed.argmax()]
    thing, attribute = name.split("_")
    described = " ".join(str(before[f"{thing}_{key}"]) for key in ("size", "color", "material", "shape"))
    print(f"the {attribute} of the {described} becomes {after[name]}")

    edited = (masks == int(thing.removeprefix("object"))).any(axis=0)
    lines.append(np.hstack([*images, np.where(edited[..., None], images[1], 0)]))
Image.fromarray(np.vstack(lines)).save("clevr-edits.png")
