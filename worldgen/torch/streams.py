"""An endless stream of batches, as tensors."""

import os
import warnings
from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, replace
from typing import Any, Self

import torch

from ..datasets.indexing import Indexed, table_of
from ..datasets.live import LiveRows
from ..datasets.selection import Selection
from ..datasets.table import Table, Whole
from ..devices.ranks import index_for_tensors
from ..errors import WorldgenError, quoted, whole_number
from ..recipes import MOST_ROWS, from_canonical
from ..rendering.binding import check_batch_size
from ..tensors import as_tensors, delivered, staged
from ..tracing import load_kernel
from ..world import Dataset, World, engine_of
from . import ranks
from .blocks import Blocks
from .lookahead import Lookahead
from .pacing import Pacing
from .passes import Passes
from .resumed import lightning_progress

_PASS_ROWS = 2**40  # From one pass's first row to the next one's. Workers would need months to read as many.
_ALONE = ranks.Place(0, 1)
_MOST_PREFETCHED = 64  # Each batch that waits its turn has a thread.

ranks.pass_place_to_children()  # Now, because a stream may first be made in a worker that has already been spawned.


def stream(
    source: World | Dataset,
    batch_size: int = 64,
    *,
    seed: int | None = None,
    device: str | torch.device = "cpu",
    start_step: int = 0,
    rank: int | None = None,
    world_size: int | None = None,
    prefetch: int = 0,
    shared: bool = True,
) -> "Stream":
    """Fresh batches for ever, as tensors on `device`; `image` is float32 from 0 to 1, of shape (n, 3, H, W).

    A world gives its `samples`. A live data set, such as `world.match_pairs(n, ...)`, gives its rows and goes on past
    n. `seed` is by default the data set's own, or else 0. A selection of one gives tuples: its transform runs first,
    and then images that are still bytes are converted. A grid and a sum are refused. Other keys keep their types,
    except that float64 becomes float32 on MPS.

    On a CUDA device the pixels are drawn there, ahead of the caller. Where the CPU draws them, `prefetch` has another
    thread prepare so many batches ahead, up to 64, in pinned memory for CUDA, while that makes the loop faster. The
    batches are the same. Plain "cuda" is the rank's own GPU, even if the rank chooses that only after it has made the
    stream.

    Step s on rank r is the `batch_size` rows from (s * world_size + r) * batch_size. So ranks share no row, and a run
    that has consumed s batches goes on with `start_step=s`. `rank` and `world_size` come from torch.distributed if it
    is running when a batch is read, or else from the environment's RANK and WORLD_SIZE.

    The workers of a DataLoader take the steps in turn, so the loader gives the same batches with any number of them.
    A stream that a worker makes with `shared=False` is that worker's alone, and gives every step.
    """
    batch_size = whole_number("batch_size", batch_size, 1)
    if not isinstance(shared, bool):
        raise WorldgenError(f"shared must be True or False, not {quoted(shared)}")
    start_step = whole_number("start_step", start_step, 0)
    prefetch = whole_number("prefetch", prefetch, 0, _MOST_PREFETCHED)
    if (rank is None) != (world_size is None):
        raise WorldgenError("give both rank and world_size, or neither")
    place = None if rank is None else ranks.checked_place(rank, world_size)
    try:
        target = torch.empty(0, device=device).device
    except (RuntimeError, AssertionError, TypeError, ImportError) as error:
        raise WorldgenError(f"cannot use the device {quoted(device)}: {str(error).splitlines()[0]}") from None
    table = _endless(source, seed, target)
    check_batch_size(batch_size, table.row_bytes)
    may_move = str(device) == "cuda" and target.index == 0
    batches = _Batches(table, batch_size, target, table.source("stream").engine().threads, may_move)
    return Stream(batches, start_step, place, shared, prefetch)


def float_nchw(batch: Sequence[Any]) -> tuple[Any, ...]:
    """A transform for `select`. It gives tensors, with images as float32 from 0 to 1, of shape (n, 3, H, W).

    An item is taken for images if it is uint8 of shape (n, H, W, 3), or the same with an axis of views.
    """
    if not isinstance(batch, tuple | list):
        raise WorldgenError(
            "float_nchw takes a batch's tuple, as in data.select('image', transform=float_nchw), not a"
            f" {type(batch).__name__}"
        )
    return tuple(as_tensors(batch, torch.device("cpu"), True))


