"""Every bundled scene gives its pinned rows, whichever CPU the kernels are built for and whatever their cache holds."""

import json
import os
import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest
from numpy._core._multiarray_umath import __cpu_dispatch__, __cpu_features__

from tests.helpers import ROOT, python
from tests.renderers import pins
from worldgen.spec.sources import bundled_names

PINNED = json.loads((ROOT / "tests" / "renderers" / "pins.json").read_text())
# Prints which CPU Numba builds for and where the package lies, then the hashes.
PROGRAM = f"""
import runpy, worldgen
from numba.core.registry import cpu_target
print(cpu_target.target_context.codegen().magic_tuple()[1], worldgen.__file__)
runpy.run_path({pins.__file__!r}, run_name="__main__")
"""


def run(folder, **variables):
    environment = {name: value for name, value in os.environ.items() if not name.startswith("NUMBA_")} | variables
    result = python("-B", "-c", PROGRAM, cwd=folder, env=environment, timeout=600)
    setting, _, hashes = result.stdout.partition("\n")
    return setting, json.loads(hashes), result.stderr


def read_only_install(folder):
    """Root ignores permissions, so a file also stands where each cache folder would go."""
    package = folder / "worldgen"
    for name, place in ("worldgen", package), ("renderers", package / "renderers"), ("scenes", package / "scenes"):
        shutil.copytree(ROOT / name, place, ignore=shutil.ignore_patterns("__pycache__"))
    for inner in list(package.rglob("__init__.py")):
        inner.with_name("__pycache__").touch()
    # The entry points, as an installer records them.
    declared = (ROOT / "pyproject.toml").read_text().partition('entry-points."worldgen.renderers"]\n')[2]
    (folder / "worldgen-0.dist-info").mkdir()
    points = "[worldgen.renderers]\n" + declared.partition("\n\n")[0].replace('"', "")
    (folder / "worldgen-0.dist-info" / "entry_points.txt").write_text(points)
    for path in folder, *folder.rglob("*"):
        path.chmod(0o555)


@pytest.fixture(scope="module")
def builds(tmp_path_factory):
    """Each compiles every kernel, so they run side by side, and the generic one is also the read-only install."""
    site, cache = tmp_path_factory.mktemp("site"), tmp_path_factory.mktemp("cache")
    read_only_install(site)
    files, nowhere = set(site.rglob("*")), str(site / "worldgen" / "__pycache__" / "home")
    plain_numpy = " ".join(feature for feature in __cpu_dispatch__ if __cpu_features__[feature])
    generic = {"NUMBA_CPU_NAME": "generic", "NUMBA_CPU_FEATURES": "", "NPY_DISABLE_CPU_FEATURES": plain_numpy}
    haswell = {"NUMBA_CPU_NAME": "haswell", "NUMBA_CPU_FEATURES": "", "NUMBA_CACHE_DIR": str(cache)}
    with ThreadPoolExecutor() as pool:
        yield {
            "generic": pool.submit(run, site, HOME=nowhere, XDG_CACHE_HOME=nowhere, **generic),
            "haswell": pool.submit(run, ROOT, **haswell) if __cpu_features__.get("AVX512F") else None,
            "site": (site, files),
        }
    for path in site, *files:
        path.chmod(0o755)


def test_every_bundled_scene_is_pinned():
    assert sorted(PINNED) == sorted(bundled_names()), pins.__doc__


@pytest.mark.parametrize("scene", PINNED)
def test_the_native_build(scene):
    assert pins.hashes(scene) == PINNED[scene], pins.__doc__


@pytest.mark.parametrize("cpu", ["generic", "haswell"])
def test_builds_for_other_cpus(builds, cpu):
    if builds[cpu] is None:
        pytest.skip("without AVX-512, the native build is the one for AVX2, or this CPU cannot run that")
    setting, hashes, _ = builds[cpu].result()
    assert setting.split()[0] == cpu
    assert hashes == PINNED


def test_a_read_only_install_without_a_home_folder(builds):
    (site, files), (setting, hashes, messages) = builds["site"], builds["generic"].result()
    assert setting.endswith(str(site / "worldgen" / "__init__.py"))
    assert hashes == PINNED
    assert set(site.rglob("*")) == files
    assert {" ".join(line.split()[:2]) for line in messages.splitlines()} == {"worldgen: compiling"}
    assert messages.count("compiling the room renderer for this machine") == 1
