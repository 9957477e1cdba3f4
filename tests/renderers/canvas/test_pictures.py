import hashlib
import pickle
import shutil

import numpy as np
import pytest
from PIL import Image

import worldgen as wg
from tests.helpers import assert_same
from tests.renderers.canvas import oracle
from tests.renderers.canvas.helpers import canvas, drawn
from worldgen.assets import limits
from worldgen.assets.packing import digest, pack, unpack
from worldgen.assets.reading import read_asset


def saved(path, pixels):
    path.parent.mkdir(exist_ok=True)
    Image.fromarray(np.array(pixels, np.uint8)).save(path)
    return str(path)


def patches(random, rows, columns, side=1):
    return random.integers(256, size=(rows, columns, 4), dtype=np.uint8).repeat(side, 0).repeat(side, 1)


@pytest.fixture
def greys(tmp_path):
    """Picture n is all of the grey 10 n."""
    for number in range(12):
        saved(
            tmp_path / "greys" / f"{'gG'[number % 2]}{number}.{['png', 'BMP'][number % 2]}",
            np.full((3, 3), 10 * number),
        )
    for litter in "._g1.png", "labels.csv":
        (tmp_path / "greys" / litter).write_text("not a picture")
    saved(tmp_path / "greys" / "old" / "g0.png", [[255]])
    return str(tmp_path / "greys")


@pytest.mark.parametrize("ink", ["all", "light", "dark"])
@pytest.mark.parametrize(("rows", "columns", "side"), [(1, 1, 1), (5, 3, 1), (28, 28, 1), (5, 7, 73)])
def test_stamps_agree_with_the_slow_renderer(tmp_path, rows, columns, side, ink):
    random = np.random.default_rng(rows)
    pixels = patches(random, rows, columns, side)
    assets, background = {"own": saved(tmp_path / "own.png", pixels)}, {"value": 0.5}
    for rotation, width, height in (0, 0.7, 0.7), (90, 0.3, 1.9), (-20, 1, 0.02), (130, 0.8, 0.5), (45, 4, 4):
        thing = {"shape": "own", "ink": ink, "rotation": rotation, "width": width, "height": height, "scale": 1.1}
        thing |= {
            "x": random.random(),
            "y": random.random(),
            "hue": 0.1,
            "saturation": 0.5,
            "opacity": 0.9,
            "present": 1,
        }
        row = drawn({"object1": thing, "background": background}, (14, 19), assets)
        image, (coverage,) = oracle.draw((14, 19), background, [thing], 16, {"own": pixels})
        error = abs(row["image"] / 255 - image)
        assert error.max() < 0.07, thing
        assert error.mean() < 0.005, thing
        sure = abs(coverage - 0.5) > 0.07
        np.testing.assert_array_equal(row["mask"][sure], coverage[sure] > 0.5)


@pytest.mark.parametrize(("width", "height"), [(1e4, 1e4), (1e4, 2e-4), (1e-5, 0.5), (0.01, 0.01), (0, 1)])
def test_a_stamp_of_any_size_has_its_area(tmp_path, width, height):
    assets = {"own": saved(tmp_path / "own.png", np.full((999, 999), 255))}
    image = drawn({"object1": {"shape": "own", "width": width, "height": height}}, 200, assets)["image"]
    assert image.mean() == pytest.approx(255 * min(width, 1) * min(height, 1), rel=0.05, abs=2e-3)
    assert image.min() == 255 * (min(width, height) > 1)


def test_a_picture_at_its_own_size_keeps_its_pixels(tmp_path):
    pixels = patches(np.random.default_rng(0), 70, 70)
    assets, stamp = {"own": saved(tmp_path / "own.png", pixels)}, {"shape": "own", "width": 1}
    binary = drawn({"object1": stamp, "edges": "binary"}, 70, assets)
    np.testing.assert_array_equal(binary["mask"], pixels[..., 3] >= 128)
    np.testing.assert_allclose(binary["image"], pixels[..., :3] * binary["mask"][..., None], atol=1)
    assets = {"own": saved(tmp_path / "own.png", pixels[..., :3])}
    np.testing.assert_array_equal(drawn({"object1": stamp}, 70, assets)["image"], pixels[..., :3])


