"""A batch as the list of rows that a DataLoader wants, which its default collation can turn back without a copy.

Stacking the rows again would take longer than rendering them.
"""

import operator
import sys
from collections.abc import Mapping, Sequence
from itertools import chain
from typing import Any

from numpy.typing import NDArray


class _FirstRow(dict[str, Any]):
    """PyTorch picks a way to collate by the type of the first row, so this one remembers where all came from."""

    __slots__ = ("batch", "parts")
    batch: Mapping[str, NDArray[Any]]
    parts: list[tuple[Any, ...]]

    def __reduce__(self) -> tuple[Any, ...]:
        return dict, (dict(self),)


def as_rows(batch: Mapping[str, NDArray[Any]]) -> list[dict[str, Any]]:
    parts = list(zip(*batch.values(), strict=True))
    rows = [dict(zip(batch, row)) for row in parts]  # noqa: B905 (a keyword would slow this by a third)
    ways = getattr(sys.modules.get("torch.utils.data._utils.collate"), "default_collate_fn_map", None)
    if rows and ways is not None:
        ways[_FirstRow] = _collate  # The way to extend default_collate that PyTorch documents.
        rows[0] = first = _FirstRow(rows[0])
        first.batch, first.parts = batch, parts
    return rows


def _collate(rows: Sequence[Any], *, collate_fn_map: Any) -> Any:
    first, torch = rows[0], sys.modules["torch"]
    if _are_untouched(rows):
        return {key: torch.from_numpy(values) for key, values in first.batch.items()}
    return torch.utils.data.default_collate([dict(first), *rows[1:]])


def _are_untouched(rows: Sequence[Any]) -> bool:
    """A caller may have replaced, dropped or reordered anything. Edits within an array reach the batch as it is."""
    batch, parts = getattr(rows[0], "batch", {}), getattr(rows[0], "parts", ())
    return (
        len(rows) == len(parts)
        and list(chain.from_iterable(rows)) == list(batch) * len(rows)
        and all(map(operator.is_, chain.from_iterable(map(dict.values, rows)), chain.from_iterable(parts)))
    )
