"""Which latents stand for which variable, in the models that are told about factors.

A variable's *block* is its latents. A cyclic or unordered factor needs two, to lie round a circle, and any other one.
"""

import itertools
import math
from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from ...spec.domains import Domain
from ...spec.scene import Scene
from .subject import Subject

_NOISE = -1


class Blocks:
    """The factors' blocks come first, in order; then one latent for each noise variable; then the rest, dealt in turn.

    No latent is left free, or a model could keep the factors there and ignore its supervision.
    """

    def __init__(
        self, scene: Scene | None, latents: int = 0, spans: Mapping[str, Sequence[float]] | None = None
    ) -> None:
        """Rows that another program wrote may have no scene. `spans` replace the ends of factors' domains."""
        self.spans = spans or {}
        self._domains = {name: scene.variables[name].domain for name in scene.names("factors")} if scene else {}
        owners = [column for column, domain in enumerate(self._domains.values()) for _ in range(_width(domain))]
        owners += [_NOISE for _ in (scene.names("noise") if scene else ())]
        self.least_latents = len(owners)
        dealt = itertools.chain(owners, itertools.cycle(range(len(self._domains))))
        self._owners = np.array(list(itertools.islice(dealt, latents)), np.int64)

    def columns(self, factors: Sequence[str]) -> list[int]:
        return list(map(list(self._domains).index, factors))

    def first_latent(self, factor: str) -> int:
        return int(np.argmax(self._owners == list(self._domains).index(factor)))

    def spread(self, of_factors: NDArray[np.bool_]) -> NDArray[np.bool_]:
        """A mask over the factors, (n, K), as one over the latents."""
        return np.where(self._owners == _NOISE, False, of_factors[:, self._owners])

    def ideal_codes(self, labels: NDArray[np.float64]) -> NDArray[np.float64]:
        """Where labels, (n, K), put the latents: at about the prior's variance, or NaN where they say nothing."""
        codes = np.full((len(labels), len(self._owners)), np.nan)
        for (name, domain), values in zip(self._domains.items(), labels.T, strict=True):
            first = self.first_latent(name)
            low, high = self.spans.get(name, (domain.low, domain.high))
            if _width(domain) == 2:
                angle = 2 * math.pi * (values - low) / (domain.period or len(domain.labels))
                codes[:, first], codes[:, first + 1] = math.sqrt(2) * np.cos(angle), math.sqrt(2) * np.sin(angle)
            elif high > low:
                codes[:, first] = math.sqrt(3) * (2 * (values - low) / (high - low) - 1)
        return codes


def a_block_each(subject: Subject) -> int:
    """The fewest latents that give every variable its block."""
    return Blocks(subject.scene).least_latents


def _width(domain: Domain) -> int:
    return 2 if domain.period or len(domain.labels) > 2 else 1
