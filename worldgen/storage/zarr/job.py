"""The work on one store, shard by shard. Any thread or machine may do any shard, any number of times."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from numpy.typing import NDArray

from ...errors import WorldgenError
from ..manifest import Manifest
from ..options import ReadRows
from .folders import Folder
from .layout import ROOT_FILE, SPARE_FILE, chunk_rows, record_file, shard_file
from .metadata import damaged_metadata, metadata_files, with_additions
from .ownership import attempt_of, check_ownership, clear_leftovers
from .records import Fault, faults_in, record_bytes
from .recovery import restore_description
from .shards import pack

_SEARCHED_SHARDS = 64  # For a sound one. They are written roughly in order.


class Job(NamedTuple):
    folder: Folder  # It holds the root group.
    manifest: Manifest  # A resumed store's own, which may have chosen other shards.
    attempt: str | None
    resumed: bool = False

    def check(self) -> None:
        check_ownership(self.folder, self.manifest, self.attempt)

    def check_same_rows(self, read: ReadRows) -> None:
        """Equal descriptions do not prove equal rows: a renderer may have been edited, or another file be copied."""
        folder, manifest = self.folder, self.manifest
        for shard in range(min(manifest.shards, _SEARCHED_SHARDS)):
            is_there = not faults_in(folder, manifest, shard, sizes_only=True)
            if is_there and not self.compare(shard, read(manifest.row_numbers(shard)), "resume"):
                return

    def compare(self, shard: int, batch: Mapping[str, NDArray[Any]], purpose: str) -> list[Fault]:
        """The shard's damage. If what is sound of it differs from a new render, the `purpose` is refused."""
        faults = faults_in(self.folder, self.manifest, shard, expected=batch)
        for fault in faults:
            if fault.differs:
                raise WorldgenError(
                    f"cannot {purpose} {self.folder}, since it would mix two kinds of rows: {fault.text}"
                )
        return faults

    def do(self, shard: int, read: ReadRows) -> tuple[int, int]:
        """The shard's rows, and how many of them were there already."""
        rows = self.manifest.row_numbers(shard)
        # A machine that is pre-empted can lose a file's pages and keep its record, so local files are read whole.
        if self.resumed and not faults_in(self.folder, self.manifest, shard, sizes_only=self.folder.remote):
            return len(rows), len(rows)
        self.write(shard, read(rows))
        return len(rows), 0

    def write(self, shard: int, batch: Mapping[str, NDArray[Any]]) -> None:
        """One shard of every array, then its record."""
        folder, manifest, entries = self.folder, self.manifest, {}
        self.check()
        for key, array in manifest.arrays.items():
            data, entries[key] = pack(batch[key], chunk_rows(manifest, key), manifest.shard_rows, array.large)
            folder.write(shard_file(manifest, key, shard), data, self.check)
        folder.write(record_file(shard), record_bytes(manifest, shard, entries), self.check)

    def finish(self) -> None:
        """The arrays' metadata, and last the root group that says that the store is complete."""
        self.check()
        self.folder.sweep()
        files = metadata_files(self.manifest, complete=True)
        files[ROOT_FILE] = with_additions(self.folder, files[ROOT_FILE])
        for name in damaged_metadata(self.folder, self.manifest) if self.resumed else files:
            self.folder.write(name, files[name], self.check, sync=name in (SPARE_FILE, ROOT_FILE))


def resumed_job(folder: Folder, manifest: Manifest) -> Job:
    restore_description(folder, manifest)
    attempt = attempt_of(folder)
    clear_leftovers(folder, manifest, attempt)
    return Job(folder, manifest, attempt, resumed=True)
