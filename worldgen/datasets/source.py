"""What live and stored rows have in common."""

from typing import Protocol

from ..causal.mechanisms import Rows
from ..engine import Batch, Engine
from ..storage.manifest import Manifest
from ..storage.options import WriteOptions
from ..storage.paths import AnyPath


class RowSource(Protocol):
    """Numbered rows, live or stored, which can be pickled. Those that are asked for exist, and may repeat."""

    manifest: Manifest
    light_keys: list[str]  # Those that can be read without the memory or the time that pixels take.

    def engine(self) -> Engine:
        """Give the engine of the world that the rows come from."""

    def read(self, rows: Rows) -> Batch: ...

    def read_some(self, rows: Rows, keys: frozenset[str]) -> Batch:
        """A batch with those of the keys that the source has, and any others that come at no great cost."""

    def describe(self, rows: Rows) -> Batch:
        """A batch without the keys that the renderer fills."""

    def packed_asset(self, digest: str) -> bytes:
        """Give an asset that the origin names, packed."""

    def save(self, path: AnyPath, options: WriteOptions) -> None: ...
