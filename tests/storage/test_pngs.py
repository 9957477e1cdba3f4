import csv
import json
import shutil

import numpy as np
import pytest
from PIL import Image

import worldgen as wg
from tests.helpers import FIXTURES, assert_same, room


def export(data, tmp_path):
    data.save(tmp_path / "a.pngs")
    with (tmp_path / "a.pngs" / "factors.csv").open(newline="", encoding="utf-8") as file:
        return tmp_path / "a.pngs", list(csv.DictReader(file))


def test_each_line_has_its_picture_and_exact_values(confounded, tmp_path):
    data = confounded.samples(1030, seed=2)
    batch, (folder, lines) = data[:], export(data, tmp_path)
    assert [line["image"] for line in lines] == [f"image/{row:04}.png" for row in range(1030)]
    assert [int(line["index"]) for line in lines] == list(range(1030))
    np.testing.assert_array_equal([np.asarray(Image.open(folder / line["image"])) for line in lines], batch["image"])
    for key in "factors", "confounders", "noise":
        for name, column in zip(getattr(confounded, key), batch[key].T, strict=True):
            levels = confounded.levels.get(name, [0])
            read = levels.index if isinstance(levels[0], str) else float
            assert [read(line[name]) for line in lines] == column.tolist()
    assert [int(line["levels.shape"]) for line in lines] == batch["levels"][
        :, confounded.factors.index("shape")
    ].tolist()
    assert json.loads((folder / "worldgen.json").read_text())["worldgen"]["origin"]["seed"] == 2


def test_awkward_names_and_labels_stay_text(tmp_path):
    labels = ['a,"b"', "grün", "../up", "=1+1", "-1"]
    factors = {"index": {"labels": labels}, "image": {"levels": [0.5]}}
    world = room(factors, size=8, inputs={"wall_hue": "image * (index == 'grün')"})
    _, lines = export(world.grid(), tmp_path)
    assert [line["index"] for line in lines] == ['a,"b"', "grün", "../up", "'=1+1", "-1"]
    assert (lines[4]["index."], lines[4]["image."], lines[4]["image"]) == ("4", "image/4.png", "0.5")


class Layered:
    name, version = "layered", 1
    inputs = {"x": wg.RendererInput(0, range=(0, 1))}  # noqa: RUF012
    outputs = {  # noqa: RUF012
        "image": wg.RendererOutput("uint8", (1,)),
        "mask": wg.RendererOutput("uint8"),
        "depth": wg.RendererOutput("float32"),
        "box": wg.RendererOutput("float32", (2,), per_pixel=False),
    }

    def render(self, inputs, words, out):
        for values in out.values():
            values.T[...] = 200 * inputs["x"]


def test_layers_lose_nothing(tmp_path):
    render = {"size": [8, 9], "layers": ["mask", "depth", "box"]}
    data = wg.load({"worldgen": 1, "factors": {"x": {"range": [0, 1]}}, "render": render}, renderer=Layered()).samples(
        3
    )
    folder, lines = export(data, tmp_path)
    for line, row in zip(lines, data, strict=True):
        np.testing.assert_array_equal(Image.open(folder / line["image"]), row["image"][..., 0], strict=True)
        np.testing.assert_array_equal(Image.open(folder / line["mask"]), row["mask"], strict=True)
        np.testing.assert_array_equal(np.load(folder / line["depth"]), row["depth"], strict=True)
        assert float(line["box.1"]) == row["box"][1]
    data.save(tmp_path / "a.h5")
    np.testing.assert_array_equal(wg.open_dataset(tmp_path / "a.h5")[:]["depth"], data[:]["depth"], strict=True)


def test_what_a_folder_cannot_do(confounded, tmp_path):
    with pytest.raises(wg.WorldgenError, match="no image to save"):
        wg.load("mixing").samples(3).save(tmp_path / "a.pngs")
    (tmp_path / "a.pngs").mkdir()  # An empty folder is taken.
    with pytest.raises(wg.WorldgenError, match="for other tools"):
        wg.open_dataset(export(confounded.samples(1), tmp_path)[0])


def test_each_view_has_a_line(confounded, tmp_path):
    data = confounded.match_pairs(11, change=1)
    batch, (folder, lines) = data[:], export(data, tmp_path)
    assert [(line["index"], line["view"], line["image"]) for line in lines[14:16]] == [
        ("7", "0", "image/07_0.png"),
        ("7", "1", "image/07_1.png"),
    ]
    for line in lines:
        row, view = int(line["index"]), int(line["view"])
        np.testing.assert_array_equal(Image.open(folder / line["image"]), batch["image"][row, view])
        assert float(line["scale"]) == batch["factors"][row, view, confounded.factors.index("scale")]
        assert [int(line[f"changed.{name}"]) for name in confounded.factors] == batch["changed"][row].tolist()


