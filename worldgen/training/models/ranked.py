"""Models that learn from the order of two views."""

import torch
from torch.nn.functional import softplus

from .step import Step, Terms


def rank_vae(step: Step) -> Terms:
    """A logistic loss on the gap between the views in each ranked factor's first latent; for a tie, its square."""
    posterior, codes = step.encode()
    first, second = codes[:, [step.blocks.first_latent(name) for name in step.recipe["by"]]].chunk(2)
    rank = step.tensor(step.batch["rank"])
    errors = torch.where(rank == 0, (first - second).square(), softplus(-rank * (first - second)))
    return step.elbo(posterior, codes) | {"rank": step.weight * errors.sum(1).mean()}
