"""Reading and packing collections."""

import pickle
import shutil
import unicodedata

import numpy as np
import pytest
from PIL import Image

import worldgen as wg
from worldgen.assets import limits
from worldgen.assets.collections.arrays import of_arrays
from worldgen.assets.collections.sides import held_out_hashes
from worldgen.assets.packing import digest, pack, unpack
from worldgen.assets.reading import read_asset

TRIANGLE = "v 0 0 0\nv 1 0 0\nv 0 {} 0\nf 1 2 3\n"
GREYS = np.arange(10, 70, 10, dtype=np.uint8)[:, None, None] * np.ones((5, 6), np.uint8)
LABELS = np.array([2, 0, 10, 0, 2, 10])


def write(root, greys):
    for name, grey in greys.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        Image.new("L", (4, 3), grey).save(root / name)
    return root


def classes_by_grey(collection):
    names = [*collection.classes, None]
    return {int(collection[i].pixels[0, 0, 0]): names[label] for i, label in enumerate(collection.labels)}


def test_skipped_files_shift_no_label(tmp_path):
    decomposed = unicodedata.normalize("NFD", "émeu")
    write(tmp_path, {"b/10.png": 1, "b/2.PNG": 2, "a/deep/x.bmp": 3, "top.png": 4, f"{decomposed}/x.png": 5})
    write(tmp_path, {"a/._x.png": 9, ".ipynb_checkpoints/x.png": 9, "__MACOSX/a/x.png": 9})
    (tmp_path / "a" / "Thumbs.db").write_text("?")
    (tmp_path / "a" / "0.heic").write_text("?")
    (tmp_path / "a" / "up").symlink_to(tmp_path)
    (tmp_path / "0 empty").mkdir()
    with pytest.warns(UserWarning, match="without 1 of its files, such as a/0.heic"):
        folder = read_asset(tmp_path)
    assert classes_by_grey(folder) == {4: None, 3: "a", 2: "b", 1: "b", 5: "émeu"}
    assert folder.names[:4] == ("top.png", "a/deep/x.bmp", "b/2.PNG", "b/10.png")


def test_one_error_names_every_damaged_picture(tmp_path):
    write(tmp_path, {"a/1.png": 1, "a/2.png": 2})
    Image.effect_noise((64, 64), 50).save(tmp_path / "a/3.jpg")
    (tmp_path / "a/3.jpg").write_bytes((tmp_path / "a/3.jpg").read_bytes()[:900])
    (tmp_path / "a/4.png").write_bytes(b"")
    with pytest.raises(wg.WorldgenError, match=r"cannot read a/3.jpg: .* Nor can these be read: a/4.png"):
        read_asset(tmp_path)


@pytest.mark.parametrize("layout", ["{part}/{label}", "{label}/{part}"])
def test_a_folder_s_own_parts_are_no_classes(tmp_path, layout):
    files = {1: ("train", "cat"), 2: ("train", "dog"), 3: ("Test", "cat"), 4: ("val", "dog")}
    folder = read_asset(write(tmp_path, {layout.format(part=p, label=c) + "/x.png": g for g, (p, c) in files.items()}))
    assert classes_by_grey(folder) == {grey: label for grey, (_, label) in files.items()}
    held = held_out_hashes({"": folder}, 0.2)
    assert {folder[i].pixels[0, 0, 0] for i, own in enumerate(folder.hashes) if own in held} == {3, 4}


def test_a_training_part_alone_is_no_class(tmp_path):
    folder = read_asset(write(tmp_path, {"train/cat/x.png": 1, "train/dog/x.png": 2}))
    assert (folder.classes, folder.held_out) == (("cat", "dog"), ())


@pytest.mark.parametrize(
    "arrays",
    [
        {"images": GREYS, "labels": LABELS},
        {"X": GREYS / 255, "y": LABELS.astype(float)},
        {"arr_0": GREYS.astype(np.float32)[:, None].repeat(3, 1), "arr_1": LABELS.astype("S")},
        {"imgs": GREYS.astype(np.uint16)[..., None] * 257, "targets": np.eye(11)[LABELS]},
        {"x_test": GREYS[4:], "y_test": LABELS[4:], "x_train": GREYS[:4], "y_train": LABELS[:4]},
        {"train_images": np.asfortranarray(GREYS).astype(">i4"), "train_labels": LABELS[:, None]},
        {"data": GREYS, "labels": [1, 2, 0, 2, 1, 0], "classes": ["10", "2", "0"]},
    ],
)
def test_arrays_as_people_save_them(tmp_path, arrays):
    np.savez_compressed(tmp_path / "a.npz", **arrays)
    found = read_asset(tmp_path / "a.npz")
    assert classes_by_grey(found) == {10 * (i + 1): str(label) for i, label in enumerate(LABELS)}
    assert found.classes == ("0", "2", "10")
    np.testing.assert_array_equal(found[5].pixels, np.full((5, 6, 4), [60, 60, 60, 255]))
    assert digest(found) == digest(of_arrays(arrays))


