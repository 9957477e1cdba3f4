"""What live and stored rows have in common."""

from typing import Protocol

from ..causal.mechanisms import Rows
from ..engine import Batch, Engine
from ..storage.manifest import Manifest
from ..storage.options import WriteOptions
from ..storage.paths import AnyPath


class RowSource(Protocol):
    """A source can be pickled. The rows that it is asked for exist, and may repeat."""

    manifest: Manifest

    def engine(self) -> Engine:
        """Give the engine of the world that the rows come from."""

    def read(self, rows: Rows) -> Batch: ...

    def read_some(self, rows: Rows, keys: frozenset[str]) -> Batch:
        """A batch with those of the keys that the source has, and any others that come at no great cost."""

    def describe(self, rows: Rows) -> Batch:
        """A batch without the keys that the renderer fills."""

    def packed_asset(self, digest: str) -> bytes:
        """One that the origin names."""

    def save(self, path: AnyPath, options: WriteOptions) -> None: ...
