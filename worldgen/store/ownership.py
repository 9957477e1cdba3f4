"""Which files are a store's own, and which writer's store it is."""

import itertools
import json
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from ..errors import WorldgenError, listing
from .folders import Folder, LocalFolder, is_scratch
from .manifest import RECORDS, ROOT_FILE, Manifest, read_attribute
from .metadata import metadata_files

_DESKTOP_FILES = {".DS_Store", "Thumbs.db", "desktop.ini"}
# In the attribute of a store that is overwritten in place, until the old files are gone: the old arrays' keys.
_LEFTOVERS = "leftovers"


def is_blank(folder: Folder) -> bool:
    """Whether there is nothing, or no more than a writer leaves if it is killed before its first file."""
    return all(is_scratch(name) or name in _DESKTOP_FILES for name in folder.entries())


def check_ownership(folder: Folder, manifest: Manifest) -> None:
    """Writers of the same rows write the same files, so they share a store. Any other has to stop."""
    with suppress(FileNotFoundError):
        if manifest.fingerprint.encode() in folder.read(ROOT_FILE):
            return
    raise WorldgenError(f"another process has replaced or removed {folder} while it was being written")


def begin(folder: Folder, manifest: Manifest) -> None:
    """Make a blank folder an unfinished store."""

    def check() -> None:
        with suppress(FileNotFoundError):
            if manifest.fingerprint.encode() not in folder.read(ROOT_FILE):
                raise WorldgenError(f"another process is writing {folder}")

    folder.write(ROOT_FILE, metadata_files(manifest, complete=False)[ROOT_FILE], check, sync=True)


def _keys(attribute: dict[str, Any]) -> list[str]:
    return [*attribute.get("arrays", ()), *attribute.get(_LEFTOVERS, ())]


def _own_files(folder: Folder, keys: list[str], strangers: list[str]) -> Iterator[str]:
    """All but the root group. The other files are added to `strangers`."""
    arrays = "|".join(map(re.escape, keys))
    own = re.compile(rf"(zarr\.json|({arrays})/(zarr\.json|c(/\d+)+)|{RECORDS}/\d+\.json)(\.partial)?")
    for name in folder.files():
        if not (own.fullmatch(name) or is_scratch(name) or name.rpartition("/")[2] in _DESKTOP_FILES):
            strangers.append(name)
        elif name != ROOT_FILE:
            yield name


def _refuse(folder: Folder, strangers: list[str]) -> None:
    if strangers:
        names = listing(sorted(strangers))
        raise WorldgenError(f"{folder} holds files that are not part of the store; move them first: {names}")


def check_no_strangers(folder: Folder) -> None:
    strangers: list[str] = []
    for _ in _own_files(folder, _keys(read_attribute(folder)), strangers):
        pass
    _refuse(folder, strangers)


def empty(folder: Folder) -> None:
    """Delete a store's files and no others. The root group goes last, so that it can be done again after a kill."""
    strangers: list[str] = []
    keys = _keys(read_attribute(folder, remains=True)) if ROOT_FILE in folder.entries() else []
    folder.delete(_own_files(folder, keys, strangers))
    if isinstance(folder, LocalFolder):
        folder.prune()
    _refuse(folder, strangers)
    folder.delete([ROOT_FILE])


def take_over(folder: Folder, manifest: Manifest) -> None:
    """Overwrite a store where there are no renames. From the new root group on, the old store's writer stops."""
    keys = _keys(read_attribute(folder))
    folder.delete(f"{key}/{ROOT_FILE}" for key in keys)  # Or other readers would take what is deleted for zeros.
    root = json.loads(metadata_files(manifest, complete=False)[ROOT_FILE])
    root["attributes"]["worldgen"][_LEFTOVERS] = keys
    folder.write(ROOT_FILE, json.dumps(root).encode(), lambda: None, sync=True)
    clear_leftovers(folder, manifest)


def clear_leftovers(folder: Folder, manifest: Manifest) -> None:
    """Finish a `take_over`, if one is under way."""
    attribute = read_attribute(folder)
    if _LEFTOVERS not in attribute:
        return
    names = _own_files(folder, _keys(attribute), [])
    while page := list(itertools.islice(names, 1000)):
        check_ownership(folder, manifest)
        if _LEFTOVERS not in read_attribute(folder):  # Another writer got through first, and these may be its files.
            return
        folder.delete(page)
    root = metadata_files(manifest, complete=False)[ROOT_FILE]
    folder.write(ROOT_FILE, root, lambda: check_ownership(folder, manifest), sync=True)
