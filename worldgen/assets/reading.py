"""From a file, or a folder, to an asset. A file's ending picks its reader."""

import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from ..errors import MissingExtraError, WorldgenError, listing, require_extra
from . import limits, pictures
from .decoded import Asset, Mesh, Picture
from .files import check_file
from .parts import joined

MESH_ENDINGS = (".obj", ".ply", ".stl", ".gltf", ".glb")
_SLOW_BYTES, _SLOW_FACES = 2**24, 500_000  # Each takes a second or more.


def read_asset(path: str | os.PathLike[str]) -> Asset:
    from .collections import arrays, folders

    with naming(path := Path(path)):
        if path.is_dir():
            return folders.read_folder(path)
        if path.suffix.lower() in arrays.ENDINGS:
            check_file(path, limits.SCENE_BYTES)
            return arrays.read_arrays(path)
    return read_file(path)


def read_file(path: Path) -> Mesh | Picture:
    with naming(path):
        check_file(path)
        if (ending := path.suffix.lower()) not in (endings := (*MESH_ENDINGS, *pictures.ENDINGS)):
            raise WorldgenError(f"an asset's name ends in one of {listing((*endings, '.npz', '.npy'))}")
        if (size := path.stat().st_size) > _SLOW_BYTES:
            _announce(f"reading {path.name} ({size / 1e6:,.0f} MB)")
        with np.errstate(all="ignore"):  # What is not finite is dealt with afterwards.
            return _read_mesh(path) if ending in MESH_ENDINGS else pictures.read_picture(path, upright=True)


@contextmanager
def naming(path: Path | str) -> Iterator[None]:
    """Turn whatever goes wrong into an error that names the file."""
    try:
        yield
    except (MissingExtraError, MemoryError):
        raise
    except WorldgenError as error:
        raise WorldgenError(f"cannot read {path}: {error}") from None
    except Exception as error:  # On a damaged file, a parser raises whatever it runs into.
        detail = f"{type(error).__name__}: {error}".splitlines()[0][:200]
        cause = getattr(error, "strerror", None) or f"it is damaged, or is not what its ending says ({detail})"
        raise WorldgenError(f"cannot read {path}: {cause}") from error


def _read_mesh(path: Path) -> Mesh:
    require_extra("trimesh", "meshes", "reading a mesh")
    from . import gltf, obj, ply, stl

    reader = {".obj": obj, ".ply": ply, ".stl": stl, ".gltf": gltf, ".glb": gltf}[path.suffix.lower()]
    parts = reader.read_parts(path)
    if (faces := sum(len(part.faces) for part in parts)) > _SLOW_FACES:
        _announce(f"joining the {faces:,} faces of {path.name}")
    return joined(parts)


def _announce(step: str) -> None:
    logging.getLogger("worldgen").warning("worldgen: %s ...", step)
