"""What all exports share: they appear whole, and replace only what worldgen wrote."""

import subprocess
import sys
import tracemalloc

import h5py
import pytest

import worldgen as wg
from tests.helpers import metered
from worldgen.datasets.indexing import source_of
from worldgen.storage.exports import parts
from worldgen.storage.options import WriteOptions
from worldgen.storage.progress import PlainBar

pytestmark = pytest.mark.parametrize("name", ["a.h5", "a.pngs", "a.parquet", "a.tar"])


def contents(folder):
    return {file.relative_to(folder): file.is_file() and file.read_bytes() for file in folder.rglob("*")}


def test_overwriting_needs_leave_and_leaves_nothing_behind(confounded, tmp_path, name):
    confounded.samples(12).save(tmp_path / "new" / "deep" / name)
    with pytest.raises(wg.WorldgenError, match="pass --overwrite"):
        confounded.samples(3, seed=1).save(tmp_path / "new" / "deep" / name)
    confounded.samples(3, seed=1).save(tmp_path / "new" / "deep" / name, overwrite=True)
    confounded.samples(3, seed=1).save(tmp_path / "clean" / name)
    assert contents(tmp_path / "new" / "deep") == contents(tmp_path / "clean")


def test_an_interrupted_overwrite_keeps_the_old_output(confounded, tmp_path, name):
    confounded.samples(3).save(tmp_path / name)
    before = contents(tmp_path)

    def interrupt(rows):
        assert before.items() <= contents(tmp_path).items()
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        source_of(confounded.samples(5, seed=1)).save(tmp_path / name, WriteOptions(overwrite=True, progress=interrupt))
    assert contents(tmp_path) == before


def test_what_appears_meanwhile_is_kept(confounded, tmp_path, name):
    options = WriteOptions(overwrite=True, progress=lambda rows: (tmp_path / name).write_text("mine"))
    with pytest.raises(wg.WorldgenError, match="never overwritten"):
        source_of(confounded.samples(3)).save(tmp_path / name, options)
    assert list(contents(tmp_path).values()) == [b"mine"]


def test_additions_are_never_overwritten(confounded, tmp_path, name):
    confounded.samples(3).save(tmp_path / name)
    if name == "a.h5":
        with h5py.File(tmp_path / name, "r+") as file:
            file["codes"] = [1, 2, 3]
    else:
        (tmp_path / name / ("image/notes.txt" if name == "a.pngs" else f"notes{name[1:]}")).write_text("mine")
    before = contents(tmp_path)
    with pytest.raises(wg.WorldgenError, match="never overwritten"):
        confounded.samples(3).save(tmp_path / name, overwrite=True)
    assert contents(tmp_path) == before


def test_options_of_zarr_are_refused(confounded, tmp_path, name):
    for options, message in ({"resume": True}, "cannot be resumed"), ({"client": object()}, "one process"):
        with pytest.raises(wg.WorldgenError, match=message):
            confounded.samples(3).save(tmp_path / name, **options)
    with pytest.raises(wg.WorldgenError, match=r"only a \.zarr store can be at a URL"):
        confounded.samples(3).save(f"s3://bucket/{name}")
    assert not contents(tmp_path)


FULL_DISK = """
import resource, sys, worldgen
data = worldgen.load("shapes3d", size=16).samples(2000)
resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))
try:
    data.save(sys.argv[1])
except worldgen.WorldgenError as error:
    print(error)
"""


def test_a_full_disk_leaves_nothing(tmp_path, name):
    pytest.importorskip("resource")
    run = subprocess.run([sys.executable, "-c", FULL_DISK, tmp_path / name], capture_output=True, text=True, check=True)
    assert (run.stdout, run.stderr) == (f"cannot write {tmp_path / name}: File too large\n", "")
    assert not contents(tmp_path)


def test_bytes_and_progress_do_not_depend_on_the_threads(confounded, tmp_path, name):
    data, counts = wg.load(confounded.spec, size=8).samples(5200 if name != "a.pngs" else 2100), []
    data.save(tmp_path / "one" / name, threads=1)
    source_of(data).save(tmp_path / "two" / name, WriteOptions(threads=2, progress=counts.append))
    assert contents(tmp_path / "one") == contents(tmp_path / "two")
    assert (sum(counts), max(counts)) == (len(data), 1024)


def test_a_row_without_a_true_text_leaves_nothing(tmp_path, name):
    factors = {"count": {"levels": [0, 1]}, "shape": {"labels": ["cube"], "when": "count == 1"}}
    with pytest.raises(wg.WorldgenError, match="has no true caption"):
        metered(factors=factors, caption="a {shape}").samples(30).save(tmp_path / name)
    assert not contents(tmp_path)


def test_memory_does_not_grow_with_the_rows(tmp_path, name, monkeypatch):
    monkeypatch.setattr(parts, "_PART_BYTES", 2**18)
    world, peaks = metered(size=64, factors={"x": {"range": [0, 1]}}, caption="{x}"), []
    for rows in 1, 100, 600:
        data = world.samples(rows)
        tracemalloc.start()
        data.save(tmp_path / str(rows) / name, threads=1)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[2] < 1.3 * peaks[1]


def test_save_advances_a_progress_bar(confounded, tmp_path, name, monkeypatch):
    counts = []
    monkeypatch.setattr(PlainBar, "update", lambda bar, rows: counts.append((rows, bar.total)))
    confounded.samples(3).save(tmp_path / name)
    assert counts == [(3, 3)]
