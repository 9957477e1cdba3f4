"""Find faces that have another on their back, as ShapeNet's do. Each is then drawn only from its front."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from worldgen.assets.decoded import Mesh
from worldgen.compiling import Kernel

from ...kit.bare import bare
from ...kit.lanes import WIDTH, Plane, repeat, store, where
from ...kit.vectors import load_vector
from .cuts import ONE_SIDED
from .detail import dots, faces_of
from .geometry import along_a_curve, in_packets, tree_over
from .tracing import Tree, hit_mesh, laid_out

_GAP = 1e-4  # How far apart two faces may lie, and still be two sides of one.


def _probe(values: Plane, tree: Any, rays: Plane, met: Plane) -> None:
    for packet in range(len(rays)):
        origin, direction, reach = load_vector(rays, packet, 0), load_vector(rays, packet, 3 * WIDTH), repeat(2 * _GAP)
        store(met, packet, 0, where(hit_mesh(bare(values), Tree(*tree), origin, direction, reach)[0] < reach, 1.0, 0.0))


PROBE = Kernel("the backs of faces", _probe, "void(f4[:, ::1], UniTuple(i8, 7), f4[:, ::1], f4[:, ::1])")


def backed_faces(mesh: Mesh) -> NDArray[np.bool_]:
    """For each triangle, whether rays from just behind its middle and its corners all meet faces that look back."""
    order = along_a_curve(corners := mesh.vertices[mesh.triangles].astype(np.float64))
    corners = corners[order]
    sections = {"corners": in_packets(corners.reshape(-1, 9)), "bounds": tree_over(corners.astype(np.float32))}
    values, tree = laid_out(len(corners), sections | {"sides": np.full(len(corners), ONE_SIDED, np.float32)})
    faces = faces_of(corners)
    left = np.flatnonzero(dots(faces, faces) > 0.0)
    for a, b, c in (1 / 3, 1 / 3, 1 / 3), (0.9, 0.05, 0.05), (0.05, 0.9, 0.05), (0.05, 0.05, 0.9):
        normals = faces[left] / np.sqrt(dots(faces[left], faces[left]))[:, None]
        origins = a * corners[left, 0] + b * corners[left, 1] + c * corners[left, 2] - _GAP * normals
        rays = in_packets(np.hstack([origins, normals]))
        PROBE.load()(values, tree, rays, met := np.empty((len(rays), WIDTH), np.float32))
        left = left[met.ravel()[: len(left)] > 0.0]
    backed = np.zeros(len(corners), np.bool_)
    backed[order[left]] = True
    return backed
