"""The whole graph, small enough to read: each repeat once, on a plate, and placement and physics as hubs.

Plates and hubs are *folds*, which the page can ask to have open.
"""

from collections.abc import Collection
from typing import Any

from .diagram import Diagram
from .hubs import HUBS, Arrow, arrows_of, without_returns
from .repeats import copy_of, numbers_in, plates_among, template_of

_MOST_ARROWS = 2000


def folded_graph(diagram: Diagram, opened: Collection[str], selected: str) -> dict[str, Any]:
    """A closed plate has the histograms of the `selected` copy, and the arrows of all."""
    plates, notes = plates_among(diagram.scene.variables), []
    plate_of = {name: title for title, names in plates.items() for name in names}
    drawn_as = {name: template_of(name) for name, title in plate_of.items() if title not in opened}

    def edges_of(arrows: list[Arrow]) -> list[dict[str, Any]]:
        found: dict[tuple[str, str, str, bool], None] = {}
        for cause, effect, when in without_returns(arrows):
            is_within = cause in drawn_as and plate_of[cause] == plate_of.get(effect)
            across = is_within and numbers_in(cause) != numbers_in(effect)
            found[drawn_as.get(cause, cause), drawn_as.get(effect, effect), when, across] = None
        return [dict(zip(("from", "to", "when", "across"), edge, strict=True)) for edge in found]

    edges = edges_of(diagram.arrows)
    hubs = [hub for hub in HUBS if any(edge["from"] == hub for edge in edges)]
    if open_hubs := [hub for hub in hubs if hub in opened]:
        unfolded = edges_of(arrows_of(diagram.regime, HUBS.keys() - open_hubs) + diagram.couplings)
        if len(unfolded) <= _MOST_ARROWS:
            edges = unfolded
        else:
            notes.append(f"That makes {len(unfolded):,} arrows, too many to draw; worldgen info --graph prints them.")

    nodes: dict[str, dict[str, Any]] = {}
    for name in diagram.scene.variables:
        own = drawn_as.get(name, name)
        if own not in nodes or copy_of(name) == selected != copy_of(nodes[own]["variable"]):
            nodes[own] = diagram.node(name, diagram.counts) | {"name": own, "variable": name}
            if name in plate_of:
                plate = plate_of[name] if name in drawn_as else copy_of(name)
                start = template_of(copy_of(name)) if name in drawn_as else plate
                nodes[own] |= {"plate": plate, "label": own.removeprefix(f"{start}_")}
    for node in diagram.other_nodes(edges):
        around = [nodes[edge["to"]].get("plate") for edge in edges if edge["from"] == node["name"]]
        # A hub stands among what it moves, so that arrows run down.
        most = max(around, key=around.count)
        nodes[node["name"]] = node | ({"plate": most} if node["kind"] == "hub" and most in plates else {})

    closed = {title: _plate(names, nodes, title) for title, names in plates.items() if title not in opened}
    folds = [[title, title] for title in plates] + [[hub, HUBS[hub]] for hub in hubs]
    return {"nodes": list(nodes.values()), "edges": edges, "plates": closed, "folds": folds, "notes": notes}


def _plate(names: list[str], nodes: dict[str, dict[str, Any]], title: str) -> dict[str, Any]:
    shown = next(node["variable"] for node in nodes.values() if node.get("plate") == title)
    copies = list(dict.fromkeys(map(copy_of, names)))
    return {"count": len({tuple(numbers_in(name)) for name in names}), "copies": copies, "shown": copy_of(shown)}
