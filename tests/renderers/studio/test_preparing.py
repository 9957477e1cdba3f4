from dataclasses import replace

import numpy as np
import pytest

from worldgen.assets.decoded import Mesh
from worldgen.renderers.studio.preparing import detail

from .helpers import blotches, draw, psnr, sheet, torus
from .oracle import Oracle, read

POSED = {
    "object1_shape": "own",
    "object1_scale": 3,
    "object1_z": 1,
    "object1_rotation_x": 40,
    "ground_value": 0.3,
    "camera_target_z": 1,
}


def levels_of(mesh):
    return list(detail.levels_of(mesh, lambda _: None))


def test_each_level_lies_about_as_near_its_mesh_as_it_says():
    levels = levels_of(torus(160, 80))
    assert len(levels[0].corners) == 25_600
    assert len(levels[-1].corners) < 100
    for level in levels[1:]:
        x, y, z = 2.8 * np.concatenate([level.corners.mean(1), level.corners[:, 0]]).T
        off = np.abs(np.hypot(np.hypot(x, y) - 1, z) - 0.4) / 2.8
        assert level.error / 10 < np.sqrt(np.mean(off**2)) < level.error + 1e-4


def test_ten_times_the_triangles_need_no_more_for_the_same_error():
    few, many = (
        min(len(level.corners) for level in levels_of(torus(*grid)) if level.error < 1e-3)
        for grid in ((80, 40), (250, 128))
    )
    assert many < 1.5 * few


@pytest.mark.parametrize("paint", ["texture", "colours"])
def test_simplifying_keeps_the_paint_and_the_outline_of_a_flat_sheet(paint):
    """A dense sheet is drawn from a coarse level, and must look like two triangles with the same picture."""
    picture, plain = blotches(0, 3, 3), sheet(lambda u, v: (u, v, 0 * u), 1, 1)
    dense = sheet(lambda u, v: (u, v, 0 * u), 270, 270)
    plain = replace(plain, textures=(picture,), triangle_textures=np.zeros(2, "i4"))
    if paint == "texture":
        dense = replace(dense, textures=(picture,), triangle_textures=np.zeros(len(dense.triangles), "i4"))
    else:
        dense = replace(dense, uvs=None, colours=read(picture, dense.uvs).astype("f4"))
    a, b = (draw(POSED | {"bounce": 0}, {"own": mesh}) for mesh in (plain, dense))
    assert np.mean(a["mask"] != b["mask"]) < 0.002
    assert psnr(a["image"], b["image"]) > 36


def test_flipped_faces_loose_triangles_and_missing_normals_change_little():
    mesh, random = replace(torus(120, 60), uvs=None), np.random.default_rng(0)
    flipped = np.where(random.random((len(mesh.triangles), 1)) < 0.5, mesh.triangles, mesh.triangles[:, ::-1])
    loose = Mesh(mesh.vertices[flipped].reshape(-1, 3), np.arange(flipped.size, dtype="i4").reshape(-1, 3))
    true = draw(POSED, {"own": mesh})["image"]
    for other in replace(mesh, triangles=flipped), replace(mesh, normals=-mesh.normals), loose:
        assert psnr(true, draw(POSED, {"own": other})["image"]) > 38


def test_a_mesh_with_no_area_draws_nothing():
    line = Mesh(np.array([[-0.5, 0, 0], [0, 0, 0], [0.5, 0, 0]], "f4"), np.array([[0, 1, 2], [0, 0, 1]], "i4"))
    drawn = draw(POSED | {"bounce": 0}, {"own": line})
    assert np.array_equal(drawn["image"], draw(POSED | {"bounce": 0, "object1_present": 0}, {"own": line})["image"])


def test_no_level_has_more_triangles_than_a_sample_can_name(monkeypatch):
    monkeypatch.setattr(detail, "MOST_TRIANGLES", 1000)
    assert 500 < len(levels_of(torus(80, 40))[0].corners) <= 1000


def test_a_mesh_of_many_small_parts_keeps_its_outline_in_a_small_image():
    random = np.random.default_rng(0)
    leaves = (random.uniform(-0.45, 0.45, (3000, 1, 3)) + random.uniform(-0.05, 0.05, (3000, 3, 3))).reshape(-1, 3)
    assets = {"own": Mesh(leaves.astype("f4"), np.arange(9000, dtype="i4").reshape(-1, 3))}
    inputs = POSED | {"object1_scale": 1.3}
    drawn, true = draw(inputs, assets, 32)["mask"], Oracle(inputs, assets, [32, 32]).layers()["mask"]
    assert np.sum(drawn != true) < 0.05 * true.sum()
