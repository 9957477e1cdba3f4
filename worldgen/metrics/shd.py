"""The structural Hamming distance between two directed graphs."""

from collections.abc import Hashable, Iterable
from typing import Any, TypeAlias

import numpy as np

from ..errors import WorldgenError, quoted
from ..tensors import untensored
from .doubts import doubted
from .result import Result

Edge: TypeAlias = tuple[Hashable, Hashable]


def shd(edges: Any, predicted: Any) -> Result:
    """The number of edges that must be added, removed or reversed to turn one graph into the other. 0 is best.

    A graph is pairs (cause, effect), such as `world.edges`, or a square matrix with 1 at [cause, effect] and else 0.
    An edge that is given in both directions counts as one undirected edge, which differs by 1 from a directed one.
    """
    (true, size), (found, other_size) = _graph("edges", edges), _graph("predicted", predicted)
    if size and other_size and size != other_size:
        raise WorldgenError(f"the matrices differ in size: edges has {size} nodes, and predicted {other_size}")
    if true and found and {isinstance(n, str) for n, _ in true}.isdisjoint(isinstance(n, str) for n, _ in found):
        raise WorldgenError("one graph names its nodes and the other numbers them; give both as pairs of names")
    linked, also_linked, changed = _links(true), _links(found), _links(set(true) ^ set(found))
    differing = {link: edge for link, edge in linked.items() if link in changed}
    details = {
        "missing": [edge for link, edge in differing.items() if link not in also_linked],
        "extra": [edge for link, edge in also_linked.items() if link not in linked],
        "reversed": [edge for link, edge in differing.items() if link in also_linked],
    }
    return doubted("shd", Result(sum(map(len, details.values())), settings={"version": 1}, details=details))


def _links(edges: Iterable[Edge]) -> dict[frozenset[Hashable], Edge]:
    """An edge for each two nodes that have one, in either direction."""
    return {frozenset(edge): edge for edge in edges}


def _graph(name: str, given: Any) -> tuple[list[Edge], int | None]:
    """Its edges, and the size of its matrix if it is one."""
    expected = f"{name} must be pairs (cause, effect), or a square matrix of 0 and 1 with 0 on its diagonal"
    given = untensored(given)
    if isinstance(given, str) or not isinstance(given, Iterable) or getattr(given, "ndim", 1) == 0:
        raise WorldgenError(f"{expected}, not {quoted(given)}")
    rows = [_as_tuple(row) for row in given]
    if rows and all(row and len(row) == len(rows) for row in rows) and _is_adjacency(np.array(rows, object)):
        return [(cause, effect) for cause, effect in np.argwhere(np.array(rows)).tolist()], len(rows)
    for row in rows:
        if len(row) != 2 or not all(isinstance(node, str | int) for node in row):
            raise WorldgenError(f"{expected}, not {quoted(given)}")
        if row[0] == row[1]:
            raise WorldgenError(f"{expected}, but it links {quoted(row[0])} to itself")
    return [(cause, effect) for cause, effect in rows], None


def _as_tuple(row: Any) -> tuple[Any, ...]:
    """Empty for what can be neither an edge nor a matrix's row."""
    if not isinstance(row, list | tuple | np.ndarray) or getattr(row, "ndim", 1) != 1:
        return ()
    return tuple(item.item() if isinstance(item, np.generic) else item for item in row)


def _is_adjacency(square: Any) -> bool:
    """Two numbered edges can pass for such a matrix only if both readings give the same graph."""
    return square.ndim == 2 and bool(((square == 0) | (square == 1)).all()) and not square.diagonal().any()
