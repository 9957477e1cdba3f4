import csv
import json

import numpy as np
import pytest
from PIL import Image

import worldgen as wg
from tests.helpers import room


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
