"""The `studio` renderer: meshes and solids on an open ground, under lamps with soft shadows.

`preparing` turns assets into arrays, once. `drawing` is the kernel. Both are imported late: Numba takes half a second
to load, and describing a scene does not need it.
"""

import copy
from collections.abc import Mapping
from dataclasses import replace
from types import MappingProxyType
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from worldgen import Collection, Mesh, Picture, Renderer, RendererError, RendererInput, RendererOutput
from worldgen.devices import Array, Device, DrawsOnDevices

from ..kit.inputs import in_use, only, with_noise
from ..kit.layers import FLOW, boxes, has_next, resized, still_own, visible
from ..kit.parents import refuse_bad_parents
from .choices import stocked_parts
from .inputs import DEFAULTS, INDEX_OF, INPUTS, JOINTS, MOST_OBJECTS, NO_PICTURE, OBJECT_IN, PLACES, THING
from .joints import Joints
from .library import Library
from .meshes import MESHES
from .poses import Table, posed, shapes_of
from .sight.counting import visible_pixels

_NO_MOTIONS = np.zeros((0, 0, 0), np.float32)


def _outputs(objects: int) -> dict[str, RendererOutput]:
    return {
        "image": RendererOutput("uint8", (3,)),
        "mask": RendererOutput("uint8"),
        "depth": RendererOutput("float32"),
        "normal": RendererOutput("float32", (3,)),
        "flow": FLOW,
        "boxes": boxes(objects),
        "visible": visible(objects),
        **{key: RendererOutput("float32", shape, per_pixel=False) for key, shape in shapes_of(objects).items()},
    }


