"""Write a folder of *shards*: numbered files of one format, each with a run of the rows."""

import os
import re
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import IO, Any, TypeAlias

from ..manifest import Manifest
from ..options import ReadRows, WriteOptions
from . import SHARD_DESCRIPTION
from .parts import Batch, Part, rows_within, write_parts
from .placing import description, exporting, holds_only

# Starts a shard in an open file, from its first part, and gives the function that adds a part.
Opener: TypeAlias = Callable[[IO[bytes], Part], AbstractContextManager[Callable[[Part], object]]]

# Both are powers of two and larger than a part's, so that no part spans two shards.
_MOST_ROWS = 2**14
_MOST_BYTES = 2**30  # Before compression.


def write_shards(
    path: Path,
    manifest: Manifest,
    read: ReadRows,
    options: WriteOptions,
    version: int,
    encode: Callable[[range, Batch], Part],
    opener: Opener[Part],
) -> None:
    """Write shards with the folder's own ending. Their names hold their count, so that a missing one shows."""
    length, ending = min(_MOST_ROWS, rows_within(_MOST_BYTES, manifest)), path.suffix.lower()
    count = -(-manifest.rows // length)
    digits = max(5, len(str(count)))
    add: Callable[[Part], object]

    def append(rows: range, part: Part) -> None:
        nonlocal add
        if rows.start % length == 0:
            shard.close()
            name = f"part-{rows.start // length:0{digits}}-of-{count:0{digits}}{ending}"
            add = shard.enter_context(opener(shard.enter_context(_durable(folder / name)), part))
        add(part)

    def own_files(described: Any) -> Callable[[str], object]:
        return re.compile(rf"part-\d+-of-0*{int(described['shards'])}{re.escape(ending)}").fullmatch

    is_own = partial(holds_only, described_in=SHARD_DESCRIPTION, own_files=own_files)
    with exporting(path, options.overwrite, is_own, is_folder=True) as folder:
        folder.mkdir()
        with ExitStack() as shard:
            write_parts(manifest, read, options, encode, append)
        arrays = {key: asdict(array) for key, array in manifest.arrays.items()}
        with _durable(folder / SHARD_DESCRIPTION) as file:
            file.write(description(version, manifest, shards=count, shard_rows=length, arrays=arrays).encode())


@contextmanager
def _durable(path: Path) -> Iterator[IO[bytes]]:
    """A new file that is on the disk when it closes, so that a power cut leaves no whole folder of empty files."""
    with path.open("wb") as file:
        yield file
        file.flush()
        os.fsync(file.fileno())
