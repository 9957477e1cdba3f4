"""A batch as the list of rows that a DataLoader wants, which its default collation can turn back without a copy.

Stacking the rows again would take longer than rendering them.
"""

import operator
import sys
from collections.abc import Mapping, Sequence
from itertools import chain, repeat
from typing import Any

import numpy as np
from numpy.typing import NDArray


class _Row(dict[str, Any]):
    """A row that was read alone, as `ConcatDataset` reads. Only some of those in a batch may have `following`."""

    __slots__ = ()

    def __reduce__(self) -> tuple[Any, ...]:
        return dict, (dict(self),)


class _FirstRow(_Row):
    """PyTorch picks a way to collate by the type of the first row, so this one remembers where all came from."""

    __slots__ = ("batch", "parts")
    batch: Mapping[str, NDArray[Any]]
    parts: list[tuple[Any, ...]]


class _FirstTuple(tuple[Any, ...]):
    """The same for a selection."""

    batch: tuple[Any, ...] = ()
    others: Sequence[tuple[Any, ...]] = ()

    def __reduce__(self) -> tuple[Any, ...]:
        return tuple, (tuple(self),)


def as_row(batch: Any) -> Any:
    """Of a batch with one row."""
    if isinstance(batch, tuple):
        return tuple([values[0] for values in batch])
    row = {key: values[0] for key, values in batch.items()}
    return _Row(row) if _teach_collation() else row


def as_rows(batch: Any) -> list[Any]:
    if isinstance(batch, tuple):
        rows: list[Any] = list(zip(*batch, strict=True))
        if rows and _teach_collation() and all(map(_is_numbers, batch)):
            rows[0] = head = _FirstTuple(rows[0])
            head.batch, head.others = batch, rows[1:]
        return rows
    parts = list(zip(*batch.values(), strict=True))
    rows = list(map(dict, map(zip, repeat(tuple(batch)), parts)))
    if rows and _teach_collation():
        rows[0] = first = _FirstRow(rows[0])
        first.batch, first.parts = batch, parts
    return rows


def _teach_collation() -> bool:
    """Extend default_collate in the way that PyTorch documents, if it has been imported."""
    ways = getattr(sys.modules.get("torch.utils.data._utils.collate"), "default_collate_fn_map", None)
    if ways is not None:
        ways[_Row] = ways[_FirstRow] = _collate_dicts
        ways[_FirstTuple] = _collate_tuples
    return ways is not None


def _is_numbers(values: Any) -> bool:
    """Of an array, a tensor or a list."""
    return values.dtype.kind in "biufc" if isinstance(values, np.ndarray) else not isinstance(values, list)


def _collate_tuples(rows: Sequence[Any], *, collate_fn_map: Any) -> Any:
    """The result is a list, as PyTorch gives for any tuples."""
    first, torch = rows[0], sys.modules["torch"]
    if first.batch and len(rows) == len(first.others) + 1 and all(map(operator.is_, rows[1:], first.others)):
        return [torch.from_numpy(values) if isinstance(values, np.ndarray) else values for values in first.batch]
    return torch.utils.data.default_collate([tuple(first), *rows[1:]])


def _collate_dicts(rows: Sequence[Any], *, collate_fn_map: Any) -> Any:
    first, torch = rows[0], sys.modules["torch"]
    if _are_untouched(rows):
        return {key: torch.from_numpy(values) for key, values in first.batch.items()}
    like = next((row["following"] for row in rows if "following" in row), None)
    if like is not None:  # Where it is left out, nothing follows.
        rows = [row if "following" in row else {**row, "following": like & False} for row in rows]
    return {key: _stacked([row[key] for row in rows], torch) for key in rows[0]}


def _stacked(values: list[Any], torch: Any) -> Any:
    """PyTorch would make a tensor of each array, which takes several times as long as copying a small one."""
    first = values[0]
    if type(first) is np.ndarray and _is_numbers(first):
        form = np.ndarray, first.dtype, first.shape
        if all((type(own), getattr(own, "dtype", None), getattr(own, "shape", None)) == form for own in values):
            return torch.from_numpy(np.array(values))
    return torch.utils.data.default_collate(values)


def _are_untouched(rows: Sequence[Any]) -> bool:
    """A caller may have replaced, dropped or reordered anything. Edits within an array reach the batch as it is."""
    batch, parts = getattr(rows[0], "batch", {}), getattr(rows[0], "parts", ())
    return (
        len(rows) == len(parts)
        and list(chain.from_iterable(rows)) == list(batch) * len(rows)
        and all(map(operator.is_, chain.from_iterable(map(dict.values, rows)), chain.from_iterable(parts)))
    )
