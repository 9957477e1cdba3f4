"""Copies of 3dshapes.h5 and of worldgen's own files, as people make them, and the places where they lie."""

import errno
import gzip
import pickle
import shutil
import subprocess
import sys

import h5py
import numpy as np
import pytest

import worldgen as wg
from tests.helpers import FIXTURES, assert_same, python, take
from tests.storage.hdf5.test_original import BATCH, IMAGES, LABELS, write
from worldgen.commands.main import main

OWN = FIXTURES / "rows_1.h5"


def refusal(path):
    with pytest.raises(wg.WorldgenError) as caught:
        wg.open_dataset(path)[:]
    message = str(caught.value).replace(str(path), "")
    assert "damaged" not in message
    return message


def copy_of_own(path, change=lambda values: values, attribute=lambda text: text, storage=lambda values: {}):
    with h5py.File(OWN) as source, h5py.File(path, "w") as file:
        file.attrs["worldgen"] = attribute(source.attrs["worldgen"])
        for key in source:
            values = change(source[key][:])
            file.create_dataset(key, data=values, **storage(values))
    return path


@pytest.mark.parametrize("storage", [{}, {"chunks": True, "compression": "lzf", "shuffle": True, "fletcher32": True}])
def test_channels_first(tmp_path, storage):
    data = wg.open_dataset(write(tmp_path / "a.h5", IMAGES.transpose(0, 3, 1, 2), **storage))
    assert_same(data[:], BATCH)
    assert_same(pickle.loads(pickle.dumps(data))[[39, 2, 2]], take(BATCH, [39, 2, 2]))
    assert data[:]["image"].flags.c_contiguous


@pytest.mark.parametrize("pictures", [IMAGES[:, :, :48, :1], IMAGES[:, :48, :, [0, 1, 2, 2]]], ids=["grey", "rgba"])
def test_other_channels_in_either_place(tmp_path, pictures):
    for images in pictures, pictures.transpose(0, 3, 1, 2), pictures.squeeze():
        got = wg.open_dataset(write(tmp_path / "a.h5", images))[:]
        assert_same(got, {"image": pictures, "factors": LABELS, "index": BATCH["index"]})


@pytest.mark.parametrize(
    ("images", "labels", "message"),
    [
        (IMAGES / np.float32(255), LABELS, "is float32 (40, 64, 64, 3); their range cannot be known, so scale"),
        (IMAGES.astype(np.int64), LABELS, "save them as uint8"),
        (np.array([b"\x89PNG"] * 40), LABELS, "decode them"),
        (IMAGES.reshape(40, -1), LABELS, "does not show its height, width and channels"),
        (IMAGES.reshape(40, -1, 3), LABELS, "does not show its height"),
        (IMAGES.transpose(0, 1, 3, 2), LABELS, "does not show its height"),
        (IMAGES.transpose(0, 3, 1, 2).reshape(20, 6, 64, 64), LABELS[:20], "does not show its height"),
        (IMAGES.reshape(4, 10, 64, 64, 3), LABELS[:4], "save it as (n, height, width, channels)"),
        (IMAGES.T, LABELS.T, "with the rows first"),
    ],
)
def test_images_whose_meaning_is_not_clear_are_refused(tmp_path, images, labels, message):
    assert message in refusal(write(tmp_path / "a.h5", images, labels))


def test_values_in_other_files(tmp_path):
    source = write(tmp_path / "source.h5")
    with h5py.File(tmp_path / "virtual.h5", "w") as virtual, h5py.File(tmp_path / "link.h5", "w") as link:
        layout = h5py.VirtualLayout(IMAGES.shape, "u1")
        layout[:] = h5py.VirtualSource(source, "images", IMAGES.shape)
        virtual.create_virtual_dataset("images", layout)
        virtual["labels"], link["labels"], link["images"] = LABELS, LABELS, h5py.ExternalLink("source.h5", "images")
    assert "in other files" in refusal(tmp_path / "virtual.h5")
    assert_same(wg.open_dataset(tmp_path / "link.h5")[:], BATCH)
    source.unlink()
    assert "a link to source.h5" in refusal(tmp_path / "link.h5")


@pytest.mark.parametrize(
    "options",
    [
        {"storage": lambda values: {"chunks": tuple(min(side, 2) for side in values.shape), "compression": "lzf"}},
        {"attribute": bytes.decode},
        {"attribute": lambda text: np.array([text])},
        {"change": lambda values: values.astype(values.dtype.newbyteorder(">"))},
    ],
    ids=["chunks", "text", "array", "big-endian"],
)
def test_a_copy_of_a_worldgen_file_with_the_same_values(tmp_path, options):
    assert_same(wg.open_dataset(copy_of_own(tmp_path / "a.h5", **options))[:], wg.open_dataset(OWN)[:])
    assert main(["verify", str(tmp_path / "a.h5")]) == 0


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda values: values.transpose(0, 3, 1, 2) if values.ndim == 4 else values, "'image' is uint8 (3, 3, 8, 8)"),
        (lambda values: values / 255 if values.ndim == 4 else values, "'image' is float64"),
        (lambda values: values[:2], "delete its attribute 'worldgen'"),
        (lambda values: values[::-1], "reordered the rows"),
    ],
)
def test_a_copy_of_a_worldgen_file_with_other_values(tmp_path, change, message):
    assert message in refusal(copy_of_own(tmp_path / "a.h5", change))


