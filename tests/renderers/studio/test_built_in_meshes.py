import itertools

import numpy as np
import pytest
import trimesh
from scipy.spatial import KDTree

from tests.helpers import reference_file
from worldgen.assets.reading import read_asset
from worldgen.renderers.studio.meshes import MESHES
from worldgen.renderers.studio.meshes.clay import egg
from worldgen.renderers.studio.meshes.surface import mesh_of


def gap(points, others):
    """Nineteen in twenty of each set's points are within this of the other set."""
    return max(np.quantile(KDTree(a).query(b)[0], 0.95) for a, b in [(points, others), (others, points)])


def test_a_sphere_s_vertices_and_normals_are_exact():
    mesh = mesh_of(egg((1, 2, 3), (40, 40, 40)), 3)
    np.testing.assert_allclose(np.linalg.norm(mesh.vertices, axis=1), 0.5, atol=1e-3)
    np.testing.assert_allclose(mesh.normals, 2 * mesh.vertices, atol=3e-3)


@pytest.mark.parametrize("name", MESHES)
def test_a_mesh_is_one_closed_surface_that_faces_outwards(name):
    mesh = MESHES[name]()
    solid = trimesh.Trimesh(mesh.vertices, mesh.triangles, process=False)
    assert 3000 <= len(mesh.triangles) <= 6000
    assert solid.is_volume
    assert solid.body_count == 1
    assert ((mesh.normals[mesh.triangles].sum(axis=1) * solid.face_normals).sum(axis=1) > 0).all()


@pytest.mark.parametrize("name", MESHES)
def test_a_mesh_shows_every_rotation(name):
    """With three different principal moments, a symmetry could only be a half turn about a principal axis."""
    points = MESHES[name]().vertices
    moments, axes = np.linalg.eigh(np.cov(points.T))
    assert (moments[1:] > 1.05 * moments[:-1]).all()
    points = (points - points.mean(axis=0)) @ axes
    assert min(gap(points, points * turn) for turn in 2 * np.eye(3) - 1) > 0.05


def test_no_two_meshes_are_alike():
    assert min(gap(a().vertices, b().vertices) for a, b in itertools.combinations(MESHES.values(), 2)) > 0.12


@pytest.mark.parametrize("name", ["teapot", "cow"])
def test_a_mesh_lies_as_the_one_that_may_replace_it(name):
    ours, theirs = MESHES[name]().vertices, read_asset(reference_file(f"reference/meshes/{name}.obj")).vertices
    np.testing.assert_allclose(np.ptp(ours, axis=0), np.ptp(theirs, axis=0), atol=0.03)
    turns = [
        np.eye(3)[list(order)] * signs
        for order in itertools.permutations(range(3))
        for signs in itertools.product([1, -1], repeat=3)
    ]
    best = min((turn for turn in turns if np.linalg.det(turn) > 0), key=lambda turn: gap(ours[::4] @ turn, theirs))
    np.testing.assert_array_equal(best, np.eye(3))