@pytest.mark.parametrize(
    ("recipe", "column", "key", "place"),
    [
        (lambda world: world.rank_pairs(3, by=["orientation", "scale"]), "rank.scale", "rank", (1,)),
        (lambda world: world.action_walks(3, length=2), "action.1.scale", "action", (1, 3)),
        (lambda world: world.environments(3, do=[{"shape": "cube"}]), "environment", "environment", ()),
    ],
)
def test_the_keys_of_recipes_become_columns(shapes3d, tmp_path, recipe, column, key, place):
    data = recipe(shapes3d)
    for line in export(data, tmp_path)[1]:
        assert int(line[column]) == data[int(line["index"])][key][place]


def imagefolder(folder):
    """What Hugging Face's loader makes of a folder: a row for each line of the one metadata file, with its pictures."""
    (table,) = folder.rglob("metadata.*")
    rows = []
    for line in table.read_text().splitlines():
        row = {}
        for key, value in json.loads(line, parse_constant=pytest.fail).items():
            if key == "file_name" or key.endswith("_file_name"):
                key, value = key[: -len("_file_name")] or "image", np.asarray(Image.open(folder / value))
            elif key.endswith("_file_names"):
                key, value = key[: -len("_file_names")], [np.asarray(Image.open(folder / name)) for name in value]
            assert key not in row
            row[key] = value
        rows.append(row)
    return rows


@pytest.mark.parametrize("pairs", [False, True])
def test_imagefolder_gets_one_row_for_each_row(tmp_path, pairs):
    factors = {"shape": {"labels": ["cube", "sphere"]}, "scale": {"range": [0.8, 1.2]}}
    world = wg.load({"worldgen": 1, "factors": factors, "render": {"size": 8, "layers": ["mask", "depth"]}})
    data = world.match_pairs(5, change=1) if pairs else world.samples(5)
    folder, _ = export(data, tmp_path)
    for got, row in zip(imagefolder(folder), data, strict=True):
        np.testing.assert_array_equal(got["image"], row["image"])
        np.testing.assert_array_equal(got["mask"], row["mask"])
        depth = [np.load(folder / name) for name in got["depth"]] if pairs else np.load(folder / got["depth"])
        np.testing.assert_array_equal(depth, row["depth"])
        assert got["shape"] == np.array(["cube", "sphere"])[row["levels"][..., 0]].tolist()
        assert (got["scale"], got["index"]) == (row["factors"][..., 1].tolist(), row["index"])
        assert got.get("changed.scale") == (row["changed"][1] if pairs else None)


def test_imagefolder_gets_null_for_a_hidden_label(shapes3d, tmp_path):
    data = shapes3d.restricted_labels(20, fraction=0.5)
    key = next(key for key, values in data[:].items() if np.isnan(values).any())
    expected = [None if np.isnan(value) else value for value in data[:][key][:, shapes3d.factors.index("scale")]]
    assert [row[f"{key}.scale"] for row in imagefolder(export(data, tmp_path)[0])] == expected


def test_imagefolder_gets_awkward_names_and_labels(tmp_path):
    factors = {"file_name": {"labels": ["NA", "=1+1", "1"]}, "image": {"levels": [0.5]}}
    world = room(factors, size=8, inputs={"wall_hue": "image * (file_name == 'NA')"})
    rows = imagefolder(export(world.grid(), tmp_path)[0])
    assert [(row["file_name."], row["image"]) for row in rows] == [("NA", 0.5), ("=1+1", 0.5), ("1", 0.5)]
    np.testing.assert_array_equal([row["image."] for row in rows], world.grid()[:]["image"])


def test_a_users_own_metadata_in_a_folder_of_the_first_release_is_kept(confounded, tmp_path):
    shutil.unpack_archive(FIXTURES / "release_1.zip", tmp_path)
    (tmp_path / "pairs.pngs/metadata.jsonl").write_text("{}")
    with pytest.raises(wg.WorldgenError, match="never overwritten"):
        confounded.samples(2).save(tmp_path / "pairs.pngs", overwrite=True)


def test_outcomes_presence_and_boxes(tmp_path):
    factors = {"shape": {"labels": ["cube", "sphere"]}, "scale": {"range": [0.8, 1.2], "when": "shape == 'cube'"}}
    outcomes = {"size": {"labels": ["small", "big"], "is": "'big' if scale > 1 else 'small'"}}
    spec = {"worldgen": 1, "factors": factors, "outcomes": outcomes, "render": {"size": 8, "layers": ["boxes"]}}
    data = wg.load(spec).samples(9)
    folder, lines = export(data, tmp_path)
    for line, got, row in zip(lines, imagefolder(folder), data, strict=True):
        assert line["size"] == got["size"] == ("big" if row["factors"][1] > 1 else "small")
        assert int(line["present.scale"]) == got["present.scale"] == (line["shape"] == "cube")
        box = [int(line[f"boxes.0.{side}"]) for side in ("left", "top", "right", "bottom")]
        assert box == got["boxes"][0] == row["boxes"][0].tolist()
    for name in "a.zarr", "a.h5":
        data.save(tmp_path / name)
        assert_same(wg.open_dataset(tmp_path / name)[:], data[:])
