"""A body's shape: the name of a solid or a mesh, which may differ from row to row, or a rigid group of parts."""

from collections.abc import Mapping
from typing import NamedTuple

from ...errors import Location, listing
from .. import limits
from ..nodes import Node
from . import keys


class Part(NamedTuple):
    """One part of a group, in the group's own axes."""

    shape: str
    size: tuple[float, float, float]
    position: tuple[float, float, float]
    degrees: tuple[float, float, float]  # About the fixed x, y and z axes, in that order.
    location: Location


def read_parts(node: Node, is_flat: bool) -> tuple[Part, ...]:
    if not 1 <= len(node.items()) <= limits.PARTS:
        raise node.error(f"a group has from 1 to {limits.PARTS} parts, not {len(node.items())}")
    return tuple(_read_part(item, is_flat) for item in node.items())


def check_sizes(shapes: tuple[str, ...], properties: Mapping[str, Node], place: Node, is_flat: bool) -> None:
    """Check that a body or a part is measured as the renderer of its shapes would measure it."""
    figures = [shape for shape in shapes if shape in keys.FIGURES]
    if figures and (not is_flat or len(figures) < len(shapes)):
        raise place.error(f"{listing(figures)} can only be the shape of a flat body, under 'dimensions: 2'")
    if figures and "width" not in properties:
        raise place.error(f"a {figures[0]} needs a 'width'")
    wrong = ("scale_x", "scale_y", "scale_z") if figures else ("width", "height")
    for key in filter(properties.__contains__, wrong):
        raise properties[key].error(f"the size of a {shapes[0]} is given by {'width' if figures else 'scale'!r}")


def check_number(node: Node, key: str, number: float, bounded: keys.Bounded) -> float:
    if not bounded.low <= number <= bounded.high:
        raise node.error(f"{key} must be from {bounded.low:g} to {bounded.high:g}, not {number:g}")
    return number


def _read_part(node: Node, is_flat: bool) -> Part:
    pose = ("x", "y", "rotation_z") if is_flat else ("x", "y", "z", *keys.ROTATIONS)
    fields = node.fields(("shape", *keys.SIZES, *pose), required=("shape",))
    shape = fields["shape"].line_of_text()
    check_sizes((shape,), fields, fields["shape"], is_flat)
    place = keys.Bounded(0.0, -keys.SIZE.high, keys.SIZE.high)
    own = {
        key: check_number(fields[key], key, fields[key].number(), bounded) if key in fields else bounded.default
        for key, bounded in (keys.SIZES | dict.fromkeys(("x", "y", "z", *keys.ROTATIONS), place)).items()
    }
    if "height" not in fields or shape in ("circle", "square"):
        own["height"] = own["width"]
    x, y = own["scale"] * own["scale_x"] * own["width"], own["scale"] * own["scale_y"] * own["height"]
    z = 1.0 if shape in keys.FIGURES else own["scale"] * own["scale_z"]
    solid = keys.SOLIDS.get(shape)
    if (solid in ("sphere", "cylinder") and x != y) or (solid == "sphere" and x != z):
        raise node.error(f"a {shape} has to be round to collide")
    degrees = own["rotation_x"], own["rotation_y"], own["rotation_z"]
    return Part(shape, (x, y, z), (own["x"], own["y"], own["z"]), degrees, fields["shape"].location)
