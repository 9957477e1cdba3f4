"""Exports as the real `datasets`, `webdataset`, pyarrow and tarfile read them, with no network."""

import csv
import io
import json
import shutil
import sys
import tarfile

import h5py
import numpy as np
import pytest
from PIL import Image

import worldgen as wg
from tests.fixtures.write_exports import rows_of_fixture
from tests.helpers import FIXTURES, metered, python
from worldgen.commands.main import main
from worldgen.storage.exports import parts, shards
from worldgen.storage.exports.encoding import as_pngs

pq = pytest.importorskip("pyarrow.parquet")
webdataset = pytest.importorskip("webdataset")

SPEC = {
    "worldgen": 1,
    "factors": {
        "count": {"levels": [1, 2, 5]},
        "paint": {"labels": ["red", "grün"]},
        "x": {"range": [0, 1], "next": "clip(prev(x) + 0.1, 0, 1)"},
    },
    "outcomes": {"twice": {"levels": [2, 4, 10], "is": "2 * count"}},
    "caption": "{count} in {paint}",
    "texts": {"count": "{count}!"},
    "render": {"size": [8, 9], "layers": ["mask", "flow", "ids", "edges", "poses", "visible"]},
}
RECIPES = {
    "samples": lambda world: world.samples(7),
    "match": lambda world: world.match_pairs(3, change=1),
    "rank": lambda world: world.rank_pairs(3, by="x"),
    "labels": lambda world: world.restricted_labels(9, fraction=0.5),
    "environments": lambda world: world.environments(3, do={"x": "x / 2 + count / 20"}),
    "views": lambda world: world.views(3, do=[{}, {"x": 0}, {"x": 1}]),
    "triplets": lambda world: world.transfer_triplets(3),
    "walks": lambda world: world.action_walks(3, length=2, by="count"),
    "sequences": lambda world: world.sequences(2, frames=11, intervene=0.3),
    "videos": lambda world: world.counterfactual_pairs(3, do={"paint": "red"}, frames=3),
}


class Noisy:
    """Fills every kind of output with bits that depend on the row, and floats also with NaN and infinity."""

    name, version = "noisy", 1
    inputs = {name: wg.RendererInput(0, range=(0, 9)) for name in ("x", "count")}  # noqa: RUF012
    inputs["paint"] = wg.RendererInput("red", labels=("red", "grün"))
    outputs = {  # noqa: RUF012
        "image": wg.RendererOutput("uint8", (3,)),
        "mask": wg.RendererOutput("uint8"),
        "flow": wg.RendererOutput("float32", (2,)),
        "ids": wg.RendererOutput("int16"),
        "edges": wg.RendererOutput("bool"),
        "poses": wg.RendererOutput("float32", (2, 4, 4), per_pixel=False),
        "visible": wg.RendererOutput("int32", (2,), per_pixel=False),
    }

    def render(self, inputs, words, out):
        for row, word in enumerate(words):
            random = np.random.default_rng([word, int(1e6 * inputs["x"][row])])
            for values in out.values():
                values[row] = (2 if values.dtype == bool else 256) * random.random(values.shape[1:]) // 1
                if values.dtype.kind == "f":
                    values[row] /= 7
                    values[row].flat[:2] = np.nan, -np.inf


@pytest.fixture(scope="module")
def world():
    return wg.load(SPEC, renderer=Noisy())


@pytest.fixture
def load_dataset(tmp_path, monkeypatch):
    datasets = pytest.importorskip("datasets")
    monkeypatch.setattr(datasets.config, "HF_HUB_OFFLINE", True)
    monkeypatch.setattr(datasets.config, "HF_UPDATE_DOWNLOAD_COUNTS", False)

    def load(path, **options):
        return datasets.load_dataset(str(path), cache_dir=str(tmp_path / "cache"), split="train", **options)

    return load


def pixels(value):
    """Pictures, in any depth of lists, as one array."""
    if isinstance(value, list):
        return np.stack(list(map(pixels, value)))
    assert isinstance(value, Image.Image)
    return np.asarray(value)


