"""No flag is ignored: with every kind of source and output, each one changes the result or is refused by name."""

import functools
import hashlib
import json
import shutil
import threading
import webbrowser
from contextlib import nullcontext
from pathlib import Path
from typing import NamedTuple

import pytest
import torch
from PIL import Image

import worldgen as wg
from tests.test_surface import flags
from worldgen.commands.main import _COMMANDS, main
from worldgen.explorer import server
from worldgen.inspection.pictures import sheets
from worldgen.storage.zarr import cluster

SPEC = {
    "worldgen": 1,
    "parameters": {"tie": 0.5, "spare": 1},
    "outcomes": {"for i in 1..spare": {"spare<i>": {"levels": [0], "is": 0}}},
    "assets": {"mark": "red.png"},
    "confounders": {"side": {"levels": [0, 1]}},
    "factors": {
        "x": {"levels": [0.2, 0.4, 0.6, 0.8], "is": "uniform(0, 0.5 + tie * side)", "next": "1 - prev(x)"},
        "y": {"levels": [0.3, 0.5, 0.7], "is": "uniform(0.3 * side, 1)"},
    },
    "holdout": "x == 0.2 and y == 0.3",
    "render": {
        "renderer": "canvas",
        "size": 8,
        "inputs": {"object1": {"shape": "mark", "x": "x", "y": "y", "width": "tie"}},
    },
}

# A use of each flag, and the flags that it refines.
USES = {
    "--set": "tie=0.2 --set spare=2",
    "--asset": "mark=blue.png",
    "--size": "10",
    "--layers": "mask",
    "--do": "y=0.3",
    "--given": "x>0.7",
    "--split": "test",
    "--grid": "",
    "--share": "x",
    "--change": "x",
    "--rank": "x",
    "--counterfactual": "x=0.8",
    "--view": "x=0.8 --view y=0.7",
    "--transfer": "x",
    "--label": "x",
    "--environment": "x=0.8",
    "--frames": "2",
    "--action": "x",
    "--redraw": ("intervene", "--change x"),
    "--distinct": ("", "--change x"),
    "--no-distinct": ("", "--change 1"),
    "--sampler": ("dlib", "--change 1"),
    "--or": ("y=0.7", "--counterfactual x=0.8"),
    "--ties": ("keep", "--rank x"),
    "--label-fraction": ("0.01", "--label x"),
    "--label-noise": ("1", "--label x"),
    "--intervene": ("0.5", "--frames 2"),
    "--group": ("x,y", "--frames 2 --intervene 0.5"),
    "--one-target": ("", "--frames 2 --intervene 0.5"),
    "--step-do": ("y=0.7", "--frames 2 --intervene 0.5"),
    "--action-steps": ("2", "--action x"),
    "--walk": ("2", "--action x"),
    "-n": "2",
    "--seed": "1",
    "--seeds": "0,1",
    "--threads": "1",
    "--scheduler": "stand-in",
    "--traversals": "",
    "--joint": "y",
    "--json": "",
    "--csv": "",
    "--graph": "mermaid",
    "--check": "",
    "--port": "1234",
    "--allow-host": "hub.example",
    "--no-browser": "",
    "--rerender": "",
    "--model": "vae",
    "--preset": "standard",
    "--steps": "2",
    "--batch-size": "3",
    "--learning-rate": "0.1",
    "--latents": "7",
    "--weight": "2",
    "--report": "out/other.html",
    "--metrics": "mig",
    "--factors": "x",
    "--resume": "",
    "--overwrite": "",
    "--repair": "",
    "--device": "cpu",
}
OPTIONS = " ".join(flag for flag, use in USES.items() if isinstance(use, tuple))
RECIPES = (
    f"--share --change --rank --counterfactual --view --transfer --label --environment --frames --action {OPTIONS}"
)
LABELS = "--label --label-fraction --label-noise"
LOOKS = "--asset --size --layers"
SCENE = f"--set {LOOKS} --do --given --split --grid {RECIPES}"
# These leave a command's result as it is, or need a damaged store or a cluster. Other files test that they act.
UNSEEN = {"--threads", "--device", "--scheduler", "--resume", "--overwrite", "--repair"}
IN_WORDS = {"--resume": "resumed", "--scheduler": "cluster"}  # As the errors of `save` name them.


class Case(NamedTuple):
    line: str
    refused: str = ""  # Every other flag acts.
    defaults: str = ""  # Flags that keep a case short, unless they are being tried.
    implied: str = ""  # Flags that ask for what happens anyway.


