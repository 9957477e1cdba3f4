"""*Placement* keeps objects apart. Each is a ball, whose centre is some factors and whose radius is an expression.

Those factors are its *coordinates*. Their own mechanisms propose positions, so their ranges are the region.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from ..errors import Location, SpecError, listing, quoted
from ..portable import Floats
from . import limits
from .domains import Domain
from .expressions import Parser, constant
from .nodes import Node
from .operations import APART, Expression, Term
from .syntax import Steps

if TYPE_CHECKING:
    from .scene import Variable


_FRAMES = ("all", "first")
_LEAST_SHARE = 1e-5  # Of a picture, that `visible` can ask for. The check's time grows as it shrinks.


class Sight(Protocol):
    def __call__(self, rows: NDArray[np.int64], values: Floats, frame: tuple[int, int] | None = None) -> Floats:
        """Give what shows of each ball, (balls, n), as a share of the area that is asked for.

        Shares above 1 are not exact, and an absent ball's is infinite.
        A `frame` has the proportions of another picture than the one that `visible` names.
        """


class Visible(NamedTuple):
    """The pixels that each object has to show in a picture of this size, whatever size is drawn."""

    pixels: float
    size: tuple[int, int]
    location: Location


class Ball(NamedTuple):
    name: str
    coordinates: tuple[str, ...]
    radius: Expression
    when: Expression | None  # That of its coordinates.
    reads: dict[str, Location]  # What the radius and `when` read.


@dataclass(frozen=True)
class Placement:
    balls: tuple[Ball, ...]
    gap: float
    location: Location
    canonical: dict[str, Any]
    visible: Visible | None = None
    count: Expression | None = None  # What has to equal the number of objects that are present.
    is_first_only: bool = False  # Whether later frames leave objects wherever their `next` takes them.
    sight: Sight | None = None  # An engine adds it where there is `visible`, since only a renderer can tell.

    @cached_property
    def coordinates(self) -> dict[str, Ball]:
        """Each coordinate with its ball, ball by ball."""
        return {name: ball for ball in self.balls for name in ball.coordinates}

    @cached_property
    def reads(self) -> dict[str, Location]:
        return {name: place for ball in self.balls for name, place in ball.reads.items()}

    @cached_property
    def apart(self) -> Expression:
        """The condition that no two balls that are present come nearer than the gap."""
        parts = [constant(self.gap), constant(len(self.balls))]
        for ball in self.balls:
            parts += [ball.when.term if ball.when else constant(1), ball.radius.term]
            parts += [Term("variable", leaf=name) for name in ball.coordinates]
        return Expression(Term(APART, tuple(parts)), self.location)

    @cached_property
    def counted(self) -> Expression | None:
        """The condition that `count` is true."""
        if self.count is None:
            return None
        present = Term("sum", tuple(ball.when.term if ball.when else constant(1) for ball in self.balls))
        return self.count._replace(term=Term("==", (present, self.count.term)))

    def ordering(self, parents: Mapping[str, Mapping[str, Location]]) -> dict[str, Mapping[str, Location]]:
        """What must be computed before what. All positions are found in one step, at the first coordinate."""
        first, *others = self.coordinates
        before = {cause: at for name in self.coordinates for cause, at in parents[name].items()} | self.reads
        step = {cause: place for cause, place in before.items() if cause not in self.coordinates}
        return {**parents, first: step} | {name: {first: self.location} for name in others}

    def check_parents(self, name: str, parents: Mapping[str, Location]) -> None:
        for parent, place in parents.items():
            if name in self.coordinates and parent in self.coordinates and parent != name:
                raise SpecError(f"{name} cannot depend on {parent}: placement finds all positions together", place)


def read_placement(node: Node, variables: Mapping[str, "Variable"], coupled: set[str]) -> Placement:
    gap, visible, count, steps = 0.0, None, None, Steps()
    domains = {name: variable.domain for name, variable in variables.items()}
    balls: list[Ball] = []
    canonical: dict[str, Any] = {}
    taken: set[str] = set()
    for key, value in node.entries():
        if key.text() == "gap":
            if (gap := value.number()) < 0:
                raise value.error(f"the gap must be at least 0, not {gap:g}")
            canonical["gap"] = value.canonical_number()
            continue
        # An object may have any of these names.
        if key.text() == "frames" and not value.is_mapping:
            if value.text() not in _FRAMES:
                raise value.unknown("choice of frames", value.text(), _FRAMES)
            canonical |= {"frames": "first"} if value.text() == "first" else {}
            continue
        if key.text() == "visible" and not (value.is_mapping and "at" in (name.text() for name, _ in value.entries())):
            visible, canonical["visible"] = _read_visible(value)
            continue
        if key.text() == "count" and not value.is_mapping:
            parser = Parser(value, domains, steps=steps)
            count, canonical["count"] = parser.value(Domain(0.0, limits.NUMBER)), parser.text
            continue
        if not value.is_mapping:
            raise key.error(
                "expected 'gap', or an object such as 'ball: {at: [x, y], radius: 1}', or 'visible', 'count' or"
                f" 'frames'; not {quoted(key.text())}"
            )
        if len(balls) == limits.PLACED_OBJECTS:
            raise key.error(f"at most {limits.PLACED_OBJECTS} objects can be placed")
        fields = value.fields(("at", "radius"), required=("at", "radius"))
        names = _read_coordinates(fields["at"], variables, taken, coupled)
        if balls and len(names) != len(balls[0].coordinates):
            raise fields["at"].error(f"the first object has {len(balls[0].coordinates)} coordinates, and so must this")
        parser = Parser(fields["radius"], domains, steps=steps)
        radius, when = parser.value(Domain(0.0, limits.NUMBER)), variables[names[0]].when
        if not parser.mentions and float(radius.term.leaf) < 0:
            raise fields["radius"].error(f"a radius must be at least 0, not {radius.term.leaf:g}")
        reads = parser.mentions | (dict.fromkeys(when.term.variables(), when.location) if when else {})
        balls.append(Ball(key.line_of_text(), names, radius, when, reads))
        canonical[key.line_of_text()] = {"at": list(names), "radius": parser.text}
    if len(balls) < 2:
        raise node.error("placement needs at least two objects")

    is_first_only = canonical.get("frames") == "first"
    placement = Placement(tuple(balls), gap, node.location, canonical, visible, count, is_first_only)
    for name, place in placement.reads.items():
        if name in taken or variables[name].section not in ("factors", "confounders"):
            raise SpecError(
                f"a placed object's radius and presence may depend on confounders, and on factors that are no"
                f" positions; not on {name!r}",
                place,
            )
    for name in placement.coordinates:
        if is_first_only and not variables[name].transition:
            raise variables[name].name_node.error(
                f"placement is for the first frame alone, so {name} needs a 'next'; prev({name}) keeps it where it is"
            )
        for mechanism in filter(
            None, (variables[name].mechanism, None if is_first_only else variables[name].transition)
        ):
            if name in mechanism.parents:  # The order of the graph would not show it.
                raise SpecError(f"the graph has a cycle: {name} -> {name}", mechanism.parents[name])
            placement.check_parents(name, mechanism.parents)
    return placement


def _read_visible(node: Node) -> tuple[Visible | None, dict[str, Any]]:
    """What `visible` asks for, which is nothing at 0 pixels, and its canonical form."""
    if not node.is_mapping:
        raise node.error("expected the least area of an object in some picture, as {pixels: 200, of: [240, 320]}")
    fields = node.fields(("pixels", "of"), required=("pixels", "of"))
    sides = fields["of"].pair("[height, width]")
    height, width = (side.integer(limits.SMALLEST_SIDE, limits.LARGEST_SIDE) for side in sides)
    pixels, least = fields["pixels"].number(), height * width * _LEAST_SHARE
    if pixels and not least <= pixels <= height * width:
        raise fields["pixels"].error(f"expected 0, or from {least:.3g} to {height * width} pixels, not {pixels:g}")
    canonical = {"pixels": fields["pixels"].canonical_number(), "of": [height, width]}
    return Visible(pixels, (height, width), node.location) if pixels else None, canonical


def _read_coordinates(
    node: Node, variables: Mapping[str, "Variable"], taken: set[str], coupled: set[str]
) -> tuple[str, ...]:
    if not 1 <= len(node.items()) <= 3:
        raise node.error(f"a position has from 1 to 3 coordinates, not {len(node.items())}")
    factors = {name: variable for name, variable in variables.items() if variable.section == "factors"}
    for item in node.items():
        if (name := item.text()) not in factors:
            raise item.unknown("factor", name, factors)
        if name in taken:
            raise item.error(f"{name!r} is already a coordinate")
        if factors[name].domain.labels or factors[name].domain.period or name in coupled:
            raise item.error(f"a coordinate is a number that is neither cyclic nor coupled, and {name!r} is not")
        taken.add(name)
    names = tuple(item.text() for item in node.items())
    if len({when and when.term for when in (factors[name].when for name in names)}) > 1:
        raise node.error(f"{listing(names)} are one object's position, so they need the same 'when'")
    if len({factors[name].transition is None for name in names}) > 1:
        raise node.error(f"{listing(names)} are one object's position, so all or none have 'next'; prev(x) keeps x")
    return names
