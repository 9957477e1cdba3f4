"""The Python line and the command on the page give the very rows that the page shows."""

import json
import shutil
import subprocess

import numpy as np
import pytest
from PIL import Image

import worldgen as wg
from tests.explorer.helpers import ask, images_of, run_python, subject_of
from tests.helpers import assert_same
from worldgen.commands.main import main

pytestmark = [
    pytest.mark.skipif(not shutil.which("sh"), reason="the command is for a POSIX shell"),
    pytest.mark.filterwarnings("ignore::UserWarning"),  # The page shows them too.
]
LABELS = ['it\'s "$HOME" `x` \\n', "-n", "grün", "1.10", "7", "=ü 1"]


@pytest.fixture(autouse=True)
def _elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run_command(command):
    """A real shell splits it into words."""
    shell = subprocess.run(["sh", "-c", f"""worldgen() {{ printf '%s\\0' "$@"; }}; {command}"""], capture_output=True)
    words = shell.stdout.decode().split("\0")[:-1]
    assert main([*words, "--overwrite"]) == 0
    return wg.open_dataset(words[2])


def check(code, images, has_command=True):
    rows = run_python(code["python"])
    np.testing.assert_array_equal(rows["image"].reshape(images.shape), images)
    assert ("command" in code) == has_command
    if has_command:
        stored = run_command(code["command"])
        assert_same(stored[rows["index"]], rows)
        assert len(stored) == len(images) or f" {len(stored):,} rows" in code["remark"]


def check_page(subject, fields):
    world, compared = ask(subject, "world", fields), ask(subject, "comparison", fields)
    check(world["code"], images_of(world["tiles"]))
    for way in "seeing", "doing":
        check(compared[way]["code"], images_of(compared[way]["lines"][0]))
    before, after = map(images_of, compared["counterfactual"]["lines"])
    if "paired" in fields:
        check(compared["counterfactual"]["code"], np.concatenate([before, after], axis=1))
    else:
        check(compared["counterfactual"]["code"], after, has_command=False)
        sheet = {tile["row"]: images_of([tile])[0] for tile in world["tiles"]}
        for tile, images in zip(compared["counterfactual"]["lines"][0], before, strict=True):
            np.testing.assert_array_equal(images, sheet.get(tile["row"], images))


def test_each_recipe_of_the_menu():
    subject = subject_of("shapes3d", "--size", "8x16", "--do", "wall_hue=0.3")
    for _, flags in ask(subject, "recipes")["recipes"]:
        world = ask(subject, "world", {"recipe": flags, "seed": 3, "given": "object_hue < 0.15"})
        check(world["code"], images_of(world["tiles"]))


@pytest.mark.parametrize(
    ("arguments", "fields"),
    [
        ("chain", {"at.paint": "red", "at.scale": "1.1", "paired": 1, "seed": 2**63}),
        ("kandinsky", {"at.object6_color": "red"}),
        ("chain --given=-scale<-0.8", {"at.shape": "cube", "recipe": "--change 1 --no-distinct --redraw intervene"}),
        ("shapes3d-confounded --split train", {"at.shape": "cube", "at.palette": "0"}),
        ("shapes3d --do scale=1.25 --do wall_hue=0", {"at.orientation": "-30", "recipe": "--grid"}),
        (
            "pong --set speed=3 --set edge=4*pi",
            {
                "set.speed": "1.50",
                "at.ball_y": "5",
                "recipe": "--frames 3 --intervene 0.1 --one-target --group ball_x,paddle_left_y --step-do ball_x=1",
            },
        ),
    ],
)
def test_seeing_doing_and_the_counterfactual(arguments, fields):
    check_page(subject_of(*arguments.split(), "--size", 16), fields)


def test_awkward_paths_and_labels(tmp_path, monkeypatch):
    folder = tmp_path / "-a 'b' \"c\" $(d) é\\"
    folder.mkdir()
    for name, colour in ("own.png", "red"), ("o'ther=$x.png", "blue"):
        Image.new("RGB", (8, 8), colour).save(folder / name)
    spec = {
        "worldgen": 1,
        "assets": {"wall": "own.png"},
        "factors": {"self": {"labels": LABELS}, "größe": {"range": [0.1, 0.9]}},
        "render": {
            "renderer": "canvas",
            "size": 8,
            "inputs": {"background": "wall", "object1_hue": "größe", "object1_value": "1 if self == '7' else 0.5"},
        },
    }
    (folder / "s p.yaml").write_text(json.dumps(spec))
    monkeypatch.chdir(folder)
    subject = subject_of("s p.yaml", "--asset", "wall=o'ther=$x.png")
    monkeypatch.chdir(tmp_path)
    check_page(subject, {"at.self": LABELS[0], "at.größe": "0.5", "paired": 1})
    for position, label in enumerate(LABELS):
        compared = ask(subject, "comparison", {"at.self": label})
        for way in "seeing", "doing", "counterfactual":
            assert (run_python(compared[way]["code"]["python"])["levels"][:, 0] == position).all()
        check(compared["doing"]["code"], images_of(compared["doing"]["lines"][0]))


@pytest.mark.parametrize("name", ["it's.zarr", "it's.h5"])
def test_a_store(name):
    wg.load("chain", size=8).do(shape="cube").match_pairs(300, change=1).save(name)
    subject, fields = subject_of(name), {"at.paint": "blue", "given": "scale > 0.8", "row": 250}
    world, compared = ask(subject, "world", fields), ask(subject, "comparison", fields)
    check(world["code"], images_of(world["tiles"]), has_command=False)
    for way in "seeing", "doing", "counterfactual":
        check(compared[way]["code"], images_of(compared[way]["lines"][-1]), has_command=False)
        assert compared[way]["moved"] == ["scale"]
    assert int(world["tiles"][0]["row"]) >= 250
