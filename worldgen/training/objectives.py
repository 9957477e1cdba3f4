"""Each model's objective: a function from a step to named terms, whose sum is the loss. Terms are means over images."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn.functional import softplus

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

    def elbo(self, posterior: Posterior, codes: Tensor, beta: float = 1.0) -> Terms:
        """The two terms of the negative evidence lower bound."""
        reconstruction = self.network.surprise(self.network.decode(codes), self.inputs)
        mean, log_variance = posterior
        kl = (mean.square() + log_variance.exp() - log_variance - 1).sum(1).mean() / 2
        return {"reconstruction": reconstruction, "kl": beta * kl}


def beta_vae(step: Step) -> Terms:
    """Higgins et al. 2017. A weight of 1 gives the VAE of Kingma and Welling 2014."""
    return step.elbo(*step.encode(), beta=step.weight)


def beta_tcvae(step: Step) -> Terms:
    """Chen et al. 2018, with the batch's mixture of posteriors for the aggregate posterior."""
    posterior, codes = step.encode()
    mean, log_variance = posterior
    # (code, posterior, latent). The Gaussian's constant cancels below.
    log_densities = -((codes[:, None] - mean).square() / log_variance.exp() + log_variance) / 2
    log_joint = log_densities.sum(2).logsumexp(1) - math.log(len(codes))
    log_marginals = log_densities.logsumexp(1) - math.log(len(codes))
    total_correlation = (log_joint - log_marginals.sum(1)).mean()
    return step.elbo(posterior, codes) | {"total_correlation": (step.weight - 1) * total_correlation}


def factor_vae(step: Step) -> Terms:
    """Kim and Mnih 2018. A discriminator's logit tells codes from codes with each latent shuffled on its own."""
    posterior, codes = step.encode()
    discriminator = step.network.discriminator
    # The adversaries share a backward pass, so each term is cut off from the other side's weights.
    frozen = {name: weights.detach() for name, weights in discriminator.named_parameters()}
    total_correlation = torch.func.functional_call(discriminator, frozen, (codes,)).mean()
    order = torch.from_numpy(step.random.random(codes.shape).argsort(0)).to(codes.device)
    joint, shuffled = discriminator(torch.cat([codes, codes.gather(0, order)]).detach()).chunk(2)
    return step.elbo(posterior, codes) | {
        "total_correlation": step.weight * total_correlation,
        "discriminator": (softplus(-joint) + softplus(shuffled)).mean() / 2,
    }


def dip_vae(step: Step) -> Terms:
    """Kumar et al. 2018, type II, with one weight on and off the diagonal: the codes' covariance is to be I."""
    posterior, codes = step.encode()
    centred = posterior.mean - posterior.mean.mean(0)
    excess = centred.T @ centred / len(centred) + (posterior.log_variance.exp().mean(0) - 1).diag()
    return step.elbo(posterior, codes) | {"covariance": step.weight * excess.square().sum()}


def info_vae(step: Step) -> Terms:
    """Zhao et al. 2019, with alpha = 0 and the maximum mean discrepancy between codes and draws from the prior."""

    def similarity(a: Tensor, b: Tensor) -> Tensor:
        return (-(a[:, None] - b).square().mean(2)).exp().mean()

    posterior, codes = step.encode()
    prior = step.noise(codes)
    discrepancy = similarity(codes, codes) + similarity(prior, prior) - 2 * similarity(codes, prior)
    return step.elbo(posterior, codes) | {"mmd": (step.weight - 1) * discrepancy}


def label_vae(step: Step) -> Terms:
    """The squared distance from the means to where the labels put them, averaged over the rows that have a label."""
    posterior, codes = step.encode()
    ideal = step.blocks.ideal_codes(step.batch["label" if "label" in step.batch else "factors"])
    known = ~np.isnan(ideal)
    errors = (posterior.mean - step.tensor(np.nan_to_num(ideal))).square() * step.tensor(known)
    return step.elbo(posterior, codes) | {"labels": step.weight * errors.sum() / max(1, int(known.any(1).sum()))}


def gvae(step: Step) -> Terms:
    """Hosoya 2019. The two posteriors are averaged in the blocks of the factors that the pair shares."""
    shared = step.batch["shared"] if "shared" in step.batch else ~step.batch["changed"]
    posterior = merged(step.network.encode(step.inputs), step.tensor(step.blocks.spread(shared)))
    return step.elbo(posterior, step.sample(posterior), beta=step.weight)


def ada_gvae(step: Step) -> Terms:
    """Locatello et al. 2020. A latent is shared if its KL between the views is below the middle of the pair's range."""
    posterior = step.network.encode(step.inputs)
    mean, other_mean = posterior.mean.detach().chunk(2)
    log_variance, other_log_variance = posterior.log_variance.detach().chunk(2)
    log_ratio = log_variance - other_log_variance
    kl = (log_ratio.exp() + (mean - other_mean).square() / other_log_variance.exp() - log_ratio - 1) / 2
    posterior = merged(posterior, kl < (kl.amin(1, keepdim=True) + kl.amax(1, keepdim=True)) / 2)
    return step.elbo(posterior, step.sample(posterior), beta=step.weight)


def merged(pairs: Posterior, shared: Tensor) -> Posterior:
    """Both views get their average mean and average variance where `shared`, (pairs, latents), is true."""
    means, log_variances = (part.reshape(2, *shared.shape) for part in pairs)
    return Posterior(
        torch.where(shared, means.mean(0), means).flatten(0, 1),
        torch.where(shared, log_variances.logsumexp(0) - math.log(2), log_variances).flatten(0, 1),
    )


def rank_vae(step: Step) -> Terms:
    """A logistic loss on the gap between the views in each ranked factor's first latent; for a tie, its square."""
    posterior, codes = step.encode()
    first, second = codes[:, [step.blocks.first_latent(name) for name in step.recipe["by"]]].chunk(2)
    rank = step.tensor(step.batch["rank"])
    errors = torch.where(rank == 0, (first - second).square(), softplus(-rank * (first - second)))
    return step.elbo(posterior, codes) | {"rank": step.weight * errors.sum(1).mean()}


def transfer_vae(step: Step) -> Terms:
    """After Montero et al. 2021. The result is decoded from the source's code, with the donor's transferred blocks."""
    posterior = step.network.encode(step.inputs[: 2 * len(step.inputs) // 3])
    source, donor = step.sample(posterior).chunk(2)
    result = torch.where(step.tensor(step.blocks.spread(step.batch["targets"])), donor, source)
    return step.elbo(posterior, torch.cat([source, donor, result]), beta=step.weight)


OBJECTIVES: dict[str, Callable[[Step], Terms]] = {
    "vae": beta_vae,
    "beta-vae": beta_vae,
    "beta-tcvae": beta_tcvae,
    "factor-vae": factor_vae,
    "dip-vae": dip_vae,
    "info-vae": info_vae,
    "label-vae": label_vae,
    "gvae": gvae,
    "ada-gvae": ada_gvae,
    "rank-vae": rank_vae,
    "transfer-vae": transfer_vae,
}
