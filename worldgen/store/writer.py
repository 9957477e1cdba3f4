"""Write a store: the root group, then each shard followed by its record, then the arrays' metadata and completion."""

import json
import os
import threading
from pathlib import Path

import numpy as np

from ..errors import WorldgenError
from ..threads import run_all, thread_count
from .claim import check_destination, claim
from .manifest import ROOT_FILE, Manifest, local_path
from .metadata import metadata_files
from .options import ReadRows, WriteOptions
from .shards import pack


def write_store(path: str | os.PathLike[str], manifest: Manifest, read: ReadRows, options: WriteOptions) -> None:
    overwrite, threads, progress = options.overwrite, thread_count(options.threads), options.progress
    root = local_path(path)
    reporting = threading.Lock()

    def work(shard: int) -> None:
        write_shard(root, manifest, shard, read)
        with reporting:
            progress(len(manifest.rows_of(shard)))

    try:
        check_destination(root, overwrite)
        if Path(path).suffix.lower() != ".zarr":
            raise WorldgenError(f"{os.fspath(path)}: the ending picks the format, and must be .zarr")
        unfinished = metadata_files(manifest, complete=False)[ROOT_FILE]
        with claim(root, overwrite):
            _write_whole(root / ROOT_FILE, unfinished)
            run_all(work, range(manifest.shards), min(threads, manifest.shards))
            files = metadata_files(manifest, complete=True)
            for name in sorted(files, key=lambda name: name == ROOT_FILE):
                _write_whole(root / name, files[name])
    except OSError as error:
        raise WorldgenError(f"cannot write {root}: {error.strerror or error}") from error


def write_shard(root: Path, manifest: Manifest, shard: int, read: ReadRows) -> None:
    """One shard of every array. It counts as written once its record is there."""
    rows = manifest.rows_of(shard)
    entries = {}
    for key, values in read(np.arange(rows.start, rows.stop, dtype=np.int64)).items():
        data, entries[key] = pack(values, manifest.chunk_rows(key), manifest.shard_rows, manifest.arrays[key].large)
        _write_whole(root / manifest.shard_file(key, shard), data)
    record = {"fingerprint": manifest.fingerprint, "shard": shard, "arrays": entries}
    _write_whole(root / manifest.record_file(shard), json.dumps(record).encode())


def _write_whole(file: Path, data: bytes) -> None:
    file.parent.mkdir(parents=True, exist_ok=True)
    partial = file.with_name(f"{file.name}.partial")
    partial.write_bytes(data)
    partial.replace(file)
