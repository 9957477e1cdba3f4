"""The structural Hamming distance between two directed graphs."""

from collections.abc import Hashable, Iterable, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from ..errors import WorldgenError, listing, quoted
from ..tensors import untensored
from .doubts import doubted
from .result import Result

Edge: TypeAlias = tuple[Hashable, Hashable]


class _Graph(NamedTuple):
    edges: list[Edge]
    size: int | None  # The number of nodes, if it was given as a matrix.

    def has(self, kind: type) -> bool:
        """Whether any of its nodes is a `str`, or an `int`."""
        return any(isinstance(node, kind) for edge in self.edges for node in edge)


def shd(
    edges: Any,
    predicted: Any,
    *,
    lagged: bool = False,
    matching: Result | Sequence[int] | None = None,
    factors: Sequence[str] | None = None,
) -> Result:
    """The number of edges that must be added, removed or reversed to turn one graph into the other. 0 is best.

    A graph is pairs (cause, effect), such as `world.edges`, or a square matrix with 1 at [cause, effect] and else 0.
    An edge that is given in both directions counts as one undirected edge, which differs by 1 from a directed one.
    With `lagged`, edges lead from one frame to the next: a node may cause itself, and each direction is its own edge.
    Write numbered pairs as tuples, since a 2x2 array of 0 and 1 is read as a matrix.

    With `matching`, the result of `mcc` or its `parents`, `predicted` numbers the latents, and each latent stands for
    the factor that it was matched with. `factors` names the numbered factors; a result of `evaluate` has the names.
    """
    if not isinstance(lagged, bool | np.bool_):
        raise WorldgenError(f"lagged must be True or False, not {quoted(lagged)}")
    true, found = _graph("edges", edges, lagged), _graph("predicted", predicted, lagged)
    if factors is None and isinstance(matching, Result):
        factors = matching.details.get("factors")
    names = None if factors is None else _names(factors)
    if matching is None and true.size and found.size and true.size != found.size:
        raise WorldgenError(f"the matrices differ in size: edges has {true.size} nodes, and predicted {found.size}")
    if matching is not None:
        found = _in_factors(found, _parents(matching, true.size), names, true)
    if names is not None:
        true, found = _renamed("edges", true, names, "factors"), _renamed("predicted", found, names, "factors")
    elif matching is None and true.edges and found.edges and not any(true.has(k) and found.has(k) for k in (str, int)):
        raise WorldgenError("one graph names its nodes and the other numbers them; name those with factors=")

    linked, also_linked = _links(true.edges, lagged), _links(found.edges, lagged)
    changed = _links(set(true.edges) ^ set(found.edges), lagged)
    differing = {link: edge for link, edge in linked.items() if link in changed}
    details = {
        "missing": [edge for link, edge in differing.items() if link not in also_linked],
        "extra": [edge for link, edge in also_linked.items() if link not in linked],
        "reversed": [edge for link, edge in differing.items() if link in also_linked],
    }
    settings = {"version": 1, "lagged": bool(lagged), "matched": matching is not None}
    return doubted("shd", Result(sum(map(len, details.values())), settings=settings, details=details))


def _links(edges: Iterable[Edge], lagged: bool) -> dict[Hashable, Edge]:
    """An edge for each two nodes that have one. Within a frame, both directions link the same two nodes."""
    return {edge if lagged else frozenset(edge): edge for edge in edges}


def _names(factors: Any) -> tuple[str, ...]:
    names = _as_tuple(factors)
    if not names or not all(isinstance(name, str) for name in names) or len(set(names)) < len(names):
        raise WorldgenError(f"factors must name each numbered node once, as world.factors does, not {quoted(factors)}")
    return names


