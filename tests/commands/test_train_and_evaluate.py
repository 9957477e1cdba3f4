import csv
import io
import json
import re
import shutil
import signal
import subprocess
import sys
import time

import h5py
import numpy as np
import pytest
import torch

import worldgen as wg
from tests.commands import test_commands
from tests.helpers import ROOT, python
from tests.reports.page import Page
from worldgen.datasets.indexing import source_of
from worldgen.training import load_encoder

run = test_commands.run  # A fixture.

NAME = "</title><script>alert('x')</script> & co"
HUES = {"levels": [0, 0.25, 0.5, 0.75], "period": 1}
SPEC = {
    "worldgen": 1,
    "name": NAME,
    "factors": {"floor_hue": HUES, "wall_hue": HUES, "paint": {"labels": ["<b>red</b>", "green"]}},
    "render": {"size": 16, "inputs": {"object_hue": "0.33 if paint == 'green' else 0", "scale": 1.25}},
}


def checkpoint(folder):
    return torch.load(f"{folder}/checkpoint.pt", weights_only=True)


def test_render_train_and_evaluate(run, tmp_path):
    (tmp_path / "scene.json").write_text(json.dumps(SPEC))
    run("render scene.json pairs.zarr -n 1000 --change 1 --seed 1")
    assert "run: gvae on" in run("train pairs.zarr run --steps 1 --latents 5 --device cpu")
    untrained = json.loads(run("evaluate run --json --metrics irs,dci"))["metrics"]
    assert "step 400" in run("train pairs.zarr run --steps 400 --resume --device cpu")
    shutil.rmtree("pairs.zarr")
    (tmp_path / "scene.json").unlink()

    facts = json.loads(run("evaluate run --json --metrics irs,dci"))
    irs, dci = facts["metrics"]["irs"], facts["metrics"]["dci"]
    assert irs["details"]["parents"] == [0, 0, 1, 1, 2]
    assert irs["ceiling"]["score"] >= irs["score"] > 0.7 > 0.6 > max(untrained["irs"]["score"], irs["floor"]["score"])
    assert dci["score"] > 0.9 > 0.7 > untrained["dci"]["score"]
    assert (facts["step"], facts["settings"]["batch_size"], facts["data"]["seed"]) == (400, 32, 1)
    assert wg.evaluate(load_encoder("run"), wg.load(SPEC), ["irs"])["irs"].score == pytest.approx(irs["score"])

    page = Page(tmp_path / "run" / "report.html")
    assert page.texts.count(f"gvae on {NAME}, at step 400") == 2
    assert not {"script", "b"} & {tag for tag, _ in page.tags}
    assert all(
        value.startswith("data:") for _, tag in page.tags for key, value in tag.items() if key in ("src", "href")
    )
    assert {f"{irs['score']:z.3f}", f"{irs['details']['matrix'][4][1]:z.2f}", "z4 (paint)", "kl"} <= set(page.texts)
    assert np.abs(page.picture("input") - page.picture("reconstruction")).mean() < 10
    # Only the object, in the middle, changes along its latent's traversal.
    change = np.abs(page.picture("a traversal of z4")[:, :64] - page.picture("a traversal of z4")[:, -64:])
    assert change[32:44, 28:36].mean() > 100 > 20 > change[:, :8].mean()


