"""The scripts in examples/ run, and show what their guides say."""

import json
import re
import runpy
import sys

import numpy as np
import pytest
from PIL import Image, ImageSequence

import worldgen as wg
from tests.assets import stand_ins
from tests.helpers import ROOT


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    """Runs a script in this process, which has paid for its imports, and gives what it prints."""

    def printed(name, *arguments):
        monkeypatch.chdir(tmp_path)
        monkeypatch.setattr(sys, "argv", [name, *map(str, arguments)])
        runpy.run_path(str(ROOT / "examples" / name), run_name="__main__")
        return capsys.readouterr().out

    return printed


def test_the_training_example_learns(run):
    last = run("read_scale.py").split()[-1]
    assert float(last) < 0.07  # Always answering 1 gives 0.143.


def test_colours_that_agree_with_the_digits_harm_a_classifier(run, tmp_path):
    images, labels = stand_ins.digits(500)
    np.savez(tmp_path / "digits.npz", images=images, labels=labels)
    fair, skewed = (float(line.split()[-1]) for line in run("coloured_digits.py", "digits.npz").splitlines())
    assert fair > 0.9
    assert skewed < fair - 0.3


def test_birds_out_of_their_places_are_mistaken_and_no_photo_leaks(run, tmp_path):
    lines = run("waterbirds.py", *stand_ins.write_waterbirds(tmp_path)).splitlines()
    at_home, on_water, on_land, also_at_home, shared = (float(line.split()[-1]) for line in lines)
    assert min(at_home, also_at_home) > 0.9
    assert max(on_water, on_land) < 0.6
    assert shared == 0


def test_a_shortcut_harms_the_worst_group(run):
    fair, _, skewed = (float(line.split()[-1]) for line in run("shortcut.py").splitlines())
    assert fair > 0.85
    assert skewed < fair - 0.3


def test_the_concepts_example_finds_its_class(run):
    """A scene of n objects is in it with the chance (2/3)^n - (1/2)^n."""
    first, *others = run("concepts.py").splitlines()
    assert float(first.split("%")[0]) == pytest.approx(100 * sum((2 / 3) ** n - 0.5**n for n in (1, 2, 3)) / 3, abs=2.5)
    assert len(others) == 7


def test_two_cameras_see_one_scene(run, tmp_path):
    for line in run("two_cameras.py").splitlines():
        left, right = line.split(" | ")
        assert left.replace("left", "right") == right != left
    pairs = wg.open_dataset(tmp_path / "two-cameras.zarr")[:]
    assert not pairs["changed"].any()
    assert (pairs["image"][:, 0] != pairs["image"][:, 1]).any(axis=(1, 2, 3)).all()


def test_pairs_alone_teach_an_encoder_some_factors(run):
    before, after = run("weak_supervision.py", 400).splitlines()
    assert int(after.split()[1]) >= int(before.split()[1]) + 3
    assert float(after.split()[-1]) > float(before.split()[-1]) + 0.2


def test_a_store_of_one_s_own_mesh_needs_no_files(run, tmp_path):
    printed = run("own_mesh.py")
    assert 5 < int(re.search(r"(\d+)%", printed)[1]) < 40
    (tmp_path / "ring.glb").unlink()
    stored = wg.open_dataset(tmp_path / "turntable.zarr")
    np.testing.assert_array_equal(stored.world.samples(4)[:]["image"], stored[:4]["image"])


def test_the_clock_s_hand_points_at_the_hour(run, tmp_path):
    lines = run("clock.py").splitlines()
    later = np.hsplit(np.asarray(Image.open(tmp_path / "clocks.png"))[64:], 8)
    for line, image in zip(lines, later, strict=True):
        hour, x, y = map(float, re.findall(r"-?[\d.]+", line))
        assert (x, y) == pytest.approx((0.8 * np.sin(hour * np.pi / 6), 0.8 * np.cos(hour * np.pi / 6)), abs=0.01)
        assert image[round(31.5 * (1 - y)), round(31.5 * (1 + x))].max() == 255
        assert not image[round(31.5 * (1 + y)), round(31.5 * (1 - x))].any()


def test_lightning_learns_from_a_stream(run):
    """tests/torch/test_ranks.py runs Lightning on two processes."""
    assert float(run("lightning_loop.py", 250, 1).split()[-1]) > 0.5  # Chance is 0.25.


def test_one_changed_action_loses_the_point(run, tmp_path):
    changed, first, gained, replayed = map(int, re.findall(r"-?\d+", run("replay.py")))
    assert (first, gained, replayed) == (changed, 0, -1)
    with Image.open(tmp_path / "replay.gif") as film:
        halves = [np.hsplit(np.asarray(frame.convert("RGB")), 2) for frame in ImageSequence.Iterator(film)]
    assert [(left == right).all() for left, right in halves] == [frame < changed for frame in range(61)]


def test_flow_alone_follows_the_arm_s_tip(run, tmp_path):
    found = np.array([re.findall(r"\d[\d.]*", line) for line in run("arm.py").splitlines()], float)
    assert len(found) == 4
    assert (found[:, 0] > 30).all()
    assert (found[:, 1] < 0.02).all()
    assert wg.open_dataset(tmp_path / "arm.zarr")[0]["flow"].shape == (24, 128, 128, 2)


def test_clevrer_s_questions_have_their_true_answers(run, tmp_path):
    """The first two questions are on pairs that collide in just one of the videos, and come nearer in that one."""
    assert [line.split()[-1] for line in run("clevrer_questions.py", 2, 8).splitlines()] == ["No.", "Yes."]
    world = wg.load("clevrer", size=8)
    pairs = world.counterfactual_pairs(1000, do=[{"removed": number} for number in (1, 2, 3, 4)], frames=128)
    for line in map(json.loads, (tmp_path / "questions.jsonl").read_text().splitlines()):
        row = pairs[line["row"]]
        assert not (row["mask"][1] == line["removed"]).any()
        one, other = (row["factors"][..., [world.factors.index(f"object{i}_{a}") for a in "xy"]] for i in line["pair"])
        did, would = np.linalg.norm(one - other, axis=2).min(axis=1)
        assert (would < did) == line["answer"]
        assert min(did, would) < 1.2
        assert Image.open(tmp_path / line["video"]).size == (24, 8)
