"""Disentanglement metrics on plain arrays: `codes` is (rows, latents), and `levels` or `factors` is (rows, factors).

`fg_ari` and `mbo` take masks instead, and `shd` takes graphs.
Each returns a `Result`. To score an encoder on a world, use `worldgen.evaluate`.
"""

from .alignment import alignment
from .beta_vae import beta_vae
from .consistency import consistency, restrictiveness
from .dci import dci
from .equivariance import equivariance
from .factor_vae import factor_vae
from .infomec import infomec
from .irs import irs
from .leakage import leakage
from .masks import fg_ari, mbo
from .mcc import mcc
from .mig import mig
from .r2 import r2
from .result import Result
from .sap import sap
from .shd import shd

__all__ = [
    "Result",
    "alignment",
    "beta_vae",
    "consistency",
    "dci",
    "equivariance",
    "factor_vae",
    "fg_ari",
    "infomec",
    "irs",
    "leakage",
    "mbo",
    "mcc",
    "mig",
    "r2",
    "restrictiveness",
    "sap",
    "shd",
]
