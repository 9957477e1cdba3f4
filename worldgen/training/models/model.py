"""All that the trainer knows of a model."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from torch import Tensor

from ...world import Dataset, World
from .networks import Autoencoder, autoencoder
from .step import Step, Terms
from .subject import Subject


class Need(NamedTuple):
    """The data that a model can learn from."""

    recipes: tuple[str, ...]
    advice: str  # It ends the sentence "this model needs ...".
    pairs: bool = False  # Whether a row must have two views.


@dataclass(frozen=True)
class Model:
    objective: Callable[[Step], Terms]  # Named terms, each a mean over the images, whose sum is the loss.
    weight: float  # The default of the objective's one hyperparameter.

    need: Need | None = None  # An unsupervised model takes the images of any recipe.
    draw: Callable[[World, int, int], Dataset] = World.samples  # Its own recipe: from a world, a length and a seed.
    default_for: str | None = None  # The recipe whose rows get this model unless another is asked for.

    network: Callable[[Subject, str, int], Autoencoder] = autoencoder  # For a preset and a number of latents.
    least_latents: Callable[[Subject], int] = lambda subject: 1
    adam: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)  # For parts with an optimiser of their own.

    scales_labels: bool = False  # Whether a run keeps the span of each factor's labels.
    calibrate: Callable[[Autoencoder, Iterable[Step]], None] | None = None  # On training rows, before each checkpoint.
    classify: Callable[[Autoencoder, Tensor], dict[str, Tensor]] | None = None
