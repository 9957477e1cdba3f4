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
        match self.default, self.range, self.period, self.labels:
            case str(default), None, None, [*labels] if all(isinstance(label, str) for label in labels):
                if default not in labels:
                    raise WorldgenError(f"the default {default!r} is not among the labels {labels}")
            case int() | float() as number, [int() | float() as low, int() | float() as high], period, None:
                if not low <= number <= high:
                    raise WorldgenError(f"the default {number} is outside the range {self.range}")
                if period is not None and not 0 < period <= high - low:
                    raise WorldgenError(f"the range {self.range} must hold a whole period, {period}")
            case _:
                raise WorldgenError(
                    "a renderer's input has a number and range=(low, high), perhaps with a period; or a text and labels"
                )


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
