"""A mesh's levels of detail, so that an image costs what its pixels need and not what the file holds."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from worldgen.assets.decoded import Mesh

from .collapse import ATTRIBUTES, COLLAPSE, PRICE, QUADRIC, SURVEY, Floats, Indices

MOST_TRIANGLES = 2**20  # In one level: a sample keeps its object and triangle in the 24 bits of a float32.
_FEWEST_TRIANGLES = 48
_WELD_STEPS = 2**20  # Vertices closer than the longest side over this are one.
_CHEAP_SHARE = 0.3  # Of the vertices, which one pass tries to collapse.
_TEXTURE_STRETCH = 0.04


class Level(NamedTuple):
    corners: Floats  # (T, 3, 3): each triangle's three points.
    attributes: NDArray[np.float32]  # (T, 3, ATTRIBUTES.size).
    originals: NDArray[np.intp]  # (T,): the mesh's triangle that each comes from.
    error: float  # About how far it lies from the mesh, whose longest side is 1.


def dots(a: NDArray[Any], b: NDArray[Any]) -> NDArray[Any]:
    """Along the last axis, in a fixed order."""
    total: NDArray[Any] = a[..., 0] * b[..., 0] + a[..., 1] * b[..., 1] + a[..., 2] * b[..., 2]
    return total


def faces_of(corners: Floats) -> Floats:
    """Normals that are twice as long as their triangles' areas."""
    return np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])