def assert_describes(got, row, world, causal=True):
    """Compared as JSON, in which 5 is not 5.0."""
    count, paint = row["factors"][..., 0].astype(int), np.array(["red", "grün"])[row["levels"][..., 1]]
    expected = {"index": row["index"], "count": count, "paint": paint, "x": row["factors"][..., 2], "twice": 2 * count}
    expected |= {"caption": count.astype(str) + " in " + paint, "texts.count": count.astype(str) + "!"}
    for key in row.keys() - {"factors", "outcomes", "image", "mask", "flow", "ids", "edges", "poses"}:
        if key == "label":
            kinds = zip(world.factors, (int, int, float), row[key], strict=True)
            expected |= {f"label.{name}": None if np.isnan(value) else kind(value) for name, kind, value in kinds}
        elif key in ("levels", "changed", "shared", "targets", "labelled", "action", "rank"):
            names = ["x"] if key == "rank" else world.factors
            expected |= {f"{key}.{name}": row[key][..., place] for place, name in enumerate(names)}
        elif causal or key not in ("exogenous", "intervened", "following"):
            expected[key] = row[key]
    assert {key: json.dumps(value) for key, value in got.items()} == {
        key: json.dumps(np.asarray(value).tolist()) for key, value in expected.items()
    }


def assert_parquet(loaded, data):
    assert "float>" in str(loaded.data.schema.field("poses").type)
    for got, row in zip(loaded, data, strict=True):
        for key in "image", "mask":
            np.testing.assert_array_equal(pixels(got.pop(key)), row[key], strict=True)
        for key in "flow", "ids", "edges", "poses":
            np.testing.assert_array_equal(got.pop(key), row[key])
        assert_describes(got, row, data.world)


def assert_tars(folder, data):
    samples = webdataset.WebDataset(sorted(map(str, folder.glob("*.tar"))), shardshuffle=False)
    for got, row in zip(
        samples.decode(webdataset.handle_extension("png", lambda png: Image.open(io.BytesIO(png)))), data, strict=True
    ):
        views = row["factors"].shape[:-1]
        for key in "image", "mask":
            pictures = [got[name] for name in sorted(got) if name.startswith(f"{key}.")]
            np.testing.assert_array_equal(pixels(pictures).reshape(row[key].shape), row[key], strict=True)
        for key in "flow", "ids", "edges", "poses":
            np.testing.assert_array_equal(got[f"{key}.npy"], row[key], strict=True)
        captions = [got[name] for name in sorted(got) if name.startswith("caption.")]
        assert np.reshape(captions, views).tolist() == got["json"]["caption"]
        assert int(got["__key__"]) == row["index"]
        assert_describes(got["json"], row, data.world)


@pytest.mark.parametrize("recipe", RECIPES)
def test_every_recipe_and_layer_comes_back(world, tmp_path, load_dataset, recipe):
    data = RECIPES[recipe](world)
    for ending in "parquet", "tar", "pngs", "h5":
        data.save(tmp_path / f"a.{ending}")
    assert_parquet(load_dataset(tmp_path / "a.parquet"), data)
    assert_tars(tmp_path / "a.tar", data)
    batch, folder = data[:], tmp_path / "a.pngs"
    with (folder / "factors.csv").open(newline="", encoding="utf-8") as file:
        lines = list(csv.DictReader(file))
    assert len(lines) == batch["factors"][..., 0].size
    for line in lines:
        at = tuple(int(line[axis]) for axis in ("index", "view", "frame") if axis in line)
        np.testing.assert_array_equal(Image.open(folder / line["image"]), batch["image"][at], strict=True)
        np.testing.assert_array_equal(np.load(folder / line["flow"]), batch["flow"][at], strict=True)
        assert float(line["poses.1.2.3"]) == batch["poses"][at][1, 2, 3]
        assert line["count"] == f"{batch['factors'][at][0]:.0f}"
        assert list(line.items())[-2] == ("caption", f"{line['count']} in {line['paint']}")
        assert line.get("label.count", "1") in ("1", "2", "5", "nan")
    with h5py.File(tmp_path / "a.h5") as file:
        assert file["caption"].asstr()[:].tolist() == world.captions(batch)
        np.testing.assert_array_equal(file["count"], batch["factors"][..., 0].astype(np.int64), strict=True)
    for ending in "parquet", "tar", "pngs", "h5":
        data.save(tmp_path / f"a.{ending}", overwrite=True)


