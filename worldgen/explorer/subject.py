"""The *subject* is the scene or store that the command line named. A request cannot name any other file."""

import argparse
import dataclasses
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple, NoReturn, TypeAlias

from ..errors import WorldgenError, choice
from ..rendering.assets import path_of
from ..spec import sources
from ..spec.assets import read_assets
from ..world import Dataset, World

Pairs: TypeAlias = tuple[tuple[str, str], ...]
Flags: TypeAlias = tuple[str, ...]

_LAST_READ: dict[Path, tuple[dict[Path, str], list[Path]]] = {}  # For a spec: its files' stamps, and its assets.


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise WorldgenError(message)


class Grammar(NamedTuple):
    """The functions of `commands/recipe_flags`. None of those flags names a file."""

    add_arguments: Callable[[argparse.ArgumentParser], None]
    names_recipe: Callable[[argparse.Namespace], bool]
    world_of: Callable[[argparse.Namespace, World], World]
    dataset_of: Callable[[argparse.Namespace, World, int, int], Dataset]

    def parsed(self, flags: Sequence[str]) -> argparse.Namespace:
        self.add_arguments(parser := _Parser(add_help=False, allow_abbrev=False))
        return parser.parse_args(flags)


def flag(name: str, value: str) -> Flags:
    """Spell a flag so that a value that starts with a dash cannot pass for another flag."""
    return (f"--{name}={value}",) if value.startswith("-") else (f"--{name}", value)


def world_flags(options: argparse.Namespace) -> Flags:
    """Each --do, --given and --split that was parsed, as it could be written again."""
    words: Flags = ()
    for name, value in options.recipe_flags:
        if name == "do":
            words += tuple(word for pair in value.items() for word in flag(name, "=".join(pair)))
        elif name in ("given", "split"):
            words += flag(name, value)
    return words


@dataclasses.dataclass(frozen=True)
class Subject:
    grammar: Grammar
    source: str = ""  # Without one, the page picks a bundled scene.
    is_store: bool = False
    parameters: Pairs = ()
    assets: Pairs = ()
    size: tuple[int, int] | None = None
    layers: tuple[str, ...] | None = None
    flags: Flags = ()  # Each --do, --given and --split.
    stamp: str = ""  # It changes with the files, so that nothing is cached for longer than they last.

    def now(self, scene: str = "") -> "Subject":
        """The subject with its files as they stand, or with the bundled scene that the page has picked."""
        if not self.source:
            return dataclasses.replace(self, source=choice("scene", scene, sources.bundled_names()))
        if scene:
            raise WorldgenError("this explorer shows what its command named; to pick scenes, start it without one")
        return dataclasses.replace(self, stamp=self.current_stamp())

    @property
    def spec_file(self) -> Path | None:
        is_file = self.source and not self.is_store and self.source not in sources.bundled_names()
        return Path(self.source) if is_file else None

    def current_stamp(self) -> str:
        files = [Path(path) for _, path in self.assets]
        if spec := self.spec_file:
            files += _files_behind(spec)
        elif self.is_store:
            files.append(Path(self.source))
        return " ".join(map(_stamp_of, files))


def _stamp_of(file: Path) -> str:
    try:
        status = file.stat()
    except (OSError, ValueError):
        return "missing"
    return f"{status.st_ino}:{status.st_size}:{status.st_mtime_ns}"


def _files_behind(spec: Path) -> list[Path]:
    """The spec's file, its parents and their assets. The specs are read again only when one of them has changed."""
    stamps, assets = _LAST_READ.get(spec, ({}, []))
    if not stamps or any(_stamp_of(file) != stamp for file, stamp in stamps.items()):
        stamps, assets = {file: _stamp_of(file) for file in sources.files_of(spec)}, []
        with suppress(WorldgenError):  # Loading the scene will report it.
            section = sources.read(spec).get("assets")
            assets = [path_of(node) for node in read_assets(section).values()] if section else []
        _LAST_READ[spec] = stamps, assets
    return [*stamps, *assets]