@pytest.mark.parametrize(
    ("arrays", "message"),
    [
        ({"images": GREYS, "labels": LABELS[1:]}, "6 pictures need one label each"),
        ({"images": GREYS, "labels": LABELS / 4}, r"labels\[0\] is 0.5"),
        ({"images": GREYS, "labels": np.array([None] * 6)}, "not a plain array"),
        ({"images": GREYS, "labels": LABELS - 1, "classes": list("abcdefghijk")}, "from -1 to 9"),
        ({"images": GREYS / 30 - 1}, "undo any normalising"),
        ({"images": GREYS / 50}, "undo any normalising"),
        ({"images": GREYS * np.nan}, "undo any normalising"),
        ({"images": GREYS.reshape(6, -1)}, r"shape \(6, 30\)"),
        ({"images": np.zeros((8, 8, 3))}, r"shape \(8, 8, 3\)"),
        ({"photos": GREYS}, r"none of its arrays \(photos\)"),
    ],
)
def test_arrays_that_are_refused(tmp_path, arrays, message):
    np.savez(tmp_path / "a.npz", **arrays)
    with pytest.raises(wg.WorldgenError, match=f"a.npz: .*{message}"):
        read_asset(tmp_path / "a.npz")


def test_copies_go_to_one_side_in_any_class_format_or_collection(tmp_path):
    one = read_asset(
        write(tmp_path / "one", {f"{c}/{g}.png": g + 5 * at for at, c in enumerate("ab") for g in range(10)})
    )
    other = read_asset(write(tmp_path / "other", {f"{g}.bmp": g for g in range(8, 28)}))
    assert len({*one.hashes, *other.hashes}) == 28
    held = held_out_hashes({"one": one, "other": other}, 0.3)
    assert held == held_out_hashes({"z": other, "one": one}, 0.3)
    assert [sum(own in held for own in part) for part in (one.hashes[:10], one.hashes[10:], other.hashes)] == [3, 3, 6]


def test_a_large_folder_stays_on_the_disk_and_notices_a_change(tmp_path, monkeypatch):
    kept = read_asset(write(tmp_path, {f"a/{grey}.png": grey for grey in range(5)}))
    monkeypatch.setattr(limits, "KEPT_PIXELS", 30)
    large = pickle.loads(pickle.dumps(read_asset(tmp_path)))
    stored = unpack(pack(large), digest(kept))
    assert classes_by_grey(large) == classes_by_grey(stored) == classes_by_grey(kept)
    write(tmp_path, {"a/3.png": 99})
    for use in lambda: large[3], lambda: pack(large):
        with pytest.raises(wg.WorldgenError, match=r"3\.png: it has changed since the scene was loaded"):
            use()


def test_meshes_are_read_when_they_are_asked_for(tmp_path):
    for name, text in {"02/x": TRIANGLE.format(1), "02/y": TRIANGLE.format(0.5), "03/z": "v 0"}.items():
        (tmp_path / name / "models").mkdir(parents=True)
        (tmp_path / name / "models" / "m.obj").write_text(text)
    before = digest(read_asset(write(tmp_path, {"02/x/images/a.png": 1})))
    meshes = read_asset(write(tmp_path, {"02/x/images/a.png": 2}))
    assert (meshes.kind, meshes.classes, meshes.labels) == (wg.Mesh, ("02", "03"), (0, 0, 1))
    assert digest(meshes) != before
    with pytest.raises(wg.WorldgenError, match=r"cannot read .*z/models/m\.obj"):
        meshes[2]
    shutil.rmtree(tmp_path / "03")
    packed = pack(read_asset(tmp_path))
    shutil.rmtree(tmp_path / "02")
    assert np.ptp(unpack(packed)[1].vertices, axis=0).tolist() == [1, 0.5, 0]


def test_any_damage_to_a_packed_collection_is_noticed():
    packed, random = pack(of_arrays({"images": GREYS, "labels": LABELS})), np.random.default_rng(0)
    for place in random.integers(len(packed), size=100):
        for damaged in packed[:place], packed[:place] + bytes([packed[place] ^ 1]) + packed[place + 1 :]:
            with pytest.raises(wg.WorldgenError, match="damaged"):
                unpack(damaged)
