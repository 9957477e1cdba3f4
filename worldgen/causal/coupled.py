"""Draw a group of coupled factors: one after another, each with its own word and given those before it."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .. import rng
from ..columns import Some, fill_where, is_traced, take
from ..portable import Floats
from ..spec.couplings import Group
from ..spec.scene import Scene
from ..tracing import Program
from .mechanisms import by_weight

_MOST_TRACED = 6  # Members. A program looks up the weights for every pattern of kept ones.


def draw_group(scene: Scene, group: Group, words: rng.Words, known: Mapping[str, Floats]) -> dict[str, Floats]:
    """The values of the whole group, given those of its members that are `known`."""
    values = dict(known)
    positions = {name: scene.variables[name].domain.positions(column) for name, column in known.items()}
    lines = np.arange(len(words))
    for name in group.names:
        if name not in values:
            domain = scene.variables[name].domain
            weights = np.broadcast_to(_weights(group, name, positions), (len(words), len(domain.levels)))
            values[name] = by_weight(domain, words[:, scene.column[name]], weights, lines)
            positions[name] = domain.positions(values[name])
    return values


class Redraw:
    """Keeps some members of a group in each row, and draws the others given them."""

    def __init__(self, scene: Scene, group: Group) -> None:
        self._scene, self._group, self._program = scene, group, Program()

    def __call__(self, old_words: rng.Words, new_words: rng.Words, kept: NDArray[np.bool_]) -> dict[str, Floats]:
        """The values of the whole group. `kept` has a column for each member."""
        arrays, is_small = (old_words, new_words, kept), len(self._group.names) <= _MOST_TRACED
        (values,) = self._program(self._redrawn, *arrays) if is_small else self._redrawn(*arrays)
        return dict(zip(self._group.names, values.T, strict=True))

    def _redrawn(self, old_words: rng.Words, new_words: rng.Words, kept: NDArray[np.bool_]) -> tuple[Floats]:
        scene, names, lines = self._scene, self._group.names, np.arange(len(kept))
        values = draw_group(scene, self._group, old_words, {})
        positions = {name: scene.variables[name].domain.positions(column) for name, column in values.items()}

        def weights_in(name: str, pattern: int, some: Some) -> Floats:
            given = (other for bit, other in enumerate(names) if pattern >> bit & 1 and other != name)
            return _weights(self._group, name, {other: positions[other][some] for other in given})

        patterns: Any = sum(column * (1 << bit) for bit, column in enumerate(kept.T))
        for axis, name in enumerate(names):
            # Earlier members are known in every row. So only the weights go by pattern, and all rows are drawn at once.
            domain, step = scene.variables[name].domain, 2 << axis
            known, weights = patterns | step - 1, np.empty((len(kept), len(domain.levels)), like=kept)
            for pattern in range(step - 1, 1 << len(names), step) if is_traced(kept) else np.unique(known).tolist():
                fill_where(weights, known == pattern, partial(weights_in, name, pattern))
            drawn = by_weight(domain, new_words[:, scene.column[name]], weights, lines)
            values[name] = np.where(kept[:, axis], values[name], drawn)
            positions[name] = domain.positions(values[name])
        return (np.stack([values[name] for name in names], axis=1),)


def _weights(group: Group, name: str, given: Mapping[str, NDArray[np.int64]]) -> Floats:
    """The weights of a member's levels, given the positions of some others."""
    table = np.moveaxis(group.marginal(frozenset([*given, name])), group.names.index(name), -1)
    weights: Floats = take(table, *(given.get(other, 0) for other in group.names if other != name))
    return weights
