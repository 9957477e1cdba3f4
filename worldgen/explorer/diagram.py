"""The causal graph as the page draws it, with a histogram in each variable's node."""

import itertools
from collections.abc import Collection, Iterable
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..engine import Batch
from ..inspection.graph import graph_facts
from ..inspection.histograms import axis_of, columns_of, counts_of, heights_of
from ..inspection.probes import spans_of
from ..spec.scene import SECTIONS
from ..world import engine_of
from .hubs import HUBS, Arrow, arrows_of, without_returns
from .rows import Rows

_FEW, _MOST_COMPARED = 6, 7


class Counts(NamedTuple):
    values: dict[str, NDArray[np.int64]]
    presence: dict[str, NDArray[np.int64]]  # The rows without each factor that has a `when`, and those with it.


class Diagram:
    """The graph of some rows' world. Their spans fix the bins, so that other rows can be compared with them."""

    def __init__(self, rows: Rows) -> None:
        self.regime = engine_of(rows.data.world).regime
        self.scene = self.regime.scene
        self.spans = spans_of(self.scene, rows.baseline, self.scene.variables)
        self._axes = {name: axis_of(self.scene.domains[name], span) for name, span in self.spans.items()}
        self.counts = self.counts_in(rows.baseline)
        # A coupling is a hidden confounder. No variable's name has a space.
        coupled = enumerate(graph_facts(self.regime)["coupled"], 1)
        self.couplings = [Arrow(f"coupling {number}", name, "") for number, names in coupled for name in names]
        self.arrows = arrows_of(self.regime, HUBS) + self.couplings

    def counts_in(self, batch: Batch) -> Counts:
        """Histograms of each row's last view: the views of one row are not independent, and effects take time."""
        if batch["factors"].ndim == 3:
            batch = {key: batch[key][:, -1] for key in (*SECTIONS, "present") if key in batch}
        columns = columns_of(self.scene, batch)
        return Counts(
            {name: counts_of(axis, columns, name) for name, axis in self._axes.items()},
            {name: np.bincount(columns.present[name], minlength=2) for name in self.scene.conditional},
        )

    def bars(self, name: str, counts: Counts) -> list[float]:
        return list(heights_of(self._axes[name], counts.values[name]).round(4).tolist())

    def around(self, names: Collection[str], moved: Iterable[Iterable[str]]) -> set[str]:
        """The variables to compare: these, and in turns one from each list of those that moved and one neighbour."""
        if len(self.scene.variables) <= _FEW:
            return set(self.scene.variables)
        ends = [(cause, effect) for cause, effect, _ in self.arrows if cause in names or effect in names]
        in_turns = itertools.chain(*itertools.zip_longest(*moved, itertools.chain(*ends)))
        found = [name for name in dict.fromkeys([*names, *in_turns]) if name in self.scene.variables]
        return set(found[: max(_MOST_COMPARED, len(names))])

    def graph(self, names: Collection[str], chosen: Collection[str], counts: Counts) -> dict[str, Any]:
        """The part of the graph among these variables, with the couplings and hubs that act on them."""
        arrows = without_returns(self.arrows, chosen)
        shown = {
            *names,
            *(own.cause for own in arrows if own.effect in names and own.cause not in self.scene.variables),
        }
        edges = [
            {"from": cause, "to": effect, "when": when} for cause, effect, when in arrows if {cause, effect} <= shown
        ]
        nodes = [self.node(name, counts) for name in self.scene.variables if name in names]
        return {"nodes": nodes + self.other_nodes(edges), "edges": edges}

    def node(self, name: str, counts: Counts) -> dict[str, Any]:
        return {"name": name, "kind": self.scene.variables[name].section, "bars": self.bars(name, counts)}

    def other_nodes(self, edges: Iterable[dict[str, Any]]) -> list[dict[str, Any]]:
        """The hubs and couplings from which these edges start."""
        causes, hidden = dict.fromkeys(edge["from"] for edge in edges), {own.cause for own in self.couplings}
        hubs = [{"name": name, "label": HUBS[name], "kind": "hub"} for name in causes if name in HUBS]
        return hubs + [{"name": name, "kind": "hidden"} for name in causes if name in hidden]


diagram_of = lru_cache(4)(Diagram)
