"""Hulls, masses and overlaps, against SciPy and closed forms."""

import numpy as np
import pytest
from scipy.spatial import ConvexHull

from tests.physics.worlds import BOX, ROCK, SHAPES, World, body, flat_body, matrices, table, turn, world
from worldgen.physics import BODY, SPACE, Part, Shapes
from worldgen.physics.hulls import MOST_VERTICES, hull_of

RANDOM = np.random.default_rng(0)
ANGLES = np.arange(48) * np.pi / 24
DRUM = np.array([(np.cos(angle) / 2, np.sin(angle) / 2, z) for angle in ANGLES for z in (-0.5, 0.5)])
BALL = RANDOM.normal(size=(20000, 3))
BALL /= np.linalg.norm(BALL, axis=1, keepdims=True)
CLOUDS = {
    "rock": ROCK,
    "drum": DRUM,
    "grid": np.stack(np.meshgrid(*[np.arange(6.0)] * 3), axis=-1).reshape(-1, 3),
    "turned grid": np.stack(np.meshgrid(*[np.arange(6.0)] * 3), axis=-1).reshape(-1, 3) @ np.linalg.qr(ROCK[:3])[0],
    "far needle": RANDOM.normal(size=(3000, 3)) * (100, 1, 1) + 1e4,
    "ball": BALL,
}


@pytest.mark.parametrize("name", CLOUDS)
def test_a_hull_is_qhull_s(name):
    points = CLOUDS[name]
    hull, mass = hull_of(points), Shapes([[Part(points)]]).shapes[0]
    assert len(hull.vertices) <= MOST_VERTICES
    assert len(hull.triangles) == 2 * len(hull.vertices) - 4
    assert mass["volume"] == pytest.approx(
        ConvexHull(points).volume, rel=0.05 if name in ("ball", "far needle") else 1e-5
    )
    for normal, corners in hull.faces:
        heights = hull.vertices @ normal
        assert len(corners) >= 3
        assert heights.max() - heights[corners].min() < 1e-4 * np.ptp(points, axis=0).max()
    if "grid" in name:
        assert len(hull.faces) == 6
    assert (hull_of(RANDOM.permutation(points)).vertices == hull.vertices).all()


@pytest.mark.parametrize("points", [BOX * (1, 1, 0), BOX * (1, 0, 0), ROCK[:3]], ids=["square", "line", "triangle"])
def test_a_mesh_without_volume_lands_on_the_floor(points):
    last = world(body((0, 0, 1), turn("xy", (20, 10))), shapes=Shapes([[Part(points)]])).run(36)[0][-1, 0, 0]
    assert (points @ matrices(last).T + last[:3])[:, 2] == pytest.approx(0, abs=2e-3)


@pytest.mark.parametrize("points", [np.ones((5, 3)), BOX * np.nan])
def test_a_mesh_without_extent_is_refused(points):
    with pytest.raises(ValueError, match="finite vertices, in more than one place"):
        Shapes([[Part(points)]])


def test_masses_of_meshes_and_groups_are_those_of_the_solids():
    pose = (1, 2, 3), (0.5, -1, 2), tuple(turn("xyz", (10, 20, 30)))
    halves = [
        Part("cube", (1, 1, 0.25), (0, 0, 0.375)),
        Part("cube", (0.75, 1, 1), (0, 0, -0.125), tuple(turn("y", 90))),
    ]
    pairs = [([Part(BOX, *pose)], [Part("cube", *pose)], 1e-12), (halves, [Part("cube")], 1e-12)]
    pairs += [([Part(DRUM)], [Part("cylinder")], 3e-3), ([Part(BALL / 2)], [Part("sphere")], 0.025)]
    for one, other, tolerance in pairs:
        a, b = Shapes([one, other]).shapes
        for field in "volume", "centre", "spread":
            assert a[field] == pytest.approx(b[field], abs=tolerance)


@pytest.mark.parametrize("pair", [(0, 0), (0, 1), (1, 1), (0, 4), (1, 4), (4, 4), (2, 0), (1, 2), (2, 4), (3, 0)])
def test_overlaps_are_those_of_the_minkowski_difference(pair):
    """The difference of two convex bodies holds the origin as deep as they overlap."""
    rows, random = 60, np.random.default_rng(pair)
    state = np.zeros((rows, 2, 13))
    state[..., 3:7] = random.normal(size=(rows, 2, 4))
    way = random.normal(size=(rows, 3))
    way /= np.linalg.norm(way, axis=1, keepdims=True)
    expected = random.uniform(-0.05, 0.1, rows)
    for row, axes in enumerate(matrices(state)):
        a, b = (
            [BOX, DRUM[np.arange(96) % 4 < 2], np.zeros((1, 3)), BOX, ROCK][n] @ axes[at].T for at, n in enumerate(pair)
        )
        planes = ConvexHull((a[:, None] - b).reshape(-1, 3)).equations
        if 2 in pair:  # Over the middle of a face, where a ball's distance is that of its centre to the plane.
            hull = ConvexHull(a - b)
            face = random.integers(len(hull.simplices))
            state[row, 1, :3] = hull.points[hull.simplices[face]].mean(0) + hull.equations[face, :3] * (
                0.5 - expected[row]
            )
        else:
            slopes = planes[:, :3] @ way[row]
            state[row, 1, :3] = way[row] * ((-planes[:, 3] - expected[row]) / slopes)[slopes > 0].min()
    made = World(SHAPES, state, table(BODY, (rows, 2), shape=pair), table(SPACE, (rows,), floor_present=0))
    depths = made.overlaps()[:, 0, 1]
    assert (depths[expected < -0.005] == 0).all()
    assert (depths[expected > 0.025] > 0).all()
    assert np.median(np.abs(depths - expected)[expected > 0.01]) < 0.005
    assert np.abs(depths - expected)[expected > 0.01].max() < 0.05


def test_overlaps_with_floor_and_walls():
    bodies = body((0, 0, 0.4)), body((2, 0, 1), turn("z", 45)), body((0, 0, 1.4)), body(present=0)
    expected = np.zeros((4, 6))
    expected[0, 4], expected[1, 5] = 0.1, 2 + 0.5**0.5 - 2.5
    assert world(*bodies, walls_x_max=2.5).overlaps()[0] == pytest.approx(expected)


def test_a_flat_mesh_collides_as_its_outline():
    cone = np.array([(0, 0, 3), *(BOX * (2, 2, 0))])
    made = world(flat_body(), flat_body((1.3, 0), shape=1), shapes=Shapes([[Part(cone)], [Part("sphere")]], flat=True))
    assert made.overlaps()[0, 0, 1] == pytest.approx(0.2)
