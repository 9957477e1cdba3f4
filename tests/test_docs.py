"""The examples in the README and the manual run, each page's in order and in a folder of its own."""

import re
import shlex

import pytest
import yaml

import worldgen as wg
from tests.helpers import ROOT, python
from worldgen.commands.main import main

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
EXAMPLE = re.compile(r"^```(python|yaml|sh)\n(.*?)^```", re.DOTALL | re.MULTILINE)


@pytest.mark.parametrize("page", [page for page in PAGES if EXAMPLE.search(page.read_text())], ids=lambda p: p.name)
def test_examples(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {"__name__": "example"}
    for language, code in EXAMPLE.findall(page.read_text()):
        if language == "python":
            exec(compile(code, page.name, "exec"), names)
        elif language == "yaml":
            file = tmp_path / f"{yaml.safe_load(code)['name']}.yaml"
            file.write_text(code)
            assert wg.load(file).samples(100)[:]["image"].any()
        else:
            for command, *arguments in (shlex.split(line, comments=True) for line in code.splitlines()):
                if command == "worldgen":  # The grid at full size would take over a gigabyte.
                    assert main(arguments + ["--size", "8"] * ("--grid" in arguments)) == 0


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links(page):
    for target, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", page.read_text()):
        file = page.parent / target if target else page
        assert file.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", file.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings], target


@pytest.mark.parametrize("line", re.findall(r"\| `((?:wg|world)\..*)` \|", (ROOT / "docs" / "recipes.md").read_text()))
def test_each_papers_line_gives_images(line, shapes3d):
    assert eval(line, {"wg": wg, "world": shapes3d, "n": 4})[3]["image"].any()


def test_the_training_example_learns():
    last = python(ROOT / "examples" / "read_scale.py").stdout.split()[-1]
    assert float(last) < 0.07  # Always answering 1 gives 0.143.


def test_a_shortcut_harms_the_worst_group():
    fair, _, skewed = (
        float(line.split()[-1]) for line in python(ROOT / "examples" / "shortcut.py").stdout.splitlines()
    )
    assert fair > 0.85
    assert skewed < fair - 0.3


def test_the_concepts_example_finds_its_class():
    """A scene of n objects is in it with the chance (2/3)^n - (1/2)^n."""
    first, *others = python(ROOT / "examples" / "concepts.py").stdout.splitlines()
    assert float(first.split("%")[0]) == pytest.approx(100 * sum((2 / 3) ** n - 0.5**n for n in (1, 2, 3)) / 3, abs=2.5)
    assert len(others) == 7


def test_two_cameras_see_one_scene(tmp_path):
    for line in python(ROOT / "examples" / "two_cameras.py", cwd=tmp_path).stdout.splitlines():
        left, right = line.split(" | ")
        assert left.replace("left", "right") == right != left
    pairs = wg.open_dataset(tmp_path / "two-cameras.zarr")[:]
    assert not pairs["changed"].any()
    assert (pairs["image"][:, 0] != pairs["image"][:, 1]).any(axis=(1, 2, 3)).all()
