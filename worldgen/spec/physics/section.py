"""The checked section `physics`, and the edges that it puts into the graph."""

import dataclasses
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...errors import Location, SpecError
from .. import limits
from ..domains import Domain, labelled
from ..expressions import Parser
from ..mechanisms import Motion
from ..nodes import Node
from ..operations import Expression
from ..syntax import Steps, previous
from . import keys
from .drawing import shared_inputs
from .outline import BodyOutline, Outline
from .shapes import Part, check_number, check_sizes, read_parts

if TYPE_CHECKING:
    from ..scene import Variable

_FRAME_RATE = keys.Bounded(24.0, 0.01, 1e4)
_STEPS_A_SECOND = 240  # By default.
_OVERLAPS = ("refuse", "allow", "soft")
_ANY_NUMBER = Domain(-limits.NUMBER, limits.NUMBER)


class Body(NamedTuple):
    name: str
    kind: str
    location: Location
    state: dict[str, str]  # The variable that holds each number.
    properties: dict[str, Expression]  # Those that are given. `shape` gives a position among `shapes`.
    shapes: tuple[str, ...]  # Empty for a group.
    parts: tuple[Part, ...]


@dataclass(frozen=True, eq=False)
class Physics:
    bodies: tuple[Body, ...]
    space: dict[str, Expression]
    is_flat: bool
    seconds: float  # From one frame to the next.
    steps: int
    may_overlap: bool  # At the start.
    is_soft: bool
    contacts: dict[str, tuple[int, int]]  # See `Outline.contacts`.
    inputs: dict[str, Node]  # For a renderer that has them, unless `render.inputs` does.
    location: Location
    canonical: dict[str, Any]
    meshes: dict[str, NDArray[np.float32]] = field(default_factory=dict)  # Vertices by name, which an engine adds.

    @cached_property
    def state(self) -> tuple[str, ...]:
        """The variables of state, body by body."""
        return tuple(name for body in self.bodies for name in body.state.values())

    @property
    def moved(self) -> tuple[str, ...]:
        return *self.state, *self.contacts

    @cached_property
    def reads(self) -> dict[str, Location]:
        """What all properties read."""
        return _read_by(self.space, *(body.properties for body in self.bodies))

    @cached_property
    def shapes(self) -> dict[str, Location]:
        """Each name of a shape, with a place where it stands."""
        found = {part.shape: part.location for body in self.bodies for part in body.parts}
        return found | {name: body.properties["shape"].location for body in self.bodies for name in body.shapes}

    def mechanisms(self) -> dict[str, Motion]:
        """The `next` of each variable that physics moves. Any body may hit a dynamic one, which so depends on all."""
        of_all = Motion(dict.fromkeys(map(previous, self.state), self.location) | self.reads)
        found = dict.fromkeys(self.moved, of_all)
        for body in self.bodies:
            if body.kind == "driven":
                found |= {name: Motion(_causes_of_driven(body, own)) for own, name in body.state.items()}
        return found

    def check_drawn(self, renderer: str, inputs: Collection[str]) -> None:
        """Refuse a renderer that would take a body's position for its own object's, and cannot take its pose."""
        for body in self.bodies:
            needed = "rotation" if self.is_flat else "quaternion_w"
            if f"{body.name}_x" in inputs and not any(
                f"{body.name}_{key}" in inputs for key in (needed, "quaternion_w")
            ):
                raise SpecError(
                    f"{renderer} has an object of this name, and would not draw it as the body lies. Use the studio"
                    f"{' or the canvas' if self.is_flat else ''}, or rename the body and give the inputs yourself",
                    body.location,
                )

    def ordering(
        self, parents: Mapping[str, Mapping[str, Location]], moved: Iterable[str]
    ) -> dict[str, Mapping[str, Location]]:
        """What must be computed before what. All bodies move in one step, which needs every property."""
        reads = {name: place for name, place in self.reads.items() if name in parents}
        own = {name: {cause: at for cause, at in parents[name].items() if cause in parents} for name in moved}
        return {**parents, **{name: causes | reads for name, causes in own.items()}}


