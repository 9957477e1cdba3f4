"""The benchmark command runs. No time is checked here."""

import json
import math
import os
import textwrap

import pytest

from tests.helpers import ROOT, python, reference_file

BENCHMARKS = ROOT / "benchmarks"


def printed_by(program, *arguments):
    """The benchmarks' modules have everyday names, so they stay out of this process."""
    head = f"import sys; sys.path.insert(0, {str(BENCHMARKS)!r})\n"
    return json.loads(python("-c", head + textwrap.dedent(program), *arguments).stdout)


def test_a_missing_peer_is_reported_as_missing(tmp_path):
    (tmp_path / "moderngl.py").write_text("raise ImportError('no OpenGL here')")
    environment = os.environ | {"PYTHONPATH": os.pathsep.join([str(tmp_path), os.environ.get("PYTHONPATH", "")])}
    run = python(BENCHMARKS / "run.py", "--quick", "geometry", "--json", "a.json", cwd=tmp_path, env=environment)
    assert "moderngl, which is missing" in run.stdout
    (lines,) = json.loads((tmp_path / "a.json").read_text())["tables"].values()
    values = {line["name"]: line["value"] for line in lines}
    assert values["moderngl"] == "ImportError: no OpenGL here"
    assert values["shapes3d"] > 0
    assert (tmp_path / "benchmark.png").exists() != ("The chart is missing" in run.stdout)


def test_the_sections_on_the_studio_run(tmp_path):
    python(
        BENCHMARKS / "run.py",
        "--quick",
        "compiling",
        "teapot",
        "clevr",
        "placement",
        "visibility",
        "--json",
        "a.json",
        cwd=tmp_path,
    )
    tables = json.loads((tmp_path / "a.json").read_text())["tables"].values()
    values = {line["name"]: line["value"] for lines in tables for line in lines}
    assert values["shapes3d, studio modules imported"] == 0
    assert (
        min(
            values["worldgen, 224x224"],
            values["240x320"],
            values["placing, batch 1,024"],
            values["what it adds, batch 64"],
        )
        > 0
    )


def test_the_section_on_environments_runs(tmp_path):
    python(BENCHMARKS / "run.py", "--quick", "agents", "--json", "a.json", cwd=tmp_path)
    (lines,) = json.loads((tmp_path / "a.json").read_text())["tables"].values()
    assert min(line["value"] for line in lines if line["name"].startswith("pong")) > 0


def test_the_section_on_physics_runs(tmp_path):
    python(BENCHMARKS / "run.py", "--quick", "physics", "--json", "a.json", cwd=tmp_path)
    (lines,) = json.loads((tmp_path / "a.json").read_text())["tables"].values()
    assert [line["value"] > 0 for line in lines[2:]] == [True] * 5


def test_a_subdivided_sphere_is_closed_and_rounder():
    triangles, is_closed, before, after = printed_by("""
        import json, trimesh, studio
        coarse = trimesh.creation.icosphere(1)
        fine = studio.subdivided(coarse)
        print(json.dumps([len(fine.faces), bool(fine.is_volume), coarse.volume, fine.volume]))
    """)
    assert (triangles, is_closed) == (800, True)
    assert abs(after - 4 / 3 * math.pi) < abs(before - 4 / 3 * math.pi) / 2


def test_the_mesh_peer_draws_the_generators_frames():
    psnr = printed_by(
        """
        import contextlib, json, pathlib, numpy as np, peers, studio
        frames = np.load(sys.argv[1])
        teapots = frames["shape"] == "teapot"
        with contextlib.ExitStack() as stack:
            why, images = peers.start_meshes(pathlib.Path(sys.argv[2]), 224, frames["latents"][teapots], 0, stack)
        print(json.dumps(why if images is None else studio.mean_psnr(images, frames["images"][teapots])))
        """,
        reference_file("reference/causal3dident_frames.npz"),
        reference_file("reference/meshes/teapot.obj"),
    )
    if isinstance(psnr, str):
        pytest.skip(f"the peer is missing: {psnr}")
    assert psnr > 37


def test_the_sections_on_reading_run(tmp_path):
    sections = "loader", "wrappers", "prefetching", "shuffling"
    python(BENCHMARKS / "run.py", "--quick", *sections, "--json", "a.json", cwd=tmp_path)
    tables = json.loads((tmp_path / "a.json").read_text())["tables"].values()
    assert len(tables) == len(sections)
    assert min(line["value"] for lines in tables for line in lines) > 0


def test_the_tables_of_features_and_of_recipes():
    features = python(BENCHMARKS / "features.py", "--quick", "open", "log_prob", "mbo", "verify H5").stdout
    assert [float(line.split("|")[3]) > 0 for line in features.splitlines()[2:]] == [True] * 5
    head, _, line = python(BENCHMARKS / "recipe_costs.py", "mixing", "chain").stdout.splitlines()
    cells = dict(zip(head.split(" | "), line.split(" | "), strict=True))
    assert (cells["| Scene"], cells["action"]) == ("| `chain`", "-")
    assert math.isfinite(float(cells["transfer"].strip("*")))


def test_the_reproductions():
    """In one process, since importing PyTorch takes as long as they do."""
    *outputs, links, table = printed_by("""
        import contextlib, io, json, runpy, numpy as np, reproduce_correlated, reproducing
        sys.argv[1:], outputs = ["--quick", "--seeds", "7"], []
        for study in "ivae", "content_style", "leakage", "correlated":
            with contextlib.redirect_stdout(io.StringIO()) as output:
                runpy.run_module(f"reproduce_{study}", run_name="__main__")
            outputs.append(output.getvalue())
        links = reproduce_correlated.entanglement(np.array([[0.9, 0.3, 0], [0.1, 0.7, 0.2], [0, 0, 0.8]]))
        table = reproducing.table([{"a": {"x": x}} for x in (1, 2, 6)])
        print(json.dumps([*outputs, links[np.triu_indices(3, 1)].tolist(), table]))
    """)
    for output, (lines, columns) in zip(outputs, [(2, 1), (2, 3), (4, 4), (3, 7)], strict=True):
        cells = [line.split("|")[2:-1] for line in output.splitlines()[2:] if line.startswith("|")]
        assert list(map(len, cells)) == [columns] * lines
        assert all(-1 <= float(cell) <= 1 for line in cells for cell in line)
        assert "Seeds 7 on cpu" in output
    # One latent ties the first two factors at 0.3 and another the last two at 0.2, which also joins the outer ones.
    assert links == [0.3, 0.2, 0.2]
    assert table.endswith("| a | 3.00 ± 2.65 |")


def test_the_section_on_exports_runs(tmp_path):
    python(BENCHMARKS / "run.py", "--quick", "exports", "--json", "a.json", cwd=tmp_path)
    (lines,) = json.loads((tmp_path / "a.json").read_text())["tables"].values()
    assert len([line for line in lines if line["value"] > 0]) == 2 * 3 * 4