@pytest.mark.parametrize("recipe", ["samples", "match", "videos"])
def test_hugging_face_also_opens_pngs_and_tars(world, tmp_path, load_dataset, recipe):
    data = RECIPES[recipe](world)
    data.save(tmp_path / "a.pngs")
    data.save(tmp_path / "a.tar")
    pngs, tars = load_dataset("imagefolder", data_dir=str(tmp_path / "a.pngs")), load_dataset(tmp_path / "a.tar")
    for got, sample, row in zip(pngs, tars, data, strict=True):
        np.testing.assert_array_equal(pixels(got["image"]).reshape(row["image"].shape), row["image"])
        views = row["factors"].shape[:-1]
        first = sample[f"image{'.0' * len(views)}.png"]
        np.testing.assert_array_equal(pixels(first), row["image"][(0,) * len(views)])
        assert_describes(sample["json"], row, world)
        assert_describes(
            {key: got[key] for key in got.keys() - {"image", "mask", "flow", "ids", "edges", "poses"}},
            row,
            world,
            False,
        )


def test_shards_of_a_store_hold_its_rows_in_order(world, tmp_path, load_dataset, monkeypatch):
    monkeypatch.setattr(shards, "_MOST_ROWS", 4)
    monkeypatch.setattr(parts, "_PART_BYTES", 4000)
    data = world.samples(11)
    data.save(tmp_path / "a.zarr")
    for ending in "parquet", "tar":
        wg.open_dataset(tmp_path / "a.zarr").save(folder := tmp_path / f"a.{ending}", threads=3)
        assert sorted(file.name for file in folder.glob("p*")) == [f"part-0000{n}-of-00003.{ending}" for n in range(3)]
        with pytest.raises(wg.WorldgenError, match="for other tools"):
            wg.open_dataset(folder)
    assert_parquet(load_dataset("parquet", data_dir=str(tmp_path / "a.parquet")), data)
    assert_tars(tmp_path / "a.tar", data)
    assert pq.read_table(tmp_path / "a.parquet")["index"].to_pylist() == list(range(11))


def test_the_first_version_s_shards_are_as_new_ones(tmp_path, load_dataset):
    shutil.unpack_archive(FIXTURES / "exports_1.zip", tmp_path)

    def content():
        with tarfile.open(next((tmp_path / "rows.tar").glob("*.tar"))) as archive:
            files = {member.name: archive.extractfile(member).read() for member in archive}
        files |= {name: Image.open(io.BytesIO(png)).tobytes() for name, png in files.items() if name.endswith(".png")}
        rows = load_dataset(tmp_path / "rows.parquet", download_mode="force_redownload")
        return (
            files,
            rows.features,
            [row | {key: pixels(row[key]).tolist() for key in ("image", "mask")} for row in rows],
        )

    before = content()
    assert (len(before[0]), len(before[2])) == (2 * 10, 2)
    for name in "rows.parquet", "rows.tar":
        rows_of_fixture().save(tmp_path / name, overwrite=True)
    assert content() == before


AWKWARD = ['a, "b"', "two\nlines", "lone\rreturn", "crlf\r\nend", "NA", "-1", "007", "日本語 🙂", "it's"]
FORMULAS = ["=1+1", "+cmd|' /C calc'!A0", "-2+3", "@SUM(A1)", "=\n1+1", '=HYPERLINK("a",\r"b")', "-1\n+A1"]


