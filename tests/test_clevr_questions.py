"""The example's answers and CLEVR's relationships are true of its pictures."""

import io
import json

import numpy as np
import pytest
from PIL import Image

from tests.test_examples import run  # noqa: F401

pq = pytest.importorskip("pyarrow.parquet")


def named(scene, question):
    """The objects that a question names, in its order. Each name must fit just one."""
    names = [f"the {thing['size']} {thing['shape']}" for thing in scene["objects"]]
    found = sorted((question.index(name), at) for at, name in enumerate(names) if name in question)
    assert len(found) == len({place for place, _ in found}) == 2
    return [at for _, at in found]


def test_answers_scenes_and_masks_agree(run, tmp_path):  # noqa: F811
    run("clevr_questions.py", 24)
    scenes = json.loads((tmp_path / "clevr-scenes.json").read_text())["scenes"]
    flipped = []
    for row in pq.read_table(tmp_path / "clevr-questions.parquet").to_pylist():
        flipped.append(tuple(kind for kind in ("left", "count", "color") if len(set(row[f"{kind}_answer"])) == 2))
        for view in 0, 1:
            scene = scenes[2 * row["index"] + view]
            image, mask = (np.asarray(Image.open(io.BytesIO(row[key][view]["bytes"]))) for key in ("image", "mask"))
            np.testing.assert_array_equal(
                Image.open(tmp_path / "clevr-questions.pngs/image" / scene["image_filename"]), image
            )
            objects, numbers, related = scene["objects"], np.unique(mask)[1:], scene["relationships"]
            assert row["count"][view] == int(row["count_answer"][view]) == len(objects) == len(numbers)
            one, other = named(scene, row["color_question"][view])
            assert (row["color_answer"][view] == "yes") == (objects[one]["color"] == objects[other]["color"])
            one, other = named(scene, row["left_question"][view])
            assert (
                (row["left_answer"][view] == "yes")
                == (one in related["left"][other])
                == (other in related["right"][one])
            )
            centres = np.array([np.argwhere(mask == number).mean(axis=0)[::-1] for number in numbers])
            pixels = np.array([thing["pixel_coords"] for thing in objects])
            assert np.median(np.abs(centres - pixels[:, :2])) < 5
            assert (row["left_answer"][view] == "yes") == (centres[one, 0] < centres[other, 0])
            for at, behind in enumerate(related["behind"]):
                assert all(at in related["front"][far] and pixels[far, 2] > pixels[at, 2] - 0.1 for far in behind)
    assert set(flipped) == {("left",), ("count",), ("color",)}
