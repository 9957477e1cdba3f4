"""A folder as a collection. A member's class is the folder that it lies in, directly under the top one."""

import hashlib
import itertools
import os
import zlib
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

from tqdm import tqdm

from ...errors import WorldgenError, listing, warn
from ...threads import run_all, thread_count
from .. import limits, pictures, reading
from ..decoded import Collection, Mesh, Picture
from ..files import check_file
from ..packing import digest
from .members import PARTS, Members, class_fields, collection_of, natural_order

_SHARED_ENDINGS = (".mtl", ".bin", *pictures.ENDINGS)  # Of the files that a mesh may refer to.
_UNREAD_ENDINGS = (".avif", ".heic", ".heif", ".jxl", ".jfif", ".jpe", ".jp2", ".svg", ".exr", ".dcm", ".off", ".fbx")


class _Files(Members):
    """Members that stay on the disk. One that has changed since the scene was loaded is refused."""

    def __init__(self, root: Path, names: Sequence[str], checksums: Sequence[int], are_meshes: bool) -> None:
        super().__init__(len(names))
        self._root, self._names, self._checksums, self._are_meshes = root, names, checksums, are_meshes

    def _content(self, index: int) -> bytes:
        with reading.naming(path := self._root / self._names[index]):
            check_file(path)
            if zlib.crc32(content := path.read_bytes()) != self._checksums[index]:
                raise WorldgenError("it has changed since the scene was loaded; load the scene again")
        return content

    def decoded(self, index: int) -> Picture | Mesh:
        content = self._content(index)
        if self._are_meshes:
            return reading.read_file(self._root / self._names[index])
        return pictures.read_picture(content, upright=True)

    def encoded(self, index: int) -> bytes | None:
        return None if self._are_meshes else self._content(index)


def read_folder(root: Path) -> Collection:
    """One with any mesh is a collection of meshes, whose pictures are their textures."""
    root, files = root.absolute(), list(itertools.islice(_files_under(root, "", ()), limits.FOLDER_FILES + 1))
    limits.at_most(limits.FOLDER_FILES, len(files), "files")
    meshes = _ending_in(files, reading.MESH_ENDINGS)
    if not (names := meshes or _ending_in(files, pictures.ENDINGS)):
        endings = listing((*pictures.ENDINGS, *reading.MESH_ENDINGS))
        raise WorldgenError(f"no picture or mesh lies in or under this folder; their names end in {endings}")
    limits.at_most(limits.MEMBERS, len(names), "meshes" if meshes else "pictures")
    if unread := _ending_in(files, _UNREAD_ENDINGS):
        warn(f"{root} is read without {len(unread):,} of its files, such as {unread[0]}, whose format is not supported")
    members, fields = _read_meshes(root, names, files) if meshes else _read_pictures(root, names)
    return collection_of(Mesh if meshes else Picture, members, names=tuple(names), **fields, **_sorted_into(names))


def _files_under(folder: Path, prefix: str, above: tuple[Path, ...]) -> Iterator[str]:
    """A folder's own files come first. Hidden ones are left out: macOS puts a `._3.png` beside `3.png`."""
    if (real := folder.resolve()) in above:  # A link to a folder further up.
        return
    with os.scandir(folder) as found:
        entries = {each.name: each.is_dir() for each in found if each.name[0] != "." and each.name != "__MACOSX"}
    for name in sorted(entries, key=lambda name: (entries[name], natural_order(name))):
        if entries[name]:
            yield from _files_under(folder / name, f"{prefix}{name}/", (*above, real))
        else:
            yield prefix + name


def _ending_in(names: Sequence[str], endings: tuple[str, ...]) -> list[str]:
    return [name for name in names if name.lower().endswith(endings)]