def test_text_stays_text(tmp_path):
    strings = AWKWARD + FORMULAS
    texts = {f"t{place}": text for place, text in enumerate(strings)} | {"é" * 80: "long", "file_name": "f"}
    data = metered(factors={"x": {"levels": [-3]}}, texts=texts | {"sum": "{x}+A1"}).samples(2)
    for ending in "pngs", "parquet", "tar", "h5":
        data.save(tmp_path / f"a.{ending}")
    with (tmp_path / "a.pngs/factors.csv").open(newline="", encoding="utf-8") as file:
        _, line = csv.DictReader(file)
    assert [line[name] for name in texts] == [*AWKWARD, *(f"'{text}" for text in FORMULAS), "long", "f"]
    assert (line["x"], line["sum"]) == ("-3", "'-3+A1")
    record = json.loads((tmp_path / "a.pngs/metadata.jsonl").read_text().splitlines()[0])
    row = pq.read_table(tmp_path / "a.parquet").to_pylist()[0]
    sample = next(iter(webdataset.WebDataset(str(next(tmp_path.glob("a.tar/*.tar"))), shardshuffle=False).decode()))
    with h5py.File(tmp_path / "a.h5") as file:
        for name, text in texts.items():
            assert record[name.replace("file_name", "file_name.")] == row[name] == file[name].asstr()[0] == text
            assert sample[f"{name}.txt"] == sample["json"][name] == text


def test_names_that_differ_in_case_are_refused_in_a_tar(tmp_path):
    with pytest.raises(wg.WorldgenError, match="cannot tell 'q' from 'Q'"):
        metered(factors={"x": {"levels": [1]}}, texts={"q": "a", "Q": "b"}).samples(1).save(tmp_path / "a.tar")


@pytest.mark.parametrize("shape", [(1, 1), (5, 7, 1), (9, 1, 3), (300, 200, 3), (4, 6, 4)])
def test_pillow_reads_each_kind_of_png(shape):
    pictures = np.random.default_rng(0).integers(256, size=(2, *shape), dtype=np.uint8)
    for png, picture in zip(as_pngs(pictures), pictures, strict=True):
        Image.open(io.BytesIO(png)).verify()
        np.testing.assert_array_equal(np.reshape(Image.open(io.BytesIO(png)), shape), picture)


def test_the_command_writes_vectors_and_says_what_parquet_needs(tmp_path, load_dataset, monkeypatch, capsys):
    assert main(["render", "mixing", str(tmp_path / "a.parquet"), "-n", "5"]) == 0
    expected = wg.load("mixing").samples(5)[:]["observation"]
    np.testing.assert_array_equal(load_dataset(tmp_path / "a.parquet")[:]["observation"], expected)
    monkeypatch.setitem(sys.modules, "pyarrow", None)
    assert main(["render", "mixing", str(tmp_path / "b.parquet")]) != 0
    assert "pip install '.[parquet]'" in capsys.readouterr().err


def test_writing_parquet_does_not_import_pandas(tmp_path):
    program = (
        "import sys, worldgen; worldgen.load('mixing').samples(2).save('a.parquet'); print('pandas' in sys.modules)"
    )
    assert python("-c", program, cwd=tmp_path).stdout == "False\n"


def test_a_stored_collection_s_classes_reach_the_texts(tmp_path):
    for name in "land", "water":
        (tmp_path / "birds" / name).mkdir(parents=True)
        Image.new("RGB", (4, 4), "red").save(tmp_path / "birds" / name / "0.png")
    factors = {"bird": {"labels": {"of": "birds"}}, "photo": {"picks": "birds", "class": "bird"}}
    spec = {"worldgen": 1, "assets": {"birds": str(tmp_path / "birds")}, "factors": factors, "caption": "a {bird} bird"}
    data = wg.load(spec | {"render": {"renderer": "canvas", "inputs": {"object1_shape": "photo"}}}).samples(9)
    data.save(tmp_path / "a.zarr")
    shutil.rmtree(tmp_path / "birds")
    wg.open_dataset(tmp_path / "a.zarr").save(tmp_path / "a.parquet")
    expected = [("a land bird", "a water bird")[place] for place in data[:]["levels"][:, 0]]
    assert pq.read_table(tmp_path / "a.parquet")["caption"].to_pylist() == expected
