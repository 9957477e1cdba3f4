"""The studio gives the CPU's bytes when a team of sixteen members draws each image."""

import pytest

from tests.renderers.studio.helpers import ASSETS, random_scene
from tests.renderers.studio.test_files import CLEAR, CUBE, GREEN, RED, SIDES, TEXTURED, card, two_sided
from tests.renderers.studio.test_studio import wild_rows
from worldgen.devices import arenas, cards
from worldgen.devices.gpu import Gpu
from worldgen.renderers.studio import Studio

from .helpers import assert_draws_as_the_cpu


def studio():
    return Studio().with_assets(ASSETS)


def absent_unless_set(rows):
    """Each row has only the objects and lamps that it sets."""
    things = [{name.partition("_")[0] for name in row if name.startswith(("object", "lamp"))} for row in rows]
    return [
        {f"{thing}_present": float(thing in own) for thing in set().union(*things)} | row
        for row, own in zip(rows, things, strict=True)
    ]


def test_random_scenes_with_textures_mirrors_and_sweeps(gpu):
    rows = absent_unless_set([random_scene(seed, ["matte", "rubber", "metal"]) for seed in range(4)])
    rows[0] |= {"backdrop": "blotches", "ground_size": 8, "pixel_noise": 0.05}
    out = assert_draws_as_the_cpu(gpu, studio(), rows, (27, 38))
    assert out["mask"].any(axis=(1, 2)).all()


def test_every_input_at_any_value(gpu):
    renderer, columns = wild_rows(4, seed=0)
    labels = {name: declared.labels for name, declared in renderer.inputs.items()}
    rows = [
        {name: labels[name][values[row]] if labels[name] else values[row] for name, values in columns.items()}
        for row in range(4)
    ]
    absent = {f"object{number}_present": 0.0 for number in range(6, 17)}
    absent |= {f"lamp{number}_present": 0.0 for number in range(4, 9)}
    assert_draws_as_the_cpu(gpu, renderer, [row | absent for row in rows], (9, 17))


def test_cut_outs_faces_back_to_back_and_emission(gpu, tmp_path):
    maps = {"emissiveFactor": [1, 1, 1], "emissiveTexture": {"index": 0}, "normalTexture": {"index": 0}}
    pictures, sampler = [[RED, CLEAR], [GREEN, (0, 0, 255, 99)]], {"wrapS": 33648, "magFilter": 9728}
    assets = card(tmp_path, TEXTURED | maps | {"alphaMode": "BLEND"}, pictures, sampler=sampler)
    assets["box"] = two_sided(tmp_path, CUBE, SIDES, 1)["own"]
    row = {"object1_shape": "own", "object1_scale": 3.0, "object1_z": 1.5, "object2_shape": "box"}
    row |= {"object2_material": "metal", "object2_emission": 0.3, "lamp2_kind": "spot", "lamp2_z": 0.6}
    row |= {"lamp1_z": 6.0, "lamp2_x": 0.0, "lamp2_y": 0.0}
    assert_draws_as_the_cpu(gpu, Studio().with_assets(assets), [row], (20, 20))


def test_a_lamp_inside_a_mesh_and_a_camera_inside_a_solid(gpu):
    lamp = {"lamp1_kind": "square", "lamp1_x": 0.0, "lamp1_y": 0.0, "lamp1_z": 0.6, "lamp1_power": 30.0}
    rows = [lamp | {"object1_shape": "ring", "object1_scale": 2.0}, lamp | {"object1_scale": 14.0}]
    assert_draws_as_the_cpu(gpu, studio(), rows, (16, 16))


@pytest.mark.parametrize("least_share", [2**9, 2**20], ids=["some fit", "none fits"])
def test_images_whose_shadow_maps_do_not_fit_are_drawn_by_a_second_launch(cuda, monkeypatch, least_share):
    """The teams' shares of the pool are cut to 170 KB, or to nearly nothing."""
    cut = arenas.Arena.__init__

    def small_shares(arena, *arguments):
        cut(arena, *arguments)
        arena._share = max(arena._whole // least_share // 128, 2) * 128

    monkeypatch.setattr(arenas.Arena, "__init__", small_shares)
    monkeypatch.setattr(cards, "_MOST_SCRATCH_BYTES", 10**8)
    lamps = {f"lamp{number}_{name}": 0.0 for number in (1, 2, 3) for name in ("x", "y", "size")}
    lamps |= {f"lamp{number}_kind": "spot" for number in (1, 2, 3)}
    close = {f"lamp{number}_z": 0.4 + 0.3 * number for number in (1, 2, 3)}
    rows = [lamps | {"object1_shape": "ring", "object1_scale": 3.0} | (close if row == 1 else {}) for row in range(3)]
    assert_draws_as_the_cpu(Gpu(0), studio(), rows, (24, 24), ["mask"])
    (_, teams, first), (_, fewer, second) = cuda.library.launches
    assert (teams, fewer) == (2, 1)
    assert second.counts.sum() > (2 if least_share == 2**20 else 0.1) * first.counts.sum()
