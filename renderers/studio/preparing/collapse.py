"""Simplify a mesh by collapsing edges, cheapest first (Garland and Heckbert 1997).

A vertex's *quadric* gives a point's summed squared distance from the planes of the triangles that the vertex stands
for, weighted by their areas. A vertex always collapses onto a neighbour, so every corner of a simplified triangle has
the *attributes* (normal, texture coordinates and colour) of some original corner, which is its *source*.
"""

import math
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from worldgen.compiling import Kernel, allocating, device, inline

from ...kit.records import record
from ...kit.vectors import Vector, along, cross, difference, dot, put_vector, unit, vector_at

Floats: TypeAlias = NDArray[np.float64]
Indices: TypeAlias = NDArray[np.int32]

QUADRIC = record(x=3, y=3, z=3, linear=3, constant=1, weight=1)  # The first three are the rows of its matrix.
ATTRIBUTES = record(normal=3, uv=2, colour=3, opacity=1)

_CREASE = 0.75  # The cosine of the sharpest angle between two faces that counts as smooth.
_MOST_NEIGHBOURS = 64  # The middle of a fan may have a million.
_BORDER_WEIGHT = 2.0
_COLOUR_WEIGHT = 0.1
_SAME_PAINT = 0.002


@allocating
def _fans(triangles: Indices, vertices: int) -> tuple[Indices, Indices]:
    """`corners[starts[v] : starts[v + 1]]` are the corners at vertex v, each as 3 * triangle + 0, 1 or 2."""
    starts, corners = np.zeros(vertices + 2, np.int32), np.zeros(3 * len(triangles), np.int32)
    for corner in range(len(corners)):
        starts[triangles[corner // 3, corner % 3] + 2] += 1
    for vertex in range(2, len(starts)):
        starts[vertex] += starts[vertex - 1]
    for corner in range(len(corners)):
        slot = triangles[corner // 3, corner % 3] + 1
        corners[starts[slot]] = corner
        starts[slot] += 1
    return starts, corners


@inline
def _has(triangles: Indices, triangle: int, vertex: int) -> bool:
    return bool(
        (triangles[triangle, 0] == vertex) | (triangles[triangle, 1] == vertex) | (triangles[triangle, 2] == vertex)
    )


@device
def _add_plane(quadrics: Floats, vertex: int, normal: Vector, point: Vector, weight: float) -> None:
    offset = -dot(normal, point)
    for column in range(3):
        for row in range(3):
            quadrics[vertex, 3 * row + column] += weight * normal[row] * normal[column]
        quadrics[vertex, QUADRIC.linear + column] += weight * offset * normal[column]
    quadrics[vertex, QUADRIC.constant] += weight * offset * offset
    quadrics[vertex, QUADRIC.weight] += weight


def _survey(
    points: Floats, triangles: Indices, faces: Floats, paints: Floats, quadrics: Floats, normals: NDArray[np.float32]
) -> None:
    """Fill in each vertex's quadric, and a smooth normal for each corner. `faces` are normals as long as the areas."""
    starts, corners = _fans(triangles, len(points))
    for triangle in range(len(triangles)):
        face = vector_at(faces, triangle, 0)
        normal = unit(face)
        for place in range(3):
            vertex, following = triangles[triangle, place], triangles[triangle, (place + 1) % 3]
            point = vector_at(points, vertex, 0)
            _add_plane(quadrics, vertex, normal, point, dot(face, normal))
            smooth, sharing = face, 0
            for slot in range(starts[vertex], min(starts[vertex + 1], starts[vertex] + _MOST_NEIGHBOURS)):
                neighbour = corners[slot] // 3
                if neighbour != triangle:
                    other = vector_at(faces, neighbour, 0)
                    cosine = dot(unit(other), normal)
                    is_back = cosine < -0.999 and triangles[neighbour, (corners[slot] + 2) % 3] == following
                    is_alike = abs(paints[neighbour, corners[slot] % 3] - paints[triangle, place]) < _SAME_PAINT
                    sharing += _has(triangles, neighbour, following) and is_alike and not is_back
                    if abs(cosine) > _CREASE:  # The neighbour may be flipped.
                        smooth = along(smooth, 1.0 if cosine > 0.0 else -1.0, other)
            put_vector(normals, 3 * triangle + place, 0, unit(smooth))
            if sharing == 0 and starts[vertex + 1] - starts[vertex] <= _MOST_NEIGHBOURS:
                # The edge of a hole, a sheet or a patch of paint stays in place if a plane stands on it.
                edge = difference(vector_at(points, following, 0), point)
                for end in vertex, following:
                    _add_plane(quadrics, end, unit(cross(edge, normal)), point, _BORDER_WEIGHT * dot(edge, edge))


@device
def _squared_distances(quadrics: Floats, vertex: int, point: Vector) -> float:
    total = quadrics[vertex, QUADRIC.constant] + 2.0 * dot(vector_at(quadrics, vertex, QUADRIC.linear), point)
    for row in range(3):
        total += point[row] * dot(vector_at(quadrics, vertex, 3 * row), point)
    return float(total)


def _price(
    points: Floats,
    triangles: Indices,
    sources: Indices,
    attributes: NDArray[np.float32],
    quadrics: Floats,
    stretch: float,
    refused: Indices,
    costs: Floats,
    targets: Indices,
) -> None:
    """Find each vertex's cheapest neighbour, other than the one it was refused. A cost is a squared distance.

    Sliding along a flat face moves no surface, but it moves a texture by `stretch` of the way, and it changes the
    colour of all the triangles around the vertex.
    """
    areas = np.zeros(len(points))
    for triangle in range(len(triangles)):
        first = vector_at(points, triangles[triangle, 0], 0)
        second, third = vector_at(points, triangles[triangle, 1], 0), vector_at(points, triangles[triangle, 2], 0)
        face = cross(difference(second, first), difference(third, first))
        for place in range(3):
            areas[triangles[triangle, place]] += math.sqrt(dot(face, face)) / 2.0
    for triangle in range(len(triangles)):
        for edge in range(6):
            here, there = edge % 3, (edge + 1 + edge // 3) % 3
            vertex, target = triangles[triangle, here], triangles[triangle, there]
            point = vector_at(points, target, 0)
            cost = _squared_distances(quadrics, vertex, point) + _squared_distances(quadrics, target, point)
            cost = max(cost, 0.0) / (quadrics[vertex, QUADRIC.weight] + quadrics[target, QUADRIC.weight])
            way = difference(point, vector_at(points, vertex, 0))
            change = difference(
                vector_at(attributes, sources[triangle, here], ATTRIBUTES.colour),
                vector_at(attributes, sources[triangle, there], ATTRIBUTES.colour),
            )
            opacity = attributes[sources[triangle, here], ATTRIBUTES.opacity]
            fading = opacity - attributes[sources[triangle, there], ATTRIBUTES.opacity]
            unlike = dot(change, change) + fading * fading
            cost += dot(way, way) * stretch * stretch + _COLOUR_WEIGHT * areas[vertex] * unlike
            if cost < costs[vertex] and target != refused[vertex]:
                costs[vertex], targets[vertex] = cost, target


@device
def _would_fold(points: Floats, triangles: Indices, corner: int, target: int) -> bool:
    """Whether the corner's triangle would turn by more than about 75 degrees if the corner moved to the target."""
    triangle, place = corner // 3, corner % 3
    start = vector_at(points, triangles[triangle, (place + 1) % 3], 0)
    base = difference(vector_at(points, triangles[triangle, (place + 2) % 3], 0), start)
    before = cross(base, difference(vector_at(points, triangles[triangle, place], 0), start))
    after = cross(base, difference(vector_at(points, target, 0), start))
    return bool(dot(before, after) <= 0.25 * math.sqrt(dot(before, before) * dot(after, after)))


@device
def _unlikeness(attributes: NDArray[np.float32], a: int, b: int) -> float:
    """Below 1, two corners at one vertex lie on the same side of any crease or seam."""
    apart = 4.0 - 4.0 * abs(dot(vector_at(attributes, a, 0), vector_at(attributes, b, 0)))
    for column in range(ATTRIBUTES.uv, ATTRIBUTES.size):
        apart += 50.0 * abs(attributes[a, column] - attributes[b, column])
    return float(apart)


def _collapse(
    points: Floats,
    triangles: Indices,
    sources: Indices,
    attributes: NDArray[np.float32],
    quadrics: Floats,
    order: Indices,
    targets: Indices,
    refused: Indices,
    moved: NDArray[np.bool_],
) -> None:
    """Move the vertices in `order` onto their targets, where neither has taken part yet and nothing would fold.

    A triangle that vanishes gets -1 for its first vertex.
    """
    starts, corners = _fans(triangles, len(points))
    taken = np.zeros(len(points), np.bool_)
    for vertex in order:
        target = targets[vertex]
        if taken[vertex] or taken[target]:
            continue
        folds, first, last = False, -1, -1  # Corners of the triangles along the edge.
        for slot in range(starts[vertex], starts[vertex + 1]):
            corner = corners[slot]
            if triangles[corner // 3, 0] >= 0:
                if _has(triangles, corner // 3, target):
                    first, last = corner if first < 0 else first, corner
                else:
                    folds |= _would_fold(points, triangles, corner, target)
        if folds:
            refused[vertex] = target
        if folds or first < 0:
            continue
        for slot in range(starts[vertex], starts[vertex + 1]):
            triangle, place = corners[slot] // 3, corners[slot] % 3
            if triangles[triangle, 0] >= 0 and not _has(triangles, triangle, target):
                source, least = sources[triangle, place], 1.0
                for corner in first, last:
                    apart = _unlikeness(attributes, source, sources[corner // 3, corner % 3])
                    for other in range(3):
                        if apart < least and triangles[corner // 3, other] == target:
                            sources[triangle, place], least = sources[corner // 3, other], apart
        for slot in range(starts[vertex], starts[vertex + 1]):
            triangle, place = corners[slot] // 3, corners[slot] % 3
            if _has(triangles, triangle, target):
                triangles[triangle, 0] = -1
            elif triangles[triangle, 0] >= 0:
                triangles[triangle, place] = target
        for column in range(QUADRIC.size):
            quadrics[target, column] += quadrics[vertex, column]
        taken[vertex] = taken[target] = moved[vertex] = True


_MESH = "f8[:, ::1], i4[:, ::1], i4[:, ::1], f4[:, ::1], f8[:, ::1]"
SURVEY = Kernel(
    "the survey of meshes", _survey, "void(f8[:, ::1], i4[:, ::1], f8[:, ::1], f8[:, ::1], f8[:, ::1], f4[:, ::1])"
)
PRICE = Kernel("the pricing of edges", _price, f"void({_MESH}, f8, i4[::1], f8[::1], i4[::1])")
COLLAPSE = Kernel("the collapse of edges", _collapse, f"void({_MESH}, i4[::1], i4[::1], i4[::1], b1[::1])")
