"""Coarse copies of meshes, which are enough to tell what they cover."""

from collections.abc import Sequence
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from worldgen.assets.decoded import BLENDED, CLAMPED, MIRRORED, OPACITY_MAP, Mesh

Outline: TypeAlias = tuple[NDArray[np.float64], NDArray[np.int64]]  # Vertices and triangles.

SOLID: Outline = np.empty((0, 3)), np.empty((0, 3), np.int64)

_FEW_TRIANGLES = 1500  # Such a mesh is used as it is.
_CELLS = 24  # Along a mesh's longest side. The vertices in one cell become one.
_PIECES = 32  # Along that side: those into which a triangle that may be cut is split, to be kept or dropped whole.
_MOST_PIECES = 6000
_FAINTEST = 0.125  # The least opacity of a translucent surface that a mask shows.


class Outlines(NamedTuple):
    """The meshes of all shapes, one after another. A solid has no vertices."""

    starts: NDArray[np.int64]  # (shapes + 1, 2): each shape's first vertex and first triangle.
    vertices: NDArray[np.float64]
    triangles: NDArray[np.int64]  # Corners, counted from the shape's first vertex.


def joined(parts: Sequence[Outline]) -> Outlines:
    starts = np.cumsum([(0, 0), *((len(vertices), len(triangles)) for vertices, triangles in parts)], axis=0)
    vertices, triangles = (np.concatenate(arrays) for arrays in zip(*parts, strict=True))
    return Outlines(starts.astype(np.int64), vertices, triangles)


def outline_of(mesh: Mesh) -> Outline:
    vertices, triangles = mesh.vertices.astype(np.float64), mesh.triangles.astype(np.int64)
    if mesh.materials is None or not (is_cut := mesh.materials["cutoff"][mesh.triangle_materials] != 0).any():
        return _coarse(vertices, triangles)
    vertices, triangles = _coarse(vertices, triangles[~is_cut])
    pieces = _pieces_left(mesh, np.flatnonzero(is_cut)).reshape(-1, 3)
    return np.vstack([vertices, pieces]), np.vstack([triangles, len(vertices) + np.arange(len(pieces)).reshape(-1, 3)])


def _coarse(vertices: NDArray[np.float64], triangles: NDArray[np.int64]) -> Outline:
    """Simplify a mesh by vertex clustering (Rossignac and Borrel 1993)."""
    if len(triangles) <= _FEW_TRIANGLES:
        return vertices, triangles
    cells = np.clip(np.floor((vertices + 0.5) * _CELLS), 0, _CELLS - 1).astype(np.int64) @ [_CELLS**2, _CELLS, 1]
    _, cluster, counts = np.unique(cells, return_inverse=True, return_counts=True)
    means = np.stack([np.bincount(cluster, column) / counts for column in vertices.T], axis=1)
    corners = np.sort(cluster[triangles], axis=1)
    return means, np.unique(corners[(np.diff(corners, axis=1) > 0).all(axis=1)], axis=0).astype(np.int64)


def _pieces_left(mesh: Mesh, cut: NDArray[np.intp]) -> NDArray[np.float64]:
    """Halve these triangles until they are small, and give the corners of the pieces that are not cut away."""
    assert mesh.materials is not None
    assert mesh.triangle_materials is not None
    uvs = np.zeros((len(mesh.vertices), 2)) if mesh.uvs is None else mesh.uvs
    opacities = np.ones((len(mesh.vertices), 1)) if mesh.opacities is None else mesh.opacities
    pieces, numbers = (
        np.hstack([mesh.vertices, uvs, opacities], dtype=float)[mesh.triangles[cut]],
        mesh.triangle_materials[cut],
    )
    while len(pieces) < _MOST_PIECES:
        x, y, z = (pieces[..., :3] - np.roll(pieces[..., :3], -1, axis=1)).T
        squares = (x * x + y * y + z * z).T
        if not (long := squares.max(axis=1) > max(2 / _PIECES**2, squares.max() / 2.01)).any():
            break
        first = squares[long].argmax(axis=1)
        a, b, c = (pieces[np.flatnonzero(long), (first + step) % 3] for step in range(3))
        halves = np.stack([a, (a + b) / 2, c], axis=1), np.stack([(a + b) / 2, b, c], axis=1)
        pieces, numbers = np.vstack([pieces[~long], *halves]), np.hstack([numbers[~long], numbers[long], numbers[long]])
    u, v, opacity = (0.3 * pieces[:, 0, 3:] + 0.33 * pieces[:, 1, 3:] + 0.37 * pieces[:, 2, 3:]).T
    for number in np.unique(numbers):
        if (place := int(mesh.materials["maps"][number, OPACITY_MAP])) >= 0:
            own, pixels = numbers == number, mesh.textures[place].pixels
            a, b, c, d, e, f = mesh.materials["transforms"][number, OPACITY_MAP]
            across, down, _ = (0, 0, 0) if mesh.samplers is None else mesh.samplers[place]
            column = _texel(u[own] * a + v[own] * b + c, pixels.shape[1], across)
            opacity[own] *= pixels[_texel(u[own] * d + v[own] * e + f, pixels.shape[0], down), column, 3] / 255
    cutoffs = mesh.materials["cutoff"][numbers]
    left: NDArray[np.float64] = pieces[opacity + 1e-5 >= np.where(cutoffs == BLENDED, _FAINTEST, cutoffs), :, :3]
    return left


def _texel(coordinates: NDArray[np.float64], size: int, wrap: int) -> NDArray[np.int64]:
    texels = np.floor(coordinates * size).astype(np.int64)
    if wrap == MIRRORED:
        return np.minimum(texels % (2 * size), (-1 - texels) % (2 * size))
    return np.clip(texels, 0, size - 1) if wrap == CLAMPED else texels % size
