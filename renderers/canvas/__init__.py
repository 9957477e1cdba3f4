"""The `canvas` renderer: flat objects, painted one over another. `sprites` draws with the same kernel.

The kernel is imported late: Numba takes half a second to load, and describing a scene does not need it.
"""

import copy
from collections.abc import Mapping
from dataclasses import replace
from types import MappingProxyType
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from worldgen import Collection, Folder, Mesh, Picture, Renderer, RendererError, RendererInput, RendererOutput
from worldgen.devices import Array, Device, DrawsOnDevices

from ..kit.inputs import in_use, only, with_noise
from ..kit.layers import FLOW, boxes, has_next, resized, still_own, visible
from ..kit.parents import refuse_bad_parents
from ..kit.sight import pixels_in_masks
from .atlas import Album
from .inputs import BACKGROUNDS, INPUTS, MOST_OBJECTS, SHAPES, layout_of
from .mistakes import refuse_mistakes
from .stock import canvas_stock


def _outputs(objects: int) -> dict[str, RendererOutput]:
    per_pixel = {**Renderer.outputs, "mask": RendererOutput("uint8"), "flow": FLOW}
    return per_pixel | {"boxes": boxes(objects), "visible": visible(objects)}


class Canvas(DrawsOnDevices, Renderer):
    name = "canvas"
    version = 1
    inputs: Mapping[str, RendererInput] = MappingProxyType(INPUTS)
    outputs: Mapping[str, RendererOutput] = MappingProxyType(_outputs(MOST_OBJECTS))
    _own = outputs  # Those that it fills itself.
    fills_every_byte_of = ("image",)

    def __init__(self) -> None:
        self._set_up(Album({}), self.inputs)

    def _set_up(self, album: Album, inputs: Mapping[str, RendererInput]) -> None:
        self._album, self._used = album, list(only(inputs, INPUTS))
        self._layout = layout_of(self._used)
        self.inputs = {**inputs, **{name: self._with_pictures(name, inputs[name]) for name in self._used}}
        self._own = still_own(self.outputs, self._own, _outputs(len(self._layout.defaults) - 1))
        self.outputs = resized(self.outputs, self._own)

    def _with_pictures(self, name: str, declared: RendererInput) -> RendererInput:
        if (labels := INPUTS[name].labels) in (SHAPES, BACKGROUNDS):
            return replace(declared, labels=(*labels, *self._album.folders))
        if name.endswith("_index"):
            return replace(declared, range=(0.0, max(map(len, self._album.folders.values()), default=1) - 1.0))
        return declared

    def with_assets(self, assets: Mapping[str, Mesh | Picture | Collection]) -> Self:
        """The names of pictures and folders become labels of the shapes and of the background."""
        canvas, pictures = copy.copy(self), {}
        for name, asset in assets.items():
            if not isinstance(asset, Picture | Folder):
                raise RendererError(f"the asset {name!r} is a mesh or has meshes, and canvas draws only pictures", name)
            if name in SHAPES + BACKGROUNDS:
                raise RendererError(f"an asset cannot be named {name!r}, which is one of canvas's own labels", name)
            pictures[name] = asset if isinstance(asset, Folder) else Folder((asset,))
        Canvas._set_up(canvas, Album(pictures), self.inputs)
        return canvas

    def specialised(self, used: frozenset[str]) -> Self:
        canvas = copy.copy(self)
        Canvas._set_up(canvas, self._album, in_use(self.inputs, INPUTS, used))
        return canvas

    def check_labels(self, labels: Mapping[str, frozenset[str]]) -> None:
        refuse_mistakes(self._used, labels)
        refuse_bad_parents(self._used, labels)

    def expected_kernels(self) -> list[Any]:
        from .drawing import kernel

        return with_noise(kernel.KERNEL, self.inputs)

    def prepare(self) -> None:
        super().prepare()
        _ = canvas_stock(), self._album.whole

    def visible_pixels(
        self, inputs: Mapping[str, NDArray[Any]], size: tuple[int, int], enough: int
    ) -> Mapping[str, NDArray[np.float64]]:
        return pixels_in_masks(self, inputs, size, self.outputs["boxes"].shape[0])

    def draw_on(
        self, on: Device, inputs: Mapping[str, NDArray[Any]], words: NDArray[np.uint64], out: Mapping[str, Array]
    ) -> None:
        from .drawing import kernel

        out, frames = dict(only(out, self._own)), []
        if (flow := out.pop("flow", None)) is not None:
            from .flow import fill_flow, frames_of

            out["mask"] = out["mask"] if "mask" in out else on.zeros(flow.shape[:3], np.uint8)
        for rows, given, atlas in self._album.parts({name: inputs[name] for name in self._used}, len(words)):
            layers = {key: layer[rows] for key, layer in out.items()}
            kernel.draw(on, self._layout, given, canvas_stock(), atlas, words[rows], layers)
            if flow is not None:
                frames.append(frames_of(self._layout, given, atlas, layers["mask"].shape))
        if flow is not None:
            fill_flow(on, np.concatenate(frames), has_next(inputs), out["mask"], flow)
