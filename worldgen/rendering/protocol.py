"""What a renderer declares and does."""

from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass
from typing import Any, Protocol, runtime_checkable

import numpy as np
from numpy.typing import NDArray

from ..errors import WorldgenError, listing, quoted

_OUTPUT_TYPES = ("bool", "uint8", "int16", "int32", "int64", "float32", "float64")  # PyTorch can work with these.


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


@dataclass(frozen=True)
class RendererOutput:
    """One array that a renderer fills. A row of it has `shape`; if `per_pixel`, each of a row's pixels has."""

    dtype: str
    shape: tuple[int, ...] = ()
    _: KW_ONLY
    per_pixel: bool = True

    def __post_init__(self) -> None:
        if self.dtype not in _OUTPUT_TYPES:
            raise WorldgenError(f"a renderer's output has one of the types {listing(_OUTPUT_TYPES)}")
        if not isinstance(self.shape, tuple) or not all(isinstance(side, int) and side > 0 for side in self.shape):
            raise WorldgenError(f"an output's shape is a tuple of whole numbers above 0, not {quoted(self.shape)}")


@runtime_checkable
class Renderer(Protocol):
    """Turns columns of inputs into images. It sees no graph.

    A renderer may also have:

    - `prepare()`, for slow set-up such as compiling. It is called when a data set is made, before any thread or worker
      process uses it.
    - `outputs`, a mapping from batch keys to `RendererOutput`. The first is always rendered, and the others when a
      scene lists them under `render.layers`. Without it, the one output is `image`, three bytes for each pixel.
    - `with_assets(assets)`, which is given a mapping from names to decoded meshes and pictures if the scene has any,
      and returns the renderer that draws them. `built_in_assets` lists the names that a caller may replace.
    - `specialised(used)`, which is given the names of the inputs that a scene sets, and returns the renderer to use for
      that scene. That one keeps the name, the version and those inputs; it may drop others, and have other outputs.
    - `check_labels(labels)`, which is given the labels that each labelled input can take in the scene, and raises a
      `WorldgenError` if they do not suit the other inputs. The error is located at the first input that it quotes.
    - `fills_every_byte_of`, a class attribute or property with the keys of the outputs that `render` writes in full.
      They are then not zeroed first. A subclass that replaces `render` has to declare it again.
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
        """Fill the arrays in `out`, which are C-contiguous and have n >= 1 rows: `image` is (n, height, width, 3).

        They start as zeros, unless `fills_every_byte_of` lists them.

        `inputs` has n values for each declared input, all within its domain: float64 numbers, or int64 positions among
        its labels. `words` has 64 random bits for each row, and is the only randomness that a renderer may use. A row's
        image must depend on nothing but that row's inputs and word. Several threads may call this at once.
        """
