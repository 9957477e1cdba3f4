"""What a store holds: the names of its files, the sizes of its chunks, and the description in its root group."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Any

from ...errors import WorldgenError
from ...version import __version__
from ..manifest import Array, DamagedStoreError, Manifest
from ..paths import SCHEME, AnyPath, cause_of, local_path
from .bucket import Bucket
from .folders import Folder, LocalFolder

FORMAT_VERSION = 1
ROOT_FILE = "zarr.json"
# Inside the folder of an array that every store has, because Zarr readers warn of strangers in a group.
RECORDS = "index/done"
REPLACING = ".replacing"  # Follows a store's name in the name of the folder where its replacement is written.

# Of a small array's chunk. More would slow shuffled reading of large stores, and fewer would slow other Zarr readers.
_BLOCK_ROWS = 128


def folder_at(path: AnyPath) -> Folder:
    if isinstance(path, str) and path.lower().startswith(SCHEME):
        return Bucket(path)
    if isinstance(path, Path) and path.parts[:1] == ("s3:",):
        raise WorldgenError(f"{path}: give a URL as text, since a Path drops one of its slashes")
    return LocalFolder(local_path(path))


def block_rows(manifest: Manifest) -> int:
    return min(_BLOCK_ROWS, manifest.shard_rows)


def chunk_rows(manifest: Manifest, key: str) -> int:
    return 1 if manifest.arrays[key].large else block_rows(manifest)


def chunks_per_shard(manifest: Manifest, key: str) -> int:
    return manifest.shard_rows // chunk_rows(manifest, key)


def shard_file(manifest: Manifest, key: str, shard: int | str) -> str:
    return f"{key}/c/{shard}" + "/0" * len(manifest.arrays[key].shape)


def record_file(shard: int) -> str:
    return f"{RECORDS}/{shard}.json"


def attributes(manifest: Manifest, complete: bool) -> dict[str, Any]:
    header = {"format_version": FORMAT_VERSION, "written_by": __version__, "complete": complete}
    return {"worldgen": header | {"fingerprint": manifest.fingerprint} | asdict(manifest)}


def read_attribute(folder: Folder, *, remains: bool = False) -> dict[str, Any]:
    """The `worldgen` attribute of a store of any version, finished or not. `remains` accepts a half-deleted one."""
    try:
        try:
            attribute = json.loads(folder.read(ROOT_FILE))["attributes"]["worldgen"]
            version = attribute["format_version"]
            if version == FORMAT_VERSION and attribute["complete"] and not remains and not folder.has_folder(RECORDS):
                # xarray, for one, carries attributes over to data that is derived from a store.
                cause = f"it has the description of one, but no {RECORDS}"
                raise DamagedStoreError(f"{folder} is not a worldgen store: {cause}")
            if isinstance(version, int):
                return dict(attribute)
            cause = f"its {ROOT_FILE} is damaged"
        except NotADirectoryError:
            cause = "it is a file"
        except FileNotFoundError:
            cause = f"it has no {ROOT_FILE}" if folder.entries() else "it does not exist, or is empty"
        except (ValueError, KeyError, TypeError, RecursionError):
            cause = f"its {ROOT_FILE} is damaged, or is another program's"
        kind = DamagedStoreError if folder.has_folder(RECORDS) else WorldgenError
    except OSError as error:
        raise WorldgenError(f"cannot read {folder}: {cause_of(error)}") from error
    if isinstance(folder, LocalFolder) and Path(f"{folder}{REPLACING}").is_dir():
        cause += f"; --resume (resume=True) finishes its replacement, which is in {folder}{REPLACING}"
    raise kind(f"{folder} is not a worldgen store: {cause}")


def read_manifest(folder: Folder) -> tuple[Manifest, bool]:
    """The manifest, and whether the store is complete."""
    attribute = read_attribute(folder)
    if attribute["format_version"] != FORMAT_VERSION:
        raise WorldgenError(
            f"{folder} has format version {attribute['format_version']}, and this worldgen reads version"
            f" {FORMAT_VERSION}; upgrade worldgen"
        )
    try:
        arrays = {key: Array(**fields) for key, fields in attribute["arrays"].items()}
        manifest = Manifest(attribute["rows"], arrays, attribute["origin"], attribute["shard_rows"])
        if manifest.fingerprint == attribute["fingerprint"] and all(key.isidentifier() for key in arrays):
            return manifest, attribute["complete"] is True
    except (ValueError, KeyError, TypeError, AttributeError, ArithmeticError):
        pass
    raise DamagedStoreError(f"{folder} is damaged: the description in its {ROOT_FILE} does not match its checksum")
