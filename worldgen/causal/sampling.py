"""All of a scene's variables for some rows: one pass over the graph, parents first."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .. import rng
from ..portable import Floats
from ..spec.mechanisms import Draw, Formula
from ..spec.scene import SECTIONS, Scene
from .mechanisms import outcome

RENDERER_STREAM = "<renderer>"  # No variable can have this name.
DIMENSIONS = {
    "factors": ["factor"],
    "levels": ["factor"],
    "confounders": ["confounder"],
    "noise": ["noise_variable"],
    "exogenous": ["stream"],
    "intervened": ["variable"],
    "index": [],
}


class State(NamedTuple):
    """Everything about some rows but their pixels."""

    rows: NDArray[np.int64]
    columns: dict[str, Floats]
    words: rng.Words  # A column for each variable, and a last one for the renderer.
    intervened: NDArray[np.bool_]  # A column for each variable: whether its value was set rather than drawn.


def streams(scene: Scene, seed: int, salt: Mapping[str, Any]) -> rng.Streams:
    return rng.Streams(seed, salt, [*scene.variables, RENDERER_STREAM])


def propagate(scene: Scene, rows: NDArray[np.int64], words: rng.Words, set_values: Mapping[str, Floats]) -> State:
    """Give each variable that is not set the value that its mechanism makes of its word."""
    columns = dict(set_values)
    own_words = dict(zip(scene.variables, words.T, strict=False))
    for name in scene.order:
        if name not in columns:
            variable = scene.variables[name]
            values = outcome(scene, name, columns, own_words[name], rows)
            # Only an expression can leave the domain.
            columns[name] = variable.domain.fit(values) if isinstance(variable.mechanism, Formula | Draw) else values
    intervened = np.empty((len(rows), len(scene.variables)), bool)
    intervened[:] = [name in set_values for name in scene.variables]
    return State(rows, columns, words, intervened)


def clipped_shares(scene: Scene, state: State) -> dict[str, float]:
    """For each variable, the share of rows in which its mechanism's result lay beyond the domain."""
    return {
        name: float(variable.domain.clips(outcome(scene, name, state.columns, words, state.rows)).mean())
        for (name, variable), words in zip(scene.variables.items(), state.words.T, strict=False)
    }


def as_batch(scene: Scene, state: State) -> dict[str, NDArray[Any]]:
    """The batch keys that describe the rows."""
    batch: dict[str, NDArray[Any]] = {}
    for section in SECTIONS:
        if names := scene.names(section):
            batch[section] = np.stack([state.columns[name] for name in names], axis=1)
        if section == "factors":
            batch["levels"] = np.stack([scene.variables[n].domain.positions(state.columns[n]) for n in names], axis=1)
    return batch | {"exogenous": state.words.view(np.int64), "intervened": state.intervened, "index": state.rows}
