"""Write a folder of PNGs, with tables of their variables and texts."""

import re
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from ...errors import WorldgenError, listing
from ..manifest import Manifest
from ..options import ReadRows, WriteOptions
from .encoding import as_npys, as_pngs, by_view, fits_png, is_layer, view_suffixes
from .parts import Batch, write_parts
from .placing import description, exporting, holds_only
from .png_tables import PngTables

FORMAT_VERSION = 1
_TABLE, _RECORDS, _DESCRIPTION = "factors.csv", "metadata.jsonl", "worldgen.json"


def write_pngs(path: Path, manifest: Manifest, read: ReadRows, options: WriteOptions) -> None:
    layers = {key: array for key, array in manifest.arrays.items() if is_layer(array)}
    if not layers:
        raise WorldgenError(
            f"these rows have no image to save as a PNG, only {listing(manifest.arrays)}; use .h5 or .parquet"
        )
    view_shape, digits = manifest.arrays["factors"].view_shape, len(str(manifest.rows - 1))
    suffixes, tables = view_suffixes(view_shape, "_"), PngTables(manifest)

    def encode(rows: range, batch: Batch) -> tuple[str, str]:
        stems, files = [f"{row:0{digits}}{suffix}" for row in rows for suffix in suffixes], {}
        for key, array in layers.items():
            encoded, ending = (as_pngs, "png") if fits_png(array) else (as_npys, "npy")
            names = [f"{key}/{stem}.{ending}" for stem in stems]
            for name, content in zip(names, encoded(by_view(array, batch[key])), strict=True):
                with open(f"{folder}/{name}", "wb") as file:  # noqa: PTH123 (a Path takes as long as a small picture)
                    file.write(content)
            files[key] = np.array(names, object).reshape(len(rows), *view_shape)
        return tables.texts(rows, batch, files)

    def append(_: range, texts: tuple[str, str]) -> None:
        table.write(texts[0])
        records.write(texts[1])

    is_own = partial(holds_only, described_in=_DESCRIPTION, own_files=_own_files)
    with exporting(path, options.overwrite, is_own, is_folder=True) as folder:
        for key in layers:
            (folder / key).mkdir(parents=True)
        with (
            (folder / _TABLE).open("w", newline="", encoding="utf-8") as table,
            (folder / _RECORDS).open("w", newline="", encoding="utf-8") as records,
        ):
            write_parts(manifest, read, options, encode, append)
        fields = {"views": manifest.views, "layers": list(layers), "tables": [_TABLE, _RECORDS]}
        (folder / _DESCRIPTION).write_text(description(FORMAT_VERSION, manifest, **fields))


def _own_files(described: Any) -> Callable[[str], object]:
    pictures = rf"({'|'.join(map(re.escape, described['layers']))})/\d+(_\d+){{0,2}}\.(png|npy)"
    tables = described.get("tables", [_TABLE])  # An export that lists none has one.
    return re.compile("|".join([pictures, *map(re.escape, tables)])).fullmatch
