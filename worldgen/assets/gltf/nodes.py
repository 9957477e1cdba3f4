"""Where a glTF file's nodes, instances and joints put its primitives."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from ...errors import WorldgenError
from ...portable import Floats
from .. import limits
from ..files import read_without
from ..parts import Part
from .document import Document, Json, extension

_TRIANGLES = 4  # The modes below it are points and lines.


class Placed(NamedTuple):
    primitive: Json
    matrix: Floats
    weights: tuple[float, ...]  # Of its morph targets.
    joints: Floats | None  # If it is skinned, each joint's matrix. They take the place of its own.


def placed_primitives(document: Document) -> Iterator[Placed]:
    """Each primitive of the default scene that has faces, as often as it is shown."""
    tree = document.tree
    nodes = tree.get("nodes") or [{"mesh": mesh} for mesh in range(len(tree.get("meshes", ())))]
    roots = sorted(set(range(len(nodes))).difference(*(node.get("children", ()) for node in nodes)))
    shown = roots
    if tree.get("scenes") and tree.get("nodes"):
        shown = document.item("scenes", tree.get("scene", 0)).get("nodes", [])
    parts, triangles, has_lines = 0, 0, False
    everywhere = dict(_walk(nodes, roots, False)) if tree.get("skins") else {}  # A joint may be in no scene.
    for number, matrix in _walk(nodes, shown, True):
        if "mesh" not in (node := nodes[number]):
            continue
        mesh, matrices = document.item("meshes", node["mesh"]), _instances(document, node, matrix)
        weights = tuple(map(float, node.get("weights", mesh.get("weights", ()))))
        joints = _joints(document, document.item("skins", node["skin"]), everywhere) if "skin" in node else None
        for primitive in mesh["primitives"]:
            has_lines |= (mode := primitive.get("mode", _TRIANGLES)) < _TRIANGLES
            if mode >= _TRIANGLES and "POSITION" in (attributes := primitive["attributes"]):
                corners = document.item("accessors", primitive.get("indices", attributes["POSITION"]))["count"]
                parts += len(matrices)
                triangles += len(matrices) * max(0, corners // 3 if mode == _TRIANGLES else corners - 2)
                limits.at_most(limits.PARTS, parts, "parts")
                limits.at_most(limits.TRIANGLES, triangles, "triangles")
                for each in matrices:
                    yield Placed(primitive, each, weights, joints if "JOINTS_0" in attributes else None)
    if has_lines and parts:
        read_without(document.path, "its points and lines, which have no area")


def _walk(nodes: list[Json], roots: list[int], only_visible: bool) -> Iterator[tuple[int, Floats]]:
    waiting, seen = [(root, np.eye(4)) for root in reversed(roots)], set()
    while waiting:
        number, parent = waiting.pop()
        if number in seen or number < 0:
            raise WorldgenError("its nodes do not form a tree")
        seen.add(number)
        if not only_visible or extension(nodes[number], "KHR_node_visibility").get("visible", True):
            yield number, (matrix := _product(parent, _matrix_of(nodes[number])))
            waiting += [(child, matrix) for child in reversed(nodes[number].get("children", ()))]


def _instances(document: Document, node: Json, matrix: Floats) -> list[Floats]:
    attributes = extension(node, "EXT_mesh_gpu_instancing").get("attributes", {})
    if not (columns := {name.lower(): document.accessor(number) for name, number in attributes.items()}):
        return [matrix]
    limits.at_most(limits.PARTS, max(map(len, columns.values())), "parts")
    rows = zip(*columns.values(), strict=True)
    return [_product(matrix, _matrix_of(dict(zip(columns, row, strict=True)))) for row in rows]


def _joints(document: Document, skin: Json, matrices: dict[int, Floats]) -> Floats:
    joints = np.array([matrices[joint] for joint in skin["joints"]])
    if "inverseBindMatrices" not in skin:
        return joints
    inverses = document.accessor(skin["inverseBindMatrices"])[: len(joints)]
    return _product(joints, inverses.reshape(len(joints), 4, 4).transpose(0, 2, 1))


def skinned(document: Document, placed: Placed) -> Floats:
    """Each vertex's matrix: its joints', by their weights. A vertex without any stays with its node."""
    assert placed.joints is not None
    attributes = placed.primitive["attributes"]
    matrices: Any = 0.0
    for name in sorted(name for name in attributes if name.startswith("JOINTS_")):
        joints = document.accessor(attributes[name]).astype(np.intp)
        weights = document.accessor(attributes[name.replace("JOINTS", "WEIGHTS")])
        for joint, weight in zip(np.where(weights > 0, joints, 0).T, weights.T, strict=True):
            matrices = matrices + weight[:, None, None] * placed.joints[joint]
    totals = matrices[:, 3:, 3:]
    return np.where(totals > 0, matrices / totals, placed.matrix)


def _matrix_of(node: Json) -> Floats:
    if "matrix" in node:
        return np.array(node["matrix"], np.float64).reshape(4, 4).T
    x, y, z, w = map(float, node.get("rotation", (0, 0, 0, 1)))
    turn = [
        [-y * y - z * z, x * y - z * w, x * z + y * w],
        [x * y + z * w, -x * x - z * z, y * z - x * w],
        [x * z - y * w, y * z + x * w, -x * x - y * y],
    ]
    matrix = np.eye(4)
    matrix[:3, :3] += np.array(turn) * (2.0 / (x * x + y * y + z * z + w * w))
    matrix[:3, :3] *= node.get("scale", 1.0)
    matrix[:3, 3] = node.get("translation", 0.0)
    return matrix


def _product(left: Floats, right: Floats) -> Floats:
    """`left @ right`, summed in a fixed order."""
    total: Any = 0.0
    for place in range(left.shape[-1]):
        total = total + left[..., :, place, None] * right[..., None, place, :]
    return np.asarray(total)


def transformed(part: Part, matrix: Floats) -> Part:
    """Move a part by one matrix, or by one for each vertex. A mirror image keeps its fronts."""
    axes = matrix[..., :3, :3].swapaxes(-1, -2)
    cofactors = np.cross(axes[..., [1, 2, 0], :], axes[..., [2, 0, 1], :])
    handedness = -1 if np.sign(_product(axes[..., :1, :], cofactors[..., 0, :, None])).sum() < 0 else 1
    return replace(
        part,
        vertices=_product(part.vertices[:, None], axes)[:, 0] + matrix[..., :3, 3],
        faces=part.faces[:, ::handedness] if axes.any() else part.faces[:0],  # A scale of 0 hides a node.
        normals=None if part.normals is None else _product(part.normals[:, None], handedness * cofactors)[:, 0],
    )
