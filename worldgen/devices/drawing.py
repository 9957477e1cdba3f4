"""The base of renderers whose kernels run on any device."""

from collections.abc import Collection, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from .cpu import CPU
from .protocol import Array, Device

if TYPE_CHECKING:
    from ..compiling import Kernel


class DrawsOnDevices:
    """A bundled renderer lists this before `Renderer` among its bases, and gives `draw_on` instead of `render`."""

    without_pixels: Collection[str] = ()  # The outputs that `layers_without_pixels` gives.

    def layers_without_pixels(
        self, inputs: Mapping[str, NDArray[Any]], rows: int, size: tuple[int, int]
    ) -> Mapping[str, NDArray[Any]]:
        """Give the outputs that need no drawing, as `draw_on` fills them for pictures of this height and width."""
        raise NotImplementedError

    def expected_kernels(self) -> "list[Kernel]":
        """Give the kernels to load before the first row is drawn. Any other is loaded when it is first run."""
        raise NotImplementedError

    def draw_on(
        self, on: Device, inputs: Mapping[str, NDArray[Any]], words: NDArray[np.uint64], out: Mapping[str, Array]
    ) -> None:
        """Do what `Renderer.render` describes. The arrays in `out` are the device's."""
        raise NotImplementedError

    def prepare(self) -> None:
        for kernel in self.expected_kernels():
            kernel.load()

    def render(
        self, inputs: Mapping[str, NDArray[Any]], words: NDArray[np.uint64], out: Mapping[str, NDArray[Any]]
    ) -> None:
        self.draw_on(CPU, inputs, words, out)


def draws_on_devices(renderer: Any) -> bool:
    """Whether `draw_on` gives the renderer's pixels. It does not if a subclass or a wrapper has another `render`."""
    render = renderer.render
    return getattr(render, "__func__", None) is DrawsOnDevices.render and render.__self__ is renderer
