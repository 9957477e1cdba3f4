"""The examples in the README and the manual run, each page's in order and in a folder of its own.

Blocks marked `python`, `yaml` and `sh` are run. Those marked `py` and `yml` quote a file that the page links to.
"""

import re
import shlex
import textwrap

import pytest
import yaml

import worldgen as wg
from tests.helpers import ROOT
from worldgen.commands.main import main
from worldgen.spec.sources import bundled_names

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
EXAMPLE = re.compile(r"^```(python|yaml|sh)\n(.*?)^```", re.DOTALL | re.MULTILINE)
EXCERPT = re.compile(r"^```(?:py|yml)\n(.*?)^```", re.DOTALL | re.MULTILINE)
GALLERY = (ROOT / "docs" / "gallery.md").read_text()
LESS_WORK = {"2000": "20", "20000": "200"}  # Steps and rows.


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
                if command == "worldgen":
                    assert main([LESS_WORK.get(argument, argument) for argument in arguments]) == 0


@pytest.mark.parametrize("page", [page for page in PAGES if EXCERPT.search(page.read_text())], ids=lambda p: p.name)
def test_excerpts(page):
    files = re.findall(r"\]\(([^)]*examples/[^)]*)\)", page.read_text())
    source = "".join((page.parent / file).read_text() for file in files)
    for excerpt in EXCERPT.findall(page.read_text()):
        assert any(textwrap.indent(excerpt, " " * depth) in source for depth in range(0, 16, 4)), excerpt


@pytest.mark.parametrize("page", [*PAGES, ROOT / "CONTRIBUTING.md", ROOT / "CHANGELOG.md"], ids=lambda page: page.name)
def test_links(page):
    for target, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", page.read_text()):
        file = page.parent / target if target else page
        assert file.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", file.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings], target


@pytest.mark.parametrize(
    "line", re.findall(r"\| `((?:wg|world)\..*?)` \|", (ROOT / "docs" / "recipes.md").read_text() + GALLERY)
)
def test_each_line_for_a_paper_or_a_data_set_gives_rows(line, shapes3d):
    row = eval(line, {"wg": wg, "world": shapes3d, "n": 4})[3]
    assert row.get("image", row.get("observation")).any()


def test_the_gallery_has_every_scene():
    assert [name for name in bundled_names() if f"`{name}`" not in GALLERY and f'"{name}"' not in GALLERY] == []


def test_the_readme_leads_to_every_page():
    readme = (ROOT / "README.md").read_text()
    assert [page.name for page in PAGES[1:] if f"({page.relative_to(ROOT).as_posix()})" not in readme] == []
