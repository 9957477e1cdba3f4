"""The models and presets by name, and a run's settings. Nothing here needs PyTorch."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from numbers import Real
from typing import Any, NamedTuple

from .. import rng
from ..errors import WorldgenError, choice, quoted, whole_number


class Need(NamedTuple):
    """The data that a model can learn from."""

    recipes: tuple[str, ...]  # The first is drawn when the model is given a world.
    advice: str


_MATCHED = Need(
    ("match_pairs", "counterfactual_pairs", "action_pairs", "views"),
    "match pairs: use --change or --share (World.match_pairs)",
)
_LABELLED = Need(("restricted_labels", "samples", "grid"), "labels: use --label (World.restricted_labels)")
_RANKED = Need(("rank_pairs",), "rank pairs: use --rank (World.rank_pairs)")
_TRANSFERRED = Need(("transfer_triplets",), "transfer triplets: use --transfer (World.transfer_triplets)")


class Model(NamedTuple):
    weight: float  # The default of its objective's one hyperparameter.
    need: Need | None = None  # An unsupervised model takes the images of any recipe.
    aligned: bool = False  # Whether each factor is given latents of its own.


MODELS = {
    "vae": Model(1.0),
    "beta-vae": Model(4.0),
    "beta-tcvae": Model(6.0),
    "factor-vae": Model(20.0),
    "dip-vae": Model(10.0),
    "info-vae": Model(1000.0),
    "label-vae": Model(100.0, _LABELLED, aligned=True),
    "gvae": Model(1.0, _MATCHED, aligned=True),
    "ada-gvae": Model(1.0, _MATCHED),
    "rank-vae": Model(100.0, _RANKED, aligned=True),
    "transfer-vae": Model(1.0, _TRANSFERRED, aligned=True),
}


class Preset(NamedTuple):
    steps: int
    learning_rate: float
    counts_images: bool  # Whether a batch is 64 images, so that every model takes as long, rather than 64 rows.


PRESETS = {"quick": Preset(5_000, 1e-3, True), "standard": Preset(300_000, 1e-4, False)}
_BATCH, _LATENTS = 64, 10


@dataclass(frozen=True)
class Settings:
    """With the data, all that a run's weights after a given step depend on."""

    model: str
    preset: str
    seed: int
    batch_size: int
    learning_rate: float
    latents: int
    weight: float


def checked(**asked: Any) -> dict[str, Any]:
    """Those of the settings that were given, as plain values."""
    checks: dict[str, Callable[[Any], Any]] = {
        "model": lambda value: choice("model", value, MODELS),
        "preset": lambda value: choice("preset", value, PRESETS),
        "seed": rng.checked_seed,
        "batch_size": lambda value: whole_number("the batch size", value, 2, 4096),
        "learning_rate": lambda value: _number("the learning rate", value, zero=False),
        "latents": lambda value: whole_number("latents", value, 1, 1024),
        "weight": lambda value: _number("the weight", value, zero=True),
    }
    return {name: checks[name](value) for name, value in asked.items() if value is not None}


def completed(given: Mapping[str, Any], recipe: str, views: int, least_latents: int) -> Settings:
    """Fill in the defaults. That of the model is the first that was made for the recipe."""
    fitting = (name for name, model in MODELS.items() if model.need and model.need.recipes[0] == recipe)
    model, preset = given.get("model") or next(fitting, "beta-vae"), given.get("preset", "quick")
    need = MODELS[model].need
    if need and recipe not in need.recipes:
        raise WorldgenError(f"these rows are {recipe.replace('_', ' ')}, but {model} needs {need.advice}")
    if need is _MATCHED and views != 2:
        raise WorldgenError(f"{model} learns from pairs, but each of these rows has {views} views")
    defaults = {
        "model": model,
        "preset": preset,
        "seed": 0,
        "batch_size": max(2, _BATCH // views) if PRESETS[preset].counts_images else _BATCH,
        "learning_rate": PRESETS[preset].learning_rate,
        "latents": max(_LATENTS, least_latents),
        "weight": MODELS[model].weight,
    }
    settings = Settings(**{**defaults, **given})
    if MODELS[model].aligned and settings.latents < least_latents:
        raise WorldgenError(f"{model} gives each variable its own latents, so it needs at least {least_latents} here")
    return settings


def _number(name: str, value: Any, zero: bool) -> float:
    if isinstance(value, Real) and not isinstance(value, bool):
        number = float(value)
        if number < 1e30 and (number > 0 or (zero and number == 0)):
            return number
    raise WorldgenError(f"{name} must be a number {'from' if zero else 'above'} 0 and below 1e30, not {quoted(value)}")