@dataclass(frozen=True)
class _Batches:
    """A stream's batches by their first row. Work that is done ahead holds this, and not the stream."""

    table: Table
    size: int
    device: torch.device
    threads: int | None
    may_move: bool = False  # Whether the device is GPU 0 only because the process has not chosen one yet.

    def moved_to(self, device: torch.device) -> "_Batches":
        return replace(self, table=_wanting(self.table, device), device=device, may_move=False)

    def blocks(self) -> Blocks | None:
        """Give the blocks that serve the batches, if their pixels are to stay on a GPU."""
        where = self.table.source("stream").engine().where
        return Blocks(self.table, self.size, self.device) if where and where.wanted else None

    def read(self, start: int) -> Any:
        return Indexed(self.table)[range(start, start + self.size)]

    def now(self, start: int) -> Any:
        return as_tensors(self.read(start), self.device, True, self.threads)

    def ahead(self, lookahead: Lookahead, starts: range, goes_on: bool) -> Any:
        """Give the first of these batches, as `Lookahead.take` does. The caller's thread copies it to the device."""
        load_kernel()  # The sampler's, which another thread would never load by itself.
        pinned, gpu = self.device.type == "cuda", self.table.source("stream").engine().gpu_index()

        def prepared(start: int) -> Any:
            with nullcontext() if gpu is None else torch.cuda.device(gpu):  # A new thread's would be GPU 0.
                return staged(self.read(start), self.device, True, pinned, self.threads)

        return delivered(lookahead.take(prepared, starts, goes_on), self.device, True, pinned)


