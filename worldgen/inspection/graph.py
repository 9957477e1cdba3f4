"""A scene's causal graph, as facts, and in DOT or Mermaid."""

from collections.abc import Iterator
from typing import Any

from ..causal.regime import Regime
from ..engine import Engine
from ..spec.scene import variable_in


def graph_facts(regime: Regime) -> dict[str, Any]:
    """An edge is a cause and an effect. A coupling is a hidden confounder, and so no edge."""
    scene = regime.scene
    edges: dict[tuple[str, str], None] = {}
    lagged: dict[tuple[str, str], None] = {}
    for name in scene.variables:
        for parent in [*regime.model.parents[name], *regime.later_model.parents[name]]:
            (edges if parent in scene.variables else lagged)[variable_in(parent), name] = None
    factors = set(scene.names("factors"))
    between = [[cause, effect] for cause, effect in edges | lagged if cause != effect and {cause, effect} <= factors]
    return {
        "edges": list(map(list, edges)),
        "lagged_edges": list(map(list, lagged)),
        "coupled": [list(filter(regime.model.keeps_own_mechanism, group.names)) for group in scene.groups],
        "factors_causing_factors": between,
        "disentangled": not between,
    }


def drawing(engine: Engine, language: str) -> Iterator[str]:
    """Variables' names hold only letters, digits and underscores, so they need no escaping within quotes."""
    scene, graph = engine.scene, graph_facts(engine.regime)
    nodes = [(name, variable.section) for name, variable in scene.variables.items()]
    nodes += [("coupling", "confounders")] * len(graph["coupled"]) + [(engine.binding.main, "output")]
    place = scene.column
    arrows = [(place[cause], place[effect], False) for cause, effect in graph["edges"]]
    arrows += [(place[cause], place[effect], True) for cause, effect in graph["lagged_edges"]]
    arrows += [(len(place) + n, place[name], False) for n, names in enumerate(graph["coupled"]) for name in names]
    arrows += [
        (place[name], len(nodes) - 1, False) for name in scene.variables if name in engine.binding.variables_read
    ]
    if language == "dot":
        styles = {
            "factors": "",
            "confounders": ", style=dashed",
            "noise": ", style=dotted",
            "outcomes": ", shape=diamond",
            "output": ", shape=box",
        }
        yield "digraph {"
        yield from (f'  n{n} [label="{name}"{styles[kind]}];' for n, (name, kind) in enumerate(nodes))
        yield from (f"  n{a} -> n{b}{' [style=dashed, label=next]' if lagged else ''};" for a, b, lagged in arrows)
        yield "}"
    else:
        shapes = {
            "factors": '(["%s"])',
            "confounders": '{{"%s"}}',
            "noise": '>"%s"]',
            "outcomes": '{"%s"}',
            "output": '["%s"]',
        }
        yield "flowchart TD"
        yield from (f"  n{n}{shapes[kind] % name}" for n, (name, kind) in enumerate(nodes))
        yield from (f"  n{a} {'-. next .->' if lagged else '-->'} n{b}" for a, b, lagged in arrows)