class Studio(DrawsOnDevices, Renderer):
    name = "studio"
    version = 2
    inputs: Mapping[str, RendererInput] = MappingProxyType(INPUTS)
    outputs: Mapping[str, RendererOutput] = MappingProxyType(_outputs(MOST_OBJECTS))
    _own = outputs  # Those that it fills itself.
    built_in_assets = tuple(MESHES)
    fills_every_byte_of = ("image", "depth", "normal", "flow")

    def __init__(self) -> None:
        self._set_up(Library({}), self.inputs)

    def _set_up(self, library: Library, inputs: Mapping[str, RendererInput]) -> None:
        used = only(inputs, INPUTS)
        paints = any(name.startswith("object") and name.endswith("_texture") for name in used)
        self._library, self.inputs = library.painting(paints), dict(inputs)
        for name, index in INDEX_OF.items():
            catalogue = library.shapes if name.endswith("_shape") else library.pictures
            if name in used:
                self.inputs[name] = replace(used[name], labels=catalogue.labels)
            if index in used:
                self.inputs[index] = replace(used[index], range=(0.0, max(1.0, catalogue.last_index)))
        # An object or a lamp is there if the scene sets one of its inputs, or sets none of any other's.
        things = {getattr(THING, name.partition("_")[0], THING.world) for name in used}
        objects, lamps = range(THING.object1, THING.lamp1), range(THING.lamp1, THING.size)
        objects_set, lamps_set = (things.intersection(kind) or {kind[0]} for kind in (objects, lamps))
        self._objects = count = max(objects_set) - THING.object1 + 1
        self._own = still_own(self.outputs, self._own, _outputs(count))
        self.outputs, self.without_pixels = resized(self.outputs, self._own), shapes_of(count).keys() & self._own
        self._joints = Joints(used, count) if (used.keys() - PLACES.keys()) & JOINTS.inputs.keys() else None
        self._defaults = DEFAULTS.copy()
        self._defaults[sorted({*objects, *lamps} - objects_set - lamps_set), OBJECT_IN.present] = 0.0
        for name in used:
            if name.endswith("_hue"):
                self._defaults[PLACES[name][0], OBJECT_IN.saturation] = 1.0

    def with_assets(self, assets: Mapping[str, Mesh | Picture | Collection]) -> Self:
        """Meshes' names become labels of the shape inputs, and pictures' names of the texture and backdrop inputs."""
        studio, known = copy.copy(self), dict(self._library.assets)
        for name, asset in assets.items():
            is_picture = (asset.kind if isinstance(asset, Collection) else type(asset)) is Picture
            if is_picture and name in MESHES:
                raise RendererError(f"the asset {name!r} replaces a mesh of studio, so it cannot be a picture", name)
            if is_picture and name == NO_PICTURE:
                raise RendererError(f"a picture cannot be named {name!r}, which is studio's label for no picture", name)
            known[name] = asset
        Studio._set_up(studio, Library(known), self.inputs)
        return studio

    def built_in_mesh(self, name: str) -> Mesh | None:
        return MESHES[name]() if name in MESHES else None

    def specialised(self, used: frozenset[str]) -> Self:
        studio = copy.copy(self)
        Studio._set_up(studio, self._library, in_use(self.inputs, INPUTS, used))
        return studio

    def check_labels(self, labels: Mapping[str, frozenset[str]]) -> None:
        refuse_bad_parents(only(self.inputs, INPUTS), labels)

    def _in_world(self, inputs: Mapping[str, NDArray[Any]]) -> Mapping[str, NDArray[Any]]:
        """The inputs that the kernels' table has a place for."""
        return only(inputs if self._joints is None else self._joints.in_world(inputs), PLACES)

    def visible_pixels(
        self, inputs: Mapping[str, NDArray[Any]], size: tuple[int, int], enough: int
    ) -> Mapping[str, NDArray[np.float64]]:
        return visible_pixels(self._defaults, self._library, self._in_world(inputs), inputs, size, enough)

    def expected_kernels(self) -> list[Any]:
        from .drawing.kernel import KERNEL

        return with_noise(KERNEL, self.inputs)

    def prepare(self) -> None:
        """Load the kernels, and prepare the scene's own assets if they are few. The rest wait until a row has them."""
        super().prepare()
        self._library.prepare()
        if self._joints is not None:
            from .joints.kernel import KERNEL

            KERNEL.load()

    def _table(self, inputs: Mapping[str, NDArray[Any]], rows: int) -> Table:
        inputs = self._in_world(inputs)
        places = np.array([PLACES[name] for name in inputs], np.int64).reshape(-1, 2)
        return self._defaults, places, np.array(list(inputs.values()), np.float64).reshape(len(inputs), rows)

    def layers_without_pixels(
        self, inputs: Mapping[str, NDArray[Any]], rows: int, size: tuple[int, int]
    ) -> Mapping[str, NDArray[Any]]:
        return posed(self._table(inputs, rows), self._objects, size).layers

    def draw_on(
        self, on: Device, inputs: Mapping[str, NDArray[Any]], words: NDArray[np.uint64], out: Mapping[str, Array]
    ) -> None:
        from ..kit.boxes import filling_boxes
        from .drawing import kernel

        table, out, motions = self._table(inputs, len(words)), only(out, self._own), _NO_MOTIONS
        if "flow" in out or out.keys() & self.without_pixels:
            following = has_next(inputs) if "flow" in out else None
            layers, motions = posed(table, self._objects, tuple(out["image"].shape[1:3]), following)
            for key in out.keys() & layers:
                out[key][...] = on.copied(layers[key])
        (defaults, places, given), side = table, max(out["image"].shape[1:3])
        with filling_boxes(on, out) as per_pixel:
            for rows, values, stock in stocked_parts(self._library, inputs, places, given, side):
                part = {key: array[rows] for key, array in per_pixel.items()} if rows else per_pixel
                kernel.draw(on, defaults, places, values, stock, motions[rows] if rows else motions, part)
        if "pixel_noise" in inputs and inputs["pixel_noise"].any():
            from ..kit import pixel_noise

            pixel_noise.add_noise(on, out["image"], inputs["pixel_noise"], words)
