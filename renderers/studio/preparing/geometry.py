"""One level of a mesh, laid out for the kernel. Each of its *sections* is a run of float32 values.

- `corners`: a `GROUP` for every sixteen triangles, which the rasteriser sets up at once.
- `bounds`: the boxes of a complete binary tree over every `LEAF` triangles. Node n has the children 2n and 2n + 1.
- `normals`, `uvs`, `colours`: for each triangle, each component as an affine function (x, y, z, 1) of the point on it.
  So shading needs no barycentric coordinates. `normals` starts with the face's own, and the number of its texture.
- `sides`, `cuts` and `materials`, if needed: where each triangle is not there, and its material's number.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from worldgen.assets.decoded import Mesh

from ...kit.lanes import WIDTH
from ...kit.records import record
from .collapse import ATTRIBUTES, Floats
from .detail import Level, dots, faces_of

GROUP = record(first=3 * WIDTH, second=3 * WIDTH, third=3 * WIDTH)
NODE = record(low=3, high=3)
LEAF = 4


def leaves_for(triangles: int) -> int:
    return 1 << (-(-triangles // LEAF) - 1).bit_length()


def in_packets(rows: NDArray[Any]) -> NDArray[np.float32]:
    """Each sixteen rows as one, which has each column's values together. Zeros fill up the last."""
    padded = np.zeros((-(-len(rows) // WIDTH) * WIDTH, rows.shape[1]), np.float32)
    padded[: len(rows)] = rows
    packets = padded.reshape(-1, WIDTH, rows.shape[1]).transpose(0, 2, 1)
    return np.ascontiguousarray(packets).reshape(-1, rows.shape[1] * WIDTH)


def sections_of(mesh: Mesh, level: Level, sides: NDArray[Any] | None) -> dict[str, NDArray[np.float32]]:
    """Of a level whose triangles are in order along a curve. `sides` has a value for each of the mesh's triangles."""
    corners, attributes = level.corners, level.attributes
    textures = np.full(len(corners), -1) if mesh.triangle_textures is None else mesh.triangle_textures[level.originals]
    faces = faces_of(corners)
    squares = dots(faces, faces)[:, None] + 1e-300
    # The gradients of the second and third barycentric coordinates.
    second = np.cross(corners[:, 2] - corners[:, 0], faces) / squares
    third = np.cross(faces, corners[:, 1] - corners[:, 0]) / squares

    def affine(values: NDArray[Any]) -> NDArray[np.float32]:
        rows = np.empty((len(values), values.shape[2], 4), np.float32)
        for column in range(values.shape[2]):
            a, b, c = values[:, :, column].astype(np.float64).T
            slopes = np.clip((b - a)[:, None] * second + (c - a)[:, None] * third, -1e5, 1e5)
            rows[:, column, :3], rows[:, column, 3] = slopes, a - dots(slopes, corners[:, 0])
        return rows

    normals = attributes[:, :, : ATTRIBUTES.uv]
    normals = np.where(dots(normals, faces[:, None])[..., None] < 0.0, -normals, normals)
    own = np.column_stack([faces / np.sqrt(squares), textures]).astype(np.float32)
    sections = {
        "corners": in_packets(corners.reshape(-1, 9)),
        "bounds": tree_over(corners.astype(np.float32)),
        "normals": np.concatenate([own[:, None], affine(normals)], axis=1),
    }
    if mesh.uvs is not None:
        sections["uvs"] = affine(attributes[:, :, ATTRIBUTES.uv : ATTRIBUTES.colour])
    if mesh.colours is not None:
        sections["colours"] = affine(attributes[:, :, ATTRIBUTES.colour : ATTRIBUTES.opacity])
    if sides is not None:
        sections["sides"] = in_packets(sides[level.originals, None])
    return {name: section.ravel() for name, section in sections.items()}


def along_a_curve(corners: Floats) -> NDArray[np.intp]:
    """Morton's order, in which triangles that follow each other lie close together."""
    cells = np.clip((corners[:, 0] + corners[:, 1] + corners[:, 2] + 1.5) * (1024 / 3), 0, 1023).astype(np.intp)
    spread = sum((np.arange(1024) >> bit & 1) << 3 * bit for bit in range(10)) + np.zeros(1024, np.int64)
    return np.argsort(spread[cells[:, 0]] << 2 | spread[cells[:, 1]] << 1 | spread[cells[:, 2]], kind="stable")


def tree_over(corners: NDArray[np.float32]) -> NDArray[np.float32]:
    """A node with no triangles has its low corner above its high one."""
    leaves = leaves_for(len(corners))
    low, high = np.full((2 * leaves, 3), 9.0, np.float32), np.full((2 * leaves, 3), -9.0, np.float32)
    starts = np.arange(0, 3 * len(corners), 3 * LEAF)
    for ends, extreme, margin in (low, np.minimum, -1e-5), (high, np.maximum, 1e-5):
        ends[leaves : leaves + len(starts)] = extreme.reduceat(corners.reshape(-1, 3), starts) + np.float32(margin)
        for depth in reversed(range(leaves.bit_length() - 1)):
            children = ends[2 << depth : 4 << depth]
            ends[1 << depth : 2 << depth] = extreme(children[::2], children[1::2])
    return np.hstack([low, high])
