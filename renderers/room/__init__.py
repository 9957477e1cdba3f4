"""The `room` renderer: objects in a walled room under a sky, with the look of 3D Shapes.

It has two kernels. `classic` is the faster, and draws only *classic* rows: those with one of 3D Shapes' shapes, in
a scene that sets no inputs but the classic ones. `general` draws the other rows, and every row's layers.

The two differ a little at edges. So the choice rests on which inputs are set, and not on their values: otherwise an
input that reached its default would change pixels that it has nothing to do with.
"""

import copy
from collections.abc import Mapping
from functools import cache
from importlib import import_module
from types import MappingProxyType, ModuleType
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from worldgen import Renderer, RendererError, RendererInput, RendererOutput
from worldgen.devices import Array, Device, DrawsOnDevices

from ..kit.inputs import in_use, only, with_noise
from ..kit.layers import boxes
from ..kit.sight import pixels_in_masks
from .inputs import CLASSIC_COLUMNS, CLASSIC_NAMES, DEFAULTS, INPUTS, MOST_OBJECTS, OBJECT, PLACES, SHAPES, THING
from .outputs import LAYERS

# Under both of an input's names.
_CLASSIC_COLUMN = {
    name: column for column, first in enumerate(CLASSIC_COLUMNS) for name in (first, CLASSIC_NAMES.get(first, first))
}
_CLASSIC_INPUTS = frozenset({*_CLASSIC_COLUMN, "pixel_noise"})
_CLASSIC_DEFAULTS = np.array([[DEFAULTS[PLACES[name]]] for name in CLASSIC_COLUMNS])
_OUTPUTS = {**Renderer.outputs, **LAYERS, "boxes": boxes(MOST_OBJECTS)}
_LAST_CLASSIC_SHAPE = SHAPES.index("capsule")


class Room(DrawsOnDevices, Renderer):
    name = "room"
    version = 1
    inputs: Mapping[str, RendererInput] = MappingProxyType(INPUTS)
    outputs: Mapping[str, RendererOutput] = MappingProxyType(_OUTPUTS)
    fills_every_byte_of = ("image", "depth")  # Zeroing these first would add 5% to the time.

    def specialised(self, used: frozenset[str]) -> Self:
        room = copy.copy(self)
        room.inputs = in_use(self.inputs, INPUTS, used)
        for classic, name in CLASSIC_NAMES.items():
            if {classic, name} <= room.inputs.keys():
                raise RendererError(f"{classic!r} and {name!r} are two names for one input of room: use one of them")
        last = max([THING.object1, *(PLACES[name][0] for name in room.inputs if name in PLACES)])
        room.outputs = {**self.outputs, "boxes": boxes(last - THING.object1 + 1)}
        return room

    # The kernels are imported late: Numba takes half a second to load, and describing a scene does not need it.

    def expected_kernels(self) -> list[Any]:
        """Give the kernels that the inputs' names call for.

        A classic scene's layers and shapes are not known here. If they need the general kernel, it is loaded at first
        use, and workers that find it missing from the cache wait for one of them to compile it.
        """
        is_classic = only(self.inputs, INPUTS).keys() <= _CLASSIC_INPUTS
        return with_noise(_imported(".classic.kernel" if is_classic else ".general.kernel").KERNEL, self.inputs)

    def visible_pixels(
        self, inputs: Mapping[str, NDArray[Any]], size: tuple[int, int], enough: int
    ) -> Mapping[str, NDArray[np.float64]]:
        return pixels_in_masks(self, inputs, size, self.outputs["boxes"].shape[0])

    def draw_on(
        self, on: Device, inputs: Mapping[str, NDArray[Any]], words: NDArray[np.uint64], out: Mapping[str, Array]
    ) -> None:
        """Draw the rows from the inputs that the scene sets. Objects 2 to 8 are there only if they have one."""
        inputs, out = only(inputs, INPUTS), only(out, _OUTPUTS)
        if "boxes" in out:
            from ..kit.boxes import filling_boxes

            with filling_boxes(on, out) as per_pixel:
                _draw(on, inputs, per_pixel)
        else:
            _draw(on, inputs, out)
        if "pixel_noise" in inputs:
            _imported("..kit.pixel_noise").add_noise(on, out["image"], inputs["pixel_noise"], words)


@cache
def _imported(name: str) -> ModuleType:
    """Import a module once: an import statement takes as long as drawing a row, every time."""
    return import_module(name, __name__)


def _draw(on: Device, inputs: Mapping[str, NDArray[Any]], out: Mapping[str, Array]) -> None:
    images = out["image"]
    if not _CLASSIC_INPUTS.issuperset(inputs):
        _draw_general(on, inputs, np.ones(len(images), np.bool_), out)
        return
    table, classic = np.empty((len(CLASSIC_COLUMNS), len(images))), _imported(".classic.kernel")
    table[...] = _CLASSIC_DEFAULTS
    for name, values in inputs.items():
        if name != "pixel_noise":
            table[_CLASSIC_COLUMN[name]] = values
    shapes = table[_CLASSIC_COLUMN["shape"]]
    if len(out) == 1 and shapes.item(shapes.argmax()) <= _LAST_CLASSIC_SHAPE:  # `max` takes ten times as long.
        classic.draw(on, table, images)
        return
    newer = shapes > _LAST_CLASSIC_SHAPE
    _draw_general(on, inputs, newer, out)
    if not newer.any():
        classic.draw(on, table, images)
    elif not newer.all():
        rows = np.flatnonzero(~newer)
        older = on.empty((len(rows), *images.shape[1:]), images.dtype)
        classic.draw(on, table.take(rows, axis=1), older)
        images[on.copied(rows)] = older


def _draw_general(
    on: Device, inputs: Mapping[str, NDArray[Any]], painted: NDArray[np.bool_], out: Mapping[str, Array]
) -> None:
    from .general import kernel

    places = {name: PLACES[name] for name in inputs if name in PLACES}
    things = {THING.object1, *(thing for thing, _ in places.values())}
    table = np.empty((len(painted), max(things) + 1, DEFAULTS.shape[1]))
    table[:] = DEFAULTS[: max(things) + 1]
    for thing in set(range(THING.object1, max(things))) - things:
        table[:, thing, OBJECT.present] = 0.0
    for name, place in places.items():
        table[:, *place] = inputs[name]
    kernel.draw(on, table, painted, out)
