"""Models that learn from transfer triplets."""

import torch

from .step import Step, Terms


def transfer_vae(step: Step) -> Terms:
    """After Montero et al. 2021. The result is decoded from the source's code, with the donor's transferred blocks."""
    posterior = step.network.encode(step.inputs[: 2 * len(step.inputs) // 3])
    source, donor = step.sample(posterior).chunk(2)
    result = torch.where(step.tensor(step.blocks.spread(step.batch["targets"])), donor, source)
    return step.elbo(posterior, torch.cat([source, donor, result]), beta=step.weight)
