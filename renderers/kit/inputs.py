"""The table in which a kernel gets its inputs.

Each input is a *property* of a *thing*, and is named `thing_property`. The table has a row for each thing, and a column
for each of its properties, in the order in which they are declared.
"""

from collections.abc import Collection, Mapping
from typing import Any, TypeVar

import numpy as np

from worldgen import RendererInput

from .records import record

Value = TypeVar("Value")

ANGLE = RendererInput(0.0, range=(-360.0, 360.0), period=360.0)


def number(default: float, low: float = 0.0, high: float = 1.0) -> RendererInput:
    return RendererInput(default, range=(low, high))


def hue(default: float) -> RendererInput:
    return RendererInput(default, range=(0.0, 1.0), period=1.0)


def positions(*names: str) -> Any:
    """A record of each name's position, such as a property's column."""
    return record(**dict.fromkeys(names, 1))


class InputTable:
    """Each input's declaration, its place as (row, column), and the table of defaults, with `spare` more columns."""

    def __init__(self, things: Mapping[str, Mapping[str, RendererInput]], spare: int = 0) -> None:
        self.inputs: dict[str, RendererInput] = {}
        self.places: dict[str, tuple[int, int]] = {}
        self.defaults = np.zeros((len(things), max(map(len, things.values())) + spare))
        for row, (thing, properties) in enumerate(things.items()):
            for column, (name, each) in enumerate(properties.items()):
                name = f"{thing}_{name}" if thing else name
                self.inputs[name], self.places[name] = each, (row, column)
                self.defaults[row, column] = each.labels.index(str(each.default)) if each.labels else each.default


def in_use(
    declared: Mapping[str, RendererInput], built_in: Mapping[str, RendererInput], used: Collection[str]
) -> dict[str, RendererInput]:
    """The inputs that a scene sets, and those that a subclass has added or given another default."""
    return {
        name: each
        for name, each in declared.items()
        if name in used or name not in built_in or each.default != built_in[name].default
    }


def only(given: Mapping[str, Value], known: Mapping[str, Any]) -> Mapping[str, Value]:
    """Leave out the inputs or outputs that a subclass has added."""
    return given if given.keys() <= known.keys() else {name: given[name] for name in given if name in known}


def with_noise(kernel: Any, inputs: Collection[str]) -> list[Any]:
    """List a renderer's kernel, and that of pixel noise if the scene has the input."""
    if "pixel_noise" not in inputs:
        return [kernel]
    from . import pixel_noise

    return [kernel, pixel_noise.KERNEL]
