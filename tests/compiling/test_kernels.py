"""The kernel cache, on a small package of its own so that nothing large is compiled."""

import os
import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.helpers import ROOT, python
from worldgen.compiling.cache import CacheFile

KERNEL = """
import numpy as np
from ..constants import ANSWER
from ..kit.deep.offsets import OFFSET
from worldgen.compiling import Kernel, allocating, inline

@allocating
def zeros():
    return np.zeros(1, np.int64)

@inline
def put(out, place):
    out[place] = ANSWER + OFFSET

def fill(out):
    put(out, zeros()[0])

out = np.zeros(1, np.int64)
Kernel("the toy", fill, "void(i8[::1])").load()(out)
print(out[0])
"""
LONG_ANSWER = 0x1122334455667788


@pytest.fixture
def toy(tmp_path):
    files = {"drawing/kernel.py": KERNEL, "constants.py": "ANSWER = 1", "kit/deep/offsets.py": "OFFSET = 0"}
    for name, text in files.items():
        (tmp_path / "toy" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "toy" / name).write_text(text)
    for folder in tmp_path.rglob("*/"):
        (folder / "__init__.py").touch()
    return tmp_path / "toy"


def output(toy, **variables):
    environment = {name: value for name, value in os.environ.items() if name != "NUMBA_CACHE_DIR"}
    environment |= {"PYTHONPATH": str(ROOT)} | variables
    return python("-B", "-m", "toy.drawing.kernel", cwd=toy.parent, env=environment, timeout=120)


def run(toy, **variables):
    result = output(toy, **variables)
    return int(result.stdout), "compiling the toy" in result.stderr


def cached(toy):
    return set((toy / "drawing" / "__pycache__").glob("*"))


def damage_the_answer(file):
    damaged = file.read_bytes().replace(LONG_ANSWER.to_bytes(8, "little"), (LONG_ANSWER ^ 1).to_bytes(8, "little"))
    file.write_bytes(damaged if damaged != file.read_bytes() else damaged[:-1])  # Only x86 holds it in one piece.


def test_of_processes_that_start_together_one_compiles(toy):
    meeting = """
import os, pathlib, time, worldgen.compiling
pathlib.Path(f"ready-{os.getpid()}").touch()
while len(list(pathlib.Path().glob("ready-*"))) < 3:
    time.sleep(0.01)
ANSWER = 1
"""
    (toy / "constants.py").write_text(meeting)
    with ThreadPoolExecutor(3) as pool:
        assert sorted(pool.map(run, [toy] * 3)) == [(1, False), (1, False), (1, True)]
    assert [file.suffix for file in cached(toy)] == [".nbc"]


FORK_WHILE_COMPILING = """
import logging, os, threading
compiling, kernel = threading.Event(), Kernel("the toy", fill, "void(i8[::1])")
logging.getLogger("worldgen").addFilter(lambda record: compiling.set() or True)
threads = [threading.Thread(target=kernel.load) for _ in range(2)]
for thread in threads:
    thread.start()
compiling.wait()
if not os.fork():
    kernel.load()(out)
    os._exit(out[0])
print(os.waitstatus_to_exitcode(os.wait()[1]))
"""


def test_a_fork_waits_for_threads_that_compile(toy):
    (toy / "drawing" / "kernel.py").write_text(KERNEL.partition('Kernel("the toy"')[0] + FORK_WHILE_COMPILING)
    result = output(toy)
    assert (int(result.stdout), result.stderr.count("compiling the toy")) == (1, 1)


@pytest.mark.parametrize("number", ["ENOLCK", "ENOSYS"])
def test_a_file_system_without_locks(toy, number):
    no_locks = f"""
import errno, fcntl
def unsupported(*_):
    raise OSError(errno.{number}, "no locks")
fcntl.flock = unsupported
ANSWER = 1
"""
    (toy / "constants.py").write_text(no_locks)
    assert [run(toy), run(toy)] == [(1, True), (1, False)]


def test_an_edit_in_any_folder_recompiles(toy):
    assert [run(toy), run(toy)] == [(1, True), (1, False)]
    (toy / "constants.py").write_text("ANSWER = 2")
    assert run(toy) == (2, True)
    (toy / "kit" / "deep" / "offsets.py").write_text("OFFSET = 10")
    assert run(toy) == (12, True)


def test_an_edit_outside_the_package_does_not(toy):
    assert run(toy) == (1, True)
    (toy.parent / "__init__.py").write_text("# Badly built wheels leave one in site-packages.")
    assert run(toy) == (1, False)


