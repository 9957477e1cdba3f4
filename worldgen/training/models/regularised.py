"""The regularised autoencoder (Ghosh et al. 2020), which has penalties in place of a VAE's noise."""

import torch

from .model import Model
from .step import Step, Terms

_CODE_WEIGHT = 1e-4


def rae(step: Step) -> Terms:
    """The codes are the encoder's means; its variances are not used. The error is a mean over the pixels."""
    network = step.network
    codes = network.encode(step.inputs).mean
    squares = [weights.square().sum() for weights in network.decoder.parameters() if weights.ndim > 1]
    return {
        "reconstruction": network.squared_errors(codes, step.inputs).mean(),
        "codes": _CODE_WEIGHT * codes.square().mean(),
        "decoder": step.weight * torch.stack(squares).sum(),
    }


RAE = Model(rae, 1e-7)