def read_physics(outline: Outline, variables: Mapping[str, "Variable"]) -> Physics:
    domains = {name: variable.domain for name, variable in variables.items()}
    reader = _Reader(domains | {previous(name): domain for name, domain in domains.items()}, outline.is_flat)
    rate, written = _FRAME_RATE.default, outline.written
    if node := written.get("frame_rate"):
        rate = check_number(node, "frame_rate", node.number(), _FRAME_RATE)
    steps = max(1, round(_STEPS_A_SECOND / rate))
    if "steps" in written:
        steps = written["steps"].integer(1, limits.PHYSICS_STEPS)
    elif steps > limits.PHYSICS_STEPS:
        raise written["frame_rate"].error(
            f"so long a frame takes {steps:,} steps, and the limit is {limits.PHYSICS_STEPS:,}; give fewer 'steps'"
        )
    if (overlap := written.get("overlap")) and overlap.text() not in _OVERLAPS:
        raise overlap.unknown("choice", overlap.text(), _OVERLAPS)
    physics = Physics(
        bodies=tuple(map(reader.body, outline.bodies)),
        space=reader.numbers(outline.space, outline.space_keys),
        is_flat=outline.is_flat,
        seconds=1.0 / rate,
        steps=steps,
        may_overlap=bool(overlap and overlap.text() != "refuse"),
        is_soft=bool(overlap and overlap.text() == "soft"),
        contacts={name: (one, other) for name, one, other in outline.contacts()},
        inputs={},
        location=outline.node.location,
        canonical=outline.canonical(),
    )
    _check_variables(physics, variables)
    return dataclasses.replace(physics, inputs=shared_inputs(outline, domains))


class _Reader:
    def __init__(self, domains: Mapping[str, Domain], is_flat: bool) -> None:
        self._domains, self._is_flat, self._steps = domains, is_flat, Steps(limits.ALL_STEPS)

    def numbers(self, nodes: Mapping[str, Node], bounds: Mapping[str, keys.Bounded]) -> dict[str, Expression]:
        found = {}
        for key in filter(bounds.__contains__, nodes):
            found[key] = own = Parser(nodes[key], self._domains, steps=self._steps).value(_ANY_NUMBER)
            if own.term.operation == "constant":
                check_number(nodes[key], key, float(own.term.leaf), bounds[key])
        return found

    def body(self, body: BodyOutline) -> Body:
        nodes = body.properties
        if "mass" in nodes and "density" in nodes:
            raise nodes["mass"].error(f"{body.name} has a 'density' too, and only one of the two can give its mass")
        properties = self.numbers(nodes, keys.KINDS[body.kind])
        if "parts" in body.written:
            for key in filter(nodes.__contains__, ("shape", *keys.SIZES.keys() - {"scale"})):
                raise nodes[key].error(f"a group has only 'scale'; give {key!r} to its parts")
            parts = read_parts(body.written["parts"], self._is_flat)
            return Body(body.name, body.kind, body.key.location, body.state, properties, (), parts)
        if self._is_flat and "shape" not in nodes:
            raise body.key.error("a flat body needs a 'shape', such as circle, or 'parts'")
        node = nodes.get("shape", Node("cube", body.key.location))
        parser = Parser(node, self._domains, steps=self._steps)
        shapes = (parser.text,) if parser.text in keys.SOLIDS else parser.labels() or (parser.text,)
        check_sizes(shapes, nodes, node, self._is_flat)
        properties["shape"] = parser.value(labelled(shapes))
        return Body(body.name, body.kind, body.key.location, body.state, properties, shapes, ())


def _check_variables(physics: Physics, variables: Mapping[str, "Variable"]) -> None:
    angles = {body.state.get("angle") for body in physics.bodies}
    for name in physics.moved:
        variable, domain = variables[name], variables[name].domain
        if variable.transition:
            raise variable.name_node.error(f"physics moves {name!r}, so it cannot have a 'next' of its own")
        if name in physics.contacts:
            if variable.section not in ("factors", "outcomes"):
                raise variable.name_node.error(f"{name!r} is a contact, so it belongs under 'outcomes' or 'factors'")
            if domain.labels or domain.levels != (0.0, 1.0):
                raise variable.domain_node.error(f"{name!r} is a contact, so it needs 'levels: [0, 1]'")
        elif variable.section != "factors":
            raise variable.name_node.error(f"physics moves {name!r}, so it belongs under 'factors'")
        elif name in angles:
            if domain.levels or not domain.period or domain.high - domain.low < domain.period * (1 - 1e-9):
                raise variable.domain_node.error(f"{name!r} can turn right round, so it needs a range of one 'period'")
        elif domain.levels or domain.period:
            raise variable.domain_node.error(f"physics moves {name!r}, so it needs a 'range' without a period")


def _causes_of_driven(body: Body, own: str) -> dict[str, Location]:
    """What one number of a driven body's state depends on. Nothing pushes it, and each axis goes its own way."""
    if own.startswith("spin"):
        state, properties = [own], []
    elif own == "angle" or own in keys.QUATERNION:
        state, properties = [key for key in body.state if key.startswith(keys.TURNING)], ["present"]
    else:
        axis, is_pulled = own[-1], "stiffness" in body.properties
        state = [axis, f"velocity_{axis}"] if is_pulled or own == axis else [own]
        properties = ["present", "stiffness", "drag", f"target_{axis}"]
    read = _read_by({key: body.properties[key] for key in properties if key in body.properties})
    return {previous(body.state[key]): body.location for key in state} | read


def _read_by(*groups: Mapping[str, Expression]) -> dict[str, Location]:
    return {name: own.location for group in groups for own in group.values() for name in own.term.variables()}
