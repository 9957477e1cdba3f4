"""An endless stream of batches for PyTorch. A data set needs nothing from here to work in a DataLoader."""

import contextlib
import os
import tempfile
import warnings
import weakref
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Self

from . import ranks, rng
from .datasets.indexing import Indexed, source_of
from .datasets.live import LiveRows
from .datasets.source import RowSource
from .datasets.table import Whole
from .errors import WorldgenError, quoted, require_extra, whole_number
from .recipes import MOST_ROWS, from_canonical
from .rendering.binding import check_batch_size
from .tensors import as_tensors
from .world import Dataset, World

if TYPE_CHECKING:
    import torch
else:
    torch = require_extra("torch", "torch", "worldgen.torch")

__all__ = ["stream"]

_FIRST_STEP = rng.NO_SEED  # A 0 that can be told from one that a caller chose.

ranks.pass_place_to_children()  # Now, because a stream may first be made in a worker that has already been spawned.


def stream(
    source: World | Dataset,
    batch_size: int = 64,
    *,
    seed: int | None = None,
    device: str | torch.device = "cpu",
    start_step: int = _FIRST_STEP,
    rank: int | None = None,
    world_size: int | None = None,
) -> Iterator[dict[str, torch.Tensor]]:
    """Fresh batches for ever, as tensors on `device`; `image` is float32 from 0 to 1, of shape (n, 3, H, W).

    A world gives its `samples`. A live data set, such as `world.match_pairs(n, ...)`, gives its rows and goes on past
    n. `seed` is by default the data set's own, or else 0.

    Step s on rank r is the `batch_size` rows from (s * world_size + r) * batch_size. So ranks share no row, and a run
    that has consumed s batches goes on with `start_step=s`. `rank` and `world_size` come from torch.distributed if it
    is running when a batch is read, or else from the environment's RANK and WORLD_SIZE.

    The workers of a DataLoader take the steps in turn, so the loader gives the same batches with any number of them.
    A stream that is made inside a worker with a `seed` or a `rank`, or of a data set that was given its seed there,
    is that worker's alone, and gives every step. So is one that a map-style data set makes there with a `start_step`.
    """
    rows = _endless(source, seed)
    batch_size = whole_number("batch_size", batch_size, 1)
    worker = torch.utils.data.get_worker_info()
    is_private = worker is not None and (
        seed is not None
        or rank is not None
        or _was_seeded_here(source)
        # The loader has already shared out the indices from which such a data set works out its steps.
        or (start_step is not _FIRST_STEP and not isinstance(worker.dataset, torch.utils.data.IterableDataset))
    )
    start_step = whole_number("start_step", start_step, 0)
    if (rank is None) != (world_size is None):
        raise WorldgenError("give both rank and world_size, or neither")
    place = None if rank is None else ranks.checked_place(rank, world_size)
    try:
        target = torch.empty(0, device=device).device
    except (RuntimeError, AssertionError, TypeError, ImportError) as error:
        raise WorldgenError(f"cannot use the device {quoted(device)}: {str(error).splitlines()[0]}") from None
    check_batch_size(batch_size, rows.manifest.row_bytes)
    return _Stream(rows, batch_size, target, start_step, place, is_private)


class _Stream(torch.utils.data.IterableDataset[dict[str, torch.Tensor]]):
    """An iterator that can be pickled, and that asks in which process it is when it is read."""

    def __init__(
        self,
        rows: RowSource,
        batch_size: int,
        device: torch.device,
        step: int,
        place: ranks.Place | None,
        is_private: bool,
    ) -> None:
        self._data, self._batch_size, self._device, self._step = Indexed(Whole(rows)), batch_size, device, step
        self._given_place = place
        self._place = place or _find_place()
        self._is_private = is_private  # Whether it belongs to one worker, and is not shared with the others.
        self._has_begun = self._is_closed = False

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> dict[str, torch.Tensor]:
        if self._is_closed:
            raise StopIteration
        # Asked at every step: a script may look at one batch, and then start its process group.
        self._place = self._given_place or _find_place() or self._place
        rank, world_size = self._place or (0, 1)
        worker = None if self._is_private else torch.utils.data.get_worker_info()
        turn, turns = (worker.id, worker.num_workers) if worker else (0, 1)
        step, self._step = self._step + turn, self._step + turns
        start = (step * world_size + rank) * self._batch_size
        if not self._has_begun:
            self._has_begun = True
            self._warn_of_repeats(start)
        return as_tensors(self._data[range(start, start + self._batch_size)], self._device, True)

    def close(self) -> None:
        """End it, as one does a generator."""
        self._is_closed = True

    def _warn_of_repeats(self, start: int) -> None:
        if self._place is None and (sign := ranks.sign_of_several_tasks()):
            warnings.warn(
                f"{sign} shows several tasks, but no rank is known, so this stream gives each task the same rows. To"
                " share the rows out, start torch.distributed or pass rank and world_size; if the tasks are"
                " independent runs, pass rank=0, world_size=1",
                stacklevel=3,
            )
        if self._is_private and self._has_twin(start):
            warnings.warn(
                "two workers of this DataLoader stream the same rows, because each gave stream the same seed and rank."
                " Make the stream outside the workers, which then share it, or give each worker a seed of its own",
                stacklevel=3,
            )

    def _has_twin(self, start: int) -> bool:
        """Whether another worker of the loader began at the same row. Each leaves an empty file while it streams."""
        if (worker := torch.utils.data.get_worker_info()) is None:
            return False
        loader = os.getppid(), worker.seed - worker.id
        key = rng.key(loader, source_of(self._data).manifest.origin, start)[0]
        with contextlib.suppress(OSError):  # Without a folder for temporary files, only the warning is lost.
            marks = [Path(tempfile.gettempdir(), f"worldgen-{key:x}-{number}") for number in range(worker.num_workers)]
            own = marks.pop(worker.id)
            own.touch(exist_ok=False)
            weakref.finalize(self, own.unlink, missing_ok=True)
            return any(mark.exists() for mark in marks)
        return False


def _was_seeded_here(source: World | Dataset) -> bool:
    rows = source_of(source) if isinstance(source, Dataset) else None
    return isinstance(rows, LiveRows) and rows.recipe.seeded_in == os.getpid()


def _find_place() -> ranks.Place | None:
    inherited = ranks.place_of_parent() if torch.utils.data.get_worker_info() else None
    return ranks.place_in_group() or inherited or ranks.place_in_environment()


def _endless(source: World | Dataset, seed: int | None) -> RowSource:
    if isinstance(source, World):
        return source_of(source.samples(MOST_ROWS, 0 if seed is None else seed))
    rows = source_of(source, "stream") if isinstance(source, Dataset) else None
    if not isinstance(rows, LiveRows) or rows.recipe.capacity < MOST_ROWS:
        raise WorldgenError(
            f"stream takes a World, or live rows that have no end, not {quoted(source)}; for a grid or a store use a"
            " DataLoader"
        )
    recipe = from_canonical(rows.recipe.scene, rows.recipe.canonical, rows.recipe.seed if seed is None else seed)
    return LiveRows(rows.engine(), recipe, MOST_ROWS)
