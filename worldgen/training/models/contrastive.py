"""Contrastive learning from pairs (von Kügelgen et al. 2021). It keeps what the views share, and has no decoder."""

import math

from torch import Tensor, nn

from .matched import MATCHED, one_change
from .model import Model
from .networks import Autoencoder, autoencoder, initialised, mlp
from .step import Step, Terms
from .subject import Subject

_BLOCKS, _BRANCH_SCALE = 4, 0.3
_NARROWEST, _WIDEST = 32, 256


def contrastive(step: Step) -> Terms:
    """InfoNCE: each view is to pick its partner among the batch's other views, by the codes' squared distance."""
    first, second = step.network.encode(step.inputs).mean.chunk(2)
    distances = first.square().sum(1, keepdim=True) + second.square().sum(1) - 2 * first @ second.T
    logits = -step.weight * distances
    return {"infonce": ((logits.logsumexp(0) + logits.logsumexp(1)) / 2 - logits.diagonal()).mean()}


class _Residual(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.branch = nn.Sequential(*mlp(width, 2 * width, width))

    def forward(self, inputs: Tensor) -> Tensor:
        return inputs.add(self.branch(inputs), alpha=_BRANCH_SCALE)


def _network(subject: Subject, preset: str, latents: int) -> Autoencoder:
    network = autoencoder(subject, preset, latents)
    del network.decoder
    if not subject.is_image:  # Narrow residual blocks undo a deep mixing in far fewer steps than two wide layers do.
        size = math.prod(subject.shape)
        width = min(max(_NARROWEST, 2 * size), _WIDEST)
        blocks = [_Residual(width) for _ in range(_BLOCKS)]
        network.encoder = initialised(nn.Sequential(nn.Linear(size, width), *blocks, nn.Linear(width, 2 * latents)))
    # No distance depends on the last bias, so Adam would move it by rounding errors alone.
    *_, last = network.encoder.children()
    last.register_parameter("bias", None)
    return network


CONTRASTIVE = Model(contrastive, 1.0, need=MATCHED, draw=one_change, network=_network)
