"""Put an export in its place when it is complete, and replace only what worldgen wrote."""

import json
import os
import shutil
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from ...errors import WorldgenError
from ...installation import __version__
from .. import atomic
from ..manifest import Manifest
from ..paths import is_litter


@contextmanager
def exporting(target: Path, overwrite: bool, is_own: Callable[[Path], bool], is_folder: bool) -> Iterator[Path]:
    """Give a free path to write to. `is_own` says whether worldgen wrote all that is at a path."""
    try:
        _check_target(target, overwrite, is_own, is_folder)
        target.parent.mkdir(parents=True, exist_ok=True)
        scratch = Path(tempfile.mkdtemp(prefix=f"{target.name[:50]}.partial-", dir=target.parent))
        new, old = scratch / "new", scratch / "old"
        try:
            yield new
            _check_target(target, overwrite, is_own, is_folder)  # Hours may have passed.
            if target.exists():
                shutil.copymode(target, new)
            atomic.replace(new, target, old)
        finally:
            if target.exists() or not old.exists():  # Otherwise `old` could not be put back, and is the only copy.
                shutil.rmtree(scratch, ignore_errors=True)
    except OSError as error:
        raise WorldgenError(f"cannot write {target}: {os.strerror(error.errno) if error.errno else error}") from None


def _check_target(target: Path, overwrite: bool, is_own: Callable[[Path], bool], is_folder: bool) -> None:
    if not target.exists():
        return
    if is_folder and target.is_dir() and all(is_litter(file.name) for file in target.iterdir()):
        return
    if not is_own(target):
        raise WorldgenError(f"{target} exists and holds what worldgen did not write, so it is never overwritten")
    if not overwrite:
        raise WorldgenError(f"{target} already exists; pass --overwrite (overwrite=True) to replace it")


def description(version: int, manifest: Manifest, **fields: Any) -> str:
    """The JSON in which a folder says what it holds. It is written last, so a folder that has it is complete."""
    head = {"format_version": version, "written_by": __version__, "rows": manifest.rows}
    return json.dumps({"worldgen": head | fields | {"origin": manifest.origin}}, indent=1)


def holds_only(folder: Path, described_in: str, own_files: Callable[[Any], Callable[[str], object]]) -> bool:
    """Whether each of a folder's files passes the test that `own_files` makes from its description."""
    try:
        is_own = own_files(json.loads((folder / described_in).read_bytes())["worldgen"])
    except (OSError, ValueError, KeyError, TypeError, RecursionError):
        return False
    names = (file.relative_to(folder).as_posix() for file in folder.rglob("*") if not file.is_dir())
    return all(name == described_in or is_own(name) or is_litter(name) for name in names)
