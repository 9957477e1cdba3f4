"""Disentanglement metrics on plain arrays: `codes` is (rows, latents), and `levels` or `factors` is (rows, factors).

Each returns a `Result`. To score an encoder on a world, use `worldgen.evaluate`.
"""

from .alignment import alignment
from .consistency import consistency, restrictiveness
from .dci import dci
from .equivariance import equivariance
from .factor_vae import factor_vae
from .irs import irs
from .leakage import leakage
from .mcc import mcc
from .mig import mig
from .r2 import r2
from .result import Result
from .sap import sap

__all__ = [
    "Result",
    "alignment",
    "consistency",
    "dci",
    "equivariance",
    "factor_vae",
    "irs",
    "leakage",
    "mcc",
    "mig",
    "r2",
    "restrictiveness",
    "sap",
]
