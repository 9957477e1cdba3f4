"""An *action* moves factors by whole steps along their levels, and keeps every other factor and all noise."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..columns import take
from ..errors import WorldgenError, quoted, unknown
from ..spec.scene import Scene
from .counterfactuals import per_view, with_factors
from .keeping import Kept
from .model import Mask, Model, State
from .sight import brought_into_sight


def check_steppable(scene: Scene, name: str) -> None:
    domain = scene.variables[name].domain
    if domain.labels or not domain.levels:
        cause = "labels, which have no order" if domain.labels else "a range, which has no steps"
        raise WorldgenError(f"an action cannot move {name}: it has {cause}; declare it with 'levels'")


def stepped(model: Model, facts: State, steps: NDArray[np.int64], *, pushes: bool = True) -> tuple[State, Mask]:
    """The rows after `steps`, of shape (n, K), and where a step would have passed an end and was not taken."""
    scene, moved = model.scene, steps != 0
    values, blocked = facts.values.copy(), np.zeros(moved.shape, bool, like=moved)
    for place, name in enumerate(scene.names("factors")):
        domain = scene.variables[name].domain
        if domain.levels and not domain.labels:
            positions = domain.positions(values[:, place]) + steps[:, place]
            if not domain.is_even_cycle:
                blocked[:, place] = (positions < 0) | (positions >= len(domain.levels))
            values[:, place] = take(domain.values, positions % len(domain.levels))
    state = with_factors(model, Kept(facts, pushes=pushes), moved & ~blocked, values, facts.words)
    return brought_into_sight(model, facts, state, {}), blocked


def read_action(scene: Scene, action: Any, lead: tuple[int, ...]) -> NDArray[np.int64]:
    """Steps of shape (n, K), from a mapping of factors to steps or from a batch's own `action`."""
    factors = scene.names("factors")
    if isinstance(action, np.ndarray) and action.shape[-1:] == (len(factors),):
        action = {
            name: column for name, column in zip(factors, np.moveaxis(action, -1, 0), strict=True) if column.any()
        }
    if not isinstance(action, dict):
        raise WorldgenError(f"an action maps factors to steps, or has a column for each factor; not {quoted(action)}")
    steps = np.zeros((int(np.prod(lead)), len(factors)), np.int64)
    for name, given in action.items():
        if name not in factors:
            raise WorldgenError(unknown("factor", name, factors, list_all=True))
        check_steppable(scene, name)
        column = per_view(name, given, lead)
        if column.dtype.kind not in "iu" or (np.abs(column.astype(np.float64)) > 2**53).any():
            raise WorldgenError(f"{name}: steps are whole numbers, not {quoted(given)}")
        steps[:, scene.column[name]] = column
    return steps


def acted(model: Model, facts: State, steps: NDArray[np.int64]) -> State:
    state, blocked = stepped(model, facts, steps)
    if blocked.any():
        row, place = np.argwhere(blocked)[0]
        raise WorldgenError(
            f"{steps[row, place]:+} steps from {facts.values[row, place]:g} take {model.scene.names('factors')[place]}"
            f" past its last level, in row {facts.rows[row]} of the batch; only evenly spaced cycles have no end"
        )
    return state
