"""An asset's file, and the files that it refers to, which lie in or under its folder, or are pictures beside that."""

import codecs
import logging
import re
from collections.abc import Iterator
from pathlib import Path, PureWindowsPath
from typing import IO

from ..errors import WorldgenError, quoted
from . import limits, pictures

_BLOCK = 2**22


def check_file(path: Path, most: int | None = None) -> None:
    if not path.is_file():
        raise WorldgenError("it is not a file" if path.exists() else "there is no such file")
    if not (size := path.stat().st_size):
        raise WorldgenError("the file is empty")
    limits.at_most(most or limits.FILE_BYTES, size, "bytes")


def open_text(path: Path) -> IO[str]:
    """Open text with any line ends and byte order mark. Bytes that are not UTF-8 are kept as in file names."""
    with path.open("rb") as file:
        wide = file.read(2) in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
    return path.open(encoding="utf-16" if wide else "utf-8-sig", errors="surrogateescape")


def blocks_of(path: Path) -> Iterator[str]:
    """A text file in pieces, to count things in without holding it all."""
    with open_text(path) as file:
        while block := file.read(_BLOCK):
            yield block


def statements(path: Path) -> Iterator[list[str]]:
    """The words of each line of an OBJ or MTL file, without comments. A backslash continues a line."""
    with open_text(path) as file:
        for line in file:
            while line.endswith("\\\n") and "#" not in line:
                line = f"{line[:-2]} {file.readline()}"
            if words := (re.split(r"(?<!\S)#", line)[0] if "#" in line else line).split():
                yield words


def referred_to(asset: Path, name: str, beside: Path | None = None, *, is_picture: bool = False) -> Path | None:
    """The file that `asset` names, or that its file `beside` names. None if there is none."""
    folder, written = asset.parent.resolve(), PureWindowsPath(name.strip('"'))  # Either kind of slash separates.
    if re.match(r"(?!file:)\w\w+://", name, re.IGNORECASE):
        raise WorldgenError(f"it refers to the address {quoted(name)}, and an asset is never read from the network")
    start = beside.parent if beside else folder
    if written.anchor or name.startswith("file:"):  # A path on its author's machine. The file usually comes along.
        candidates = [Path(written.as_posix()), _in_any_case(start, (written.name,))]
        inside = [path for path in candidates if path.resolve().is_relative_to(folder) and path.is_file()]
        if written.anchor and not any(path.exists() for path in candidates):
            return None
        found = inside[0].resolve() if inside else None
    else:
        found = _in_any_case(start, written.parts).resolve()
    if found is None or not (found.is_relative_to(folder) or (is_picture and _is_picture_beside(folder, found))):
        where = "in the mesh's folder or in a folder next to that" if is_picture else "in the mesh's folder"
        advice = f"put the file {where}, and change the path in {(beside or asset).name} to match"
        raise WorldgenError(f"it refers to {quoted(name)}, which is outside its folder; {advice}")
    if not found.is_file():
        return None
    limits.at_most(limits.FILE_BYTES, found.stat().st_size, f"bytes in {quoted(name)}")
    return found


def _is_picture_beside(folder: Path, path: Path) -> bool:
    """Whether it lies directly in a folder next to this one, as in ShapeNet. Any deeper could be the whole disk."""
    is_next = path.parent.parent == folder.parent and path.parent.name[:1] not in ("", ".")
    return is_next and path.suffix.lower() in pictures.ENDINGS


def optional(asset: Path, name: str, *, is_picture: bool = False) -> Path | None:
    """Find a material or a texture, or warn of its lack. Copies of a mesh often lack them, and it draws without."""
    if (found := referred_to(asset, name, is_picture=is_picture)) is None:
        read_without(asset, f"{name!r}, which is missing")
    return found


def read_without(asset: Path, what: str) -> None:
    logging.getLogger("worldgen").warning("worldgen: %s is read without %s", asset, what)


def _in_any_case(path: Path, parts: tuple[str, ...]) -> Path:
    """Follow a path's parts in any case, since files from Windows or macOS may spell a name in another."""
    for part in parts:
        if path.is_dir() and not (path / part).exists():
            part = min((each.name for each in path.iterdir() if each.name.lower() == part.lower()), default=part)
        path /= part
    return path