EDIT_EACH_FILE = """
import importlib, pathlib
from worldgen.compiling.cache import hash_of_sources

files = sorted(pathlib.Path("renderers").rglob("*.py"))
names = [".".join(file.with_suffix("").parts) for file in files if "KERNEL = Kernel(" in file.read_text()]
functions = [importlib.import_module(f"worldgen.{name}").KERNEL._function for name in names]
for file in *files, *pathlib.Path("worldgen/compiling").glob("*.py"):
    before = list(map(hash_of_sources, functions))
    file.write_text(file.read_text() + "# An edit.\\n")
    assert set(before).isdisjoint(map(hash_of_sources, functions)), file
print(len(functions))
"""


def test_an_edit_in_any_of_the_renderers_files_changes_every_kernel_s_build(tmp_path):
    """And so does one in how kernels are compiled."""
    for name in "worldgen", "renderers":
        shutil.copytree(ROOT / name, tmp_path / name, ignore=shutil.ignore_patterns("__pycache__"))
    shutil.copy(ROOT / "pyproject.toml", tmp_path)
    assert int(python("-B", "-c", EDIT_EACH_FILE, cwd=tmp_path).stdout) >= 4


def test_damaged_machine_code_is_not_served(toy):
    (toy / "constants.py").write_text(f"ANSWER = {LONG_ANSWER}")
    assert run(toy) == (LONG_ANSWER, True)
    damage_the_answer(*cached(toy))
    assert [run(toy), run(toy)] == [(LONG_ANSWER, True), (LONG_ANSWER, False)]


def test_each_cpu_has_its_own_build(toy):
    assert run(toy) == run(toy, NUMBA_CPU_NAME="generic", NUMBA_CPU_FEATURES="") == (1, True)
    assert len(cached(toy)) == 2


# A later Numba, which has dropped the private class that the shortcuts extend, and the private option.
LATER_NUMBA = f"""
import numba, numba.core.codegen
numba.__version__, numba.version_info = "0.99.0", numba.version_info._replace(minor=99, short=(0, 99))
del numba.core.codegen.JITCodeLibrary
njit = numba.njit
def stricter(*arguments, **options):
    if "_nrt" in options:
        raise NameError("Unrecognized options: _nrt")
    return njit(*arguments, **options)
numba.njit = stricter
ANSWER = {LONG_ANSWER}
"""


def test_an_unknown_numba_compiles_and_has_a_sound_cache(toy):
    (toy / "constants.py").write_text(LATER_NUMBA)
    assert [run(toy), run(toy)] == [(LONG_ANSWER, True), (LONG_ANSWER, False)]
    damage_the_answer(*cached(toy))
    assert run(toy) == (LONG_ANSWER, True)


@pytest.mark.parametrize(
    "lost", ["CompileResultCacheImpl", "CacheImpl.locator", "CompileResultCacheImpl.check_cachable"]
)
def test_an_unknown_numba_that_cannot_save_works_without_a_cache(toy, lost):
    removal = f"import numba.core.caching\nnumba.core.caching.{lost} = None"
    (toy / "constants.py").write_text(LATER_NUMBA + removal)
    result = output(toy)
    assert int(result.stdout) == LONG_ANSWER
    assert "cannot cache kernels with Numba 0.99.0" in result.stderr
    assert not cached(toy)


def test_an_unknown_numba_that_cannot_load_compiles_again(toy):
    removal = "import numba.core.caching\nnumba.core.caching.CompileResultCacheImpl.rebuild = None"
    (toy / "constants.py").write_text(LATER_NUMBA + removal)
    assert run(toy) == run(toy) == (LONG_ANSWER, True)


def test_no_damage_to_a_cache_file_gets_past_its_checksum(tmp_path):
    file, other = tmp_path / "this-cpu.nbc", tmp_path / "another-cpu.nbc"
    CacheFile(file).write(b"machine code")
    CacheFile(other).write(b"other code")
    whole = file.read_bytes()
    flipped = [(int.from_bytes(whole) ^ 1 << bit).to_bytes(len(whole)) for bit in range(8 * len(whole))]
    for damaged in *flipped, *(whole[:length] for length in range(len(whole))), other.read_bytes():
        file.write_bytes(damaged)
        assert CacheFile(file).read() is None
    file.write_bytes(whole)
    assert CacheFile(file).read() == b"machine code"


def test_a_cache_file_that_can_be_neither_read_nor_replaced(toy):
    run(toy)
    (file,) = cached(toy)
    file.unlink()
    file.mkdir()
    assert run(toy) == (1, True)
    assert cached(toy) == {file}


def test_no_cache_folder_can_be_written(toy):
    (toy / "drawing" / "__pycache__").write_text("a file in the folder's place stops even root")
    blocked = str(toy / "drawing" / "__pycache__" / "home")
    result = output(toy, HOME=blocked, XDG_CACHE_HOME=blocked)
    assert (result.stdout, result.stderr) == ("1\n", "worldgen: compiling the toy for this machine ...\n")
