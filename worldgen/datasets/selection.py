"""Batches as tuples of chosen keys, variables and texts, as from `data.select`."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from ..causal.mechanisms import Rows
from ..errors import WorldgenError, listing, quoted, unknown
from ..spec.scene import SECTIONS
from ..storage.origin import is_whole
from ..storage.texts import RowTexts, text_names
from ..tensors import is_tensor
from .joining import Joined
from .meanings import key_meaning, text_meaning, variable_meaning
from .table import Field, Table, Whole

Transform: TypeAlias = Callable[[tuple[Any, ...]], Sequence[Any]]


class _Choice(NamedTuple):
    name: str
    key: str  # Or the name of a text.
    column: int | None = None  # A variable's, along the key's last axis.
    is_whole: bool = False  # Whether that variable comes as int64.
    is_text: bool = False


class Selection(Table):
    has_tuples = True

    def __init__(self, table: Table, names: Sequence[str], transform: Transform | None = None) -> None:
        if table.has_tuples:
            raise WorldgenError(f"{table} is already a selection; select from the data set that it was made from")
        if not names or not all(isinstance(name, str) for name in names):
            raise WorldgenError(
                f"select takes names of keys and variables, as in select('image', 'shape'), not {quoted(names)}"
            )
        if transform is not None and not callable(transform):
            raise WorldgenError(
                f"transform must be a function from a batch's tuple to a tuple, not {quoted(transform)}"
            )
        self._table, self.names, self.transform = table, tuple(names), transform
        parts = _chosen_from(table.wholes, names)
        self._chosen = parts[0] if len(parts) == 1 else Joined(parts)
        self.length, self.row_bytes, self.has_transform = table.length, self._chosen.row_bytes, transform is not None

    def __str__(self) -> str:
        return f"({listing(self.names)}) of {self._table}"

    @cached_property
    def fields(self) -> list[Field]:
        """The fields of its tuples. Only running a transform shows their forms."""
        chosen = self._chosen.fields
        if self.transform is None:
            return chosen
        forms = [_form(values) for values in self.read(np.zeros(1, np.int64))]
        if len(forms) == len(chosen):
            return [field._replace(form=form) for field, form in zip(chosen, forms, strict=True)]
        meaning = {start: end for field in chosen for start, end in field.meaning.items()}  # Any item may hold any.
        return [Field(f"item {place}", form, meaning) for place, form in enumerate(forms)]

    @property
    def wholes(self) -> list[Whole]:
        return self._table.wholes

    def read(self, rows: Rows) -> tuple[Any, ...]:
        batch: tuple[Any, ...] = self._chosen.read(rows)
        if self.transform is None:
            return batch
        result = self.transform(batch)
        if not isinstance(result, tuple | list) or not result:
            raise WorldgenError(f"a transform must return a tuple, as in `return images, labels`, not {quoted(result)}")
        return tuple(_checked(place, values, len(rows)) for place, values in enumerate(result))


class _Chosen(Table):
    """The chosen fields of one source. Variables are found by its origin, so a store needs no renderer."""

    has_tuples = True

    def __init__(self, whole: Whole, choices: list[_Choice]) -> None:
        self._whole, self._choices = whole, choices
        self._keys = frozenset(own.key for own in choices if not own.is_text)
        if any(choice.is_text for choice in choices):
            self._texts = RowTexts(whole.row_source.manifest)
            self._keys |= self._texts.keys
        small = {key: whole.arrays[key].row_bytes for key in whole.row_source.light_keys}
        self.length, self.row_bytes = whole.length, sum(small.values()) if self._keys <= set(small) else whole.row_bytes

    def __str__(self) -> str:
        return str(self._whole)

    @property
    def fields(self) -> list[Field]:
        fields, manifest = [], self._whole.row_source.manifest
        for name, key, column, as_int, is_text in self._choices:
            if is_text:
                views = tuple(self._whole.arrays["factors"].shape[:-1])
                fields.append(Field(name, f"text {views}", text_meaning(manifest, name)))
                continue
            array = self._whole.arrays[key]
            shape = tuple(array.shape if column is None else array.shape[:-1])
            meaning = key_meaning(manifest, key) if column is None else variable_meaning(manifest, key, column, name)
            fields.append(Field(name, f"{'int64' if as_int else array.dtype} {shape}", meaning))
        return fields

    @property
    def wholes(self) -> list[Whole]:
        return [self._whole]

    def read(self, rows: Rows) -> tuple[Any, ...]:
        batch, items, given = self._whole.read_some(rows, self._keys), [], set()
        for _, key, column, as_int, is_text in self._choices:
            if is_text:
                items.append(self._texts.one(key, batch).tolist())
            elif column is None:
                items.append(_copy(batch[key]) if key in given else batch[key])  # A transform may edit one in place.
                given.add(key)
            elif as_int:  # Another program's file may be off by a rounding error.
                items.append(np.rint(batch[key][..., column]).astype(np.int64, order="C"))
            else:
                items.append(batch[key][..., column].copy())
        return tuple(items)


def _copy(values: Any) -> Any:
    return values.clone() if is_tensor(values) else values.copy()


def _chosen_from(wholes: list[Whole], names: Sequence[str]) -> list[Table]:
    """Each part of a join has its own columns. A number comes as int64 only if it is whole in all of them."""
    found = [[_choice(whole, name) for name in names] for whole in wholes]
    are_whole = [all(choice.is_whole for choice in choices) for choices in zip(*found, strict=True)]
    return [
        _Chosen(whole, [own._replace(is_whole=as_int) for own, as_int in zip(choices, are_whole, strict=True)])
        for whole, choices in zip(wholes, found, strict=True)
    ]


def _choice(whole: Whole, name: str) -> _Choice:
    if name in whole.arrays:
        return _Choice(name, name)
    origin, known = whole.origin, list(whole.arrays)
    for section in SECTIONS:
        for column, variable in enumerate(origin["columns"].get(section, ())):
            known.append(f"{section}.{variable}" if variable in whole.arrays else variable)
            if name in (variable, f"{section}.{variable}"):
                return _Choice(known[-1], section, column, is_whole(origin, variable))
    texts = text_names(whole.row_source.manifest)
    for written, text in texts.items():
        if name in (written, f"texts.{text}"):
            return _Choice(written, text, is_text=True)
    kind = "key, variable or text" if texts else "key or variable"
    raise WorldgenError(f"cannot select from {whole}: {unknown(kind, name, [*texts, *known], list_all=True)}")


def _checked(place: int, values: Any, count: int) -> Any:
    """An item of a transform's result, laid out so that PyTorch can take it without a copy."""
    is_array = isinstance(values, np.ndarray) or is_tensor(values)
    if not (values.ndim if is_array else isinstance(values, list | tuple)) or len(values) != count:
        found = f"has the shape {tuple(values.shape)}" if is_array else f"is {quoted(values)}"
        raise WorldgenError(
            f"a transform gets a whole batch, and each item of its result must be an array, a tensor or a list with an"
            f" entry for each row; for a batch of {count}, item {place} {found}"
        )
    if not is_array:
        return list(values)
    if is_tensor(values):
        return values.contiguous()
    # An axis of length 1 counts as contiguous even if it is reversed, which PyTorch refuses.
    return (
        values if values.flags.c_contiguous and values.flags.writeable and min(values.strides) >= 0 else values.copy()
    )


def _form(values: Any) -> str:
    return "a list" if isinstance(values, list) else f"{values.dtype} {tuple(values.shape[1:])}"
