"""The convex hull of a mesh. Every decision is made on integers, so all machines find the same one."""

import math
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from .records import CORNERS

MOST_VERTICES = 256
_GRID = 2**18  # Steps along the longest side. A triple product then fits in 64 bits.
_CLOSE_ENOUGH = _GRID / 4096
_COPLANAR = 8.0  # Rounding to the grid bends a flat face by about this much.
_THINNEST = 256  # A mesh without volume becomes about this thick.

Points: TypeAlias = NDArray[np.int64]


class Hull(NamedTuple):
    vertices: NDArray[np.float64]
    triangles: NDArray[np.int64]  # Anticlockwise from outside.
    faces: list[tuple[NDArray[np.float64], list[int]]]  # Each one's normal, and its corners in order.


def hull_of(vertices: NDArray[np.float64]) -> Hull:
    """At most `MOST_VERTICES` of the vertices, each of which was the farthest outside the hull of those before."""
    low, side = vertices.min(axis=0), float(np.ptp(vertices, axis=0).max())
    if not 0 < side < math.inf:
        raise ValueError("a mesh needs finite vertices, in more than one place, to collide")
    points, first = np.unique(np.rint((vertices - low) * (_GRID / side)).astype(np.int64), axis=0, return_index=True)
    start = _tetrahedron(points)
    if start is None:
        beside = np.concatenate([np.eye(3), -np.eye(3)]) * (side * _THINNEST / _GRID / 2)
        return hull_of((vertices[first, None] + beside).reshape(-1, 3))
    used, triangles = np.unique(_grown(points, start), return_inverse=True)
    triangles = triangles.reshape(-1, 3)
    return Hull(vertices[first[used]], triangles, _faces(points[used], triangles))


def _normals(points: Points, triangles: Points) -> tuple[Points, NDArray[np.float64]]:
    a, b, c = (points[triangles[:, corner]] for corner in range(3))
    normals = np.cross(b - a, c - a)
    x, y, z = normals.astype(np.float64).T
    return normals, np.sqrt(x * x + y * y + z * z)


def _tetrahedron(points: Points) -> Points | None:
    """Four triangles about a large volume, or None if the points lie in a plane."""
    offsets = points - points[0]
    b = int((offsets * offsets).sum(axis=1).argmax())
    c = int(np.abs(np.cross(offsets, offsets[b])).sum(axis=1).argmax())
    normals, sizes = _normals(points, np.array([[0, b, c]]))
    heights = offsets @ normals[0]
    d = int(np.abs(heights).argmax())
    if abs(heights[d]) <= _COPLANAR * sizes[0]:
        return None
    b, c = (c, b) if heights[d] > 0 else (b, c)
    return np.array([[0, b, c], [0, d, b], [b, d, c], [c, d, 0]])


def _grown(points: Points, triangles: Points) -> Points:
    """Quickhull (Barber et al. 1996). Each point outside belongs to one triangle that it sees."""
    outside = np.arange(len(points))
    owners, heights = _highest(points, outside, triangles)
    for _ in range(MOST_VERTICES - 4):
        is_outside = heights > 0
        outside, owners, heights = outside[is_outside], owners[is_outside], heights[is_outside]
        if not len(outside) or heights.max() < _CLOSE_ENOUGH:
            break
        apex = outside[heights.argmax()]
        is_seen = ((points[apex] - points[triangles[:, 0]]) * _normals(points, triangles)[0]).sum(axis=1) > 0
        edges = {(own[corner - 1], own[corner]) for own in triangles[is_seen].tolist() for corner in range(3)}
        added = np.array([(a, b, apex) for a, b in sorted(edges) if (b, a) not in edges])
        orphans = is_seen[owners]
        owners = np.cumsum(~is_seen)[owners] - 1
        new_owners, heights[orphans] = _highest(points, outside[orphans], added)
        owners[orphans] = new_owners + np.count_nonzero(~is_seen)
        triangles = np.concatenate([triangles[~is_seen], added])
    return triangles


def _highest(points: Points, chosen: Points, triangles: Points) -> tuple[Points, NDArray[np.float64]]:
    """The triangle that each chosen point is highest above, and that height."""
    normals, sizes = _normals(points, triangles)
    heights = (points[chosen] @ normals.T - (points[triangles[:, 0]] * normals).sum(axis=1)) / sizes
    return heights.argmax(axis=1), heights.max(axis=1)


def _faces(points: Points, triangles: Points) -> list[tuple[NDArray[np.float64], list[int]]]:
    """Join the triangles that lie in one plane, starting from the largest."""
    normals, sizes = _normals(points, triangles)
    is_left, faces = np.ones(len(triangles), bool), []
    for own in np.argsort(-sizes, kind="stable"):
        if is_left[own]:
            is_level = (points - points[triangles[own, 0]]) @ normals[own] >= -_COPLANAR * sizes[own]
            is_left &= ~is_level[triangles].all(axis=1)
            level = np.flatnonzero(is_level)
            flat = np.delete(points[level], np.abs(normals[own]).argmax(), axis=1)
            faces.append((normals[own] / sizes[own], level[_outline(flat.tolist())].tolist()))
    return faces


def _outline(points: list[list[int]]) -> list[int]:
    """The corners of the points' hull in a plane (Andrew 1979), less those that add least area beyond `CORNERS`."""

    def area(a: int, b: int, c: int) -> int:
        (ax, ay), (bx, by), (cx, cy) = points[a], points[b], points[c]
        return (bx - ax) * (cy - ay) - (by - ay) * (cx - ax)

    order, corners = sorted(range(len(points)), key=points.__getitem__), []
    for way in order, order[::-1]:
        chain: list[int] = []
        for point in way:
            while len(chain) > 1 and area(chain[-2], chain[-1], point) <= 0:
                chain.pop()
            chain.append(point)
        corners += chain[:-1]
    while len(corners) > CORNERS:
        areas = [area(corners[at - 2], corners[at - 1], corners[at]) for at in range(len(corners))]
        del corners[areas.index(min(areas)) - 1]
    return corners
