"""The two tables of a folder of PNGs: a CSV with a line for each picture, and JSON Lines with one for each row."""

import csv
import itertools
import json
import math
import re
from types import SimpleNamespace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..manifest import Manifest
from .columns import CAUSAL_KEYS, Columns, Tabulator, joined, records
from .encoding import by_view
from .parts import Batch

_BOX = ("left", "top", "right", "bottom")
_FORMULA = re.compile(r"\s*(?![-+][\d.]+\Z)[-+=@].", re.DOTALL)  # As a spreadsheet would take it.
_FILE_COLUMN = re.compile(r"(.*_)?file_names?")  # Hugging Face's imagefolder opens these as pictures.


class PngTables:
    def __init__(self, manifest: Manifest) -> None:
        self._arrays, self._tabulator, self._view = manifest.arrays, Tabulator(manifest), manifest.arrays["factors"]

    def texts(self, rows: range, batch: Batch, files: Columns) -> tuple[str, str]:
        """Some rows' part of each table. `files` has each layer's paths, in the shape of the rows and views."""
        declared = self._tabulator.declared(batch)
        columns = self._csv_columns(rows, batch, files, declared)
        lines: list[str] = []
        table = csv.writer(SimpleNamespace(write=lines.append))  # It quotes a lone CR only if its lines end in CRLF.
        table.writerows([columns] if rows.start == 0 else [])
        table.writerows(zip(*map(_cells, columns.values()), strict=True))
        by_row = records(self._json_columns(rows, batch, files, declared))
        return "".join(f"{line[:-2]}\n" for line in lines), "".join(f"{json.dumps(record)}\n" for record in by_row)

    def _csv_columns(self, rows: range, batch: Batch, files: Columns, declared: Columns) -> Columns:
        """A column for each number. What belongs to a whole row is repeated for each view."""
        view_shape = self._view.view_shape
        views = math.prod(view_shape)
        own = {key: paths.ravel() for key, paths in files.items()} | {"index": np.repeat(rows, views)}
        for axis, places in zip(self._view.dimensions, np.indices(view_shape), strict=False):
            own[axis] = np.tile(places.ravel(), len(rows))
        others: Columns = {}
        for key in itertools.filterfalse(CAUSAL_KEYS.__contains__, self._tabulator.other_keys):
            values = by_view(self._arrays[key], batch[key])
            values = np.repeat(values, len(rows) * views // len(values), axis=0)
            values = values.astype(np.int8) if values.dtype == bool else values
            last = self._tabulator.by_factor(key, values)
            if key == "boxes" and values.dtype == np.int32 and values.shape[2:] == (len(_BOX),):
                last = {side: values[..., place] for place, side in enumerate(_BOX)}
            for place in np.ndindex(values.shape[1 : -1 if last else None]):
                name, at = ".".join(map(str, (key, *place))), (slice(None), *place)
                others |= {f"{name}.{end}": column[at] for end, column in last.items()} or {name: values[at]}
        columns = joined(own, {name: values.ravel() for name, values in declared.items()}, others)
        texts = {name: columns.pop(name) for name in self._tabulator.texts}
        return columns | texts  # So that they move no other column.

    def _json_columns(self, rows: range, batch: Batch, files: Columns, declared: Columns) -> Columns:
        """The columns for Hugging Face's imagefolder, which loads `mask_file_name` as `mask`. Views become lists."""
        declared = {f"{name}." if _FILE_COLUMN.fullmatch(name) else name: values for name, values in declared.items()}
        own: Columns = {}
        for key, paths in files.items():
            name = f"{key}." if key in declared else key
            if paths.flat[0].endswith(".png"):
                name += "_file_names" if paths.ndim > 1 else "_file_name"
                paths = paths.reshape(len(rows), -1) if paths.ndim > 2 else paths  # The loader opens no list of lists.
            # The loader gives a plain `file_name` to whichever picture comes first.
            own["file_name" if name == "image_file_name" and not own else name] = paths
        return joined(own | {"index": np.array(rows)}, declared, self._tabulator.others(batch, CAUSAL_KEYS))


def _cells(values: NDArray[Any]) -> list[Any]:
    """A column's values, with NaN for a hidden one, and with no string that a spreadsheet would run."""
    cells: list[Any] = values.tolist()
    if np.ma.is_masked(values):
        return [math.nan if cell is None else cell for cell in cells]
    if values.dtype == object and (formulas := set(filter(_FORMULA.match, set(cells)))):
        return [f"'{cell}" if cell in formulas else cell for cell in cells]
    return cells
