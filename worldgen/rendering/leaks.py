"""Refuse a scene that numbers a collection's members itself, and so shows one on both sides of its holdout."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..errors import SpecError
from .binding import Binding
from .picking import index_input, members_in


def refuse_leaks(binding: Binding, train: Mapping[str, NDArray[Any]], test: Mapping[str, NDArray[Any]]) -> None:
    """Judge by the renderer's inputs in many rows of each split."""
    seen, tested = _shown(binding, train), _shown(binding, test)
    if shared := [own for own in tested if own in seen]:
        (name, file), other = tested[shared[0]], seen[shared[0]][1]
        copy = "" if other == file else f", as its copy {other}"
        raise SpecError(
            f"the test split shows {file}, and so does the train split{copy}. A variable with 'picks', in place of this"
            " index, splits the files; to share them on purpose, write 'holdout: {where: ..., files: 0}'",
            binding.varying_indices[name].location,
        )


def _shown(binding: Binding, inputs: Mapping[str, NDArray[Any]]) -> dict[str, tuple[str, str]]:
    """By the hash of each member that is shown: an input that shows it, and its name."""
    found = {}
    for name in binding.varying_indices:
        for position, label in enumerate(binding.renderer.inputs[name].labels or ()):
            if (collection := binding.picking.collections.get(label)) and collection.hashes:
                for index in np.unique(members_in(inputs[index_input(name)][inputs[name] == position])).astype(int):
                    found[collection.hashes[index]] = name, f"{collection.names[index]!r} of {label!r}"
    return found
