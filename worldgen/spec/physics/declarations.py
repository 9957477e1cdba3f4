"""Declare the variables of state and contact that a spec leaves out. From then on they are like any other."""

from collections.abc import Iterator, Mapping
from typing import Any, TypeAlias

from ...errors import quoted
from ..nodes import NUMBER, Entry, Node
from . import keys
from .outline import BodyOutline, Outline

_Declaration: TypeAlias = tuple[str, str, dict[str, Any]]  # A section, a name, and fields of text, lists or nodes.


def with_declarations(top: Mapping[str, Node], outline: Outline) -> dict[str, Node]:
    """The spec's sections, with the missing variables at their ends."""
    added = [(body.key, own) for body in outline.bodies for own in _of_state(body, outline)]
    for name, body, _ in outline.contacts():
        if name not in outline.declared:
            added.append((outline.bodies[body].key, ("outcomes", name, {"levels": ["0", "1"], "is": "0"})))
    sections: dict[str, dict[str, Entry]] = {}
    for place, (section, name, fields) in added:
        if section not in sections:
            sections[section] = {own.key.text(): own for own in top[section].entries()} if section in top else {}
        if name in sections[section]:
            raise place.error(f"physics needs a variable named {name!r} for this body, and that name is taken")
        sections[section][name] = Entry(_node(name, place), _node(fields, place))
    nodes = {key: top.get(key, outline.node).under(key)._replace(content=own) for key, own in sections.items()}
    return {**top, **nodes}


def _of_state(body: BodyOutline, outline: Outline) -> Iterator[_Declaration]:
    starts: dict[str, Any] = dict(body.starts)
    if "rotation" in starts:
        draws = [f"{body.name}_turn{number}" for number in (1, 2, 3)]
        yield from (("confounders", name, {"range": ["0", "1"]}) for name in draws)
        starts |= _random_quaternion(body, *draws)
    elif not starts.keys().isdisjoint(keys.ROTATIONS):
        starts |= _quaternion_of_angles(body.starts)

    heights = [f"({_text(body.properties[key])})" for key in ("scale", "scale_z") if key in body.properties]
    defaults = {"z": " * ".join(["0.5", *heights]), "quaternion_w": "1"}
    present = _text(body.properties["present"]) if "present" in body.properties else "1"
    for field, name in body.state.items():
        if name in outline.declared:
            if field in starts:
                place = body.starts.get(field, body.key)
                raise place.error(f"the spec declares {name!r}, so its own mechanism gives the starting value")
            continue
        fields: dict[str, Any] = {"range": ["-1", "1"] if field in keys.QUATERNION else ["-inf", "inf"]}
        if field == "angle":
            fields = {"range": ["0", "2 * pi"], "period": "2 * pi", "unit": "radian"}
        fields["is"] = starts.get(field, defaults.get(field, "0"))
        yield "factors", name, fields if NUMBER.fullmatch(present) else fields | {"when": f"({present}) >= 0.5"}


def _random_quaternion(body: BodyOutline, share: str, first: str, second: str) -> dict[str, Node]:
    """A uniform rotation from three uniform variables (Shoemake 1992)."""
    node = body.starts["rotation"]
    if node.text() != "random" or not body.starts.keys().isdisjoint(keys.ROTATIONS):
        raise node.error(f"a rotation is 'random', or else angles such as {{z: 30}}; not {quoted(node.text())}")
    texts = [
        f"sqrt({length}) * {wave}(2 * pi * {turn})"
        for length, turn in [(f"1 - {share}", first), (share, second)]
        for wave in ("cos", "sin")
    ]
    return {field: _node(text, node) for field, text in zip(keys.QUATERNION, texts, strict=True)}


def _quaternion_of_angles(starts: Mapping[str, Node]) -> dict[str, Node]:
    """Turns in degrees about the fixed x, y and z axes, in that order, as the studio takes them."""
    angles = [_text(starts[key]) if key in starts else None for key in keys.ROTATIONS]

    def product(waves: str) -> str:
        """The product of the half angles' cosines and sines, as "csc" names them."""
        if any(wave == "s" and angle is None for wave, angle in zip(waves, angles, strict=True)):
            return "0"
        named = [("sin" if wave == "s" else "cos", angle) for wave, angle in zip(waves, angles, strict=True) if angle]
        return " * ".join(f"{wave}(({angle}) * pi / 360)" for wave, angle in named)

    sums = [("ccc", "+", "sss"), ("scc", "-", "css"), ("csc", "+", "scs"), ("ccs", "-", "ssc")]
    place = next(starts[key] for key in keys.ROTATIONS if key in starts)
    return {
        field: _node(f"{product(one)} {sign} {product(other)}", place)
        for field, (one, sign, other) in zip(keys.QUATERNION, sums, strict=True)
    }


def _text(node: Node) -> str:
    return node.text().strip()


def _node(value: Any, place: Node) -> Node:
    """The tree of text, lists and mappings. An error in it points at `place`."""
    if isinstance(value, Node):
        return value
    if isinstance(value, dict):
        value = {key: Entry(_node(key, place), _node(item, place)) for key, item in value.items()}
    elif isinstance(value, list):
        value = [_node(item, place) for item in value]
    return Node(value, place.location, constants=place.constants)
