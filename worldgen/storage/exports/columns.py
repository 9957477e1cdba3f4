"""A batch as named columns, as every export's table has them. A column has a row axis, and then any others."""

import itertools
from collections.abc import Collection, Iterator
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ..manifest import Manifest
from ..origin import is_whole
from ..texts import RowTexts
from .encoding import is_layer
from .parts import Batch

Columns: TypeAlias = dict[str, NDArray[Any]]

CAUSAL_KEYS = ("exogenous", "intervened", "following")  # Only counterfactuals need them.


class Tabulator:
    def __init__(self, manifest: Manifest) -> None:
        self._arrays, self._origin, self._texts = manifest.arrays, manifest.origin, RowTexts(manifest)
        self._sections = {key: names for key, names in self._origin["columns"].items() if key != "variables"}
        self.texts = list(self._texts.names)
        numbers = [name for name in self._origin["columns"]["variables"] if name not in self._origin["labels"]]
        self.whole_numbers = [name for name in numbers if is_whole(self._origin, name)]
        self.layers = [key for key, array in manifest.arrays.items() if is_layer(array)]
        self.other_keys = [key for key in manifest.arrays if key not in (*self._sections, *self.layers, "index")]

    def declared(self, batch: Batch) -> Columns:
        """The scene's variables and then its texts, in the shape of the rows and views. Labels are strings."""
        return dict(self._variables(batch)) | self._texts.of(batch)

    def _variables(self, batch: Batch) -> Iterator[tuple[str, NDArray[Any]]]:
        for key, names in self._sections.items():
            for place, name in enumerate(names):
                values = batch[key][..., place]
                if is_whole(self._origin, name):  # Another program's file may be off by a rounding error.
                    values = np.rint(values).astype(np.int64)
                labels = self._origin["labels"].get(name)
                yield name, np.array(labels, object)[values] if labels else values

    def others(self, batch: Batch, left_out: Collection[str] = ()) -> Columns:
        """The other keys. One that runs over factors has a column for each, such as `changed.scale`."""
        columns: Columns = {}
        for key in itertools.filterfalse(left_out.__contains__, self.other_keys):
            split = self.by_factor(key, batch[key])
            columns |= {f"{key}.{name}": values for name, values in split.items()} or {key: batch[key]}
        return columns

    def by_factor(self, key: str, values: NDArray[Any]) -> Columns:
        """A key's values for each factor along its last axis, if it runs over any. Hidden labels are masked."""
        if self._arrays[key].dimensions[-1:] == ["factor"]:
            names = self._sections["factors"]
        else:
            names = self._origin["recipe"].get("by", ()) if key == "rank" else ()
        columns = {name: values[..., place] for place, name in enumerate(names)}
        for name, own in columns.items() if key == "label" else ():
            kind = np.int64 if is_whole(self._origin, name) else own.dtype
            columns[name] = np.ma.array(np.nan_to_num(own), kind, mask=np.isnan(own))
        return columns


def joined(own: dict[str, Any], declared: dict[str, Any], others: dict[str, Any]) -> dict[str, Any]:
    """Join an export's own columns, the scene's and the other keys'. One whose name is taken gains a final dot."""
    others = {f"{name}." if name in declared else name: values for name, values in others.items()}
    own = {f"{name}." if name in declared or name in others else name: values for name, values in own.items()}
    return own | declared | others


def records(columns: Columns) -> Iterator[dict[str, Any]]:
    """Plain JSON for each row."""
    lists = (_with_nulls(values).tolist() for values in columns.values())
    return (dict(zip(columns, values, strict=True)) for values in zip(*lists, strict=True))


def _with_nulls(values: NDArray[Any]) -> NDArray[Any]:
    """Mask NaN and infinities, which JSON lacks."""
    return np.ma.masked_invalid(values) if values.dtype.kind == "f" and not np.isfinite(values).all() else values
