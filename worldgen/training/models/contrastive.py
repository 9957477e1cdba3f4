"""Contrastive learning from pairs (von Kügelgen et al. 2021). It keeps what the views share, and has no decoder."""

from .matched import MATCHED, one_change
from .model import Model
from .networks import Autoencoder, autoencoder
from .step import Step, Terms
from .subject import Subject


def contrastive(step: Step) -> Terms:
    """InfoNCE: each view is to pick its partner among the batch's other views, by the codes' squared distance."""
    first, second = step.network.encode(step.inputs).mean.chunk(2)
    distances = first.square().sum(1, keepdim=True) + second.square().sum(1) - 2 * first @ second.T
    logits = -step.weight * distances
    return {"infonce": ((logits.logsumexp(0) + logits.logsumexp(1)) / 2 - logits.diagonal()).mean()}


def _network(subject: Subject, preset: str, latents: int) -> Autoencoder:
    network = autoencoder(subject, preset, latents)
    del network.decoder
    # No distance depends on the last bias, so Adam would move it by rounding errors alone.
    *_, last = network.encoder.children()
    last.register_parameter("bias", None)
    return network


CONTRASTIVE = Model(contrastive, 1.0, need=MATCHED, draw=one_change, network=_network)
