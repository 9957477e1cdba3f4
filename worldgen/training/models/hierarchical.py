"""A VAE with two levels of latents. The *lower* level is the code, and the *upper* level sets its prior."""

from collections.abc import Callable

import torch
from torch import Tensor, nn

from .model import Model
from .networks import Autoencoder, Posterior, autoencoder, initialised, mlp
from .step import Step, Terms, divergence
from .subject import Subject

_HIDDEN = 128


class Ladder(nn.Module):
    """The lower posterior is the product of the image's evidence and the prior, as in Sønderby et al. 2016."""

    def __init__(self, evidence: nn.Module, latents: int) -> None:
        super().__init__()
        upper = (latents + 1) // 2
        self.evidence = evidence
        self.up: nn.Module = initialised(nn.Sequential(*mlp(2 * latents, _HIDDEN, 2 * upper)))
        self.down: nn.Module = initialised(nn.Sequential(*mlp(upper, _HIDDEN, 2 * latents)))

    def levels(self, inputs: Tensor, pick: Callable[[Posterior], Tensor]) -> tuple[Posterior, Posterior, Posterior]:
        """q(z2 | x); then p(z1 | z2) and q(z1 | z2, x) at the z2 that is picked from it."""
        features = self.evidence(inputs)
        evidence, upper = Posterior.of(features), Posterior.of(self.up(features))
        prior = Posterior.of(self.down(pick(upper)))
        trust = (prior.log_variance - evidence.log_variance).sigmoid()
        log_variance = -torch.logaddexp(-evidence.log_variance, -prior.log_variance)
        return upper, prior, Posterior(torch.lerp(prior.mean, evidence.mean, trust), log_variance)

    def forward(self, inputs: Tensor) -> Tensor:
        return torch.cat(self.levels(inputs, lambda upper: upper.mean)[2], dim=-1)


def hvae(step: Step) -> Terms:
    network = step.network
    assert isinstance(network.encoder, Ladder)
    upper, prior, lower = network.encoder.levels(network.centred(step.inputs), step.sample)
    terms = step.elbo(lower, step.sample(lower), beta=step.weight, prior=prior)
    return terms | {"upper_kl": step.weight * divergence(upper)}


def _network(subject: Subject, preset: str, latents: int) -> Autoencoder:
    network = autoencoder(subject, preset, latents)
    network.encoder = Ladder(network.encoder, latents)
    return network


HVAE = Model(hvae, 1.0, network=_network)
