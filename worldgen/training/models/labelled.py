"""Models that learn from labels."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...causal.spans import span_of
from ...spec.scene import Scene
from .step import Step, Terms

_FEWEST_ROWS = 32  # A factor that is present in fewer takes its span from all rows, since it is drawn in all.


def label_vae(step: Step) -> Terms:
    """The squared distance from the means to where the labels put them, averaged over the rows that have a label."""
    posterior, codes = step.encode()
    labels = step.batch["label" if "label" in step.batch else "factors"]
    ideal = step.blocks.ideal_codes(np.where(step.batch.get("present", True), labels, np.nan))
    known = ~np.isnan(ideal)
    errors = (posterior.mean - step.tensor(np.nan_to_num(ideal))).square() * step.tensor(known)
    return step.elbo(posterior, codes) | {"labels": step.weight * errors.sum() / max(1, int(known.any(1).sum()))}


def label_spans(scene: Scene, batch: Mapping[str, NDArray[Any]]) -> dict[str, list[float]]:
    """The ends of each factor's span in some rows, where they are not its domain's. Wrong labels count too."""
    spans = {}
    for place, name in enumerate(scene.names("factors")):
        domain, values = scene.variables[name].domain, batch["factors"][:, place]
        if "label" in batch:
            labels = batch["label"][:, place]
            values = np.where(np.isnan(labels), values, labels)
        if "present" in batch and batch["present"][:, place].sum() >= _FEWEST_ROWS:
            values = values[batch["present"][:, place]]
        span = span_of(domain, values)
        # Levels that seem constant may only be rare, and then have no other scale than the domain's.
        if (span.low, span.high) != (domain.low, domain.high) and len(span.levels) != 1:
            spans[name] = [span.low, span.high]
    return spans
