"""Hashes of a few rows of every recipe. To pin them: python -m tests.recipes.pins > tests/recipes/pins.json

Users' programs rely on these rows, so the file gains entries, and no hash in it changes.
"""

import json
import warnings

import numpy as np

import worldgen as wg
from tests.renderers.pins import digests

WORLDS = {
    "confounded": lambda: wg.load("shapes3d-confounded", size=16),
    "intervened": lambda: (
        WORLDS["confounded"]()
        .given("scale > 0.8")
        .do(wall_hue="floor_hue", scale="scale - 0.07")
        .given("orientation > 0")
        .split("train")
    ),
    "coupled": lambda: wg.load("shapes3d-correlated", size=16),
    "chain": lambda: wg.load("chain", size=16),
    "temporal": lambda: wg.load("causal3d-temporal", size=16),
}
_LEVELLED = ("confounded", "intervened", "coupled")
_EVERY = (*_LEVELLED, "chain")
# The recipe, its options, and the worlds that it is drawn from.
CASES = [
    ("samples", {}, _EVERY),
    ("grid", {}, _LEVELLED),
    ("match_pairs", {"share": ["shape", "scale"]}, _EVERY),
    ("match_pairs", {"change": 2, "redraw": "intervene"}, _EVERY),
    ("match_pairs", {"change": "random", "sampler": "dlib"}, _EVERY),
    ("match_pairs", {"change": 1}, _EVERY),
    ("match_pairs", {"share": [["shape"], ["scale"]], "redraw": "condition"}, _LEVELLED),
    ("rank_pairs", {"by": ["scale"]}, _EVERY),
    ("rank_pairs", {"by": ["scale"], "ties": "keep"}, _LEVELLED),
    ("counterfactual_pairs", {"do": {"shape": "sphere"}}, _EVERY),
    ("counterfactual_pairs", {"do": [{"shape": "random()", "scale": 1.25}, {}]}, _EVERY),
    ("transfer_triplets", {"transfer": 2}, _EVERY),
    ("restricted_labels", {"fraction": 0.5, "noise": 0.3}, _EVERY),
    ("environments", {"do": [{"shape": "sphere"}, {"scale": "scale + 0.1"}]}, _EVERY),
    ("sequences", {"frames": 3, "intervene": 0.4}, (*_EVERY, "temporal")),
    ("action_pairs", {"steps": 4}, _LEVELLED),
    ("action_walks", {"length": 3}, _LEVELLED),
    ("views", {"do": [{"shape": "sphere"}, {"shape": "random()"}]}, _EVERY),
    (
        "sequences",
        {
            "frames": 3,
            "intervene": 0.1,
            "groups": [["object1_x", "object1_y"]],
            "one_target": True,
            "do": {"object1_x": "normal(0, 0.3)"},
        },
        ["temporal"],
    ),
    ("counterfactual_pairs", {"do": [{"object1_x": "random()"}, {}], "frames": 3}, ["temporal"]),
]
NAMED = {f"{world}: {kind} {options}": (world, kind, options) for kind, options, worlds in CASES for world in worlds}


def hashes(name):
    """Of the first rows, and of others as far apart as the data set allows."""
    world, kind, options = NAMED[name]
    with warnings.catch_warnings(action="ignore"):  # Some pairs of `chain` are interventions, and say so.
        data = getattr(WORLDS[world](), kind)(seed=5, **options | ({} if kind == "grid" else {"n": 2**50}))
    return digests([data[:12], data[np.linspace(0, len(data) - 1, 12).astype(np.int64)]])


if __name__ == "__main__":
    lines = (f"  {json.dumps(name)}: {json.dumps(hashes(name))}" for name in NAMED)
    print("{", ",\n".join(lines), "}", sep="\n")
