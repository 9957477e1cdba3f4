"""What a spec says of its bodies, as nodes. It is read before the variables are, because it adds some of them."""

from collections.abc import Collection, Iterator, Mapping
from typing import Any, NamedTuple

from ...errors import quoted
from .. import limits
from ..names import checked_name
from ..nodes import Node
from . import keys

_FLOOR_INPUTS = {"floor_present": "ground_present", "floor_z": "ground_z"}


class BodyOutline(NamedTuple):
    key: Node
    kind: str
    written: dict[str, Node]  # Under its key, without the starting values.
    starts: dict[str, Node]
    properties: dict[str, Node]  # Those that are written, and those that an input or a variable gives.
    state: dict[str, str]  # The variable that holds each number. A driven body that never turns has none for that.

    @property
    def name(self) -> str:
        return self.key.text()


class Outline:
    """The section's nodes. `declared` has the spec's own variables, and `inputs` is `render.inputs`."""

    def __init__(self, node: Node, declared: Mapping[str, Node], inputs: Mapping[str, Node]) -> None:
        self.node, self.declared, self.inputs = node, declared, inputs
        self.is_flat = bool((dimensions := node.get("dimensions")) and dimensions.integer(2, 3) == 2)
        self.space_keys = keys.FLAT_SPACE if self.is_flat else keys.SPACE
        allowed = "dimensions", "frame_rate", "steps", "overlap", *self.space_keys, "bodies"
        self.written = node.fields(allowed, required=("bodies",))
        self.space = {
            key: found
            for key in self.space_keys
            if (found := self.written.get(key) or inputs.get(_FLOOR_INPUTS.get(key, "")) or self._variable(key))
        }
        entries = list(self.written["bodies"].entries())
        if not 1 <= len(entries) <= limits.BODIES:
            place = entries[limits.BODIES].key if entries else self.written["bodies"]
            raise place.error(f"physics moves from 1 to {limits.BODIES} bodies, not {len(entries)}")
        self.bodies = [self._body(key.under(value.location.key), value) for key, value in entries]

    def contacts(self) -> Iterator[tuple[str, int, int]]:
        """Each contact's name, its body's number, and the other's. The floor and the walls follow the bodies."""
        count = len(self.bodies)
        others = dict(enumerate(body.name for body in self.bodies))
        others |= {} if self.is_flat else {count: "floor"}
        others |= {} if self.space.keys().isdisjoint(keys.WALLS) else {count + 1: "walls"}
        pushed = {number for number, body in enumerate(self.bodies) if body.kind == "dynamic"}
        for one, body in enumerate(self.bodies):
            for other, name in others.items():
                if other > one and pushed & {one, other}:
                    yield f"{body.name}_touches_{name}", one, other

    def canonical(self) -> dict[str, Any]:
        """The section as plain JSON. Starting values are left out, since their variables have them."""
        bodies = {body.name: _plain(body.written) for body in self.bodies}
        return _plain({key: node for key, node in self.written.items() if key != "bodies"}) | {"bodies": bodies}

    def _variable(self, name: str) -> Node | None:
        return self.declared[name]._replace(content=name, written="", mechanism=None) if name in self.declared else None

    def _body(self, key: Node, node: Node) -> BodyOutline:
        if (name := checked_name(key, "body")) in ("floor", "walls"):
            raise key.error(f"a body cannot be named {name!r}; that key belongs beside 'bodies'")
        kind = own.text() if (own := node.get("kind")) else "dynamic"
        if own and kind not in keys.KINDS:
            raise own.unknown("kind", kind, keys.KINDS)
        state = {field: f"{name}_{field}" for field in (keys.FLAT_STATE if self.is_flat else keys.STATE)}
        if self.is_flat and f"{name}_rotation" in self.declared:
            state["angle"] = f"{name}_rotation"
        starts = [field for field in state if field not in keys.QUATERNION]
        starts += [] if self.is_flat else ["rotation", *keys.ROTATIONS]
        _refuse_other_kinds(node, kind, keys.KINDS[kind])
        written = node.fields(("kind", "shape", "parts", *keys.KINDS[kind], *starts))
        given = {field: written.pop(field) for field in starts if field in written}
        turning = [field for field in state if field.startswith(keys.TURNING)]
        is_turned = any(field.startswith(keys.TURNING) for field in given)
        if kind == "driven" and not is_turned and all(state[field] not in self.declared for field in turning):
            state = {field: name for field, name in state.items() if field not in turning}

        # The renderer draws a group as several objects, so no input of its own is the group's.
        shared = () if "parts" in written else keys.DRAWN
        properties = {}
        for own_key in ("shape", *keys.KINDS[kind]):
            drawn = self.inputs.get(f"{name}_{own_key}") if own_key in shared else None
            if found := written.get(own_key) or drawn or self._variable(f"{name}_{own_key}"):
                properties[own_key] = found
        if (x := self.declared.get(state["x"])) and (when := x.get("when")):
            properties.setdefault("present", when)
        return BodyOutline(key, kind, written, given, properties, state)


def _refuse_other_kinds(body: Node, kind: str, allowed: Collection[str]) -> None:
    for key, _ in body.entries():
        for other, its_keys in keys.KINDS.items():
            if key.text() in its_keys and key.text() not in allowed:
                raise key.error(f"{quoted(key.text())} is for a body with 'kind: {other}', and this one is {kind}")


def _plain(fields: Mapping[str, Node]) -> dict[str, Any]:
    def plain(node: Node) -> Any:
        if node.is_list:
            return [_plain({key.text(): value for key, value in part.entries()}) for part in node.items()]
        return node.text().strip().replace("\n", " ")

    return {key: plain(fields[key]) for key in sorted(fields)}
