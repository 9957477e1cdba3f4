"""Find the spec that a bundled name, a path or a mapping stands for, and the specs that it extends."""

import os
from collections.abc import Mapping
from contextlib import suppress
from importlib import resources
from pathlib import Path
from typing import Any, TypeAlias

from ..errors import WorldgenError, quoted, unknown
from . import limits
from .merging import merged
from .nodes import Node, Tally, from_python
from .scene import check_version
from .yaml_reader import from_yaml

Source: TypeAlias = str | os.PathLike[str] | Mapping[str, Any]


def bundled_names() -> list[str]:
    files = resources.files("worldgen.scenes").iterdir()
    return sorted(file.name.removesuffix(".yaml") for file in files if file.name.endswith(".yaml"))


def bundled_with(section: str) -> list[str]:
    """The bundled scenes whose own files have this section. It is found in the text, since parsing them all is slow."""
    return [name for name in bundled_names() if f"\n{section}:".encode() in _bundled_file(name).read_bytes()]


def bundled_summary(name: str) -> str:
    """What a bundled scene is, from the comment in its first line."""
    return _bundled_file(name).read_text(encoding="utf-8").partition("\n")[0].removeprefix("# ")


def read(source: Source, parameters: Any = None) -> Node:
    """Read a spec, write out its repeats, and merge it with its parents. A stored spec never comes this way."""
    tally = Tally()
    return merged(_lineage(source, tally, []), parameters, tally)


def files_of(source: Source) -> list[Path]:
    """The files of a spec and of its parents, up to the first that is missing or cannot be read."""
    files: list[Path] = []
    with suppress(WorldgenError):
        _lineage(source, Tally(), files)
    return files


def _lineage(source: Source, tally: Tally, files: list[Path]) -> list[Node]:
    """The spec as written, then its parent, and so on. Each file is added to `files` before it is read."""
    if isinstance(source, Mapping):
        specs = [from_python(source, "<spec>", tally)]
    elif isinstance(source, str | os.PathLike):
        name = os.fspath(source)
        files.append(_bundled_file(name) if source in bundled_names() else Path(os.path.expanduser(name)))  # noqa: PTH111
        title = f"{name}.yaml" if source in bundled_names() else name
        specs = [from_yaml(_bytes_of(files[-1], name), title, tally)]
    else:
        raise WorldgenError(f"a scene is a bundled name, a path or a mapping, not {quoted(source)}")
    while (link := specs[-1].get("extends")) and not link.is_empty:
        check_version(specs[-1])
        name = link.line_of_text()
        if len(specs) > limits.PARENTS:
            raise link.error(f"a chain of 'extends' has at most {limits.PARENTS} parents")
        if "://" in name:
            raise link.error("a parent is a bundled scene or a local file, and is never read from the network")
        folder = files[-1].parent if files else Path()
        files.append(file := _bundled_file(name) if name in bundled_names() else folder / os.path.expanduser(name))  # noqa: PTH111
        try:
            data = _bytes_of(file, name, is_parent=True)
        except WorldgenError as error:
            raise link.error(str(error)) from None
        if any(map(file.samefile, files[:-1])):
            raise link.error(f"the scenes extend each other in a cycle: {' -> '.join(map(str, files))}")
        specs.append(from_yaml(data, str(file), tally))
        if specs[-1].get("worldgen") is None:  # Nothing of a file that is no spec is quoted in an error.
            raise link.error(f"{str(file)!r} is not a scene: it has no key 'worldgen'")
        check_version(specs[-1])
    return specs


def _bundled_file(name: str) -> Path:
    return Path(str(resources.files("worldgen.scenes") / f"{name}.yaml"))


def _bytes_of(file: Path, name: str, is_parent: bool = False) -> bytes:
    """Read the file that `name` stands for. A parent may not be a pipe or a device, which could block for ever."""
    try:
        if is_parent and file.exists() and not file.is_file():
            raise OSError(None, "it is not a regular file")
        with file.open("rb") as opened:
            return opened.read(limits.FILE_BYTES + 1)
    except (OSError, ValueError) as error:
        if isinstance(error, FileNotFoundError) and name == Path(name).stem:
            hint = "; a file is named with its ending, such as .yaml" if is_parent else ""
            raise WorldgenError(unknown("scene", name, bundled_names()) + hint) from None
        problem = f"cannot read the scene {str(file) if is_parent else name!r}: {getattr(error, 'strerror', error)}"
        if (stem := name.removesuffix(".yaml")) in bundled_names():
            problem += f"; the bundled scene is {stem!r}, without an ending"
        raise WorldgenError(problem) from None
