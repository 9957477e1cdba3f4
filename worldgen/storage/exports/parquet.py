"""Write Parquet shards, with the features from which Hugging Face's `datasets` knows which columns are pictures."""

import itertools
import json
import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from numpy.typing import NDArray

from ..manifest import Array, Manifest
from ..options import ReadRows, WriteOptions
from .columns import Tabulator, joined
from .encoding import as_pngs, by_view, fits_png
from .parts import Batch
from .shards import write_shards

FORMAT_VERSION = 1


def write_parquet(path: Path, manifest: Manifest, read: ReadRows, options: WriteOptions) -> None:
    tabulator = Tabulator(manifest)

    def encode(rows: range, batch: Batch) -> Any:
        own = {key: _layer(manifest.arrays[key], batch[key]) for key in tabulator.layers}
        declared, others = (
            {name: _column(values) for name, values in columns.items()}
            for columns in (tabulator.declared(batch), tabulator.others(batch))
        )
        return pa.table(joined(own | {"index": _column(np.arange(rows.start, rows.stop))}, declared, others))

    write_shards(path, manifest, read, options, FORMAT_VERSION, encode, _shard)


def _layer(array: Array, values: NDArray[Any]) -> Any:
    if not fits_png(array):
        return _column(values)
    files = _strings(pa.binary(), as_pngs(by_view(array, values)))
    pictures = pa.StructArray.from_arrays([files, pa.nulls(len(files), pa.string())], ["bytes", "path"])
    return _nested(pictures, [len(values), *array.view_shape])


def _column(values: NDArray[Any]) -> Any:
    """Arrays are made from buffers, since `pa.array` imports pandas, which takes longer than a small export."""
    flat = np.asarray(values).ravel()
    if flat.dtype == object:
        return _nested(_strings(pa.string(), list(map(str.encode, flat))), values.shape)
    known = _bits(~np.ma.getmaskarray(values)) if np.ma.is_masked(values) else None
    buffers = [known, _bits(flat) if flat.dtype == bool else pa.py_buffer(flat)]
    return _nested(pa.Array.from_buffers(pa.from_numpy_dtype(flat.dtype), len(flat), buffers), values.shape)


def _bits(flags: NDArray[np.bool_]) -> Any:
    return pa.py_buffer(np.packbits(flags, bitorder="little"))


def _strings(kind: Any, contents: list[bytes]) -> Any:
    offsets = np.array([0, *itertools.accumulate(map(len, contents))], np.int32)
    return pa.Array.from_buffers(kind, len(contents), [None, pa.py_buffer(offsets), pa.py_buffer(b"".join(contents))])


def _nested(flat: Any, shape: Sequence[int]) -> Any:
    """Lists of lists, with an entry for each row."""
    for axis in range(len(shape) - 1, 0, -1):
        offsets = np.arange(math.prod(shape[:axis]) + 1, dtype=np.int32) * shape[axis]
        flat = pa.ListArray.from_arrays(_column(offsets), flat)
    return flat


def _feature(kind: Any) -> dict[str, Any]:
    if pa.types.is_list(kind):  # Since version 4 it is called List, but every version reads this name.
        return {"feature": _feature(kind.value_type), "_type": "Sequence"}
    if pa.types.is_struct(kind):
        return {"_type": "Image"}
    return {"dtype": f"float{kind.bit_width}" if pa.types.is_floating(kind) else str(kind), "_type": "Value"}


@contextmanager
def _shard(file: IO[bytes], first: Any) -> Iterator[Callable[[Any], object]]:
    """Each part is a row group."""
    features = {field.name: _feature(field.type) for field in first.schema}
    schema = first.schema.with_metadata({"huggingface": json.dumps({"info": {"features": features}})})
    plain = [field.name for field in schema if not pa.types.is_nested(field.type)]
    writer = pq.ParquetWriter(file, schema, compression="zstd", use_dictionary=False, write_statistics=plain)
    try:
        yield writer.write_table
    except BaseException:
        with suppress(OSError, pa.ArrowException):  # Closing fails too on a full disk, and would hide the first error.
            writer.close()
        raise
    writer.close()
