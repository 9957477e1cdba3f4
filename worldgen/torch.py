"""An endless stream of batches for PyTorch. A data set needs nothing from here to work in a DataLoader."""

import itertools
import os
from collections.abc import Iterator
from typing import TYPE_CHECKING

from .datasets.indexing import Indexed, source_of
from .datasets.live import LiveRows
from .datasets.source import RowSource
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


def stream(
    source: World | Dataset,
    batch_size: int = 64,
    *,
    seed: int | None = None,
    device: str | torch.device = "cpu",
    start_step: int = 0,
    rank: int | None = None,
    world_size: int | None = None,
) -> Iterator[dict[str, torch.Tensor]]:
    """Fresh batches for ever, as tensors on `device`; `image` is float32 from 0 to 1, of shape (n, 3, H, W).

    A world gives its `samples`. A live data set, such as `world.match_pairs(n, ...)`, gives its rows and goes on past
    n. `seed` is by default the data set's own, or else 0.

    Step s on rank r is the `batch_size` rows from (s * world_size + r) * batch_size. So ranks share no row, and a run
    that has consumed s batches goes on with `start_step=s`. `rank` and `world_size` come from torch.distributed if it
    is running, or else from the environment's RANK and WORLD_SIZE.
    """
    rows = _endless(source, seed)
    batch_size = whole_number("batch_size", batch_size, 1)
    start_step = whole_number("start_step", start_step, 0)
    rank, world_size = _place_among_ranks(rank, world_size)
    try:
        target = torch.empty(0, device=device).device
    except (RuntimeError, AssertionError, TypeError, ImportError) as error:
        raise WorldgenError(f"cannot use the device {quoted(device)}: {str(error).splitlines()[0]}") from None
    check_batch_size(batch_size, rows.manifest.row_bytes)
    data = Indexed(rows)
    starts = itertools.count((start_step * world_size + rank) * batch_size, world_size * batch_size)
    return (as_tensors(data[range(start, start + batch_size)], target, True) for start in starts)


def _endless(source: World | Dataset, seed: int | None) -> RowSource:
    if isinstance(source, World):
        return source_of(source.samples(MOST_ROWS, 0 if seed is None else seed))
    rows = source_of(source) if isinstance(source, Dataset) else None
    if not isinstance(rows, LiveRows) or rows.recipe.capacity < MOST_ROWS:
        raise WorldgenError(
            f"stream takes a World, or live rows that have no end, not {quoted(source)}; for a grid or a store use a"
            " DataLoader"
        )
    recipe = from_canonical(rows.recipe.scene, rows.recipe.canonical, rows.recipe.seed if seed is None else seed)
    return LiveRows(rows.engine(), recipe, MOST_ROWS)


def _place_among_ranks(rank: int | None, world_size: int | None) -> tuple[int, int]:
    if (rank is None) != (world_size is None):
        raise WorldgenError("give both rank and world_size, or neither")
    if rank is None and torch.distributed.is_available() and torch.distributed.is_initialized():
        rank, world_size = torch.distributed.get_rank(), torch.distributed.get_world_size()
    elif rank is None:  # A launcher such as torchrun sets these before the process group exists.
        found = os.environ.get("RANK", ""), os.environ.get("WORLD_SIZE", "")
        rank, world_size = map(int, found) if all(map(str.isdecimal, found)) else (0, 1)
    world_size = whole_number("world_size", world_size, 1)
    return whole_number("rank", rank, 0, world_size - 1), world_size
