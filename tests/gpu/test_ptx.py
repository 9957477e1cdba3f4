"""The PTX of every kernel that draws, and the driver's functions as its header declares them."""

import ctypes
import importlib
import platform
import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest

from tests.helpers import ROOT
from worldgen.compiling import Kernel, ptx
from worldgen.devices import CPU, driver

from . import special

PTXAS = shutil.which("ptxas")
MODULES = [
    ".".join(file.relative_to(ROOT).with_suffix("").parts)
    for file in sorted((ROOT / "renderers").rglob("*.py"))
    if "on.run(KERNEL" in file.read_text()
]


@pytest.fixture(params=MODULES)
def kernel(request):
    return importlib.import_module(f"worldgen.{request.param}").KERNEL


def test_every_float_operation_is_rounded_by_itself(kernel):
    """The driver may fuse a product and a sum unless they name their rounding."""
    names = set(re.findall(r"^\s*(?:@\S+ )?([a-z][\w.]*)\s", kernel.ptx(), re.MULTILINE))
    assert {"ld.param.b64", "add.s64"} <= names
    assert not [name for name in names if re.search(r"^fma|approx|\.full|\.ftz|^mad.*\.f\d", name)]
    assert not [name for name in names if re.fullmatch(r"(add|sub|mul|div|rcp|sqrt)\.f\d+", name)]


def test_it_suits_turing_and_old_drivers(kernel):
    assert kernel.ptx().startswith(".version 6.3\n.target sm_75\n")
    assert 8 * kernel.ptx().count(".param .u64 draw_param") <= 4096


@pytest.mark.skipif(not PTXAS, reason="ptxas, of the CUDA toolkit, is not on PATH")
def test_ptxas_takes_it(kernel, tmp_path):
    """The driver sets aside a stack for each thread that the card can hold, which is 270 MB for each KB on an H100."""
    (tmp_path / "a.ptx").write_text(kernel.ptx())
    said = subprocess.run([PTXAS, "-v", "-O1", "-arch=sm_75", "a.ptx"], cwd=tmp_path, capture_output=True, text=True)
    assert said.returncode == 0, said.stderr
    assert "warning" not in said.stderr
    assert int(re.search(r"Used (\d+) registers", said.stderr)[1]) * np.prod(kernel.team.block) <= 2**16
    assert max(map(int, re.findall(r"(\d+) bytes (?:cumulative stack|stack frame)", said.stderr))) <= 2560


def test_ptx_is_compiled_once_and_checked_when_it_is_read(monkeypatch, tmp_path, caplog):
    monkeypatch.setattr("numba.config.CACHE_DIR", str(tmp_path))
    monkeypatch.setattr(ptx, "compiled", lambda *_: b".version 6.3")

    def compiles():
        caplog.clear()
        assert Kernel("the toy", special.apply, "void()").ptx() == ".version 6.3"
        return "compiling the toy for the GPU" in caplog.text

    assert [compiles(), compiles()] == [True, False]
    (file,) = tmp_path.rglob("*.ptx")
    file.write_bytes(file.read_bytes().replace(b"6.3", b"6.2"))
    assert [compiles(), compiles()] == [True, False]


@pytest.mark.skipif(platform.machine() not in ("x86_64", "AMD64"), reason="other CPUs convert vast floats otherwise")
def test_special_values_give_the_cpu_s_results(gpu):
    """Only the bits within a NaN may differ."""
    numbers = np.array([0.0, 1e-42, 1e-20, 1 / 3, 1.0, 2.0**31, 2.0**63, 3e38, np.inf, np.nan], np.float32)
    given = np.random.default_rng(0).choice([*numbers, *-numbers], (400, 32))
    expected = np.empty((len(given), 16 * special.RESULTS), np.float32)
    CPU.run(special.KERNEL, len(given), (given, expected))
    with gpu.drawing():
        gpu.run(special.KERNEL, len(given), (given, out := gpu.empty(expected.shape, np.float32)))
    got = gpu.card.fetched({"out": out})["out"]
    np.testing.assert_array_equal(*(np.where(np.isnan(each), np.nan, each).view(np.int32) for each in (got, expected)))


def test_the_driver_s_functions_are_declared_as_in_its_header():
    if not (headers := sorted(Path("/usr/local").glob("cuda*/include/cuda.h"))):
        pytest.skip("the CUDA toolkit is not in /usr/local")
    text = headers[-1].read_text()
    kinds = dict.fromkeys(["CUcontext", "CUmodule", "CUfunction", "CUstream", "void*"], ctypes.c_void_p)
    kinds |= dict.fromkeys(["int", "CUdevice", "CUresult"], ctypes.c_int)
    kinds |= {"unsignedint": ctypes.c_uint, "size_t": ctypes.c_size_t}
    kinds |= dict.fromkeys(["constchar*", "constvoid*"], ctypes.c_char_p)
    kinds |= {f"{name}*": ctypes.POINTER(kind) for name, kind in kinds.items()}
    for symbol, arguments in driver.SIGNATURES.items():
        name = symbol.removesuffix("_v2")
        assert (re.findall(rf"^#define {name} +(\w+)$", text, re.MULTILINE) or [name]) == [symbol]
        declared = re.search(rf"^CUresult CUDAAPI {name}\((.*?)\);", text, re.MULTILINE | re.DOTALL)[1].split(",")
        assert arguments == tuple(kinds[re.sub(r"\w+$|\s", "", each)] for each in declared), name
