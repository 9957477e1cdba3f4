import ast
import importlib.util
import os
import re
import shutil
import subprocess
import sys
import zipfile

import pytest

import worldgen as wg
from tests.helpers import ROOT, assert_same, python

# Each layer may import itself and those on later lines, but not its neighbours on the same line.
LAYERS = [
    {"commands"},
    {"explorer"},
    {"training"},
    {"reports"},
    {"evaluation", "torch", "gym", "adapters", "scm"},
    {"metrics", "world"},
    {"inspection"},
    {"datasets", "queries"},
    {"engine"},
    {"recipes"},
    {"causal", "rendering"},
    {"tracing", "devices", "physics"},
    {"compiling"},
    {"storage"},
    {"spec"},
    {"assets"},
    {"tensors"},
    {"rng", "portable", "threads", "buffers"},
    {"columns", "errors", "installation"},
]
SOURCES = sorted(file for name in ("worldgen", "renderers") for file in (ROOT / name).rglob("*.py"))


def imports_of(file):
    """Also inside functions, and for types alone."""
    tree, package = ast.parse(file.read_text()), ".".join(file.parent.relative_to(ROOT).parts)
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            module = importlib.util.resolve_name("." * node.level + (node.module or ""), package)
            yield from (f"{module}.{alias.name}" for alias in node.names)


def test_imports_run_one_way():
    depth = {name: number for number, layer in enumerate(LAYERS) for name in layer}
    for file in set((ROOT / "worldgen").rglob("*.py")) - {ROOT / "worldgen" / "__init__.py"}:
        parts = file.relative_to(ROOT).with_suffix("").parts
        for name in imports_of(file):
            if name.startswith("worldgen.") and (target := name.split(".")[1]) != parts[1]:
                assert depth[target] > depth[parts[1]], f"{file} imports {name}"


def test_renderers_use_only_the_public_api_and_the_compiler():
    for file in (ROOT / "renderers").rglob("*.py"):
        used = {name.split(".")[1] for name in imports_of(file) if name.startswith("worldgen.")}
        assert used <= {*wg.__all__, "assets", "compiling", "devices"}, file


def test_the_room_s_kernels_share_code_only_through_the_kit():
    for folder, barred in {"room/classic": "room.general", "room/general": "room.classic", "kit": "room"}.items():
        for file in (ROOT / "renderers" / folder).glob("*.py"):
            assert not any(name.startswith(f"renderers.{barred}.") for name in imports_of(file)), file


def test_no_module_imports_another_s_private_names():
    """Ruff looks for private attributes."""
    assert [name for file in SOURCES for name in imports_of(file) if re.search(r"\._[^_]", name)] == []


def test_only_the_engine_asks_a_binding_to_render():
    assert [file.name for file in SOURCES for _ in re.findall(r"binding\.render\(", file.read_text())] == ["engine.py"]


@pytest.mark.parametrize("name", ["worldgen", "tests", "benchmarks", "cli", "docs"])
def test_the_package_does_not_expose_the_repository(name):
    assert importlib.util.find_spec(f"worldgen.{name}") is None


def test_the_commands_help_does_not_import_numpy():
    assert python("-c", "import sys, worldgen.commands.main; print('numpy' in sys.modules)").stdout.strip() == "False"


def test_loading_a_scene_imports_nothing_heavy():
    program = (
        "import sys, worldgen; worldgen.load('chain'); print(*{'torch', 'zarr', 'numba', 'trimesh'} & set(sys.modules))"
    )
    assert python("-c", program).stdout.strip() == ""


@pytest.fixture(scope="module")
def clone(tmp_path_factory):
    """A repository of the source as it stands, committed or not."""
    folder = tmp_path_factory.mktemp("clone")
    for name in "worldgen", "renderers", "scenes":
        shutil.copytree(ROOT / name, folder / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in "pyproject.toml", "README.md", "LICENSE", ".gitignore":
        shutil.copy(ROOT / name, folder)
    git = ["git", "-c", "user.name=test", "-c", "user.email=test@example.invalid", "-c", "commit.gpgsign=false"]
    for command in ["init"], ["add", "."], ["commit", "-m", "Source"]:
        subprocess.run([*git, *command], cwd=folder, check=True, capture_output=True)
    return folder


def files_in(folder):
    files = (file for file in folder.rglob("[!.]*") if file.is_file() and "__pycache__" not in file.parts)
    return {file.relative_to(folder) for file in files}


@pytest.mark.parametrize(("source", "scene"), [("wheel", "chain"), ("git", "mixing")])  # One compilation is enough.
def test_an_installed_copy_renders_without_torch(clone, tmp_path, source, scene):
    offline = ["--no-deps", "--no-build-isolation", "--no-index"]
    target = f"git+{clone.as_uri()}"
    if source == "wheel":
        python("-m", "pip", "wheel", *offline, "-w", tmp_path, clone)
        (target,) = tmp_path.glob("*.whl")
        with zipfile.ZipFile(target) as wheel:
            assert {name.split("/")[0] for name in wheel.namelist()} == {
                "worldgen",
                f"worldgen-{wg.__version__}.dist-info",
            }
    site = tmp_path / "site"
    python("-m", "pip", "install", *offline, "--target", site, target)
    for name, place in ("worldgen", "."), ("renderers", "renderers"), ("scenes", "scenes"):
        assert files_in(ROOT / name) <= files_in(site / "worldgen" / place)
    (site / "pyproject.toml").touch()  # Another project's, which must not make this copy take itself for a clone.
    (site / "torch.py").write_text("raise ImportError('torch is not installed')")
    environment = os.environ | {"PYTHONPATH": str(site)}
    where = python("-c", "import worldgen.renderers as r; print(r.__file__)", cwd=tmp_path, env=environment).stdout
    assert where.startswith(str(site))
    command = [sys.executable, site / "bin" / "worldgen", "render", scene, "a.zarr", "-n", "5"]
    subprocess.run(command, cwd=tmp_path, env=environment, check=True)
    assert_same(wg.open_dataset(tmp_path / "a.zarr")[:], wg.load(scene).samples(5)[:])
