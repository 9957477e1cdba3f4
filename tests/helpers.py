import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import worldgen as wg
from worldgen.causal.regime import Regime
from worldgen.recipes import Samples
from worldgen.spec.nodes import from_python
from worldgen.spec.scene import read_scene

ROOT = Path(__file__).parent.parent
FIXTURES = ROOT / "tests" / "fixtures"


def reference_file(name):
    path = ROOT.parent / "shared" / name
    if not path.exists():
        pytest.skip(f"the reference file {name} is not kept in the repository, and is not beside it")
    return path


def scene_of(**sections):
    return read_scene(from_python({"worldgen": 1, **sections}, "<spec>"))


def draw(n, seed=0, **sections):
    """Columns of a scene that needs no renderer."""
    scene = scene_of(**sections)
    return Samples(Regime(scene), seed).draw(np.arange(n)).views[0].columns(scene)


def room(factors, size=64, inputs=None, **sections):
    return wg.load({"worldgen": 1, "factors": factors, "render": {"size": size, "inputs": inputs}, **sections})


def assert_same(got, expected):
    assert list(got) == list(expected)
    for key in expected:
        np.testing.assert_array_equal(np.asarray(got[key]), expected[key], err_msg=key, strict=True)


def take(batch, rows):
    return {key: values[rows] for key, values in batch.items()}


def python(*arguments, **options):
    options = {"capture_output": True, "text": True, "timeout": 300} | options
    run = subprocess.run([sys.executable, *map(str, arguments)], **options)
    assert run.returncode == 0, run.stderr
    return run
