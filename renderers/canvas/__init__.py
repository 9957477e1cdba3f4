"""The `canvas` renderer: flat objects, painted one over another. `sprites` draws with the same kernel.

The kernel is imported late: Numba takes half a second to load, and describing a scene does not need it.
"""

from collections.abc import Collection, Mapping
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from worldgen import RendererInput, RendererOutput, WorldgenError
from worldgen.assets.decoded import Asset, Folder, Mesh

from .atlas import Atlas, atlas_of
from .inputs import BACKGROUNDS, INPUTS, SHAPES, layout_of
from .mistakes import refuse_mistakes
from .stock import canvas_stock


class Canvas:
    name = "canvas"
    version = 1  # Raise it with any change to any pixel.
    fills_every_byte_of = ("image",)

    def __init__(
        self, used: Collection[str] = INPUTS, pictures: Mapping[str, list[NDArray[np.uint8]]] | None = None
    ) -> None:
        self._pictures = pictures or {}
        self.inputs = {name: self._with_pictures(name) for name in INPUTS if name in used}
        self._layout = layout_of(list(self.inputs))
        self.outputs = {
            "image": RendererOutput("uint8", (3,)),
            "mask": RendererOutput("uint8"),
            "boxes": RendererOutput("int32", (len(self._layout.defaults) - 1, 4), per_pixel=False),
        }

    def _with_pictures(self, name: str) -> RendererInput:
        declared = INPUTS[name]
        if declared.labels in (SHAPES, BACKGROUNDS):
            return replace(declared, labels=(*declared.labels, *self._pictures))
        if name.endswith("_index"):
            return replace(declared, range=(0.0, max(map(len, self._pictures.values()), default=1) - 1.0))
        return declared

    def with_assets(self, assets: Mapping[str, Asset]) -> "Canvas":
        """Their names become labels of the shapes and of the background."""
        pictures = {}
        for name, asset in assets.items():
            if isinstance(asset, Mesh):
                raise WorldgenError(f"the asset {name!r} is a mesh, and canvas draws only pictures")
            if name in SHAPES + BACKGROUNDS:
                raise WorldgenError(f"an asset cannot be named {name!r}, which is one of canvas's own labels")
            pictures[name] = [each.pixels for each in (asset.pictures if isinstance(asset, Folder) else [asset])]
        return Canvas(self.inputs, pictures)

    def specialised(self, used: frozenset[str]) -> "Canvas":
        return Canvas(used, self._pictures)

    def check_labels(self, labels: Mapping[str, frozenset[str]]) -> None:
        refuse_mistakes(self.inputs, labels)

    @cached_property
    def _atlas(self) -> Atlas:
        return atlas_of(list(self._pictures.values()))

    def prepare(self) -> None:
        from .drawing import kernel

        kernel.prepare(self.inputs)
        _ = canvas_stock(), self._atlas

    def render(
        self, inputs: Mapping[str, NDArray[Any]], words: NDArray[np.uint64], out: Mapping[str, NDArray[Any]]
    ) -> None:
        from .drawing import kernel

        kernel.draw(self._layout, {name: inputs[name] for name in self.inputs}, canvas_stock(), self._atlas, words, out)
