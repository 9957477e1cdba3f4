"""Reference models, to see whether a scene's factors can be learned. PyTorch is imported at the first call."""

import os
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..errors import WorldgenError, quoted, require_extra, whole_number
from ..world import Dataset, Names, World
from .origins import manifest_of
from .rows import data_for
from .settings import checked, checked_seeds

__all__ = ["load_classifier", "load_encoder", "train", "write_report"]


def train(
    data: World | Dataset,
    run_dir: str | os.PathLike[str],
    *,
    model: str | None = None,
    preset: str | None = None,
    steps: int | None = None,
    seed: int | None = None,
    seeds: Iterable[int] | None = None,
    batch_size: int | None = None,
    learning_rate: float | None = None,
    latents: int | None = None,
    weight: float | None = None,
    device: Any = None,
    resume: bool = False,
) -> None:
    """Train a model, keeping its checkpoint and loss log in the folder `run_dir`.

    A data set is shuffled anew for each epoch. A world gives fresh rows of the recipe that the model needs, from its
    train split unless it is already split. A setting that is left out comes from the preset, or from the run if it is
    resumed. `steps` counts from the run's start. With `seeds`, each one's run is trained as it would be alone, in
    the folder `run_dir/seed-S`.
    """
    if not isinstance(data, World | Dataset):
        raise WorldgenError(f"train takes a World or a Dataset, not {quoted(data)}")
    if isinstance(data, Dataset):
        manifest_of(data)  # So that it is refused before a folder is made.
    given = checked(
        model=model,
        preset=preset,
        seed=seed,
        batch_size=batch_size,
        learning_rate=learning_rate,
        latents=latents,
        weight=weight,
    )
    seeds = checked_seeds(seeds, given)
    steps = None if steps is None else whole_number("steps", steps, 1)
    require_extra("torch", "torch", "training")
    from . import encoder, loop, runs

    def make_data(model: str | None, seed: int) -> Dataset:
        return data if isinstance(data, Dataset) else data_for(data, model, seed)

    loop.train(make_data, runs.run_path(run_dir), given, seeds, steps, encoder.checked_device(device), resume)


def load_encoder(
    run_dir: str | os.PathLike[str], *, device: Any = None
) -> Callable[[NDArray[Any]], NDArray[np.float32]]:
    """A run's encoder, as `worldgen.evaluate` takes it: from a batch's images to the posterior's means."""
    require_extra("torch", "torch", "loading a model")
    from . import encoder, runs

    return encoder.Encoder(runs.load(runs.run_path(run_dir)), encoder.checked_device(device))


def load_classifier(
    run_dir: str | os.PathLike[str], *, device: Any = None
) -> Callable[[NDArray[Any]], dict[str, NDArray[Any]]]:
    """A GlanceNet run's predictions for a batch's images: `class`, `concepts`, and whether each is `accepted`.

    `class` is a position among the levels or labels of the outcome `target`, or else of the last discrete outcome.
    `concepts` is tanh(z / 2) of the first latents, in the order of the labelled factors: one for a number or for two
    labels, one for each of more labels, and a cosine and a sine for a cyclic factor.
    """
    require_extra("torch", "torch", "loading a model")
    from . import encoder, runs

    return encoder.Classifier(runs.load(runs.run_path(run_dir)), encoder.checked_device(device))


def write_report(
    run_dir: str | os.PathLike[str],
    world: World | None = None,
    *,
    metrics: Sequence[str] | None = None,
    factors: Names | None = None,
    seed: int = 0,
    device: Any = None,
) -> Path:
    """Score a run and write its report, as `worldgen evaluate` does, and give the file's path.

    `world` is the one that it was trained on. It is needed only if that has a renderer object or Python mechanisms.
    """
    if not isinstance(world, World | None):
        raise WorldgenError(f"expected a world, as from worldgen.load or a data set's .world, not {quoted(world)}")
    require_extra("torch", "torch", "a report")
    from ..reports.entries import Request
    from . import report, runs

    made = report.report_of([run_dir], Request(metrics, seed, factors), device, world)
    made.write(page := runs.run_path(run_dir) / runs.REPORT)
    made.warn()
    return page
