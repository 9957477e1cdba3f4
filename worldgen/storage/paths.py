"""Check the paths that users give."""

import os
import re
from pathlib import Path, PurePath
from typing import TypeAlias

from ..errors import WorldgenError, quoted

AnyPath: TypeAlias = str | os.PathLike[str]

SCHEME = "s3://"
_LITTER = re.compile(
    r"""(.*/)?(
        \._[^/]* | \.DS_Store | \.localized | Icon\r | (__MACOSX|\.AppleDouble)(/.*)?  # macOS
        | (eh)?[Tt]humbs\.db | [Dd]esktop\.ini | [^/]*:Zone\.Identifier  # Windows
        | \.directory | @eaDir(/.*)? | \.nfs[0-9a-f]{16,}  # KDE, Synology and NFS
    )""",
    re.VERBOSE,
)


def is_litter(name: str) -> bool:
    """Whether a file, given by its path within a folder, is one that file managers and file systems leave anywhere."""
    return bool(_LITTER.fullmatch(name))


def ending_of(path: AnyPath) -> str:
    try:
        return PurePath(path).suffix.lower()
    except TypeError:
        raise WorldgenError(f"expected a path, not {quoted(path)}") from None


def local_path(path: AnyPath) -> Path:
    if not isinstance(path, str | os.PathLike):
        raise WorldgenError(f"expected a path, not {quoted(path)}")
    if "://" in os.fspath(path):
        raise WorldgenError(f"{os.fspath(path)}: this must be on a file system; URLs are for Zarr stores at {SCHEME}")
    try:
        return Path(path).expanduser().resolve()
    except (OSError, ValueError, RuntimeError) as error:
        raise WorldgenError(f"cannot use the path {quoted(os.fspath(path))}: {error}") from None


def file_system_path(path: AnyPath) -> Path:
    """Check the path of an HDF5 file or another export, which cannot be at a URL."""
    if "://" in os.fspath(path):
        raise WorldgenError(f"{os.fspath(path)}: only a .zarr store can be at a URL")
    return local_path(path)


def cause_of(error: OSError) -> str:
    return error.strerror or str(error)
