"""The kernel cache, on a small package of its own so that nothing large is compiled."""

import os
import shutil

import pytest

from tests.helpers import ROOT, python

KERNEL = """
import numpy as np
from .jit import Kernel
from .constants import ANSWER

def fill(out):
    out[0] = ANSWER

out = np.zeros(1, np.int64)
Kernel("the toy", fill, "void(i8[::1])").load()(out)
print(out[0])
"""


@pytest.fixture
def toy(tmp_path):
    (tmp_path / "toy").mkdir()
    shutil.copy(ROOT / "renderers" / "jit.py", tmp_path / "toy")
    (tmp_path / "toy" / "kernel.py").write_text(KERNEL)
    (tmp_path / "toy" / "constants.py").write_text("ANSWER = 1")
    return tmp_path / "toy"


def run(toy, **variables):
    environment = {name: value for name, value in os.environ.items() if name != "NUMBA_CACHE_DIR"} | variables
    result = python("-B", "-m", "toy.kernel", cwd=toy.parent, env=environment)
    return int(result.stdout), "compiling the toy" in result.stderr


def test_a_change_in_another_file_is_not_served_from_the_cache(toy):
    assert run(toy) == (1, True)
    assert run(toy) == (1, False)
    (toy / "constants.py").write_text("ANSWER = 2")
    assert run(toy) == (2, True)


@pytest.mark.parametrize("pattern", ["*.nbi", "*.nbc"])
def test_a_truncated_cache_file_is_replaced(toy, pattern):
    run(toy)
    (file,) = (toy / "__pycache__").glob(pattern)
    file.write_bytes(file.read_bytes()[:40])
    assert run(toy) == (1, True)
    assert run(toy) == (1, False)


def test_no_cache_folder_can_be_written(toy):
    (toy / "__pycache__").write_text("a file in the folder's place stops even root")
    blocked = str(toy / "__pycache__" / "home")
    assert [run(toy, HOME=blocked, XDG_CACHE_HOME=blocked) for _ in range(2)] == [(1, True), (1, True)]