def test_the_table_has_both_sides_of_a_holdout(run, tmp_path):
    (tmp_path / "scene.json").write_text(json.dumps(SPEC | {"holdout": "floor_hue > 0.3 and wall_hue > 0.3"}))
    run("train scene.json run --steps 2 --size 8")
    (tmp_path / "run" / "loss.csv").unlink()
    lines = run("evaluate run --metrics mig,leakage --seed 4").splitlines()
    # The hues have four levels and the paint two, but the test region has only two of each.
    assert "leakage: lower is better, and chance is 0.333 in the whole scene, 0.333 in train, 0.500 in test" in lines
    assert re.split(r"\s\s+", lines[2]) == [
        "metric",
        "whole scene",
        "train",
        "test",
        "noise (floor)",
        "true factors (reference)",
    ]
    assert lines[0].endswith(".split('train'), at step 2")
    assert not any("generalisation" in line or "not comparable" in line for line in lines)
    world = wg.load("scene.json", size=8)
    mig = wg.evaluate(load_encoder("run"), world, ["mig"], seed=4, baselines=True)["mig"]
    results = [mig, mig.regions["train"], mig.regions["test"], mig.floor, mig.ceiling]
    assert lines[3].split() == ["mig", *(f"{result.score:z.3f}" for result in results)]
    page = Page(tmp_path / "run" / "report.html")
    assert page.picture("test input").shape == page.picture("train reconstruction").shape
    assert all(any("not always an upper bound" in text for text in texts) for texts in (lines, page.texts))
    assert "counted as nuisance: wall_hue\n" in run("evaluate run --metrics mig --factors paint,floor_hue")
    assert "did you mean 'paint'" in run("evaluate run --factors pain", 2)
    assert "did you mean 'dci'" in run("evaluate run --metrics dcj", 2)

    run("train scene.json held --steps 1 --size 8 --do wall_hue=0")  # No row is then in the test region.
    assert "mig, test: " in run("evaluate held --metrics mig")
    assert "train input" in Page(tmp_path / "held" / "report.html").texts


def test_several_runs(run, tmp_path):
    world = wg.load(SPEC, size=8)
    runs = {"=a": {"seed": 0}, "heavy": {"weight": 9}, "b": {"seed": 1}, "c": {"model": "vae"}}
    for name, settings in runs.items():
        wg.training.train(world, name, steps=1, **settings)
    a, heavy, b, c = (wg.evaluate(load_encoder(name), world, ["mcc"])["mcc"].score for name in runs)
    mean, deviation = (a + b) / 2, abs(a - b) / 2**0.5
    lines = run("evaluate =a heavy b c --metrics mcc").splitlines()
    assert lines[0] == f"beta-vae #1  beta-vae on {NAME}, at step 1; weight=4.0; 2 runs: =a, b"
    assert re.split(r"\s\s+", lines[4])[:5] == ["metric", "beta-vae #1", "beta-vae #2", "vae", "noise (floor)"]
    cells = [f"{mean:.3f} ± {deviation:.3f}", f"{heavy:.3f}", f"{c:.3f}"]
    assert re.split(r"\s\s+", lines[5])[1:4] == cells
    page = Page(tmp_path / "comparison.html")
    assert set(cells) <= set(page.texts)
    assert not {"script", "b"} & {tag for tag, _ in page.tags}
    assert page.texts.count("Loss curve") == 4

    (line,) = csv.DictReader(io.StringIO(run("evaluate =a b --metrics mcc --csv --report out/two.html")))
    assert (float(line["mean"]), float(line["deviation"])) == pytest.approx((mean, deviation))
    assert (line["scene"], line["runs"], line["count"]) == (NAME, "'=a, b", "2")
    assert (tmp_path / "out" / "two.html").exists()
    alone = json.loads(run("evaluate b --metrics mcc --json"))
    assert json.loads(run("evaluate c b --metrics mcc --json"))["runs"]["b"] == alone
    assert alone["libraries"]["torch"] == torch.__version__

    shutil.copytree("b", "copy")
    wg.training.train(world.do(paint="green"), "green", steps=1)
    text = run("evaluate b copy green --metrics mcc")
    assert "scored on different worlds" in text
    assert "noise (floor)" not in text
    assert "beta-vae #1: b, copy repeat a seed" in text
    assert "green: left out, as they do not vary: paint" in text
    for seed in 0, 1:
        wg.training.train(world.samples(9, seed) + world.samples(9, 5), f"sum{seed}", steps=1)
    text = run("evaluate sum0 sum1 --metrics sap")
    assert "(a sum of 2 data sets), at step 1; 2 runs: sum0, sum1\n" in text
    assert "repeat a seed" not in text
    assert "named twice" in run("evaluate b ./b", 2)
    assert "gone is not a run's folder" in run("evaluate b gone", 2)
    assert "ending of a report" in run("evaluate b --report b/checkpoint.pt", 2)


