"""Placement and physics link nearly every position to every other. A *hub* is one node that stands for those arrows."""

from collections.abc import Collection
from typing import Any, NamedTuple

from ..causal.model import Model
from ..causal.regime import Regime
from ..inspection.graph import arrows_in, graph_facts
from ..spec.mechanisms import Motion
from ..spec.syntax import previous

HUBS = {"(placement)": "placement", "(physics)": "physics"}  # By their nodes' names, which no variable can have.


class Arrow(NamedTuple):
    cause: str
    effect: str
    when: str  # As from `arrows_in`.


def arrows_of(regime: Regime, hubs: Collection[str]) -> list[Arrow]:
    """The graph, with each arrow that one of these hubs stands for as two: into the hub, and out of it."""
    facts, later = graph_facts(regime), regime.later_model
    models = {"edges": regime.model, "instantaneous_edges": later, "lagged_edges": later}
    graphs: dict[str, dict[tuple[str, str], Any]] = {key: {} for key in models}
    for key, model in models.items():
        is_lagged = key == "lagged_edges"
        for cause, effect in facts[key]:
            hub = _hub_between(model, model is later, previous(cause) if is_lagged else cause, effect)
            graphs[key][cause, hub if hub in hubs else effect] = None
            if hub in hubs:
                graphs["instantaneous_edges" if is_lagged else key][hub, effect] = None
    return list(map(Arrow._make, arrows_in(graphs)))


def without_returns(arrows: list[Arrow], kept: Collection[str] = ()) -> list[Arrow]:
    """Leave out the arrows into a hub from what it sets, but for the `kept`. A hub reads all of those."""
    set_by = {(own.effect, own.cause) for own in arrows if own.cause in HUBS and own.effect not in kept}
    return [own for own in arrows if (own.cause, own.effect) not in set_by]


def _hub_between(model: Model, is_later: bool, parent: str, effect: str) -> str:
    if parent not in model.causes[effect]:
        return "(placement)"
    step = model.scene.variables[effect].transition
    is_moved = is_later and isinstance(step, Motion) and model.keeps_own_mechanism(effect) and parent in step.parents
    return "(physics)" if is_moved else ""
