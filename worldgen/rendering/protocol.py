"""What a renderer declares and does."""

from collections.abc import Collection, Mapping
from dataclasses import KW_ONLY, dataclass
from types import MappingProxyType
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..assets.decoded import Asset, Mesh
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
    """One array that a renderer fills. A row of it has `shape`; if `per_pixel`, each of a row's pixels has.

    One that `needs_next` compares a view with its row's next. Where a scene lists it, a row's views are given to
    `render` together and in order, and the input "<has_next>" is true for all of them but the last.
    """

    dtype: str
    shape: tuple[int, ...] = ()
    _: KW_ONLY
    per_pixel: bool = True
    needs_next: bool = False

    def __post_init__(self) -> None:
        if self.dtype not in _OUTPUT_TYPES:
            raise WorldgenError(f"a renderer's output has one of the types {listing(_OUTPUT_TYPES)}")
        if not isinstance(self.shape, tuple) or not all(isinstance(side, int) and side > 0 for side in self.shape):
            raise WorldgenError(f"an output's shape is a tuple of whole numbers above 0, not {quoted(self.shape)}")


class RendererError(WorldgenError):
    """A renderer's refusal of the input or asset called `name`. The user is shown where the spec sets it."""

    def __init__(self, message: str, name: str | None = None) -> None:
        super().__init__(message)
        self.name = name


class Renderer:
    """A renderer turns columns of inputs into images, and sees no graph.

    A subclass gives `name`, `version`, `inputs` and `render`. When a scene loads, `with_assets`, `specialised` and
    `check_labels` are called in that order.
    """

    name: str
    version: int
    """Raise it with any change to any pixel. Stores record it."""
    inputs: Mapping[str, RendererInput]
    outputs: Mapping[str, RendererOutput] = MappingProxyType({"image": RendererOutput("uint8", (3,))})
    """The first is always rendered, and the others when a scene lists them under `render.layers`."""
    built_in_assets: Collection[str] = ()
    """A caller may replace these although a spec does not declare them."""
    fills_every_byte_of: Collection[str] = ()
    """The outputs that need not be zeroed before `render`."""
    _filling_render: Any = None  # The `render` for which that was declared. Any other gets zeros.

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        if "fills_every_byte_of" in vars(cls):
            cls._filling_render = cls.render

    def with_assets(self, assets: Mapping[str, Asset]) -> "Renderer":
        """Give the renderer that draws a scene's decoded meshes and pictures. A scene without any skips this."""
        raise WorldgenError(f"the renderer {self.name} takes no assets")

    def built_in_mesh(self, name: str) -> Mesh | None:
        """Give the mesh that a shape of this name is drawn as without any asset, so that a body can collide as it."""
        return None

    def specialised(self, used: frozenset[str]) -> "Renderer":
        """Give the renderer for a scene that sets these inputs. It may drop other inputs, and have other outputs."""
        return self

    def check_labels(self, labels: Mapping[str, frozenset[str]]) -> None:
        """Raise a `RendererError` if the labels that each labelled input can take do not suit the other inputs."""

    def visible_pixels(
        self, inputs: Mapping[str, NDArray[Any]], size: tuple[int, int], enough: int
    ) -> Mapping[str, NDArray[np.float64]]:
        """Estimate how many pixels each object shows in a picture of this height and width, for placement's `visible`.

        The keys are the prefixes of the objects' inputs, such as "object1", also for no rows. An absent object has NaN.
        Counting may stop at `enough`. Rows depend on the result, so it must be the same on every machine.
        """
        raise WorldgenError(f"the renderer {self.name} cannot tell which objects show")

    def prepare(self) -> None:
        """Do slow set-up, such as compiling. This is called before any thread or worker process renders."""

    def render(
        self, inputs: Mapping[str, NDArray[Any]], words: NDArray[np.uint64], out: Mapping[str, NDArray[Any]]
    ) -> None:
        """Fill the arrays in `out`, which are C-contiguous and have n >= 1 rows: `image` is (n, height, width, 3).

        They start as zeros, unless `fills_every_byte_of` lists them.

        `inputs` has n values for each declared input, all within its domain: float64 numbers, or int64 positions among
        its labels. `words` has 64 random bits for each row, and is the only randomness that a renderer may use. A row's
        image must depend on nothing but that row's inputs and word. Several threads may call this at once.
        """
        raise NotImplementedError


def filled_outputs(renderer: Renderer) -> frozenset[str]:
    """The outputs that a renderer's own `render` is declared to write in full."""
    keys = renderer.fills_every_byte_of if type(renderer).render is type(renderer)._filling_render else ()  # noqa: SLF001
    if isinstance(keys, str) or not isinstance(keys, Collection):
        raise WorldgenError(f"{renderer.name}'s fills_every_byte_of must list outputs, not be {quoted(keys)}")
    return frozenset(keys)
