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
from .mechanisms import Rows, by_weight

_MOST_TRACED = 6  # Members. A program holds the weights for every pattern of kept ones.


def draw_group(scene: Scene, group: Group, words: rng.Words, known: Mapping[str, Floats]) -> dict[str, Floats]:
    """The values of the whole group, given those of its members that are `known`."""
    values = dict(known)
    positions = {name: scene.variables[name].domain.positions(column) for name, column in known.items()}
    for name in group.names:
        if name not in values:
            domain = scene.variables[name].domain
            values[name] = by_weight(
                domain, words[:, scene.column[name]], *_weights(group, name, positions, len(words))
            )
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
        scene, names = self._scene, self._group.names
        values = draw_group(scene, self._group, old_words, {})
        positions = {name: scene.variables[name].domain.positions(column) for name, column in values.items()}

        def lines_in(name: str, pattern: int, tables: list[Floats], some: Some) -> Rows:
            given = (other for bit, other in enumerate(names) if pattern >> bit & 1 and other != name)
            theirs, start = {other: positions[other][some] for other in given}, sum(map(len, tables))
            table, lines = _weights(self._group, name, theirs, len(kept[some]))
            tables.append(table)
            return start + lines

        patterns: Any = sum(column * (1 << bit) for bit, column in enumerate(kept.T))
        for axis, name in enumerate(names):
            # Earlier members are known in every row. So only the weights go by pattern, and all rows are drawn at once.
            domain, step = scene.variables[name].domain, 2 << axis
            known, tables = patterns | step - 1, [np.empty((0, len(domain.levels)))]
            lines = np.zeros(len(kept), np.int64, like=kept)
            for pattern in range(step - 1, 1 << len(names), step) if is_traced(kept) else np.unique(known).tolist():
                fill_where(lines, known == pattern, partial(lines_in, name, pattern, tables))
            drawn = by_weight(domain, new_words[:, scene.column[name]], np.concatenate(tables), lines)
            values[name] = np.where(kept[:, axis], values[name], drawn)
            positions[name] = domain.positions(values[name])
        return (np.stack([values[name] for name in names], axis=1),)


def _weights(group: Group, name: str, given: Mapping[str, Rows], count: int) -> tuple[Floats, Rows]:
    """A table of the weights of a member's levels, and the line of each row, given the positions of some others.

    A trace gets the whole table, so that all the work on it is done once. NumPy gets only the rows' own lines.
    """
    table = np.moveaxis(group.marginal(frozenset([*given, name])), group.names.index(name), -1)
    places, lines = [given.get(other, 0) for other in group.names if other != name], np.zeros(count, np.int64)
    if not given or any(map(is_traced, places)):
        for place, size in zip(places, table.shape, strict=False):
            lines = lines * size + place
        return table.reshape(-1, table.shape[-1]), lines
    return take(table, *places), np.arange(count)