def test_the_table_says_when_the_test_column_misleads(run):
    world = wg.load(SPEC | {"holdout": "floor_hue > 0.3 and paint == 'green'"}, size=8)
    with pytest.warns(UserWarning, match="not from the train split"):
        wg.training.train(world.samples(64), "run", steps=1)
    notes = run("evaluate run --metrics sap")
    assert "do not show generalisation" in notes
    assert "test: not comparable with the other columns; constant there, so left out: paint\n" in notes


def test_vectors_with_every_metric(run, tmp_path):
    factors = {"source1": {"range": [-1, 1]}, "source2": {"range": [-1, 1]}}
    (tmp_path / "v.json").write_text(json.dumps({"worldgen": 1, "factors": factors, "render": {"renderer": "mixing"}}))
    assert "label-vae" in run("train v.json run --label all --label-fraction 0.5 --steps 200 --latents 2")
    scores = {line.split()[0]: line.split()[1:] for line in run("evaluate run").splitlines() if line}
    assert float(scores["mcc"][0]) > 0.95
    assert scores["equivariance"] == ["-"] * 3
    assert "equivariance:" in scores  # Its reason.
    page = Page(tmp_path / "run" / "report.html")
    assert np.abs(page.picture("input") - page.picture("reconstruction")).mean() < 15


def test_recipe_flags(run):
    run("train shapes3d-confounded a --size 8 --steps 1 --rank scale --do wall_hue=0.5 --seed 2")
    expected = wg.load("shapes3d-confounded", size=8).do(wall_hue=0.5).split("train").rank_pairs(1, by="scale", seed=2)
    assert checkpoint("a")["data"]["origin"] == source_of(expected).manifest.origin
    assert checkpoint("a")["settings"]["model"] == "rank-vae"
    run("train shapes3d-confounded a --size 8 --steps 2 --rank scale --do wall_hue=0.5 --resume")
    assert "cannot resume a: its data.recipe" in run("train shapes3d-confounded a --size 8 --rank scale --resume", 2)
    assert "gvae needs match pairs" in run("train shapes3d b --model gvae --rank scale", 2)
    run("train shapes3d c --size 8 --steps 1 --model gvae --counterfactual shape=random()")
    run("train shapes3d e --size 8 --steps 1 --model rank-vae --do scale=1.25")
    run("train shapes3d d --size 8 --steps 1 --frames 3")
    assert checkpoint("d")["settings"].items() >= {"model": "beta-vae", "batch_size": 21}.items()


def test_stores(run):
    run("render shapes3d a.h5 -n 10 --size 8")
    assert "only a scene takes --change, --size" in run("train a.h5 run --change 1 --size 8", 2)
    assert "rank-vae needs rank pairs" in run("train a.h5 run --model rank-vae", 2)
    assert "is not a run's folder: it does not exist" in run("evaluate run", 2)
    with h5py.File("other.h5", "w") as file:
        file["images"], file["labels"] = np.zeros((5, 8, 8, 3), np.uint8), np.ones((5, 2))
    assert "label-vae needs labels" in run("train other.h5 run --model label-vae", 2)
    run("train other.h5 run --steps 2")
    assert "has no world" in run("evaluate run", 2)


def test_ctrl_c_leaves_a_checkpoint(tmp_path):
    command = [sys.executable, ROOT / "cli.py", "train", "shapes3d", tmp_path, "--size", "8", "--steps", "100000"]
    log = tmp_path / "loss.csv"
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        while process.poll() is None and not (log.exists() and "\n3," in log.read_text()):
            time.sleep(0.05)
        process.send_signal(signal.SIGINT)
        assert process.communicate()[1].endswith("interrupted\n")
    assert process.returncode == 130
    assert checkpoint(tmp_path)["step"] == len(log.read_text().splitlines()) - 1 >= 3


def test_without_torch():
    program = """
import sys
sys.modules["torch"] = None
from worldgen.commands.main import main
assert main(["train", "shapes3d", "run"]) == main(["evaluate", "run"]) == 2
main(["train", "--help"])
"""
    done = python("-c", program)
    assert "ada-gvae" in done.stdout.replace("-\n", "-").replace(" ", "")
    assert done.stderr.count("needs torch: run pip install") == len(done.stderr.splitlines()) == 2
