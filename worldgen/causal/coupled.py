"""Draw a group of coupled factors: one after another, each with its own word and given those before it."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

from .. import rng
from ..columns import take
from ..portable import Floats
from ..spec.couplings import Group
from ..spec.scene import Scene
from .mechanisms import by_weight


def draw_group(scene: Scene, group: Group, words: rng.Words, known: Mapping[str, Floats]) -> dict[str, Floats]:
    """The values of the whole group, given those of its members that are `known`."""
    values = dict(known)
    positions = {name: scene.variables[name].domain.positions(column) for name, column in known.items()}
    lines = np.arange(len(words))
    for axis, name in enumerate(group.names):
        if name not in values:
            domain = scene.variables[name].domain
            table = np.moveaxis(group.marginal(frozenset([*values, name])), axis, -1)
            weights = take(table, *(positions.get(other, 0) for other in group.names if other != name))
            weights = np.broadcast_to(weights, (len(words), len(domain.levels)))
            values[name] = by_weight(domain, words[:, scene.column[name]], weights, lines)
            positions[name] = domain.positions(values[name])
    return values


def redraw_group(
    scene: Scene, group: Group, old_words: rng.Words, new_words: rng.Words, kept: NDArray[np.bool_]
) -> dict[str, Floats]:
    """Keep, in each row, the members that `kept` marks (a column for each), and draw the others given them."""
    values = draw_group(scene, group, old_words, {})
    patterns = kept @ (1 << np.arange(len(group.names)))
    for pattern in np.unique(patterns).tolist():
        rows = patterns == pattern
        known = {name: values[name][rows] for bit, name in enumerate(group.names) if pattern >> bit & 1}
        for name, column in draw_group(scene, group, new_words[rows], known).items():
            values[name][rows] = column
    return values
