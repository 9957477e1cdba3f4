"""The benchmark command runs. No figure is checked here."""

import json
import os

from tests.helpers import ROOT, python


def test_a_missing_peer_is_reported_as_missing(tmp_path):
    (tmp_path / "moderngl.py").write_text("raise ImportError('no OpenGL here')")
    environment = os.environ | {"PYTHONPATH": os.pathsep.join([str(tmp_path), os.environ.get("PYTHONPATH", "")])}
    run = python(ROOT / "benchmarks" / "run.py", "--quick", "scenes", "--json", "a.json", cwd=tmp_path, env=environment)
    assert "moderngl, which is missing" in run.stdout
    (lines,) = json.loads((tmp_path / "a.json").read_text())["tables"].values()
    values = {line["name"]: line["value"] for line in lines}
    assert values["moderngl"] == "ImportError: no OpenGL here"
    assert values["shapes3d"] > 0
    assert (tmp_path / "benchmark.png").exists() != ("The chart is missing" in run.stdout)
