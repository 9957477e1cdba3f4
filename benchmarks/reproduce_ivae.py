"""iVAE recovers sources that a VAE cannot (Khemakhem et al. 2020). See docs/reproductions.md."""

from functools import partial
from typing import Any

from reproducing import Scores, Trial, main

import worldgen as wg
from worldgen import metrics, training

ROWS = 40_000
SETTINGS: dict[str, Any] = {"steps": 12_500, "batch_size": 64, "latents": 5, "weight": 1}


def run(model: str, trial: Trial) -> Scores:
    world = wg.load("segments", parameters={"draw": trial.seed}, threads=1)
    folder = trial.train(world.samples(ROWS, trial.seed), model=model, **SETTINGS)
    rows = trial.test_rows(world, 10_000)
    codes = training.load_encoder(folder, device=trial.device)(rows["observation"])
    return {f"`{model}`": {"MCC": metrics.mcc(codes, rows["factors"]).score}}


if __name__ == "__main__":
    main(__doc__, [partial(run, "ivae"), partial(run, "vae")])