@pytest.mark.parametrize("attribute", [None, "made with worldgen", [0, 1]])
def test_a_copy_of_images_and_labels_alone_with_an_attribute(tmp_path, attribute):
    with h5py.File(OWN) as source, h5py.File(tmp_path / "a.h5", "w") as file:
        file["images"], file["labels"] = source["images"][:].transpose(0, 3, 1, 2), source["labels"][:]
        file.attrs["worldgen"] = attribute or source.attrs["worldgen"]
    got, expected = (wg.open_dataset(path)[:] for path in (tmp_path / "a.h5", OWN))
    for key in "image", "factors":
        np.testing.assert_array_equal(got[key], expected[key])


@pytest.mark.skipif(not shutil.which("h5repack"), reason="needs h5repack")
@pytest.mark.parametrize("flags", [[], ["-l", "CONTI", "-f", "NONE"], ["-f", "SHUF", "-f", "GZIP=9", "-m", "1"]])
def test_h5repack(tmp_path, flags):
    for source in OWN, write(tmp_path / "a.h5"):
        subprocess.run(["h5repack", *flags, source, tmp_path / "b.h5"], check=True)
        assert_same(wg.open_dataset(tmp_path / "b.h5")[:], wg.open_dataset(source)[:])


RECOMPRESS = """
import sys, h5py, hdf5plugin
for name, source in ("own", sys.argv[2]), ("original", sys.argv[3]):
    for codec in "Blosc", "Zstd":
        with h5py.File(source) as old, h5py.File(f"{sys.argv[1]}/{name}-{codec}.h5", "w") as new:
            new.attrs.update(old.attrs)
            for key in old:
                new.create_dataset(key, data=old[key][:], **getattr(hdf5plugin, codec)())
"""
READ = """
import pickle, sys
data = pickle.load(open(sys.argv[1], "rb"))
print(data[:]["image"].sum())
"""


def test_filters_that_h5py_lacks(tmp_path, monkeypatch):
    """Other processes write and read them: one that has imported hdf5plugin has its filters for good."""
    python("-c", RECOMPRESS, tmp_path, OWN, write(tmp_path / "a.h5", IMAGES // 64))
    monkeypatch.setitem(sys.modules, "hdf5plugin", None)
    for name in "own", "original":
        for codec, title in ("Blosc", "32001 (Blosc)"), ("Zstd", "32015 (Zstandard)"):
            message = refusal(tmp_path / f"{name}-{codec}.h5")
            assert f"filter {title}, which is not installed; run pip install hdf5plugin" in message
    assert main(["verify", str(tmp_path / "own-Blosc.h5")]) == 2
    send = "import pickle, sys, worldgen; pickle.dump(worldgen.open_dataset(sys.argv[1]), open(sys.argv[2], 'wb'))"
    python("-c", send, tmp_path / "original-Blosc.h5", tmp_path / "sent")
    assert int(python("-c", READ, tmp_path / "sent").stdout) == (IMAGES // 64).sum()  # As a spawned worker does.


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (gzip.compress(OWN.read_bytes()), "gzip; unpack it"),
        (b"version https://git-lfs.github.com/spec/v1\n", "git lfs pull"),
        (b"<!DOCTYPE html><title>Sign in</title>", "a web page; download"),
    ],
    ids=["gzip", "lfs", "html"],
)
def test_what_stands_in_for_the_file(tmp_path, content, message):
    (tmp_path / "a.h5").write_bytes(content)
    assert message in refusal(tmp_path / "a.h5")


def test_other_endings(tmp_path):
    assert "an HDF5 file; give it a name that ends in .h5" in refusal(write(tmp_path / "a.hdf"))
    np.savez(tmp_path / "a.npz", images=IMAGES, labels=LABELS)
    assert "NumPy arrays; save them with h5py" in refusal(tmp_path / "a.npz")


def test_a_file_system_without_locks(confounded, tmp_path, monkeypatch):
    class File(h5py.File):
        def __init__(self, name, *arguments, **options):
            if not hasattr(name, "write") and options.get("locking") is not False:
                raise OSError(errno.ENOLCK, "Unable to synchronously open file (unable to lock file, errno = 37)")
            super().__init__(name, *arguments, **options)

    original = write(tmp_path / "original.h5")
    monkeypatch.setattr(h5py, "File", File)
    for seed in 0, 1:
        confounded.samples(3, seed=seed).save(tmp_path / "a.h5", overwrite=True)
        assert_same(wg.open_dataset(tmp_path / "a.h5")[:], confounded.samples(3, seed=seed)[:])
    assert_same(wg.open_dataset(original)[:], BATCH)


@pytest.mark.parametrize("locking", [None, False])
def test_a_file_that_the_user_has_open_too(tmp_path, locking):
    with h5py.File(write(tmp_path / "a.h5"), "r", locking=locking):
        assert_same(wg.open_dataset(tmp_path / "a.h5")[:], BATCH)


def test_a_file_that_another_program_is_writing(tmp_path):
    hold = "import sys, h5py; file = h5py.File(sys.argv[1], 'r+'); print(flush=True); sys.stdin.read()"
    path = shutil.copy(OWN, tmp_path / "a.h5")
    with subprocess.Popen([sys.executable, "-c", hold, path], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as writer:
        writer.stdout.readline()
        assert "open for writing" in refusal(path)
        writer.kill()
    assert "h5clear" in refusal(path)
