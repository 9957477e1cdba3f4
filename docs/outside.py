"""A hook for MkDocs, which sees only docs/. It adds the README as the home page, and each other file that a page
links to as a page, so that the same links work on the site and among the plain files."""

import posixpath
import re
from pathlib import Path

from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import File, Files

DOCS = Path(__file__).resolve().parent
ROOT = DOCS.parent
LINK = re.compile(r"(?<=\]\()(?!https:)[^)#\s]+")


def address(path: Path) -> str:
    if path.is_relative_to(DOCS):
        return path.relative_to(DOCS).as_posix()
    name = path.relative_to(ROOT).as_posix()
    return "index.md" if name == "README.md" else f"repository/{name.removesuffix('.md')}.md"


def page_of(path: Path, linked: list[Path]) -> str:
    """A file's Markdown on the site. The files that it links to are added to `linked`."""
    text = path.read_text(encoding="utf-8")
    if path.suffix != ".md":
        return f"# {path.relative_to(ROOT).as_posix()}\n\n````{path.suffix[1:]}\n{text}````\n"

    def relinked(match: re.Match[str]) -> str:
        linked.append(target := (path.parent / match[0]).resolve())
        return posixpath.relpath(address(target), posixpath.dirname(address(path)) or ".")

    return LINK.sub(relinked, text)


def on_files(files: Files, config: MkDocsConfig) -> Files:
    waiting = [ROOT / "README.md", *DOCS.rglob("*.md")]
    done = set()
    while waiting:
        path = waiting.pop()
        # MkDocs copies the pictures itself, and reports a link to a file that is missing.
        if path in done or not path.is_file() or (path.is_relative_to(DOCS) and path.suffix != ".md"):
            continue
        done.add(path)
        if plain := files.get_file_from_path(address(path)):
            files.remove(plain)
        files.append(File.generated(config, address(path), content=page_of(path, waiting)))
    return files
