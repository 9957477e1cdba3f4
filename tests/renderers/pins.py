"""Hashes of the bundled scenes' rows. To pin them: python -m tests.renderers.pins > tests/renderers/pins.json

A hash that changes needs a higher renderer version, or a higher rng.VERSION. Scenes may be named as arguments.
"""

import hashlib
import json
import sys

import worldgen as wg
from worldgen.spec.sources import bundled_names

# Rows, by image size. The odd one has partial runs of lanes and rays exactly along an axis.
ROWS = {None: 500, (21, 35): 100}
STUDIO_ROWS = {None: 20, (21, 35): 100}  # Its images are large.


def digests(batches):
    """One for every key, so that a difference in the values is told from one in the pixels."""
    return {
        key: hashlib.sha256(b"".join(batch[key].tobytes() for batch in batches)).hexdigest()[:16] for key in batches[0]
    }


def hashes(scene):
    sizes = STUDIO_ROWS if scene.startswith(("clevr", "causal3dident", "movi")) else ROWS
    found = digests([wg.load(scene, size=size).samples(rows)[:] for size, rows in sizes.items()])
    if "physics" in (world := wg.load(scene)).spec:
        factors, outcomes = world.sequences(50, frames=24).select("factors", "outcomes")[:]
        found |= digests([{"moved factors": factors, "moved outcomes": outcomes}])
    return found


if __name__ == "__main__":
    print(json.dumps({scene: hashes(scene) for scene in sys.argv[1:] or bundled_names()}, indent=2, sort_keys=True))