CASES = [
    Case("render s.json out/a.zarr", "", "-n 12"),
    Case("render s.json out/a.h5", "--resume --scheduler", "-n 12"),
    Case("render s.json out/a.pngs", "--resume --scheduler", "-n 12"),
    Case("info", f"{SCENE} --graph --check"),
    Case("info s.json"),
    Case("info rows.zarr", SCENE),
    Case("info rows.h5", SCENE),
    Case("info s.json --graph dot", f"{LOOKS} --given --split --json --check"),
    Case("preview s.json out/a.png"),
    Case("preview s.json out/a.gif", f"-n --joint --layers --environment {LABELS}", implied="--traversals"),
    Case("preview s.json out/a.gif --traversals", f"-n --joint --layers {RECIPES}"),
    Case("preview s.json out/a.png --traversals", f"-n --joint --layers {RECIPES}"),
    Case("preview s.json out/a.png --joint x,y", f"-n --traversals {LOOKS} {LABELS}"),
    Case("preview rows.zarr out/a.png", SCENE),
    Case("preview rows.zarr out/a.gif", f"-n --joint {SCENE}", implied="--traversals"),
    Case("preview rows.h5 out/a.png --traversals", f"-n --joint {SCENE}"),
    Case("preview films.zarr out/a.gif", f"--joint {SCENE}"),
    Case("explore", SCENE),
    Case("explore s.json"),
    Case("explore rows.zarr", SCENE),
    Case("verify rows.zarr"),
    Case("verify rows.h5", "--rerender --repair --threads"),
    Case("train s.json out/run", "--layers", "--steps 1 --batch-size 16"),
    Case("train rows.zarr out/run", SCENE, "--steps 1 --batch-size 2"),
    Case("evaluate run", "", "--metrics sap"),
    Case("evaluate run other", "", "--metrics sap"),
]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("flags")
    for colour in "red", "blue":
        Image.new("RGB", (2, 2), colour).save(folder / f"{colour}.png")
    (folder / "s.json").write_text(json.dumps(SPEC))
    world = wg.load(folder / "s.json").split("train")
    for name in "rows.zarr", "rows.h5":
        world.samples(500).save(folder / name)
    world.sequences(500, frames=2).save(folder / "films.zarr")
    for seed, name in enumerate(["run", "other"]):
        wg.training.train(world, folder / name, steps=1, seed=seed)
    return folder


@pytest.fixture
def outcome(folder, capsys, monkeypatch):
    """Runs a line, and gives its status, with its error or else all that it printed, wrote or opened."""
    monkeypatch.chdir(folder)
    monkeypatch.setattr(sheets, "_FRAMES", 2)
    monkeypatch.setattr(sheets, "title_of", lambda _: "")  # A picture must differ by more than its title.
    monkeypatch.setattr(cluster, "connected", nullcontext)  # Neither this nor the server opens a socket.
    monkeypatch.setattr(server, "serve", lambda *settings: settings[-1](str(settings[:-1]), ""))
    monkeypatch.setattr(webbrowser, "open", lambda _: print("opened"))

    def outcome(line):
        shutil.rmtree("out", ignore_errors=True)
        others = set(threading.enumerate())
        try:
            status = main(line.split())
        except SystemExit as stop:
            status = stop.code
        for thread in set(threading.enumerate()) - others if line.startswith("explore") else ():
            thread.join()
        printed, error = capsys.readouterr()
        if status:
            assert not any(path.is_file() for path in Path("out").rglob("*")), line
            return status, error
        if line.startswith("train"):
            networks = [torch.load(path)["network"] for path in sorted(Path("out").rglob("checkpoint.pt"))]
            return 0, digest(weights.numpy().tobytes() for network in networks for weights in network.values())
        files = [path for path in sorted(Path("out").rglob("*")) if path.is_file()]
        is_timed = line.startswith("render")
        return 0, digest([b"" if is_timed else printed.encode(), *(path.read_bytes() for path in files)])

    return outcome


def digest(parts):
    return hashlib.sha256(b"".join(parts)).hexdigest()


def test_the_tables_have_every_command_and_flag():
    assert {case.line.split()[0] for case in CASES} == set(_COMMANDS)
    assert {flag for command in _COMMANDS for flag in flags(command)} == set(USES)


@pytest.mark.parametrize("case", CASES, ids=[case.line for case in CASES])
def test_each_flag_acts_or_is_refused(outcome, case):
    plain, wrong = functools.cache(outcome), []
    for flag in sorted(set(flags(case.line.split()[0])) - set(case.line.split())):
        value, refined = USES[flag] if isinstance(USES[flag], tuple) else (USES[flag], "")
        without = f"{case.line} {case.defaults} {refined}"
        line = f"{case.line} --grid" if flag == "--grid" and "-n" in case.defaults else f"{without} {flag} {value}"
        if flag in case.refused.split():
            status, error = outcome(line)
            if status != 2 or IN_WORDS.get(flag, flag) not in error or error.count("\n") != 1:
                wrong.append(f"{flag} is not refused by name: {error}")
        elif flag not in UNSEEN:
            before, after = plain(without), outcome(line)
            if before[0] or after[0] or (before == after) != (flag in case.implied.split()):
                wrong.append(f"{flag} does not act: {before}, {after}")
    assert not wrong, "\n".join(wrong)
    assert outcome(f"{case.line} {case.defaults} ") == plain(
        f"{case.line} {case.defaults} "
    )  # Or every flag would act.


@pytest.mark.parametrize("flag", OPTIONS.split())
def test_an_option_is_refused_without_what_it_refines(outcome, flag):
    value, refined = USES[flag]
    *rest, needed, _ = refined.split()
    status, error = outcome(f"render s.json out/a.zarr {' '.join(rest)} {flag} {value}")
    assert (status, flag in error, needed in error) == (2, True, True)


def test_a_cluster_s_threads_are_its_own(outcome):
    assert "--threads" in outcome("render s.json out/a.zarr --scheduler stand-in --threads 1")[1]
