"""What a renderer declares and does."""

from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass
from typing import Any, Protocol, runtime_checkable

import numpy as np
from numpy.typing import NDArray

from ..errors import WorldgenError


@dataclass(frozen=True)
class RendererInput:
    """One input of a renderer: a number within `range`, or one of `labels`.

    With a `period`, values up to one period beyond the range are wrapped into it before the renderer sees them.
    """

    default: float | str
    _: KW_ONLY
    range: tuple[float, float] | None = None
    period: float | None = None
    labels: tuple[str, ...] | None = None

    def __post_init__(self) -> None:
        if self.labels is not None and self.range is None and self.period is None:
            if self.default not in self.labels:
                raise WorldgenError(f"the default {self.default!r} is not among the labels {self.labels}")
        elif self.range is not None and self.labels is None:
            low, high = self.range
            if isinstance(self.default, str) or not low <= self.default <= high:
                raise WorldgenError(f"the default {self.default!r} is outside the range {self.range}")
            if self.period is not None and not 0 < self.period <= high - low:
                raise WorldgenError(f"the range {self.range} must hold a whole period, {self.period}")
        else:
            raise WorldgenError("a renderer's input has either a range, perhaps with a period, or labels")


@runtime_checkable
class Renderer(Protocol):
    """Turns columns of inputs into images. It sees no graph.

    A renderer may also have a method `prepare()`, for slow set-up such as compiling. It is called when a data set is
    made, before any thread or worker process uses it.
    """

    @property
    def name(self) -> str: ...

    @property
    def version(self) -> int:
        """Changes whenever any pixel does. Stores record it."""

    @property
    def inputs(self) -> Mapping[str, RendererInput]: ...

    def render(
        self, inputs: Mapping[str, NDArray[Any]], words: NDArray[np.uint64], out: Mapping[str, NDArray[Any]]
    ) -> None:
        """Fill `out["image"]`, a C-contiguous uint8 array of zeros of shape (n, height, width, 3), with n >= 1.

        `inputs` has n values for each declared input, all within its domain: float64 numbers, or int64 positions among
        its labels. `words` has 64 random bits for each row, and is the only randomness that a renderer may use. A row's
        image must depend on nothing but that row's inputs and word. Several threads may call this at once.
        """
