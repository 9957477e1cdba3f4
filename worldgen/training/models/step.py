"""What an objective is given at each step of training."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from .blocks import Blocks
from .networks import Autoencoder, Posterior

Terms: TypeAlias = dict[str, Tensor]


@dataclass(frozen=True)
class Step:
    network: Autoencoder
    inputs: Tensor  # The first view of every row, then the second, and so on.
    batch: Mapping[str, NDArray[Any]]
    recipe: Mapping[str, Any]
    blocks: Blocks
    weight: float
    progress: float  # The updates so far, as a share of the preset's. A run's own length can change when it is resumed.
    random: np.random.Generator

    def tensor(self, array: NDArray[Any]) -> Tensor:
        return torch.from_numpy(array if array.dtype == bool else array.astype(np.float32)).to(self.inputs.device)

    def noise(self, like: Tensor) -> Tensor:
        return self.tensor(self.random.standard_normal(like.shape))

    def sample(self, posterior: Posterior) -> Tensor:
        return posterior.mean + (posterior.log_variance / 2).exp() * self.noise(posterior.mean)

    def encode(self) -> tuple[Posterior, Tensor]:
        posterior = self.network.encode(self.inputs)
        return posterior, self.sample(posterior)

    def elbo(self, posterior: Posterior, codes: Tensor, beta: float = 1.0, prior: Posterior | None = None) -> Terms:
        """The two terms of the negative evidence lower bound."""
        reconstruction = self.network.surprise(self.network.decode(codes), self.inputs)
        return {"reconstruction": reconstruction, "kl": beta * divergence(posterior, prior)}


def divergence(posterior: Posterior, prior: Posterior | None = None) -> Tensor:
    """The KL divergence, by default from the standard normal, summed over the latents and averaged over the rows."""
    mean, log_variance = posterior
    if prior is not None:
        mean, log_variance = (mean - prior.mean) / (prior.log_variance / 2).exp(), log_variance - prior.log_variance
    return (mean.square() + log_variance.exp() - log_variance - 1).sum(1).mean() / 2
