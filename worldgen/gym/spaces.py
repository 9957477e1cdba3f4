"""Gymnasium's spaces for variables' domains, and the way from a caller's actions to values."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from gymnasium import spaces

from ..columns import take
from ..errors import WorldgenError, listing, quoted
from ..portable import Floats
from ..rendering.binding import Binding
from ..spec.domains import Domain
from ..spec.scene import Scene
from ..tensors import untensored


def factor_space(scene: Scene) -> spaces.Box:
    domains = [scene.domain_of(name) for name in scene.names("factors")]
    return spaces.Box(np.array([d.low for d in domains]), np.array([d.high for d in domains]), dtype=np.float64)


def picture_space(binding: Binding) -> spaces.Box:
    """The space of what a model sees, which for some renderers is no picture."""
    output = binding.outputs[binding.main]
    dtype, shape = np.dtype(output.dtype), (binding.scene.size if output.per_pixel else ()) + output.shape
    if dtype.kind in "iu":
        return spaces.Box(np.iinfo(dtype).min, np.iinfo(dtype).max, shape, dtype.type)
    low, high = (0.0, 1.0) if dtype.kind == "b" else (-np.inf, np.inf)
    return spaces.Box(low, high, shape, dtype.type)


class Actions:
    """The actions of a task. One has a number for each variable: its value in a range, or else its level's position."""

    def __init__(self, domains: Mapping[str, Domain]) -> None:
        self._domains = domains
        counts = [len(domain.levels) for domain in domains.values()]
        self._is_mixed = any(counts) and not all(counts)
        self.space: spaces.Space[Any]
        if self._is_mixed:
            self.space = spaces.Dict([(name, _space_of([domain])) for name, domain in domains.items()])
        else:
            self.space = _space_of(list(domains.values()))

    def numbers(self, given: Any, lead: tuple[int, ...]) -> Floats:
        """Read a caller's actions, which have the axes `lead` before their own, as (environments, variables)."""
        if not self._is_mixed:
            return self._read(given, lead, len(self._domains))
        if not isinstance(given, Mapping) or given.keys() != self._domains.keys():
            raise WorldgenError(f"an action is a dict with the keys {listing(self._domains)}, not {quoted(given)}")
        return np.concatenate([self._read(given[name], lead, 1) for name in self._domains], axis=1)

    def _read(self, given: Any, lead: tuple[int, ...], width: int) -> Floats:
        try:
            array = given if isinstance(given, np.ndarray) else np.asarray(untensored(given))
        except (TypeError, ValueError, RuntimeError):
            array = np.array(None)
        if array.dtype.kind not in "fiub":
            raise WorldgenError(f"an action has numbers, as in {self.space}, and {quoted(given)} does not")
        if array.shape != (*lead, width) and (width > 1 or array.shape != lead):
            whose = f" for each of {lead[0]} environments" if lead else ""
            raise WorldgenError(f"expected an action of {self.space}{whose}, but got the shape {array.shape}")
        return np.asarray(array, np.float64).reshape(-1, width)

    def values(self, numbers: Floats) -> Floats:
        """The variables' values. A number beyond a range is clipped, or on a cycle wrapped. It can be traced."""
        values = np.empty(numbers.shape, like=numbers)
        for place, (name, domain) in enumerate(self._domains.items()):
            own, count = numbers[:, place], len(domain.levels)
            valid = (own >= 0.0) & (own < float(count)) & (own == np.floor(own)) if count else np.isfinite(own)
            if not valid.all():
                needed = f"a whole number from 0 to {count - 1}, for {listing(domain.labels or domain.levels)}"
                where = f" in environment {valid.argmin()}" if len(own) > 1 else ""
                raise WorldgenError(
                    f"the action for {name} is {own[valid.argmin()]:g}{where}, and must be"
                    f" {needed if count else 'a finite number'}"
                )
            values[:, place] = take(domain.values, own.astype(np.int64)) if count else domain.fit(own)
        return values


def _space_of(domains: list[Domain]) -> spaces.Space[Any]:
    """The space of some ranges, or of some discrete domains."""
    if not domains[0].levels:
        with np.errstate(over="ignore"):
            return spaces.Box(*np.array([(domain.low, domain.high) for domain in domains], np.float32).T)
    counts = [len(domain.levels) for domain in domains]
    return spaces.MultiDiscrete(counts) if len(counts) > 1 else spaces.Discrete(counts[0])
