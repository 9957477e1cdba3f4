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
    if "present" in step.batch:  # A factor that a view lacks has the rank 0, but is no tie.
        present = step.batch["present"][..., step.blocks.columns(step.recipe["by"])]
        errors = errors * step.tensor(present[:, 0] & present[:, 1])
    return step.elbo(posterior, codes) | {"rank": step.weight * errors.sum(1).mean()}