def levels_of(mesh: Mesh, advance: Callable[[int], object]) -> Iterator[Level]:
    """From the finest to the coarsest. `advance` is told how many triangles each step has removed."""
    points, triangles = _welded(mesh)
    faces = faces_of(points[triangles])
    originals = np.flatnonzero(dots(faces, faces) > 0.0)
    if len(originals) == 0:  # No triangle has an area.
        yield Level(np.zeros((1, 3, 3)), np.ones((1, 3, ATTRIBUTES.size), np.float32), np.zeros(1, np.intp), 0.0)
        return
    triangles, faces = triangles[originals], faces[originals]
    quadrics, smooth = np.zeros((len(points), QUADRIC.size)), np.zeros((triangles.size, 3), np.float32)
    SURVEY.load()(points, triangles, faces, _paints(mesh)[originals], quadrics, smooth)
    vertices = mesh.triangles[originals].ravel()
    if len(triangles) <= MOST_TRIANGLES:
        # Faces without normals are flat. They are smooth in the coarser levels, whose facets are not the file's.
        flat = np.repeat(faces / np.sqrt(dots(faces, faces))[:, None], 3, axis=0)
        yield Level(
            points[triangles], _attributes(mesh, vertices, flat).reshape(-1, 3, ATTRIBUTES.size), originals, 0.0
        )

    attributes, sources = _attributes(mesh, vertices, smooth), np.arange(triangles.size, dtype=np.int32).reshape(-1, 3)
    stretch = 0.0 if mesh.uvs is None else _TEXTURE_STRETCH
    refused, handicaps = np.full(len(points), -1, np.int32), np.ones(len(points))
    worst, last_count, idle = 0.0, len(triangles), 0
    while len(triangles) > _FEWEST_TRIANGLES and idle < 8:
        state = points, triangles, sources, attributes, quadrics
        costs, targets = np.full(len(points), np.inf), np.zeros(len(points), np.int32)
        PRICE.load()(*state, stretch, refused, costs, targets)
        priced = np.flatnonzero(costs < np.inf).astype(np.int32)
        order = priced[np.argsort((costs[priced] + 1e-18) * handicaps[priced], kind="stable")]
        moved, refused = np.zeros(len(points), np.bool_), np.full(len(points), -1, np.int32)
        COLLAPSE.load()(*state, order[: int(_CHEAP_SHARE * len(order)) + 1], targets, refused, moved)
        handicaps[refused >= 0] *= 4.0  # Or vertices that cannot move would come to fill the cheap share.
        worst, kept = max(worst, costs[moved].max(initial=0.0)), triangles[:, 0] >= 0
        idle += int(kept.sum() > 0.99 * len(kept))
        advance(int(len(kept) - kept.sum()))
        triangles, sources, originals = triangles[kept], sources[kept], originals[kept]
        # Large levels are spaced more widely, to save memory.
        if 0 < len(triangles) <= min(MOST_TRIANGLES, last_count * (0.75 if last_count < 50_000 else 0.5)):
            last_count = len(triangles)
            yield Level(_refitted(points, quadrics, triangles), attributes[sources], originals, float(np.sqrt(worst)))
    if last_count > MOST_TRIANGLES:  # Nothing would collapse.
        some = slice(None, None, -(-len(triangles) // MOST_TRIANGLES))
        yield Level(points[triangles[some]], attributes[sources[some]], originals[some], float(np.sqrt(worst)))


def _welded(mesh: Mesh) -> tuple[Floats, Indices]:
    """Files repeat a vertex along a seam, and STL for every triangle."""
    cells = np.rint((mesh.vertices.astype(np.float64) + 0.5) * _WELD_STEPS).astype(np.int64)
    keys = cells[:, 0] << 42 | cells[:, 1] << 21 | cells[:, 2]
    _, firsts, numbers = np.unique(keys, return_index=True, return_inverse=True)
    return mesh.vertices[firsts].astype(np.float64), numbers.astype(np.int32)[mesh.triangles]


def _paints(mesh: Mesh) -> Floats:
    """A number for each corner, which differs between two at one point if their colour, texture or material does."""
    paints = np.zeros(mesh.triangles.shape)
    if mesh.colours is not None:
        paints += dots(mesh.colours, np.array([0.14159, 0.27183, 0.41421]))[mesh.triangles]
    if mesh.opacities is not None:
        paints += 0.17321 * mesh.opacities[mesh.triangles, 0]
    for numbers, step in (mesh.triangle_textures, 1.0), (mesh.triangle_materials, 2.0**20):
        paints += 0.0 if numbers is None else step * numbers[:, None]
    return paints


def _attributes(mesh: Mesh, vertices: Indices, spare_normals: NDArray[Any]) -> NDArray[np.float32]:
    attributes = np.ones((len(vertices), ATTRIBUTES.size), np.float32)
    attributes[:, : ATTRIBUTES.uv] = spare_normals
    if mesh.normals is not None:
        given = (dots(mesh.normals, mesh.normals) > 0.0)[vertices]
        attributes[given, : ATTRIBUTES.uv] = mesh.normals[vertices[given]]
    if mesh.uvs is not None:
        attributes[:, ATTRIBUTES.uv : ATTRIBUTES.colour] = mesh.uvs[vertices]
    if mesh.colours is not None:
        attributes[:, ATTRIBUTES.colour : ATTRIBUTES.opacity] = mesh.colours[vertices]
    if mesh.opacities is not None:
        attributes[:, ATTRIBUTES.opacity :] = mesh.opacities[vertices]
    return attributes


def _refitted(points: Floats, quadrics: Floats, triangles: Indices) -> Floats:
    """The triangles' corners, each moved one step down its quadric. Left on the surface, they would shrink it."""
    used, numbers = np.unique(triangles, return_inverse=True)
    points, quadrics = points[used], quadrics[used]
    matrices = quadrics[:, : QUADRIC.linear].reshape(-1, 3, 3)
    slopes = dots(matrices, points[:, None]) + quadrics[:, QUADRIC.linear : QUADRIC.constant]
    squares = dots(slopes, slopes)
    curvatures = dots(dots(matrices, slopes[:, None]), slopes) + 0.1 * quadrics[:, QUADRIC.weight] * squares
    moved: Floats = points - slopes * (squares / (curvatures + 1e-300))[:, None]
    return moved[numbers.reshape(-1, 3)]
