"""A whole spec, checked: its variables, the graph between them, and what it asks of a renderer."""

import graphlib
import keyword
import unicodedata
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import PurePath
from typing import Any

from ..errors import SpecError, quoted
from . import domains, limits, mechanisms
from .domains import Domain
from .expressions import Parser
from .mechanisms import Mechanism, Table
from .nodes import Node

VERSION = 1

# The sections that declare variables, in the order of a batch's columns, each with the sections its members may read.
SECTIONS = {
    "factors": ("confounders", "factors"),
    "confounders": ("confounders",),
    "noise": ("confounders", "factors", "noise"),
}
_KEYS = ("worldgen", "name", "confounders", "factors", "noise", "couplings", "holdout", "render")


@dataclass(frozen=True)
class Variable:
    section: str
    domain: Domain
    mechanism: Mechanism
    name_node: Node
    domain_node: Node
    canonical: dict[str, Any]


@dataclass(frozen=True)
class Scene:
    name: str
    variables: dict[str, Variable]  # In the order of SECTIONS, then as written.
    order: tuple[str, ...]  # Parents before children.
    holdout: str | None  # A condition that has been checked.
    renderer: Node
    size: tuple[int, int]
    inputs: Node  # What it may hold depends on the renderer.
    layers: tuple[Node, ...]  # The outputs that are asked for beside the renderer's main one.

    @property
    def domains(self) -> dict[str, Domain]:
        return {name: variable.domain for name, variable in self.variables.items()}

    def names(self, section: str) -> tuple[str, ...]:
        return tuple(name for name, variable in self.variables.items() if variable.section == section)

    def with_ancestors(self, names: Iterable[str]) -> set[str]:
        found = set(names)
        for name in reversed(self.order):
            if name in found:
                found.update(self.variables[name].mechanism.parents)
        return found

    def canonical(self) -> dict[str, Any]:
        """Plain JSON that reads as this scene again, the same however the file was laid out."""
        spec: dict[str, Any] = {"worldgen": VERSION, "name": self.name}
        for name, variable in self.variables.items():
            spec.setdefault(variable.section, {})[name] = variable.canonical
        if self.holdout:
            spec["holdout"] = self.holdout
        inputs = sorted((key.text(), value.text().strip()) for key, value in self.inputs.entries())
        spec["render"] = {"renderer": self.renderer.text(), "size": list(self.size), "inputs": dict(inputs)}
        if self.layers:
            spec["render"]["layers"] = sorted({layer.text() for layer in self.layers})
        return spec


def read_scene(root: Node) -> Scene:
    for key, value in root.entries():  # First, because another version may have other keys.
        if key.text() == "worldgen" and value.number() != VERSION:
            raise value.error(f"this worldgen reads version {VERSION} of the spec language, not {value.text()}")
    fields = root.fields(_KEYS, required=("worldgen", "factors"))
    fields = {key: value for key, value in fields.items() if key == "factors" or not value.is_empty}
    if "couplings" in fields and fields["couplings"].content != []:
        raise fields["couplings"].error("couplings are not supported yet; correlate factors through a confounder")
    variables = _read_variables(fields)
    name = fields.get("name", Node(PurePath(root.location.file).stem.strip("<> ") or "spec", root.location))
    render = fields["render"].fields(("renderer", "size", "inputs", "layers")) if "render" in fields else {}
    return Scene(
        name=name.line_of_text(),
        variables=variables,
        order=_causal_order(variables),
        holdout=_checked_condition(fields["holdout"], variables) if "holdout" in fields else None,
        renderer=render.get("renderer", Node("room", root.location)),
        size=read_size(render["size"]) if "size" in render else (64, 64),
        inputs=render.get("inputs", Node({}, root.location)),
        layers=tuple(render["layers"].items()) if "layers" in render and not render["layers"].is_empty else (),
    )


def read_size(node: Node) -> tuple[int, int]:
    sides = node.pair("[height, width]") if node.is_list else (node, node)
    height, width = (side.integer(limits.SMALLEST_SIDE, limits.LARGEST_SIDE) for side in sides)
    return height, width


def _read_variables(top: Mapping[str, Node]) -> dict[str, Variable]:
    declared: dict[str, tuple[str, Node, dict[str, Node], Node, dict[str, Any]]] = {}
    domain_of: dict[str, Domain] = {}
    levels = 0
    for section in SECTIONS:
        for key, value in top[section].entries() if section in top else ():
            name = _checked_name(key)
            if name in declared:
                raise key.error(f"{name!r} is already declared under {declared[name][0]!r}")
            fields = value.fields((*domains.KEYS, *mechanisms.KEYS))
            if "is" in fields:  # A mistake in an expression is one in the variable.
                fields["is"] = fields["is"].under(value.location.key)
            domain_of[name], domain_node, canonical = domains.read_domain(value, fields)
            declared[name] = section, key, fields, domain_node, canonical
            levels += len(domain_of[name].levels)
            if len(declared) > limits.VARIABLES or levels > limits.ALL_LEVELS:
                most = f"{limits.VARIABLES} variables, with {limits.ALL_LEVELS:,} levels in all"
                raise key.error(f"a scene has at most {most}")
        if not declared:
            raise top["factors"].error("a scene needs at least one factor")

    variables = {}
    cells = 0
    for name, (section, key, fields, domain_node, canonical) in declared.items():
        for label in domain_node.items() if domain_of[name].labels else ():
            if label.text() in declared:
                raise label.error(f"the label {label.text()!r} is also the name of a variable")
        mechanism, written = mechanisms.read_mechanism(fields, domain_of[name], domain_of)
        for parent, place in mechanism.parents.items():
            if (theirs := declared[parent][0]) not in SECTIONS[section]:
                allowed = " and ".join(SECTIONS[section])
                raise SpecError(f"{section} may depend only on {allowed}, but {parent!r} is under {theirs!r}", place)
        cells += mechanism.weights.size if isinstance(mechanism, Table) else 0
        if cells > limits.TABLE_CELLS:
            raise key.error(f"the scene's tables and weights have more than {limits.TABLE_CELLS:,} cells in all")
        variables[name] = Variable(section, domain_of[name], mechanism, key, domain_node, canonical | written)
    return variables


def _checked_condition(node: Node, variables: Mapping[str, Variable]) -> str:
    parser = Parser(node, {name: variable.domain for name, variable in variables.items()})
    parser.predicate()
    return parser.text


def _checked_name(key: Node) -> str:
    name = key.text()
    if not name.isidentifier() or unicodedata.normalize("NFKC", name) != name:
        raise key.error(f"{quoted(name)} is not a name: use letters, digits and '_', and do not start with a digit")
    if keyword.iskeyword(name) or name == "pi":
        raise key.error(f"{name!r} has a meaning of its own in expressions, so it cannot name a variable")
    return name


def _causal_order(variables: Mapping[str, Variable]) -> tuple[str, ...]:
    try:
        return tuple(graphlib.TopologicalSorter({n: v.mechanism.parents for n, v in variables.items()}).static_order())
    except graphlib.CycleError as error:
        cycle = error.args[1]
        place = variables[cycle[-1]].mechanism.parents[cycle[-2]]
        raise SpecError(f"the graph has a cycle: {' -> '.join(cycle)}", place) from None
