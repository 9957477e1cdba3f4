"""Contrastive learning keeps content and drops style (von Kügelgen et al. 2021). See docs/reproductions.md."""

from functools import partial
from typing import Any

from reproducing import ENDLESS, Scores, Trial, main

import worldgen as wg
from worldgen import metrics, training

BLOCKS = {"Content R²": range(5), "Style R²": range(5, 10)}
STYLE = [f"style{i}" for i in range(1, 6)]
SETTINGS: dict[str, Any] = {"steps": 16_000, "batch_size": 128, "learning_rate": 3e-3, "latents": 5}


def run(causal: bool, trial: Trial) -> Scores:
    world = wg.load("content-style", parameters={"causal": int(causal), "draw": trial.seed}, threads=1)
    pairs = world.match_pairs(ENDLESS, change=STYLE, seed=trial.seed)
    folder = trial.train(pairs, model="contrastive", **SETTINGS)
    rows = trial.test_rows(world, 6_000)
    codes = training.load_encoder(folder, device=trial.device)(rows["observation"])
    learnt = metrics.r2(codes, rows["factors"], blocks=BLOCKS).details["blocks"]
    ideal = metrics.r2(rows["factors"][:, :5], rows["factors"][:, 5:], model="linear").score
    return {"Content causes style" if causal else "Independent": {**learnt, "Style R² of the true content": ideal}}


if __name__ == "__main__":
    main(__doc__, [partial(run, False), partial(run, True)])
