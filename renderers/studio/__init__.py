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

from worldgen import Folder, Mesh, Picture, Renderer, RendererError, RendererInput, RendererOutput
from worldgen.devices import Array, Device, DrawsOnDevices

from ..kit.inputs import in_use, only, with_noise
from ..kit.layers import FLOW, boxes, has_next, resized, still_own, visible
from ..kit.parents import refuse_bad_parents
from .inputs import DEFAULTS, INPUTS, MOST_OBJECTS, NO_PICTURE, OBJECT_IN, PLACES, THING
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
        self._set_up({}, self.inputs)

    def _set_up(self, assets: Mapping[str, Mesh | Picture], inputs: Mapping[str, RendererInput]) -> None:
        used = only(inputs, INPUTS)
        paints = any(name.startswith("object") and name.endswith("_texture") for name in used)
        self._library = Library(assets, paints)
        labels = {"shape": self._library.shapes, "texture": self._library.pictures, "backdrop": self._library.pictures}
        self.inputs = dict(inputs)
        for name, each in used.items():
            if (kind := name.rpartition("_")[2]) in labels:
                self.inputs[name] = replace(each, labels=labels[kind])
        # An object or a lamp is there if the scene sets one of its inputs, or sets none of any other's.
        things = {getattr(THING, name.partition("_")[0], THING.world) for name in used}
        objects, lamps = range(THING.object1, THING.lamp1), range(THING.lamp1, THING.size)
        objects_set, lamps_set = (things.intersection(kind) or {kind[0]} for kind in (objects, lamps))
        self._objects = count = max(objects_set) - THING.object1 + 1
        self._own = still_own(self.outputs, self._own, _outputs(count))
        self.outputs, self.without_pixels = resized(self.outputs, self._own), shapes_of(count).keys() & self._own
        self._joints = None if used.keys() <= PLACES.keys() else Joints(used, count)
        self._defaults = DEFAULTS.copy()
        self._defaults[sorted({*objects, *lamps} - objects_set - lamps_set), OBJECT_IN.present] = 0.0
        for name in used:
            if name.endswith("_hue"):
                self._defaults[PLACES[name][0], OBJECT_IN.saturation] = 1.0

    def with_assets(self, assets: Mapping[str, Mesh | Picture | Folder]) -> Self:
        """Meshes' names become labels of the shape inputs, and pictures' names of the texture and backdrop inputs."""
        studio, known = copy.copy(self), dict(self._library.assets)
        for name, asset in assets.items():
            if isinstance(asset, Folder):
                raise RendererError(f"the asset {name!r} is a folder, and studio takes only single files", name)
            if isinstance(asset, Picture) and name in MESHES:
                raise RendererError(f"the asset {name!r} replaces a mesh of studio, so it cannot be a picture", name)
            if isinstance(asset, Picture) and name == NO_PICTURE:
                raise RendererError(f"a picture cannot be named {name!r}, which is studio's label for no picture", name)
            known[name] = asset
        Studio._set_up(studio, known, self.inputs)
        return studio

    def specialised(self, used: frozenset[str]) -> Self:
        studio = copy.copy(self)
        Studio._set_up(studio, self._library.assets, in_use(self.inputs, INPUTS, used))
        return studio

    def check_labels(self, labels: Mapping[str, frozenset[str]]) -> None:
        refuse_bad_parents(only(self.inputs, INPUTS), labels)

    def _in_world(self, inputs: Mapping[str, NDArray[Any]]) -> Mapping[str, NDArray[Any]]:
        """The inputs that the kernels' table has a place for."""
        return only(inputs if self._joints is None else self._joints.in_world(inputs), PLACES)

    def visible_pixels(
        self, inputs: Mapping[str, NDArray[Any]], size: tuple[int, int], enough: int
    ) -> Mapping[str, NDArray[np.float64]]:
        return visible_pixels(self._defaults, self._library, self._in_world(inputs), size, enough)

    def expected_kernels(self) -> list[Any]:
        from .drawing.kernel import KERNEL

        return with_noise(KERNEL, self.inputs)

    def prepare(self) -> None:
        """Load the kernel, and prepare the scene's own assets. A built-in mesh is prepared when a row first has it."""
        super().prepare()
        self._library.stock(())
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
        _, places, given = table
        shapes = given[
            (places[:, 1] == OBJECT_IN.shape) & (places[:, 0] >= THING.object1) & (places[:, 0] < THING.lamp1)
        ]
        stock = self._library.stock(np.flatnonzero(np.bincount(shapes.astype(np.intp).ravel())).tolist())
        with filling_boxes(on, out) as per_pixel:
            kernel.draw(on, *table, stock, motions, per_pixel)
        if "pixel_noise" in inputs and inputs["pixel_noise"].any():
            from ..kit import pixel_noise

            pixel_noise.add_noise(on, out["image"], inputs["pixel_noise"], words)
