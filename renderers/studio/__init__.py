"""The `studio` renderer: meshes and solids on an open ground, under lamps with soft shadows.

`preparing` turns assets into arrays, once. `drawing` is the kernel. Both are imported late: Numba takes half a second
to load, and describing a scene does not need it.
"""

import copy
from collections.abc import Mapping
from dataclasses import replace
from types import MappingProxyType
from typing import Any

import numpy as np
from numpy.typing import NDArray

from worldgen import RendererInput, RendererOutput, WorldgenError
from worldgen.assets.decoded import Asset, Folder, Mesh

from .inputs import DEFAULTS, INPUTS, NO_PICTURE, OBJECT_IN, PLACES, SOLIDS, THING
from .library import Library
from .meshes import MESHES

_LAYERS = {
    "image": RendererOutput("uint8", (3,)),
    "mask": RendererOutput("uint8"),
    "depth": RendererOutput("float32"),
    "normal": RendererOutput("float32", (3,)),
}


class Studio:
    name = "studio"
    version = 1  # Raise it with any change to any pixel.
    built_in_assets = tuple(MESHES)
    fills_every_byte_of = ("image", "depth", "normal")

    def __init__(self) -> None:
        self._set_up({}, frozenset(INPUTS))

    def _set_up(self, assets: Mapping[str, Asset], used: frozenset[str]) -> None:
        paints = any(name.startswith("object") and name.endswith("_texture") for name in used)
        self._library = library = Library(assets, paints)
        shape = replace(INPUTS["object1_shape"], labels=library.shapes)
        picture = replace(INPUTS["backdrop"], labels=library.pictures)
        labelled = {SOLIDS: shape, (NO_PICTURE,): picture}
        self.inputs: Mapping[str, RendererInput] = {
            name: labelled.get(each.labels or (), each) for name, each in INPUTS.items() if name in used
        }
        # An object or a lamp is there if the scene sets one of its inputs, or sets none of any other's.
        things = {PLACES[name][0] for name in used}
        objects, lamps = range(THING.object1, THING.lamp1), range(THING.lamp1, THING.size)
        objects_set, lamps_set = (things.intersection(kind) or {kind[0]} for kind in (objects, lamps))
        self._objects = max(objects_set) - THING.object1 + 1
        self._defaults = DEFAULTS.copy()
        self._defaults[sorted({*objects, *lamps} - objects_set - lamps_set), OBJECT_IN.present] = 0.0
        for name in used:
            if name.endswith("_hue"):
                self._defaults[PLACES[name][0], OBJECT_IN.saturation] = 1.0

    @property
    def outputs(self) -> Mapping[str, RendererOutput]:
        return MappingProxyType({**_LAYERS, "boxes": RendererOutput("int32", (self._objects, 4), per_pixel=False)})

    def _changed(self, assets: Mapping[str, Asset], used: frozenset[str]) -> "Studio":
        studio = copy.copy(self)
        Studio._set_up(studio, assets, used)
        return studio

    def with_assets(self, assets: Mapping[str, Asset]) -> "Studio":
        """Meshes' names become labels of the shape inputs, and pictures' names of the texture and backdrop inputs."""
        for name, asset in assets.items():
            if isinstance(asset, Folder):
                raise WorldgenError(f"the asset {name!r} is a folder, and studio takes only single files")
            if not isinstance(asset, Mesh) and name in MESHES:
                raise WorldgenError(f"the asset {name!r} replaces a mesh of studio, so it cannot be a picture")
            if not isinstance(asset, Mesh) and name == NO_PICTURE:
                raise WorldgenError(f"a picture cannot be named {name!r}, which is studio's label for no picture")
        return self._changed({**self._library.assets, **assets}, frozenset(self.inputs))

    def specialised(self, used: frozenset[str]) -> "Studio":
        return self._changed(self._library.assets, used)

    def prepare(self) -> None:
        """Load the kernel, and prepare the scene's own assets. A built-in mesh is prepared when a row first has it."""
        from .drawing.kernel import KERNEL

        KERNEL.load()
        self._library.stock(())
        if "pixel_noise" in self.inputs:
            from ..kit import pixel_noise

            pixel_noise.KERNEL.load()

    def render(
        self, inputs: Mapping[str, NDArray[Any]], words: NDArray[np.uint64], out: Mapping[str, NDArray[Any]]
    ) -> None:
        from ..kit.boxes import filling_boxes
        from .drawing import kernel

        given = np.array(list(inputs.values()), np.float64).reshape(len(inputs), len(words))
        places = np.array([PLACES[name] for name in inputs], np.int64).reshape(-1, 2)
        shapes = given[
            (places[:, 1] == OBJECT_IN.shape) & (places[:, 0] >= THING.object1) & (places[:, 0] < THING.lamp1)
        ]
        stock = self._library.stock(np.flatnonzero(np.bincount(shapes.astype(np.intp).ravel())).tolist())
        with filling_boxes(out) as per_pixel:
            kernel.draw(self._defaults, places, given, stock, per_pixel)
        if "pixel_noise" in inputs and inputs["pixel_noise"].any():
            from ..kit import pixel_noise

            pixel_noise.add_noise(out["image"], inputs["pixel_noise"], words)