def _parents(matching: Any, nodes: int | None) -> tuple[int, ...]:
    """Each latent's factor, or -1. `nodes` is the number of factors, if the true graph tells."""
    parents = _as_tuple(untensored(matching.details.get("parents") if isinstance(matching, Result) else matching))
    if not parents or not all(type(parent) is int and parent >= -1 for parent in parents):
        raise WorldgenError(
            f"matching must be the result of mcc, or each latent's factor or -1, not {quoted(matching)}"
        )
    if twice := sorted({parent for parent in parents if parent >= 0 and parents.count(parent) > 1}):
        raise WorldgenError(
            f"matching must be one to one, as mcc's is, but several latents have factor {listing(twice)}"
        )
    if nodes and max(parents) >= nodes:
        raise WorldgenError(f"the matching has a factor {max(parents)}, but edges has only {nodes} nodes")
    return parents


def _in_factors(found: _Graph, parents: Sequence[int], names: Sequence[str] | None, true: _Graph) -> _Graph:
    """A graph of latents as one of factors. A latent without a factor is a node apart, so its edges are extra."""
    if found.has(str):
        raise WorldgenError("with a matching, predicted must number its nodes as the latents are numbered")
    if names is None and true.has(str):
        raise WorldgenError("edges names its nodes and the matching numbers them; pass factors=world.factors")
    nodes = [parent if parent >= 0 else f"latent {latent}" for latent, parent in enumerate(parents)]
    return _renamed("predicted", found, nodes, "latents in the matching")


def _renamed(name: str, graph: _Graph, nodes: Sequence[Hashable], kind: str) -> _Graph:
    """The graph with `nodes[k]` in the place of each number k."""

    def renamed(node: Hashable) -> Hashable:
        if isinstance(node, int) and not 0 <= node < len(nodes):
            raise WorldgenError(f"{name} has a node {node}, but there are {len(nodes)} {kind}")
        return nodes[node] if isinstance(node, int) else node

    if graph.size not in (None, len(nodes)):
        raise WorldgenError(f"{name} has {graph.size} nodes, but there are {len(nodes)} {kind}")
    return _Graph([(renamed(cause), renamed(effect)) for cause, effect in graph.edges], None)


def _graph(name: str, given: Any, lagged: bool) -> _Graph:
    expected = f"{name} must be pairs (cause, effect), or a square matrix of 0 and 1"
    expected += "" if lagged else " with 0 on its diagonal unless lagged=True"
    given = untensored(given)
    if isinstance(given, str) or not isinstance(given, Iterable) or getattr(given, "ndim", 1) == 0:
        raise WorldgenError(f"{expected}, not {quoted(given)}")
    written = list(given)
    rows = [_as_tuple(row) for row in written]
    # Two lagged edges between the nodes 0 and 1 look like a matrix. Written as tuples, they are edges.
    are_pairs = lagged and all(isinstance(row, tuple) and len(row) == 2 for row in written)
    if rows and not are_pairs and all(len(row) == len(rows) for row in rows) and _is_adjacency(rows, lagged):
        return _Graph([(cause, effect) for cause, effect in np.argwhere(np.array(rows)).tolist()], len(rows))
    for row in rows:
        if len(row) != 2 or not all(isinstance(node, str | int) and not isinstance(node, bool) for node in row):
            raise WorldgenError(f"{expected}, not {quoted(given)}")
        if row[0] == row[1] and not lagged:
            raise WorldgenError(f"{expected}, but it links {quoted(row[0])} to itself")
    return _Graph([(cause, effect) for cause, effect in rows], None)


def _as_tuple(row: Any) -> tuple[Any, ...]:
    """The items of a flat list, tuple or array, and none for anything else."""
    if not isinstance(row, list | tuple | np.ndarray) or getattr(row, "ndim", 1) != 1:
        return ()
    return tuple(item.item() if isinstance(item, np.generic) else item for item in row)


def _is_adjacency(rows: Sequence[tuple[Any, ...]], lagged: bool) -> bool:
    square = np.array(rows, object)
    return square.ndim == 2 and bool(((square == 0) | (square == 1)).all()) and (lagged or not square.diagonal().any())
