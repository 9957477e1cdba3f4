"""Concepts leak a sprite's position, unless GlanceNet rejects it (Marconato et al. 2022). See docs/reproductions.md."""

import itertools
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from reproducing import ENDLESS, QUICK_STEPS, Scores, Trial, main
from torch import nn

import worldgen as wg
import worldgen.torch
from worldgen import metrics, training

CONCEPTS = ["shape", "scale", "orientation"]
SETTINGS: dict[str, Any] = {"steps": 2_000, "latents": 5}
BOTTLENECK_STEPS = 2_000
ROWS = 3_000


def true_concepts(factors: NDArray[Any]) -> NDArray[Any]:
    """From 0 to 1: the one-hot shape, the scale and the orientation."""
    shape, scale, orientation, _, _ = factors.T
    return np.column_stack([np.eye(3)[shape.astype(int)], 2 * scale - 1, orientation / (2 * np.pi)])


def scores_of(read: Callable[[Mapping[str, Any]], tuple[NDArray[Any], NDArray[Any]]], trial: Trial) -> dict[str, float]:
    """`read` gives a batch's concepts, and whether each row is accepted. A rejected row's concepts are hidden."""
    world = wg.load("dsprites-leakage", threads=1)
    middle, corners = (trial.test_rows(split, ROWS) for split in (world.split("train"), world.split("test")))
    (seen, kept), (unseen, let_in) = read(middle), read(corners)
    accuracy = metrics.leakage(unseen * let_in[:, None], corners["confounders"]).score
    assert accuracy is not None
    return {
        "Leakage": 2 * abs(accuracy - 0.5),
        "Corners rejected": float(np.mean(~let_in)),
        "Middle rejected": float(np.mean(~kept)),
        "Shape right in the middle": float(np.mean(seen[:, :3].argmax(1) == middle["factors"][:, 0])),
    }


def all_accepted(concepts: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any]]:
    return concepts, np.ones(len(concepts), bool)


def bottleneck(trial: Trial) -> Scores:
    """The unguarded model: an encoder like GlanceNet's, which learns the concepts and nothing else."""
    torch.manual_seed(trial.seed)
    layers = [nn.Conv2d(3, 32, 4, 4), nn.Conv2d(32, 32, 4, 2, 1), nn.Conv2d(32, 64, 4, 2, 1)]
    convolutions = [part for layer in layers for part in (layer, nn.ReLU())]
    network = nn.Sequential(*convolutions, nn.Flatten(), nn.Linear(1024, 256), nn.ReLU(), nn.Linear(256, 5))
    optimiser = torch.optim.Adam(network.to(trial.device).parameters())
    batches = wg.torch.stream(wg.load("dsprites-leakage", threads=1).split("train"), seed=trial.seed)
    for batch in itertools.islice(batches, QUICK_STEPS if trial.quick else BOTTLENECK_STEPS):
        wanted = torch.from_numpy(true_concepts(batch["factors"].numpy())).float().to(trial.device)
        loss = nn.functional.binary_cross_entropy_with_logits(network(batch["image"].to(trial.device)), wanted)
        optimiser.zero_grad()
        loss.backward()  # type: ignore[no-untyped-call]
        optimiser.step()
    encode = wg.torch.encoder(network.append(nn.Sigmoid()))
    return {
        "Concept bottleneck": scores_of(lambda rows: all_accepted(np.asarray(encode(rows["image"]))), trial),
        "True concepts": scores_of(lambda rows: all_accepted(true_concepts(rows["factors"])), trial),
    }


def glancenet(trial: Trial) -> Scores:
    world = wg.load("dsprites-leakage", threads=1).split("train")
    folder = trial.train(world.restricted_labels(ENDLESS, of=CONCEPTS, seed=trial.seed), model="glancenet", **SETTINGS)
    classify = training.load_classifier(folder, device=trial.device)

    def guarded(rows: Mapping[str, Any]) -> tuple[NDArray[Any], NDArray[Any]]:
        found = classify(rows["image"])
        return found["concepts"], found["accepted"]

    return {
        "`glancenet`": scores_of(guarded, trial),
        "`glancenet` without rejection": scores_of(lambda rows: all_accepted(guarded(rows)[0]), trial),
    }


if __name__ == "__main__":
    main(__doc__, [glancenet, bottleneck])
