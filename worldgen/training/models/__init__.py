"""The reference models. Each is a `Model`, declared in the file that has its loss.

This list only says where, so that the names can be shown and checked without PyTorch.
"""

import pkgutil
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from .model import Model

MODELS = {
    "vae": "unsupervised:VAE",
    "beta-vae": "unsupervised:BETA_VAE",
    "beta-tcvae": "unsupervised:BETA_TCVAE",
    "factor-vae": "unsupervised:FACTOR_VAE",
    "dip-vae": "unsupervised:DIP_VAE",
    "info-vae": "unsupervised:INFO_VAE",
    "rae": "regularised:RAE",
    "hvae": "hierarchical:HVAE",
    "jl1-vae": "jacobian:JL1_VAE",
    "label-vae": "labelled:LABEL_VAE",
    "glancenet": "glancenet:GLANCENET",
    "ivae": "identifiable:IVAE",
    "gvae": "matched:GVAE",
    "ada-gvae": "matched:ADA_GVAE",
    "contrastive": "contrastive:CONTRASTIVE",
    "rank-vae": "ranked:RANK_VAE",
    "transfer-vae": "transfer:TRANSFER_VAE",
}
DEFAULT = "beta-vae"


def model_named(name: str) -> "Model":
    model: Model = pkgutil.resolve_name(f"{__name__}.{MODELS[name]}")
    return model


def default_for(recipe: str) -> str:
    return next((name for name in MODELS if model_named(name).default_for == recipe), DEFAULT)
