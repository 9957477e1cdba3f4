"""A scene's causal graph, as facts, and as text, DOT or Mermaid."""

from collections.abc import Iterator, Mapping
from typing import Any

from ..causal.regime import Regime
from ..errors import listing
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


def graph_lines(graph: Mapping[str, Any]) -> Iterator[str]:
    lines = []
    for key, note in ("edges", ""), ("lagged_edges", "  (in the next frame)"):
        effects: dict[str, list[str]] = {}
        for cause, effect in graph[key]:
            effects.setdefault(cause, []).append(effect)
        lines += [f"  {cause} -> {', '.join(names)}{note}" for cause, names in effects.items()]
    lines += [f"  (coupling) -> {', '.join(names)}" for names in graph["coupled"]]
    yield from ["causal graph:", *lines] if lines else ["causal graph: no edges; the variables are independent"]
    if graph["disentangled"]:
        yield "a disentangled causal process: no factor causes another"
    else:
        causes = listing(f"{cause} causes {effect}" for cause, effect in graph["factors_causing_factors"])
        yield f"not a disentangled causal process: {causes}"


def drawing(regime: Regime, output: str, read: set[str], language: str) -> Iterator[str]:
    """Variables' names hold only letters, digits and underscores, so they need no escaping within quotes."""
    scene, graph = regime.scene, graph_facts(regime)
    nodes = [(name, variable.section) for name, variable in scene.variables.items()]
    nodes += [("coupling", "confounders")] * len(graph["coupled"]) + [(output, "output")]
    place = scene.column
    arrows = [(place[cause], place[effect], False) for cause, effect in graph["edges"]]
    arrows += [(place[cause], place[effect], True) for cause, effect in graph["lagged_edges"]]
    arrows += [(len(place) + n, place[name], False) for n, names in enumerate(graph["coupled"]) for name in names]
    arrows += [(place[name], len(nodes) - 1, False) for name in scene.variables if name in read]
    if language == "dot":
        styles = {"factors": "", "confounders": ", style=dashed", "noise": ", style=dotted", "output": ", shape=box"}
        yield "digraph {"
        yield from (f'  n{n} [label="{name}"{styles[kind]}];' for n, (name, kind) in enumerate(nodes))
        yield from (f"  n{a} -> n{b}{' [style=dashed, label=next]' * lagged};" for a, b, lagged in arrows)
        yield "}"
    else:
        shapes = {"factors": '(["%s"])', "confounders": '{{"%s"}}', "noise": '>"%s"]', "output": '["%s"]'}
        yield "flowchart TD"
        yield from (f"  n{n}{shapes[kind] % name}" for n, (name, kind) in enumerate(nodes))
        yield from (f"  n{a} {'-. next .->' if lagged else '-->'} n{b}" for a, b, lagged in arrows)
