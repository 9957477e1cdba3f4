"""What `do` and `given` are told, checked against a scene. Each has a canonical form, which reads as it again."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from ..errors import Location, SpecError, WorldgenError, listing, quoted, unknown
from . import python
from .domains import Domain
from .expressions import Parser, constant
from .mechanisms import Formula, Mechanism, Table, Uniform, no_uniform_draw, read_call, read_expression, read_mechanism
from .nodes import Node, from_python
from .operations import Expression
from .scene import Scene, check_parents
from .syntax import previous
from .yaml_reader import from_yaml

RANDOM = "random()"


class Change(NamedTuple):
    """A new mechanism for one variable. If it reads the variable's own name, it builds on the old one."""

    name: str
    mechanism: Mechanism
    canonical: Any

    @property
    def builds_on_old(self) -> bool:
        return self.name in self.mechanism.parents


class Condition(NamedTuple):
    expression: Expression
    text: str


def read_conditions(scene: Scene, predicate: Any) -> list[Condition]:
    """The parts that `and` joins, so that their order makes no difference."""
    if not isinstance(predicate, str):
        raise WorldgenError(f"a condition is text, such as \"shape == 'cube'\", not {quoted(predicate)}")
    parser = Parser(scene.with_parameters(Node(predicate, Location("given"))), scene.domains)
    parser.predicate()
    return [condition_of(scene, text, "given") for text in parser.normal_parts()]


def condition_of(scene: Scene, text: str, title: str) -> Condition:
    return Condition(Parser(scene.with_parameters(Node(text, Location(title))), scene.domains).predicate(), text)


def check_targets(scene: Scene, targets: Any) -> None:
    if not isinstance(targets, Mapping):
        raise WorldgenError(
            f"an intervention maps variables ({listing(scene.variables)}) to values, not {quoted(targets)}"
        )
    for name in targets:
        if name in scene.parameters.values:
            raise WorldgenError(f"do: {name!r} is a parameter; set it with load(..., parameters=) or --set")
        if name in scene.parameters.lets:
            raise WorldgenError(f"do: {name!r} is a let, which has no mechanism; to set it, make it a variable")
        if name not in scene.variables:
            raise WorldgenError(f"do: {unknown('variable', name, scene.variables, list_all=True)}")


def read_changes(scene: Scene, targets: Any, in_time: bool = False) -> list[Change]:
    """Read an intervention's changes, sorted by name. If `in_time`, they may read prev(x)."""
    check_targets(scene, targets)
    return [_read_change(scene, name, targets[name], in_time) for name in sorted(targets)]


def _read_change(scene: Scene, name: str, value: Any, in_time: bool) -> Change:
    variables = scene.variables | {previous(name): own for name, own in scene.variables.items() if in_time}
    domain, domains = variables[name].domain, {name: variable.domain for name, variable in variables.items()}
    if value is None:
        raise WorldgenError(f"do: {name} needs a value, not None")
    node = dict(from_python({name: value}, "do").fields([name]))[name]
    if node.is_list:
        raise node.error("only `counterfactual` takes a value for each row; weights are a mapping from values")
    mechanism: Mechanism
    canonical: Any
    if (
        not (node.is_mapping or node.mechanism)
        and domain.find(node.text()) is None
        and node.text().lstrip().startswith("{")
    ):
        node = from_yaml(node.text().encode(errors="replace"), f"do {name}")
    node = scene.with_parameters(node)
    if node.mechanism:
        mechanism, canonical = read_call(node.mechanism, node.location, domains), python.stored_form(node.mechanism)
    elif node.is_mapping:
        fields = {key.text(): part for key, part in node.entries()}
        is_table = fields.keys() == {"given", "table"} and fields["table"].is_mapping
        table, written = read_mechanism(fields if is_table else {"weights": node}, domain, domains)
        assert isinstance(table, Table)
        mechanism, canonical = _normal_table(table, written.get("table") or written["weights"], domain)
    elif domain.find(node.text().strip()) is None and "".join(node.text().split()) == RANDOM:
        if domain.is_open:
            raise node.error(no_uniform_draw(name, RANDOM))
        mechanism, canonical = Uniform(), RANDOM
    else:
        mechanism, canonical = _read_text(node, domain, domains)
    check_parents(scene.variables[name].section, mechanism.parents, {n: v.section for n, v in variables.items()})
    if placement := (scene.later if in_time else scene).placement:
        placement.check_parents(name, mechanism.parents)
    return Change(name, mechanism, canonical)


def _read_text(node: Node, domain: Domain, domains: Mapping[str, Domain]) -> tuple[Mechanism, Any]:
    parser = Parser(node, domains, domain.period)
    try:
        mechanism = read_expression(parser, domain, node.location)
    except SpecError as error:
        if domain.labels and not any(mark in parser.text for mark in "(=") and " if " not in parser.text:
            raise node.error(unknown("label", parser.text, domain.labels, list_all=True)) from None
        raise error from None
    if not isinstance(mechanism, Formula) or mechanism.parents:
        return mechanism, parser.normal_text()
    value = float(mechanism.expression.term.leaf)
    if domain.levels:
        if (position := domain.find(value)) is None:
            raise node.error(domain.not_found(value))
        value = domain.levels[position]
    else:
        low, high = domain.loosened(1e-7)  # Room for float32.
        if not low <= value <= high:
            raise node.error(f"{value:.10g} is outside the domain ({domain.low:g} to {domain.high:g})")
        value = float(domain.fit(np.array([value]))[0]) + 0.0
    hard = Formula({}, Expression(constant(value), node.location))
    if parser.names_parameter:  # The canonical form salts the random streams, and a parameter's value must not.
        return hard, parser.normal_text()
    return hard, domain.labels[int(value)] if domain.labels else value


def _normal_table(table: Table, written: Any, domain: Domain) -> tuple[Table, Any]:
    """Scale weights, so that 3 to 1 and 0.75 to 0.25 are one intervention. Those with parameters keep their text."""
    weights = [[float(f"{weight / max(row):.12g}") for weight in row] for row in table.weights.tolist()]
    rows = iter(weights)

    def nested(part: Any) -> dict[str, Any]:
        if isinstance(part, dict):
            return {name: nested(inner) for name, inner in part.items()}
        relative = next(rows)
        row = part if any(isinstance(weight, str) for weight in part) else relative
        return {domain.name_of(position): weight for position, weight in enumerate(row) if weight}

    canonical = {"given": list(table.parents), "table": nested(written)} if table.parents else nested(written)
    return Table(table.parents, np.array(weights)), canonical
