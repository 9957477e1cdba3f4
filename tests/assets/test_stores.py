import shutil
from dataclasses import replace
from pathlib import Path

import h5py
import numpy as np
import pytest

import worldgen as wg
from tests.fixtures.write_materials import world_in
from tests.helpers import FIXTURES, assert_same
from tests.storage.zarr.helpers import contents
from worldgen.assets import reading
from worldgen.assets.decoded import Picture
from worldgen.assets.packing import digest, pack
from worldgen.commands.main import main
from worldgen.datasets.indexing import source_of

from .helpers import PIXELS
from .worlds import jug

ROWS = 1100  # Two shards.
PHOTO = digest(Picture(PIXELS))
EITHER = pytest.mark.parametrize("name", ["a.zarr", "a.h5"])


def replace_photo(name, content):
    if name.endswith(".zarr"):
        (file := Path(name, "index", "assets", PHOTO)).unlink()
        if content is not None:
            file.write_bytes(content)
        return
    with h5py.File(name, "r+") as file:
        del file[f"worldgen-asset-{PHOTO}"]
        if content is not None:
            file[f"worldgen-asset-{PHOTO}"] = np.frombuffer(content, np.uint8)


@EITHER
@pytest.mark.parametrize("copy", ["b.zarr", "b.h5"])
def test_a_store_and_its_copies_render_without_the_files(scene, name, copy):
    world = wg.load(scene)
    world.samples(ROWS).save(name)
    shutil.rmtree(scene.parent)
    wg.open_dataset(name).save(copy)
    stored = wg.open_dataset(copy)
    assert_same(stored.world.samples(50, seed=1)[:], world.samples(50, seed=1)[:])
    assert_same(
        stored.world.counterfactual(stored[:9], {"thing": "jug"}), world.counterfactual(stored[:9], {"thing": "jug"})
    )
    assert main(["verify", copy, *["--rerender"] * copy.endswith(".zarr")]) == 0


@EITHER
def test_overwriting_leaves_no_old_asset(scene, name):
    wg.load(scene).samples(5).save(name)
    (scene.parent / "things" / "jug.obj").write_text(jug(2))
    wg.load(scene).samples(5).save(name, overwrite=True)
    wg.load(scene).samples(5).save(f"fresh-{name}")
    read = contents if name.endswith(".zarr") else Path.read_bytes
    assert read(Path(name)) == read(Path(f"fresh-{name}"))


@EITHER
@pytest.mark.parametrize(
    "content", [None, pack(Picture(PIXELS))[:-9], pack(Picture(PIXELS + 1))], ids=["lost", "cut", "other"]
)
def test_a_damaged_asset_is_named_and_the_rows_still_read(scene, name, content, capsys):
    (data := wg.load(scene).samples(5)).save(name)
    replace_photo(name, content)
    assert main(["verify", name]) == 1
    assert "assets.photo: " in capsys.readouterr().out
    assert_same((stored := wg.open_dataset(name))[:], data[:])
    for use in lambda: stored.world, lambda: stored.save("b.zarr"), lambda: stored.save("b.h5"):
        with pytest.raises(wg.WorldgenError, match=rf"{name}: assets.photo: .*(missing|damaged)"):
            use()


def test_a_repair_renders_from_the_store_s_assets_and_a_resume_puts_one_back(scene, capsys):
    (data := wg.load(scene).samples(ROWS)).save("a.zarr")
    shutil.rmtree(scene.parent)
    whole = contents(Path("a.zarr"))
    Path("a.zarr/image/c/1/0/0/0").unlink()
    assert main(["verify", "a.zarr", "--repair"]) == 0
    assert contents(Path("a.zarr")) == whole
    replace_photo("a.zarr", b"damaged")
    assert main(["verify", "a.zarr", "--repair", "--rerender"]) == 1
    assert "--resume" in "".join(capsys.readouterr())
    data.save("a.zarr", resume=True)
    assert contents(Path("a.zarr")) == whole


def test_an_edited_asset_makes_a_resume_refuse(scene, capsys):
    command = ["render", str(scene), "a.zarr", "-n", str(ROWS), "--resume"]
    assert main(command) == 0
    Path("a.zarr/index/done/1.json").unlink()
    before = contents(Path("a.zarr"))
    (scene.parent / "things" / "jug.obj").write_text(jug(2))
    assert main(command) == 2
    assert "the scene differs (assets.jug is 'sha256:" in capsys.readouterr().err
    assert contents(Path("a.zarr")) == before
    (scene.parent / "things" / "jug.obj").write_text("# As it was.\n" + jug())
    assert main(command) == 0


@EITHER
@pytest.mark.parametrize("written", ["{}", "sha256:../../../scene/things/jug.obj"])
def test_a_path_in_a_stored_spec_is_never_read(scene, name, written, monkeypatch):
    source = source_of(data := wg.load(scene).samples(5))
    origin = source.manifest.origin
    spec = origin["spec"] | {
        "assets": origin["spec"]["assets"] | {"jug": written.format(scene.parent / "things/jug.obj")}
    }
    source.manifest = replace(source.manifest, origin=origin | {"spec": spec})
    data.save(name)
    monkeypatch.setattr(reading, "read_asset", pytest.fail)
    with pytest.raises(wg.WorldgenError, match="names its assets by their hashes"):
        wg.open_dataset(name).world  # noqa: B018
    assert main(["verify", name, "--rerender"]) == 2


@EITHER
def test_stores_with_assets_open_for_good(scene, name):
    """The fixture holds `samples(5)` of this scene."""
    shutil.unpack_archive(FIXTURES / "assets_1.zip", "old")
    stored = wg.open_dataset(f"old/{name}")
    assert_same(stored.world.samples(5)[:], stored[:])
    assert_same(wg.load(scene).samples(5)[:], stored[:])


@EITHER
def test_stores_with_materials_open_for_good(name, tmp_path):
    shutil.unpack_archive(FIXTURES / "materials_1.zip", tmp_path / "old")
    stored, new = wg.open_dataset(tmp_path / "old" / name), world_in(tmp_path)
    assert_same(stored.world.samples(3)[:], new.samples(3)[:])
    np.testing.assert_array_equal(stored[:]["factors"], new.samples(3)[:]["factors"])
