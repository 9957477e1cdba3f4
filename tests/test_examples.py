"""The scripts in examples/ run, and show what their guides say."""

import os
import re
import socket

import numpy as np
import pytest
from PIL import Image

import worldgen as wg
from tests.helpers import ROOT, python


def test_the_training_example_learns():
    last = python(ROOT / "examples" / "read_scale.py").stdout.split()[-1]
    assert float(last) < 0.07  # Always answering 1 gives 0.143.


def test_a_shortcut_harms_the_worst_group():
    fair, _, skewed = (
        float(line.split()[-1]) for line in python(ROOT / "examples" / "shortcut.py").stdout.splitlines()
    )
    assert fair > 0.85
    assert skewed < fair - 0.3


def test_the_concepts_example_finds_its_class():
    """A scene of n objects is in it with the chance (2/3)^n - (1/2)^n."""
    first, *others = python(ROOT / "examples" / "concepts.py").stdout.splitlines()
    assert float(first.split("%")[0]) == pytest.approx(100 * sum((2 / 3) ** n - 0.5**n for n in (1, 2, 3)) / 3, abs=2.5)
    assert len(others) == 7


def test_two_cameras_see_one_scene(tmp_path):
    for line in python(ROOT / "examples" / "two_cameras.py", cwd=tmp_path).stdout.splitlines():
        left, right = line.split(" | ")
        assert left.replace("left", "right") == right != left
    pairs = wg.open_dataset(tmp_path / "two-cameras.zarr")[:]
    assert not pairs["changed"].any()
    assert (pairs["image"][:, 0] != pairs["image"][:, 1]).any(axis=(1, 2, 3)).all()


def test_pairs_alone_teach_an_encoder_some_factors():
    before, after = python(ROOT / "examples" / "weak_supervision.py", 400).stdout.splitlines()
    assert int(after.split()[1]) >= int(before.split()[1]) + 3
    assert float(after.split()[-1]) > float(before.split()[-1]) + 0.2


def test_a_store_of_one_s_own_mesh_needs_no_files(tmp_path):
    printed = python(ROOT / "examples" / "own_mesh.py", cwd=tmp_path).stdout
    assert 5 < int(re.search(r"(\d+)%", printed)[1]) < 40
    (tmp_path / "ring.glb").unlink()
    stored = wg.open_dataset(tmp_path / "turntable.zarr")
    np.testing.assert_array_equal(stored.world.samples(4)[:]["image"], stored[:4]["image"])


def test_the_clock_s_hand_points_at_the_hour(tmp_path):
    lines = python(ROOT / "examples" / "clock.py", cwd=tmp_path).stdout.splitlines()
    later = np.hsplit(np.asarray(Image.open(tmp_path / "clocks.png"))[64:], 8)
    for line, image in zip(lines, later, strict=True):
        hour, x, y = map(float, re.findall(r"-?[\d.]+", line))
        assert (x, y) == pytest.approx((0.8 * np.sin(hour * np.pi / 6), 0.8 * np.cos(hour * np.pi / 6)), abs=0.01)
        assert image[round(31.5 * (1 - y)), round(31.5 * (1 + x))].max() == 255
        assert not image[round(31.5 * (1 + y)), round(31.5 * (1 - x))].any()


def test_lightning_learns_from_a_stream_on_two_processes(tmp_path):
    loopback = next(name for _, name in socket.if_nameindex() if name.startswith("lo"))
    environment = os.environ | {"GLOO_SOCKET_IFNAME": loopback, "MASTER_ADDR": "127.0.0.1", "CUDA_VISIBLE_DEVICES": ""}
    printed = python(ROOT / "examples" / "lightning_loop.py", 250, 2, cwd=tmp_path, env=environment).stdout
    assert float(printed.split()[-1]) > 0.5  # Chance is 0.25.