def _sorted_into(names: Sequence[str]) -> dict[str, Any]:
    """The members' classes and parts. `train/cat/1.jpg` and `cat/train/1.jpg` mean the same."""
    folders = [name.split("/")[:-1] for name in names]
    fields = {}
    for depth in 0, 1:
        held_out = [PARTS.get(own[depth].lower()) if len(own) > depth else None for own in folders]
        has_both = True in held_out and False in held_out
        is_wrapper = None not in held_out and all(own[1:] for own in folders)  # Such as `train` alone.
        if (has_both or is_wrapper) if depth == 0 else (has_both and None not in held_out):
            fields = {"held_out": tuple(map(bool, held_out))} if has_both else {}
            for own, held in zip(folders, held_out, strict=True):
                if held is not None:
                    del own[depth]
            break
    return fields | class_fields([own[0] if own else None for own in folders])


def _each_file(root: Path, names: Sequence[str], take: Callable[[int, bytes], None]) -> None:
    """Call `take(index, content)` on the threads. One error names all the files that cannot be read."""
    problems: dict[int, WorldgenError] = {}

    def work(indices: range) -> None:
        for index in indices:
            try:
                with reading.naming(names[index]):
                    check_file(path := root / names[index])
                    take(index, path.read_bytes())
            except WorldgenError as error:
                problems[index] = error
        bar.update(len(indices))

    with tqdm(desc=f"Reading {root.name}", total=len(names), unit="file", delay=2.0, leave=False, disable=None) as bar:
        # Small files cost mostly Python's own time, which threads cannot share.
        is_small = (first := root / names[0]).is_file() and first.stat().st_size < 2**12
        jobs = [range(len(names))[start : start + 64] for start in range(0, len(names), 64)]
        run_all(work, jobs, 1 if is_small else min(thread_count(None), len(jobs), 8))
    if problems:
        first_bad, *others = sorted(problems)
        also = f". Nor can these be read: {listing(names[index] for index in others)}" if others else ""
        raise WorldgenError(f"{problems[first_bad]}{also}")


def _read_pictures(root: Path, names: Sequence[str]) -> tuple[Sequence[Picture | Mesh], dict[str, Any]]:
    """Decode each picture once, to check it and to find its copies. They are kept only if all of them fit."""
    hashes, areas, checksums = [""] * len(names), [0] * len(names), [0] * len(names)
    kept: dict[int, Picture] = {}
    pixels = 0

    def take(index: int, content: bytes) -> None:
        nonlocal pixels
        picture = pictures.read_picture(content, upright=True)
        hashes[index], areas[index], checksums[index] = digest(picture), picture.pixels.size // 4, zlib.crc32(content)
        pixels += areas[index]
        if pixels <= limits.KEPT_PIXELS:
            kept[index] = picture
        else:
            kept.clear()

    _each_file(root, names, take)
    fields = {"hashes": tuple(hashes), "areas": tuple(areas)}
    if len(kept) < len(names):
        return _Files(root, names, checksums, False), fields
    return tuple(kept[index] for index in range(len(names))), fields


def _read_meshes(root: Path, names: Sequence[str], files: Sequence[str]) -> tuple[Members, dict[str, Any]]:
    """Only hash the files. A mesh is parsed when a row first shows it."""
    every = [*names, *_ending_in(files, _SHARED_ENDINGS)]
    hashes, checksums = [""] * len(every), [0] * len(every)

    def take(index: int, content: bytes) -> None:
        hashes[index], checksums[index] = hashlib.sha256(content).hexdigest(), zlib.crc32(content)

    _each_file(root, names, take)
    for index in range(len(names), len(every)):  # An empty or missing one is for the mesh's reader to judge.
        take(index, path.read_bytes() if (path := root / every[index]).is_file() else b"")
    shared = ascii(list(zip(every, hashes, strict=True))[len(names) :])
    fields = {"hashes": tuple(hashes[: len(names)]), "shared_hash": hashlib.sha256(shared.encode()).hexdigest()}
    return _Files(root, names, checksums, True), fields
