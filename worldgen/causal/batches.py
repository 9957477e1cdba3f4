"""Between states and the batch keys that describe them."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..errors import WorldgenError, listing, quoted
from ..portable import Floats
from ..spec.domains import Domain
from ..spec.scene import SECTIONS, Scene
from .model import Mask, State
from .presence import present
from .regime import Regime
from .values import exact_values

_LARGEST_PRINTED = 100.0

# The names of each key's axes, after those of the rows and views.
DIMENSIONS = {
    "factors": ["factor"],
    "levels": ["factor"],
    "present": ["factor"],
    "confounders": ["confounder"],
    "noise": ["noise_variable"],
    "outcomes": ["outcome"],
    "exogenous": ["stream"],
    "intervened": ["variable"],
    "following": ["variable"],
}


def interleaved(views: Sequence[State]) -> State:
    """A row for each view, with those of one row together."""
    if len(views) == 1:
        return views[0]
    stacked = (np.stack(parts, axis=1) for parts in zip(*views, strict=True))
    return State._make(part.reshape(-1, *part.shape[2:]) for part in stacked)


def as_batch(regime: Regime, state: State) -> dict[str, NDArray[Any]]:
    """A state's batch keys. `following` marks the values that the world's own `do` sets from other variables."""
    scene, start = regime.scene, 0
    batch: dict[str, NDArray[Any]] = {}
    for section in SECTIONS:
        if names := scene.names(section):
            batch[section] = state.values[:, start : start + len(names)].copy()
            start += len(names)
        if section == "factors":
            batch["levels"] = np.empty(batch["factors"].shape, np.int64, like=state.values)
            for place, name in enumerate(names):
                batch["levels"][:, place] = scene.variables[name].domain.positions(state.values[:, place])
            if scene.conditional:
                batch["present"] = present(scene, state)
    batch["exogenous"] = state.words.copy().view(np.int64)
    batch["intervened"] = (state.is_set | regime.targets).copy()
    if regime.reactive.any():
        batch["following"] = (~state.is_set & regime.reactive).copy()
    return batch


def state_of(regime: Regime, batch: Mapping[str, NDArray[Any]]) -> tuple[State, tuple[int, ...]]:
    """What a batch says, a row for each view, and the shape of its axes of rows and views."""
    scene = regime.scene
    widths = {section: len(names) for section in SECTIONS if (names := scene.names(section))}
    sections = list(widths)
    widths |= {"exogenous": len(scene.variables) + 1, "intervened": len(scene.variables)}
    if regime.reactive.any() or "following" in batch:
        widths["following"] = len(scene.variables)
    if missing := [key for key in widths if key not in batch]:
        raise misfit(scene, f"it lacks {listing(map(repr, missing))}")
    lead = batch["factors"].shape[:-1]
    for key, width in widths.items():
        if batch[key].shape != (*lead, width) or len(lead) > 3:
            raise misfit(scene, f"its {key!r} has the shape {batch[key].shape}, and needs {(*lead[:3], width)}")
    if batch["exogenous"].dtype != np.int64:
        raise misfit(scene, f"its 'exogenous' must stay int64, and is {batch['exogenous'].dtype}")

    flat = {key: batch[key].reshape(-1, batch[key].shape[-1]) for key in widths}
    try:
        values = np.concatenate([_exact_columns(scene, section, flat[section]) for section in sections], axis=1)
    except WorldgenError as error:
        raise misfit(scene, str(error)) from None
    is_set = flat["intervened"].astype(bool)
    if "following" in flat:
        is_set &= ~(flat["following"].astype(bool) & regime.reactive)
    rows = np.arange(len(is_set)) // max(1, math.prod(lead[1:]))
    return State(rows, values, flat["exogenous"].copy().view(np.uint64), is_set), lead


def _exact_columns(scene: Scene, section: str, given: NDArray[Any]) -> Floats:
    """A section's values. Those of one domain are checked together, which matters with hundreds of variables."""
    names, values = scene.names(section), np.empty(given.shape)
    try:
        for domain, places in scene.by_domain[section]:
            values[:, places] = exact_values("", domain, given[:, places].ravel()).reshape(len(given), len(places))
    except WorldgenError:
        for name, column in zip(names, given.T, strict=True):  # To name the variable.
            exact_values(name, scene.variables[name].domain, column)
        raise
    return values


def check_fit(scene: Scene, said: State, computed: State, slack: Floats | None = None) -> None:
    """Whether a batch's values are those that its words and set values give, to within `slack`."""
    differs = (said.values != computed.values).any(axis=0).tolist()
    for place, (name, variable) in enumerate(scene.variables.items()):
        if differs[place] and (wrong := misfitting(scene, name, said, computed, slack)).any():
            row, domain = int(wrong.argmax()), variable.domain
            has, needs = (float(state.values[row, place]) for state in (said, computed))
            shown = [quoted(domain.labels[int(value)] if domain.labels else value) for value in (has, needs)]
            raise misfit(
                scene,
                f"in its row {said.rows[row]}, {name} is {shown[0]}, but its noise gives {shown[1]} here."
                " It comes from another world, or has been edited",
            )


def misfitting(scene: Scene, name: str, said: State, computed: State, slack: Floats | None = None) -> Mask:
    """Mark the rows in which a value differs by more than float32 or six printed digits would explain."""
    domain, place = scene.variables[name].domain, scene.column[name]
    gap = domain.gaps(said.values[:, place], computed.values[:, place])
    room: Floats | float = 0.0
    if gap.any() and not domain.levels:
        own = np.abs(computed.values[:, place])
        size = domain.period or np.minimum(np.maximum(own, np.median(own)), _LARGEST_PRINTED)
        room = 2e-7 * own + 1e-5 * size + (0.0 if slack is None else slack[:, place])
    wrong: Mask = gap > room
    return wrong


def gaps(scene: Scene, one: State, other: State) -> Floats:
    return np.array(list(map(Domain.gaps, scene.domains.values(), one.values.T, other.values.T))).T


def misfit(scene: Scene, cause: str) -> WorldgenError:
    return WorldgenError(f"the batch does not fit this world of {scene.name}: {cause}")
