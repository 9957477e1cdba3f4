"""The reference models, with one file for each family.

A model's *objective* is a function from a step to named terms, whose sum is the loss. Terms are means over images.
"""

from collections.abc import Callable

from .labelled import label_vae
from .matched import ada_gvae, gvae
from .ranked import rank_vae
from .step import Step, Terms
from .transfer import transfer_vae
from .unsupervised import beta_tcvae, beta_vae, dip_vae, factor_vae, info_vae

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