class Stream(torch.utils.data.IterableDataset[Any]):
    """An iterator that can be pickled, and that asks in which process it is when it is read."""

    def __init__(self, batches: _Batches, step: int, place: ranks.Place | None, is_shared: bool, prefetch: int) -> None:
        self._batches, self._prefetch, self._lookahead = batches, prefetch, Lookahead()
        self._blocks, self._pacing = batches.blocks(), Pacing(prefetch)
        self._given_place = place
        self._place = place or _find_place()
        self._owner = None if is_shared else os.getpid()
        self._step, self._resumed_row = step, 0
        self._passes, self._pass, self._has_joined = Passes(), 0, False
        self._is_dealt = self._has_begun = self._is_closed = False

    def __getstate__(self) -> dict[str, Any]:
        self._skip_trained_rows()
        self._follow_rank()  # A worker that is spawned cannot see which GPU its parent chose.
        return {**vars(self), "_pass": self._passes.count(self._pass)}

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> Any:
        if self._is_closed:
            raise StopIteration
        self._follow_rank()
        turn, turns = self._turn()
        rank, world_size = self._catch_up()
        step, self._step = self._step + turn, self._step + turns
        start = self._pass * _PASS_ROWS + (step * world_size + rank) * self._batches.size
        if not self._has_begun:
            self._has_begun = True
            self._warn_without_rank()
        stride = turns * world_size * self._batches.size
        if self._blocks and (batch := self._blocks.batch(start, stride)) is not None:
            return batch
        if not self._prefetch:
            return self._batches.now(start)
        goes_on = self._pacing.arrive()
        if goes_on or start in self._lookahead:
            starts = range(start, start + stride * (self._prefetch + 1), stride)
            batch = self._batches.ahead(self._lookahead, starts, goes_on)
        else:
            self._lookahead.close()
            batch = self._batches.now(start)
        self._pacing.leave()
        return batch

    def close(self) -> None:
        """End the stream, as one does a generator."""
        self._is_closed = True
        self._drop_work_ahead()

    def state_dict(self) -> dict[str, int]:
        """Where the stream stands. It is the same on every rank, and holds for any batch size and world size."""
        world_size = self._catch_up().world_size
        return {"pass": self._pass, "row": self._step * world_size * self._batches.size}

    def load_state_dict(self, state: Mapping[str, int]) -> None:
        """Go on after the rows that a stream had given when its `state_dict` was taken."""
        if not isinstance(state, Mapping) or state.keys() != {"pass", "row"}:
            raise WorldgenError(f"expected what a stream's state_dict() gave, not {quoted(state)}")
        self._pass, self._resumed_row = (whole_number(key, state[key], 0) for key in ("pass", "row"))
        self._step = 0
        if worker := torch.utils.data.get_worker_info():
            self._passes.join(worker.id, self._pass)  # So that the next pass comes after this one.
            self._has_joined = True
        else:
            self._passes.reset()

    def set_epoch(self, epoch: int) -> None:
        """Accelerate calls this before each pass, and so shows that it deals the batches out to the ranks itself."""
        if not (self._given_place or self._is_dealt) and (batches := ranks.batches_dealt_by_accelerate()):
            self._step, self._is_dealt = self._step * batches, True

    def _drop_work_ahead(self) -> None:
        self._lookahead.close()
        if self._blocks:
            self._blocks.close()

    def _follow_rank(self) -> None:
        """Move to the GPU that the process has chosen since the stream was made. Lightning chooses it within `fit`."""
        if self._batches.may_move and (index := index_for_tensors()):
            self._drop_work_ahead()
            self._batches = self._batches.moved_to(torch.device("cuda", index))
            self._blocks = self._batches.blocks()

    def _turn(self) -> tuple[int, int]:
        """This process's place among a loader's workers, and their number."""
        worker = torch.utils.data.get_worker_info()
        if worker is None or self._owner == os.getpid():
            return 0, 1
        if self._owner is not None and worker.num_workers > 1:
            raise WorldgenError(
                "every worker would give the same rows: a stream with shared=False has to be made inside its worker"
            )
        return worker.id, worker.num_workers

    def _skip_trained_rows(self) -> None:
        """Move a stream that is still at its first row past all rows that a resumed Lightning run has trained on."""
        if not (self._step or self._resumed_row) and (progress := lightning_progress()):
            self._pass, self._step = max(self._pass, progress[0]), progress[1]

    def _catch_up(self) -> ranks.Place:
        """Bring the pass and the step up to date, and give the place that shares out a step's rows."""
        self._skip_trained_rows()
        if (worker := torch.utils.data.get_worker_info()) is None:
            self._pass = self._passes.count(self._pass)
        elif not self._has_joined:
            self._pass, self._has_joined = self._passes.join(worker.id, self._pass), True
        # Asked at every step: a script may look at one batch, and then start its process group.
        self._place = self._given_place or _find_place() or self._place
        place = self._place if self._place and not self._is_dealt else _ALONE
        self._step = max(self._step, -(-self._resumed_row // (place.world_size * self._batches.size)))
        return place

    def _warn_without_rank(self) -> None:
        if self._place is None and (sign := ranks.sign_of_several_tasks()):
            warnings.warn(
                f"{sign} shows several tasks, but no rank is known, so this stream gives each task the same rows. To"
                " share the rows out, start torch.distributed or pass rank and world_size; if the tasks are"
                " independent runs, pass rank=0, world_size=1",
                stacklevel=3,
            )


def _find_place() -> ranks.Place | None:
    inherited = ranks.place_of_parent() if torch.utils.data.get_worker_info() else None
    return ranks.place_in_group() or inherited or ranks.place_in_environment()


def _endless(source: World | Dataset, seed: int | None, device: torch.device) -> Table:
    if isinstance(source, World):
        return table_of(World(engine_of(source).wanting(device)).samples(MOST_ROWS, 0 if seed is None else seed))
    table = table_of(source) if isinstance(source, Dataset) else None
    if table and len(table.wholes) > 1:
        raise WorldgenError(
            "a stream has no end, so it would never reach the b of a + b; use a DataLoader, or a stream of each part"
        )
    rows = table.source("stream") if table else None
    if not isinstance(rows, LiveRows) or rows.recipe.capacity < MOST_ROWS:
        raise WorldgenError(
            f"stream takes a World, or live rows that have no end, not {quoted(source)}; for a grid or a store use a"
            " DataLoader"
        )
    recipe = from_canonical(rows.recipe.scene, rows.recipe.canonical, rows.recipe.seed if seed is None else seed)
    whole = Whole(LiveRows(rows.engine(), recipe, MOST_ROWS))
    return _wanting(Selection(whole, table.names, table.transform) if isinstance(table, Selection) else whole, device)


def _wanting(table: Table, device: torch.device) -> Table:
    """Give a stream's table with its pixels wanted on the device. A user's transform is still given NumPy arrays."""
    if not isinstance(table, Selection):
        return table.wanting(device)
    if device.type == "cuda" and table.transform in (None, float_nchw):  # A stream does what that transform does.
        return Selection(table.wholes[0].wanting(device), table.names)
    return table
