"""The subject's world, and the data sets that flags make of it."""

import contextlib
import warnings
from collections.abc import Iterator, Sequence
from functools import cached_property, lru_cache
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from ..datasets.indexing import source_of
from ..engine import Batch
from ..errors import WorldgenError
from ..inspection.pictures.sheets import title_of
from ..inspection.probes import Effort, described, rows_for, typical_rows
from ..recipes import MOST_ROWS
from ..world import World, load, open_dataset
from . import spelling
from .objects import masks_of, objects_in
from .searching import Search
from .subject import Flags, Subject, world_flags

_VALUES_DRAWN = 2_000_000  # For the histograms of one data set, counting the rows that a condition rejects.
_STORED_BYTES = 2**28
_MEASURED_ROWS, _BASELINE_ROWS = 1000, 4000
_MEASURED_VIEWS = 8  # Where rows have more, there are fewer rows.


@contextlib.contextmanager
def noting(notes: list[str]) -> Iterator[None]:
    """Collect warnings as notes for the page."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", UserWarning)
        yield
    notes += dict.fromkeys(str(warning.message) for warning in caught if warning.category is UserWarning)


class Opened:
    def __init__(self, subject: Subject) -> None:
        self.notes: list[str] = []
        self.store = open_dataset(subject.source) if subject.is_store else None
        self.world: World | None = None
        with noting(self.notes):
            if self.store is None:
                parameters, assets = dict(subject.parameters), dict(subject.assets)
                self.world = load(
                    subject.source, parameters=parameters, assets=assets, size=subject.size, layers=subject.layers
                )
                return
            try:
                self.world = self.store.world
            except WorldgenError as error:
                self.notes.append(f"Only the stored rows can be shown: {error}")


opened = lru_cache(3)(Opened)


class Rows:
    """A data set, with the text that makes it. If it `is_stored`, the flags only choose among the store's rows."""

    def __init__(self, subject: Subject, flags: Flags, seed: int, is_stored: bool) -> None:
        self.subject, self.seed, self.is_stored, self._own_flags = subject, seed, is_stored, flags
        self.flags = subject.flags + self._own_flags
        self.options = subject.grammar.parsed(self.flags)
        self.notes: list[str] = []
        world, store = opened(subject).world, opened(subject).store
        if self.is_stored:
            assert store is not None
            self.data = store
        elif world is None:
            raise WorldgenError("this store has no world to draw other rows from")
        else:
            with noting(self.notes):
                world = subject.grammar.world_of(self.options, world)
                self.data = subject.grammar.dataset_of(self.options, world, MOST_ROWS, seed)
        self.source = source_of(self.data)
        self.manifest = self.source.manifest
        self.search = Search(self.source, self.options.recipe_flags) if is_stored else None

    def with_flags(self, *flags: str) -> "Rows":
        """Other rows of the same world, even if these are stored."""
        return rows_of(self.subject, self._own_flags + flags, self.seed, False)

    def as_samples(self) -> "Rows":
        return rows_of(self.subject, world_flags(self.subject.grammar.parsed(self._own_flags)), self.seed, False)

    @property
    def title(self) -> str:
        title = title_of(self.manifest.origin)
        if self.search is None:
            return f"{title}, newly drawn" if self.subject.is_store else title
        title += f", {self.manifest.rows:,} stored rows"
        return f"{title}, only those with {self.search.text}" if self.search.text else title

    @cached_property
    def objects(self) -> dict[int, list[str]]:
        return objects_in(self.manifest.origin)

    def masks(self, batch: Batch) -> NDArray[Any] | None:
        return masks_of(opened(self.subject).world, batch) if self.objects else None

    def numbers(self, count: int) -> Sequence[int]:
        return self.search.typical(count, self.seed) if self.search else typical_rows(self.source, count, self.seed)

    def described(self, views: int, values: int) -> Batch:
        """Typical rows without their pixels: at most so many views, for which at most so many values are drawn."""
        if not self.is_stored:
            draws = values // len(self.manifest.origin["columns"]["variables"])
            return described(self.source, Effort(views, draws), self.seed)
        # A reader may check a row's values together with its pixels, and so read those too.
        count = min(rows_for(self.source, views), _STORED_BYTES // self.manifest.row_bytes)
        return self.source.describe(np.array(self.numbers(max(1, count)), np.int64))

    @cached_property
    def measured(self) -> Batch:
        """Enough rows for histograms, without their pixels. They are drawn at each move of a slider."""
        return self._described(_MEASURED_ROWS)

    @cached_property
    def baseline(self) -> Batch:
        """More rows than `measured` has, to compare others with."""
        return self._described(_BASELINE_ROWS)

    def _described(self, rows: int) -> Batch:
        return self.described(rows * min(self.manifest.views or 1, _MEASURED_VIEWS), _VALUES_DRAWN)

    @property
    def spelled_world(self) -> str:
        start = spelling.opening(self.subject) + (".world" if self.subject.is_store else "")
        return start if self.is_stored else str(self.subject.grammar.world_of(self.options, _spelled(start)))

    def spelled_batch(self, world: str, numbers: Sequence[int]) -> str:
        if self.is_stored:
            return f"{spelling.opening(self.subject)}[{list(numbers)}]"
        data = self.subject.grammar.dataset_of(self.options, _spelled(world), max(numbers) + 1, self.seed)
        return f"{data}[{list(numbers) if self.options.grid or max(numbers) >= len(numbers) else ':'}]"

    def code(self, numbers: Sequence[int], out: str) -> dict[str, Any]:
        """What gives these rows, and what else the reader should know of it."""
        code = {"python": spelling.python(self.spelled_batch(self.spelled_world, numbers))}
        if self.subject.is_store:
            return code | {"remark": "There is no command for these rows: worldgen render takes a scene, not a store."}
        count = None if self.options.grid else max(numbers) + 1
        code["command"] = spelling.render_command(self.subject, f"{out}.zarr", self.flags, count, self.seed)
        if self.options.grid:
            code["remark"] = f"The command writes all {len(self.data):,} rows of the grid, under the same numbers."
        elif count != len(numbers):
            code["remark"] = f"The command writes the first {count:,} rows, among which these are."
        return code


rows_of = lru_cache(16)(Rows)


def _spelled(text: str) -> World:
    return cast(World, spelling.Spelled(text))
