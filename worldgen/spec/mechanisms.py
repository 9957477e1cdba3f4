"""How a variable gets its value: a formula, a draw from a distribution, a table of weights, or a Python function."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, TypeAlias

import numpy as np

from ..errors import Location, SpecError, listing, quoted, unknown
from ..portable import Floats
from . import limits, python
from .distributions import DISTRIBUTIONS, FAR
from .domains import Domain
from .expressions import Parser, constant
from .nodes import Node
from .operations import Expression
from .syntax import Steps

KEYS = ("is", "weights", "given", "table")


@dataclass(frozen=True)
class Uniform:
    parents: dict[str, Location] = field(default_factory=dict)  # Each with the place where it is named.


@dataclass(frozen=True)
class Formula:
    parents: dict[str, Location]
    expression: Expression


@dataclass(frozen=True)
class Draw:
    parents: dict[str, Location]
    distribution: str
    parameters: tuple[Expression, ...]
    location: Location


@dataclass(frozen=True)
class Table:
    """Weights for each combination of the parents' levels. Plain `weights` are a table without parents."""

    parents: dict[str, Location]
    weights: Floats  # One row for each combination of the parents' levels, the last parent fastest.


@dataclass
class Call:
    parents: dict[str, Location]  # In the order of the function's arguments.
    given: python.Mechanism
    location: Location
    calls: int = 0  # How often it has been called, which says when it is next checked.


@dataclass(frozen=True)
class Motion:
    """The `next` of a variable that physics moves. One call of the solver gives all such variables."""

    parents: dict[str, Location]


Mechanism: TypeAlias = Uniform | Formula | Draw | Table | Call | Motion


def no_uniform_draw(name: str, purpose: str) -> str:
    return f"{purpose} needs a uniform draw, and {name} has none, because its range has an infinite end"


def read_mechanism(
    fields: Mapping[str, Node], domain: Domain, variables: Mapping[str, Domain], steps: Steps | None = None
) -> tuple[Mechanism, dict[str, Any]]:
    """The mechanism among a variable's fields, and its canonical form."""
    if ("given" in fields) != ("table" in fields):
        raise (fields.get("given") or fields["table"]).error("'given' and 'table' go together")
    kinds = [key for key in fields if key in ("is", "weights", "table")]
    if not kinds:
        return Uniform(), {}
    if len(kinds) > 1:
        raise fields[kinds[1]].error(f"a variable has one mechanism, but this has both {kinds[0]!r} and {kinds[1]!r}")
    node = fields[kinds[0]]
    if kinds == ["is"] and node.mechanism:
        return read_call(node.mechanism, node.location, variables), {"is": python.stored_form(node.mechanism)}
    if kinds == ["is"]:
        parser = Parser(node, variables, domain.period, steps)
        return read_expression(parser, domain, node.location), {"is": parser.text}
    if not domain.levels:
        raise node.error("weights need 'levels' or 'labels'; give a range a distribution with 'is'")

    parents = _read_parents(fields["given"], variables) if "given" in fields else {}
    if math.prod(len(variables[name].levels) for name in parents) * len(domain.levels) > limits.TABLE_CELLS:
        raise node.error(f"the table would have more than {limits.TABLE_CELLS:,} cells")
    rows: list[list[float]] = []
    written = _read_rows(node, [(name, variables[name]) for name in parents], domain, rows)
    canonical = {"given": list(parents), "table": written} if parents else {"weights": written}
    return Table(parents, np.array(rows)), canonical


def read_call(given: python.Mechanism, location: Location, variables: Mapping[str, Domain]) -> Call:
    parents = {}
    for name in given.parents:
        if name not in variables or name in parents:
            problem = f"{name!r} appears twice" if name in parents else unknown("name", name, variables)
            raise SpecError(f"the parents of the mechanism {quoted(given.name)}: {problem}", location)
        parents[name] = location
    return Call(parents, given, location)


def read_expression(parser: Parser, domain: Domain, location: Location) -> Formula | Draw:
    draw = None if domain.find(parser.text) is not None else parser.draw()
    if draw is None:
        return Formula(parser.mentions, parser.value(domain))
    name, parameters = draw
    if domain.labels:
        raise SpecError(f"{name}(...) draws a number; draw labels with 'weights' or a 'table'", location)
    if name == "truncnormal" and len(parameters) == 2:
        if domain.period:
            raise SpecError("a cycle has no ends to truncate at: use normal, or add low and high", location)
        parameters += tuple(
            Expression(constant(end), location) for end in (max(domain.low, -FAR), min(domain.high, FAR))
        )
    distribution = DISTRIBUTIONS[name]
    if not parser.mentions and not distribution.is_valid(*(part.term.evaluate({}) for part in parameters)).all():
        raise SpecError(f"{name} needs {distribution.condition}", location)
    return Draw(parser.mentions, name, parameters, location)


def _read_parents(node: Node, variables: Mapping[str, Domain]) -> dict[str, Location]:
    parents = {}
    for item in node.items() if node.is_list else [node]:
        name = item.text()
        if name not in variables:
            raise item.unknown("name", name, variables)
        if not variables[name].levels:
            raise item.error(f"{name!r} is continuous, so it cannot choose a table's row; give it levels, or use 'is'")
        if name in parents:
            raise item.error(f"{name!r} appears twice")
        parents[name] = item.location
    if not 1 <= len(parents) <= limits.NESTING // 2:
        raise node.error(f"expected from 1 to {limits.NESTING // 2} names, not {len(parents)}")
    return parents


def _by_position(node: Node, domain: Domain) -> dict[int, Node]:
    """A mapping whose keys are the domain's labels or levels."""
    values = {}
    for key, value in node.entries():
        if (position := domain.position_at(key)) in values:
            raise key.error(f"the level {quoted(key.text())} appears twice")
        values[position] = value
    return values


def _read_rows(node: Node, parents: list[tuple[str, Domain]], domain: Domain, rows: list[list[float]]) -> Any:
    """Append the rows of a table that is nested once for each parent, and return its canonical form."""
    if not parents:
        weights, written = _read_weights(node, domain)
        rows.append(weights)
        return written
    (name, parent), *others = parents
    parts = _by_position(node, parent)
    if missing := [parent.name_of(position) for position in range(len(parent.levels)) if position not in parts]:
        raise node.error(f"the table has no row for {name} = {listing(missing)}")
    return {parent.name_of(position): _read_rows(parts[position], others, domain, rows) for position in sorted(parts)}


def _read_weights(node: Node, domain: Domain) -> tuple[list[float], list[float | str]]:
    cells = dict(enumerate(node.items())) if node.is_list else _by_position(node, domain)
    if node.is_list and len(cells) != len(domain.levels):
        raise node.error(f"expected {len(domain.levels)} weights, one for each value, not {len(cells)}")
    weights = [0.0] * len(domain.levels)
    for position, cell in cells.items():
        weights[position] = cell.number()
        if weights[position] < 0:
            raise cell.error(f"the weight {cell.text()} is negative")
    if not any(weights):
        raise node.error("the weights are all zero")
    return weights, [cells[at].canonical_number() if at in cells else 0.0 for at in range(len(weights))]
