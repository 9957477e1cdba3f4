"""Write WebDataset's shards: tar files in which a row's files lie side by side, and start with its number."""

import json
import tarfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

import numpy as np

from ...errors import WorldgenError
from ..manifest import Manifest
from ..options import ReadRows, WriteOptions
from .columns import Tabulator, joined, records
from .encoding import as_npys, as_pngs, by_view, fits_png, view_suffixes
from .parts import Batch
from .shards import write_shards

FORMAT_VERSION = 1


def write_tars(path: Path, manifest: Manifest, read: ReadRows, options: WriteOptions) -> None:
    tabulator, arrays, digits = Tabulator(manifest), manifest.arrays, len(str(manifest.rows - 1))
    suffixes = view_suffixes(arrays["factors"].view_shape, ".")
    pictures = [key for key in tabulator.layers if fits_png(arrays[key])]
    # JSON would lose the type, NaN and the infinities of a renderer's floats.
    floats = [
        key for key in tabulator.other_keys if key not in manifest.describing_keys and "float" in arrays[key].dtype
    ]
    npys = [*(key for key in tabulator.layers if key not in pictures), *floats]
    for names in pictures, npys, tabulator.texts:
        _check_case(names)

    def encode(rows: range, batch: Batch) -> bytes:
        declared = tabulator.declared(batch)
        by_suffix = {f"{key}{{}}.png": as_pngs(by_view(arrays[key], batch[key])) for key in pictures}
        by_suffix |= {f"{name}{{}}.txt": [text.encode() for text in declared[name].flat] for name in tabulator.texts}
        files = {
            name.format(suffix): contents[view :: len(suffixes)]
            for name, contents in by_suffix.items()
            for view, suffix in enumerate(suffixes)
        }
        files |= {f"{key}.npy": as_npys(batch[key]) for key in npys}
        columns = joined({"index": np.array(rows)}, declared, tabulator.others(batch, floats))
        files["json"] = [json.dumps(record, separators=(",", ":")).encode() for record in records(columns)]
        blocks: list[bytes] = []
        for row, contents in zip(rows, zip(*files.values(), strict=True), strict=True):
            for name, content in zip(files, contents, strict=True):
                member = tarfile.TarInfo(f"{row:0{digits}}.{name}")
                member.size = len(content)
                blocks += member.tobuf(encoding="utf-8"), content, bytes(-len(content) % tarfile.BLOCKSIZE)
        return b"".join(blocks)

    write_shards(path, manifest, read, options, FORMAT_VERSION, encode, _archive)


def _check_case(names: list[str]) -> None:
    seen: dict[str, str] = {}
    for name in names:
        if (other := seen.setdefault(name.lower(), name)) != name:
            raise WorldgenError(f"WebDataset ignores case, so it cannot tell {other!r} from {name!r}; rename one")


@contextmanager
def _archive(file: IO[bytes], first: bytes) -> Iterator[Callable[[bytes], object]]:
    """Parts are whole members, so an archive is its parts and then the blocks of zeros that end it."""
    yield file.write
    file.write(bytes(2 * tarfile.BLOCKSIZE))
    file.write(bytes(-file.tell() % tarfile.RECORDSIZE))
