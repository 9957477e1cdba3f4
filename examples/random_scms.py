"""Twenty random SCMs of ten nodes, each with one environment for each node, and an oracle that finds the targets.

python examples/random_scms.py
"""

import worldgen as wg
from worldgen.scm import random_scm, unmix

for seed in range(20):
    world = wg.load(random_scm(10, edges=0.3, mechanism="mlp", seed=seed))
    batch = world.environments(2200, do=[{node: "normal(2, 1)"} for node in world.factors], seed=seed)[:]

    # A learner sees only `observation` and `environment`. The oracle knows the mixing and the mechanisms, and takes
    # for an environment's target the node whose mechanism explains its rows worst, compared with environment 0.
    log_probs = world.log_prob({"factors": unmix(world, batch["observation"])})
    fits = [log_probs[batch["environment"] == number].mean(axis=0) for number in range(11)]
    found = sum((fit - fits[0]).argmin() == node for node, fit in enumerate(fits[1:]))
    print(f"SCM {seed}: {len(world.edges)} edges, {found} of 10 targets found")
