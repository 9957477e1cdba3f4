import json
import pickle
import shutil
from pathlib import Path

import numpy as np
import pytest
import yaml

import worldgen as wg
from tests.assets.helpers import PIXELS, png
from tests.assets.worlds import SPEC, jug, write_scene
from tests.helpers import ROOT, assert_same, python
from worldgen.assets import limits, reading
from worldgen.assets.packing import digest
from worldgen.assets.reading import read_asset
from worldgen.commands.main import main
from worldgen.datasets.indexing import source_of


def shown(world, thing, length):
    return world.render({"thing": thing, "tone": 0}).ravel()[:length].tobytes()


def origin(world):
    return source_of(world.samples(1)).manifest.origin


def test_paths_start_from_the_spec_and_labels_name_assets(scene):
    world = wg.load(scene)
    assert shown(world, "photo", 24) == PIXELS.tobytes()
    assert shown(world, "jug", 60) == read_asset("scene/things/jug.obj").vertices.tobytes()
    assert world.render({"thing": "photo", "tone": 0}, layers=[])["image"].ravel()[:24].tobytes() == PIXELS.tobytes()


def test_a_caller_replaces_declared_and_built_in_assets(scene):
    Path("tall.obj").write_text(jug(3))
    (scene.parent / "things" / "jug.obj").unlink()  # What is replaced is not read.
    world = wg.load(scene, assets={"jug": "tall.obj", "box": Path("tall.obj")})
    assert shown(world, "jug", 60) == shown(world, "box", 60) == read_asset("tall.obj").vertices.tobytes()


def test_a_file_is_decoded_once(scene, monkeypatch):
    paths = []
    monkeypatch.setattr(reading, "read_asset", lambda path: paths.append(path.name) or read_asset(path))
    scene.write_text(SPEC.replace("assets:", "assets:\n  twin: things/jug.obj"))
    wg.load(scene).do(tone=0.5).match_pairs(4, change=1)[:]
    assert paths == ["jug.obj", "photo.png"]


def test_assets_may_be_repeated(scene):
    for number in 1, 2:
        (scene.parent / f"{number}.png").write_bytes(png(PIXELS + number))
    spec = SPEC.replace("assets:", "assets:\n  for i in 1..2:\n    p<i>: <i>.png").replace("box,", "p2,")
    scene.write_text(spec)
    assert shown(wg.load(scene), "p2", 24) == (PIXELS + 2).tobytes()


def test_the_origin_has_an_asset_s_content_and_not_its_path(scene, tmp_path):
    first = origin(wg.load(scene))
    assert first["spec"]["assets"]["jug"] == f"sha256:{digest(read_asset('scene/things/jug.obj'))}"
    moved = write_scene(tmp_path / "elsewhere")
    (moved.parent / "things" / "jug.obj").write_text("# The same mesh.\n" + jug())
    assert origin(wg.load(moved)) == first
    (moved.parent / "things" / "jug.obj").write_text(jug(2))
    assert origin(wg.load(moved)) != first


def test_another_asset_changes_no_factor_and_its_batches_are_foreign(scene):
    Path("tall.obj").write_text(jug(3))
    world, other = wg.load(scene), wg.load(scene, assets={"jug": "tall.obj"})
    batch = world.samples(20)[:]
    np.testing.assert_array_equal(other.samples(20)[:]["factors"], batch["factors"])
    assert (wg.load(scene).counterfactual(batch, {"tone": 1})["image"][:, -1, -1, -1] == 255).all()
    with pytest.raises(wg.WorldgenError, match="not rendered by shelf version 1 with this world's assets"):
        other.counterfactual(batch, {"tone": 1})


def test_a_new_process_needs_neither_the_files_nor_trimesh(scene, tmp_path):
    data = wg.load(scene).samples(20)
    shutil.rmtree(scene.parent)
    program = "import pickle, sys; sys.modules['trimesh'] = None\n"
    program += "pickle.dump(pickle.load(sys.stdin.buffer)[:], sys.stdout.buffer)"
    assert_same(pickle.loads(python("-c", program, input=pickle.dumps(data), text=False, cwd=ROOT).stdout), data[:])


@pytest.mark.parametrize(
    ("old", "new", "line", "message"),
    [
        ("jug.obj", "mug.obj", 4, r"assets.jug: cannot read .*things/mug.obj: there is no such file"),
        ("things/photo.png", "shelf.yaml", 5, "name ends in one of"),
        ("things/photo.png", "https://example.invalid/a.png", 5, "never read from the network"),
        ("things/photo.png", "sha256:" + "0" * 64, 5, "give its file with --asset"),
        ("things/photo.png", "[a.png]", 5, "expected a single value"),
        ("things/photo.png", "", 5, "a value is missing"),
        ("  photo:", "  box:", 5, "'box' must be a mesh"),
        ("renderer: shelf", "renderer: room", 4, "the renderer room takes no assets"),
        ("box, jug", "box, mug", 7, "did you mean 'jug'"),
    ],
)
def test_a_mistake_is_located(scene, old, new, line, message):
    scene.write_text(SPEC.replace(old, new))
    with pytest.raises(wg.SpecError, match=message) as caught:
        wg.load(scene)
    assert (caught.value.file, caught.value.line) == (str(scene), line)


@pytest.mark.parametrize(
    ("assets", "message"),
    [
        ({"bax": "a.obj"}, "did you mean 'box'"),
        ({"box": "a.obj"}, "assets: box: cannot read a.obj"),
        ({"box": 3}, "maps names to paths"),
        ("a.obj", "maps names to paths"),
    ],
)
def test_a_wrong_replacement(scene, assets, message):
    with pytest.raises(wg.WorldgenError, match=message):
        wg.load(scene, assets=assets)


def test_all_assets_together_have_a_limit(scene, monkeypatch):
    monkeypatch.setattr(limits, "SCENE_BYTES", 200)
    with pytest.raises(wg.SpecError, match=r"assets\.photo: a scene's assets may take"):
        wg.load(scene)


def test_a_mapping_s_paths_start_from_the_working_directory(scene, monkeypatch):
    monkeypatch.chdir(scene.parent)
    assert origin(wg.load(yaml.safe_load(SPEC))) == origin(wg.load(scene))


def test_the_command_line_replaces_an_asset(scene, capsys):
    Path("a=b.obj").write_text(jug(3))
    assert main(["info", str(scene), "--asset", "box=a=b.obj", "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["assets"]["box"] == f"sha256:{digest(read_asset('a=b.obj'))}"
    assert main(["info", str(scene), "--asset", "box=a=b.obj"]) == 0
    assert digest(read_asset("a=b.obj")) in capsys.readouterr().out
    assert main(["preview", str(scene), "a.png", "--asset", "box=a=b.obj", "--asset", "box=c.obj"]) == 2
    assert "--asset gives box more than once" in capsys.readouterr().err
