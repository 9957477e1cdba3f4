"""A batch as the list of rows that a DataLoader wants, which its default collation can turn back without a copy.

Stacking the rows again would take longer than rendering them.
"""

import operator
import sys
from collections.abc import Mapping, Sequence
from itertools import chain
from typing import Any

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


def as_row(batch: Mapping[str, NDArray[Any]]) -> dict[str, Any]:
    """Of a batch with one row."""
    row = {key: values[0] for key, values in batch.items()}
    return _Row(row) if _teach_collation() else row


def _teach_collation() -> bool:
    """Extend default_collate in the way that PyTorch documents, if it has been imported."""
    ways = getattr(sys.modules.get("torch.utils.data._utils.collate"), "default_collate_fn_map", None)
    if ways is not None:
        ways[_Row] = ways[_FirstRow] = _collate
    return ways is not None


def as_rows(batch: Mapping[str, NDArray[Any]]) -> list[dict[str, Any]]:
    parts = list(zip(*batch.values(), strict=True))
    rows = [dict(zip(batch, row)) for row in parts]  # noqa: B905 (a keyword would slow this by a third)
    if rows and _teach_collation():
        rows[0] = first = _FirstRow(rows[0])
        first.batch, first.parts = batch, parts
    return rows


def _collate(rows: Sequence[Any], *, collate_fn_map: Any) -> Any:
    first, torch = rows[0], sys.modules["torch"]
    if _are_untouched(rows):
        return {key: torch.from_numpy(values) for key, values in first.batch.items()}
    like = next((row["following"] for row in rows if "following" in row), None)
    if like is not None:  # Where it is left out, nothing follows.
        rows = [row if "following" in row else {**row, "following": like & False} for row in rows]
    return torch.utils.data.default_collate([dict(rows[0]), *rows[1:]])


def _are_untouched(rows: Sequence[Any]) -> bool:
    """A caller may have replaced, dropped or reordered anything. Edits within an array reach the batch as it is."""
    batch, parts = getattr(rows[0], "batch", {}), getattr(rows[0], "parts", ())
    return (
        len(rows) == len(parts)
        and list(chain.from_iterable(rows)) == list(batch) * len(rows)
        and all(map(operator.is_, chain.from_iterable(map(dict.values, rows)), chain.from_iterable(parts)))
    )
