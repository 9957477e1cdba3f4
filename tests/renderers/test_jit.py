"""The kernel cache, on a small package of its own so that nothing large is compiled."""

import os
import shutil
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest

from tests.helpers import ROOT, python
from worldgen.renderers.jit import _CacheFiles

KERNEL = """
import numpy as np
from .jit import Kernel, device
from .constants import ANSWER

@device
def put(out, place):
    out[place] = ANSWER

def fill(out):
    put(out, 0)

out = np.zeros(1, np.int64)
Kernel("the toy", fill, "void(i8[::1])").load()(out)
print(out[0])
"""


@pytest.fixture
def toy(tmp_path):
    (tmp_path / "toy").mkdir()
    for name in "jit.py", "jit_device.py":
        shutil.copy(ROOT / "renderers" / name, tmp_path / "toy")
    (tmp_path / "toy" / "kernel.py").write_text(KERNEL)
    (tmp_path / "toy" / "constants.py").write_text("ANSWER = 1")
    return tmp_path / "toy"


def run(toy, **variables):
    environment = {name: value for name, value in os.environ.items() if name != "NUMBA_CACHE_DIR"} | variables
    result = python("-B", "-m", "toy.kernel", cwd=toy.parent, env=environment)
    return int(result.stdout), "compiling the toy" in result.stderr


def test_of_processes_that_start_together_one_compiles(toy):
    meeting = """
import os, pathlib, time
pathlib.Path(f"ready-{os.getpid()}").touch()
while len(list(pathlib.Path().glob("ready-*"))) < 2:
    time.sleep(0.01)
ANSWER = 1
"""
    (toy / "constants.py").write_text(meeting)
    with ThreadPoolExecutor() as pool:
        assert sorted(pool.map(run, [toy] * 2)) == [(1, False), (1, True)]
    assert [file.suffix for file in (toy / "__pycache__").iterdir()] == [".nbc"]


def test_an_untested_version_of_numba_compiles_in_its_own_way(toy):
    (toy / "constants.py").write_text("from . import jit_device as j\nj._TESTED.clear()\ndel j._Compiler\nANSWER = 1")
    assert run(toy) == (1, True)


def test_neither_a_change_in_another_file_nor_damaged_machine_code_is_served_from_the_cache(toy):
    assert run(toy) == (1, True)
    stale, answer = set((toy / "__pycache__").iterdir()), 0x1122334455667788
    (toy / "constants.py").write_text(f"ANSWER = {answer}")
    assert run(toy) == (answer, True)
    (file,) = set((toy / "__pycache__").iterdir()) - stale
    damaged = file.read_bytes().replace(answer.to_bytes(8, "little"), (answer ^ 1).to_bytes(8, "little"))
    file.write_bytes(damaged if damaged != file.read_bytes() else damaged[:-1])  # Only x86 holds it in one piece.
    assert run(toy) == (answer, True)
    assert run(toy) == (answer, False)


def test_no_damage_to_a_cache_file_gets_past_its_checksum(tmp_path):
    cache = _CacheFiles(tmp_path, "toy", "sources", ExitStack())
    cache.save("this CPU", ("machine code", 1))
    (file,) = tmp_path.iterdir()
    whole = file.read_bytes()
    cache.save("another CPU", ("machine code", 2))
    (other,) = set(tmp_path.iterdir()) - {file}
    flipped = [(int.from_bytes(whole) ^ 1 << bit).to_bytes(len(whole)) for bit in range(8 * len(whole))]
    for damaged in *flipped, *(whole[:length] for length in range(len(whole))), other.read_bytes():
        file.write_bytes(damaged)
        assert cache.load("this CPU") is None
    file.write_bytes(whole)
    assert cache.load("this CPU") == ("machine code", 1)


def test_a_cache_file_that_can_be_neither_read_nor_replaced(toy):
    run(toy)
    (file,) = (toy / "__pycache__").iterdir()
    file.unlink()
    file.mkdir()
    assert run(toy) == (1, True)
    assert list((toy / "__pycache__").iterdir()) == [file]


def test_no_cache_folder_can_be_written(toy):
    (toy / "__pycache__").write_text("a file in the folder's place stops even root")
    blocked = str(toy / "__pycache__" / "home")
    assert run(toy, HOME=blocked, XDG_CACHE_HOME=blocked) == (1, True)
