"""Models that learn from labels."""

import numpy as np

from .step import Step, Terms


def label_vae(step: Step) -> Terms:
    """The squared distance from the means to where the labels put them, averaged over the rows that have a label."""
    posterior, codes = step.encode()
    ideal = step.blocks.ideal_codes(step.batch["label" if "label" in step.batch else "factors"])
    known = ~np.isnan(ideal)
    errors = (posterior.mean - step.tensor(np.nan_to_num(ideal))).square() * step.tensor(known)
    return step.elbo(posterior, codes) | {"labels": step.weight * errors.sum() / max(1, int(known.any(1).sum()))}
