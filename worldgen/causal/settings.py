"""What a pass over a model is given from outside it."""

from collections.abc import Hashable, Mapping, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from .. import rng
from ..columns import is_traced
from ..portable import Floats
from ..spec.interventions import Change
from ..spec.scene import Scene

Mask: TypeAlias = NDArray[np.bool_]


class Link(NamedTuple):
    """One of the interventions on a variable. Its draws use the variable's word, mixed with a key of the link's own."""

    change: Change
    key: int

    def words_from(self, words: rng.Words) -> rng.Words:
        return rng.mix(words ^ np.uint64(self.key))


class Setting(NamedTuple):
    """Sets a variable in some rows: at given values, or at what a change makes of given words."""

    where: Mask
    source: Floats | tuple[Change, rng.Words]

    @property
    def change(self) -> Change | None:
        return self.source[0] if isinstance(self.source, tuple) else None

    @property
    def builds_on_old(self) -> bool:
        return self.change is not None and self.change.builds_on_old


Settings: TypeAlias = Mapping[str, Sequence[Setting]]  # Those of one variable apply in turn.


def settings_of(scene: Scene, values: Floats, where: Mask) -> dict[str, list[Setting]]:
    """Settings for the first variables, as many as `where` has columns.

    If any value is set, each variable has one, so that all such batches share a program.
    """
    columns = zip(scene.variables, where.T, values.T, strict=False) if is_traced(where) or where.any() else ()
    return {name: [Setting(rows, column)] for name, rows, column in columns}


class Outside(NamedTuple):
    """The arguments of `Model.propagate`. A program takes all their columns as three arrays."""

    settings: Settings
    instead: Mapping[str, Floats]
    previous: Mapping[str, Floats]

    def form(self) -> Hashable:
        """A key for all but the columns. Changes go by identity, so whoever keeps it must keep them alive."""
        changes = ((name, *[id(setting.change) for setting in own]) for name, own in self.settings.items())
        return tuple(changes), tuple(self.instead), tuple(self.previous)

    def packed(self, count: int) -> tuple[Floats, rng.Words, Mask]:
        numbers, words, masks = [*self.instead.values(), *self.previous.values()], [], []
        for own in self.settings.values():
            for where, source in own:
                masks.append(where)
                if isinstance(source, tuple):
                    words.append(source[1])
                else:
                    numbers.append(source)
        return _joined(numbers, count, np.float64), _joined(words, count, np.uint64), _joined(masks, count, bool)

    def unpacked(self, numbers: Floats, words: rng.Words, masks: Mask) -> "Outside":
        """Make arguments of the same form from packed columns."""
        number, word, mask = (iter(array.T).__next__ for array in (numbers, words, masks))
        instead, previous = ({name: number() for name in own} for own in (self.instead, self.previous))
        settings = {
            name: [Setting(mask(), (old.change, word()) if old.change else number()) for old in own]
            for name, own in self.settings.items()
        }
        return Outside(settings, instead, previous)


def _joined(columns: Sequence[NDArray[Any]], count: int, dtype: Any) -> NDArray[Any]:
    if not columns:
        return np.empty((count, 0), dtype)
    return np.concatenate(columns, dtype=dtype).reshape(len(columns), count).T


def needed_rows(settings: Sequence[Setting]) -> list[Mask | None]:
    """The rows in which the model's value, and then each setting's, is not replaced by a later one. None is all."""
    needed: list[Mask | None] = [None]
    for setting in reversed(settings):
        later = needed[0]
        needed.insert(
            0, later if setting.builds_on_old else ~setting.where if later is None else later & ~setting.where
        )
    return needed
