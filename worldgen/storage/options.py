"""How a data set is to be written, in whichever format."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ..assets.packing import PackedAssets, none_packed
from ..errors import WorldgenError, quoted
from ..threads import checked_threads

ReadRows: TypeAlias = Callable[[NDArray[np.int64]], Mapping[str, NDArray[Any]]]  # It can be pickled.


@dataclass(frozen=True)
class WriteOptions:
    overwrite: bool = False
    resume: bool = False
    threads: int | None = None
    client: Any = None  # Of dask.distributed.
    progress: Callable[[int], object] = lambda rows: None  # Is told the rows of each finished part.
    kept: Callable[[int], object] = lambda rows: None  # Is also told of those that a resumed store already had.
    assets: PackedAssets = none_packed  # The data set supplies those that its origin names.

    def __post_init__(self) -> None:
        for name, value in ("overwrite", self.overwrite), ("resume", self.resume):
            if value not in (True, False):
                raise WorldgenError(f"{name} must be True or False, not {quoted(value)}")
        if self.overwrite and self.resume:
            raise WorldgenError("give --resume (resume=True) or --overwrite (overwrite=True), not both")
        checked_threads(self.threads)