def test_a_background_picture_covers_the_image_and_can_be_cropped(tmp_path):
    pixels = patches(np.random.default_rng(1), 20, 40)[..., :3]
    assets = {"own": saved(tmp_path / "own.png", pixels), "odd": saved(tmp_path / "odd.png", np.full((301, 515), 200))}

    def shown(size, name="own", **inputs):
        inputs = {f"background_{key}": value for key, value in inputs.items()}
        return drawn({"background": name, "object1_present": 0, **inputs}, size, assets)["image"]

    np.testing.assert_array_equal(shown(20), pixels[:, 10:30])
    np.testing.assert_array_equal(shown(10, scale=2, x=1, y=0, green=1), pixels[:10, 30:] * [0, 1, 0])
    np.testing.assert_allclose(shown((10, 20)), pixels.reshape(10, 2, 20, 2, 3).mean(axis=(1, 3)), atol=0.501)
    assert (shown((9, 11), "odd", x=1) == 200).all()


def test_a_variable_picks_from_a_folder_in_natural_order(greys, tmp_path):
    assets = {"greys": greys, "one": saved(tmp_path / "one.png", [[7]])}
    inputs = {"object1_shape": "greys", "background": "greys", "background_index": "11 - object1_index"}
    world = canvas(
        inputs | {"object2": {"shape": "one", "x": 0, "index": 5}},
        16,
        {"object1_index": {"levels": [*range(12)]}},
        assets,
    )
    shutil.rmtree(greys)
    images = pickle.loads(pickle.dumps(world.grid()))[:]["image"][..., 0]
    assert images[:, 8, 8].tolist() == images[::-1, 0, 0].tolist() == list(range(0, 120, 10))
    assert (images[:, 8, 0] == 7).all()


def test_a_bare_folder_s_packed_form(greys):
    folder = wg.Folder(read_asset(greys).pictures[:12])
    plain = b"[%s]\n" % b",".join([b'["picture",[3,3,4]]'] * 12)
    plain += b"".join(bytes([grey, grey, grey, 255]) * 9 for grey in range(0, 120, 10))
    assert digest(folder) == digest(unpack(pack(folder))) == hashlib.sha256(plain).hexdigest()


@pytest.mark.parametrize("ending", ["zarr", "h5"])
def test_a_store_carries_the_folder(greys, tmp_path, ending):
    data = canvas({"object1_shape": "greys"}, 16, {"object1_index": {"range": [0, 11]}}, {"greys": greys}).samples(20)
    data.save(tmp_path / f"rows.{ending}")
    shutil.rmtree(greys)
    assert_same(wg.open_dataset(tmp_path / f"rows.{ending}").world.samples(20)[:], data[:])


def test_mistakes_with_assets(greys, tmp_path, monkeypatch):
    def refused(message, inputs, **assets):
        with pytest.raises(wg.SpecError, match=message):
            canvas(inputs, assets=assets)

    refused("13 is outside .*'object1_index', 0 to 12", {"object1": {"shape": "greys", "index": 13}}, greys=greys)
    refused("assets.heart: an asset cannot be named 'heart'", {}, heart=greys)
    (tmp_path / "flat.obj").write_text("v 0 0 0\nv 1 0 0\nv 0 1 0\nf 1 2 3\n")
    refused("'flat' is a mesh", {}, flat=str(tmp_path / "flat.obj"))
    (tmp_path / "empty").mkdir()
    refused("no picture or mesh lies in or under this folder", {}, greys=str(tmp_path / "empty"))
    (tmp_path / "greys" / "g12.png").write_text("not a picture")
    refused("cannot read g12.png: it is damaged", {}, greys=greys)
    monkeypatch.setattr(limits, "MEMBERS", 5)
    refused("more than 5 pictures", {}, greys=greys)
