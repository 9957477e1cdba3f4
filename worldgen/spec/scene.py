"""A whole spec, checked: its variables, the graph between them, and what it asks of a renderer."""

import copy
import graphlib
import itertools
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import PurePath
from typing import Any

from ..errors import Location, SpecError, WorldgenError, quoted
from . import domains, limits, mechanisms, picks, python
from .assets import read_assets
from .couplings import Group, read_couplings
from .domains import Domain
from .expressions import Parser
from .lets import check_lets, read_lets
from .mechanisms import Mechanism, Table, Uniform
from .names import checked_name
from .nodes import Node, from_python
from .operations import Expression
from .parameters import Parameters
from .physics.declarations import with_declarations
from .physics.outline import Outline
from .physics.section import Physics, read_physics
from .placement import Placement, read_placement
from .syntax import Steps, previous
from .tasks import Task, read_task
from .texts import Texts, canonical_texts, read_texts

VERSION = 1

# The sections that declare variables, in the order of a batch's columns, each with the sections its members may read.
SECTIONS = {
    "factors": ("confounders", "factors"),
    "confounders": ("confounders",),
    "noise": ("confounders", "factors", "noise"),
    "outcomes": ("confounders", "factors", "noise", "outcomes"),
}
NUISANCE = ("noise", "outcomes")  # The sections whose own noise is drawn afresh for each view and frame.
_KEYS = (
    "worldgen",
    "extends",
    "name",
    "parameters",
    "let",
    *SECTIONS,
    "couplings",
    "placement",
    "physics",
    "task",
    "holdout",
    "caption",
    "texts",
    "assets",
    "render",
)


@dataclass(frozen=True)
class Variable:
    section: str
    domain: Domain
    mechanism: Mechanism
    name_node: Node
    domain_node: Node
    canonical: dict[str, Any]
    transition: Mechanism | None  # For the frames of a sequence after the first.
    when: Expression | None  # The rows in which a factor is present, if not all.
    unit: str | None


@dataclass(frozen=True)
class Scene:
    name: str
    variables: dict[str, Variable]  # In the order of SECTIONS, then as written.
    order: tuple[str, ...]  # Parents before children.
    groups: tuple[Group, ...]  # Of coupled factors, which are drawn together in place of their own mechanisms.
    couplings: list[dict[str, Any]]  # In canonical form.
    placement: Placement | None
    task: Task | None
    sides: picks.Holdout | None
    renderer: Node
    size: tuple[int, int]
    inputs: Node  # What it may hold depends on the renderer.
    layers: tuple[Node, ...]  # The outputs that are asked for beside the renderer's main one.
    parameters: Parameters
    texts: Texts
    assets: dict[str, Node]  # Paths, which an engine replaces by digests.
    physics: Physics | None = None
    asset_files: dict[str, str] = field(default_factory=dict)  # The absolute paths that the digests replaced.
    functions: tuple[python.Mechanism, ...] = ()  # Those that a recipe's interventions call, to read them again.

    @cached_property
    def column(self) -> dict[str, int]:
        """Each variable's place among a batch's `exogenous` and `intervened`."""
        return {name: place for place, name in enumerate(self.variables)}

    @property
    def holdout(self) -> str | None:
        """The condition of the test split."""
        return self.sides.text if self.sides else None

    @cached_property
    def previous_names(self) -> tuple[str, ...]:
        return tuple(map(previous, self.variables))

    @property
    def domains(self) -> dict[str, Domain]:
        return _domains(self.variables)

    @cached_property
    def conditional(self) -> dict[str, Expression]:
        """The `when` of each factor that has one."""
        return {name: variable.when for name, variable in self.variables.items() if variable.when}

    @property
    def mechanisms(self) -> list[Mechanism]:
        """Every variable's mechanisms, for the first frame and for later ones."""
        return [own for variable in self.variables.values() for own in (variable.mechanism, variable.transition) if own]

    @cached_property
    def moves(self) -> bool:
        """Whether a frame depends on the one before it."""
        return any(variable.transition for variable in self.variables.values())

    @cached_property
    def later(self) -> "Scene":
        """The scene of the frames after the first. It has no placement if that is for the first frame alone."""
        return replace(self, placement=None) if self.placement and self.placement.is_first_only else self

    def with_parameters(self, node: Node) -> Node:
        """Let the scene's parameters and lets stand in what `do` or `given` is told."""
        return node._replace(constants=copy.copy(self.parameters))

    def domain_of(self, name: str) -> Domain:
        """The domain of x, which is also that of prev(x)."""
        return self.variables[variable_in(name)].domain

    def names(self, section: str) -> tuple[str, ...]:
        return self._names[section]

    @cached_property
    def _names(self) -> dict[str, tuple[str, ...]]:
        """Each section's names, cached because every batch asks for them."""
        return {section: tuple(n for n, v in self.variables.items() if v.section == section) for section in SECTIONS}

    @cached_property
    def by_domain(self) -> dict[str, list[tuple[Domain, list[int]]]]:
        """Each section's different domains, with the places in it of the variables that have them."""
        found: dict[str, dict[Domain, list[int]]] = {section: {} for section in SECTIONS}
        for section, own in found.items():
            for place, name in enumerate(self.names(section)):
                own.setdefault(self.variables[name].domain, []).append(place)
        return {section: list(own.items()) for section, own in found.items()}

    def with_ancestors(self, names: Iterable[str]) -> set[str]:
        """The names and their ancestors, in any frame of a sequence."""
        mechanisms = {name: (v.mechanism, v.transition or v.mechanism) for name, v in self.variables.items()}
        parents = {name: [read for own in both for read in own.parents] for name, both in mechanisms.items()}
        if self.placement:
            parents |= {name: [*parents[name], *self.placement.reads] for name in self.placement.coordinates}
        return ancestors_in_time(names, parents.__getitem__)

    def canonical(self) -> dict[str, Any]:
        """Plain JSON that reads as this scene again, the same however the file was laid out."""
        spec: dict[str, Any] = {"worldgen": VERSION, "name": self.name}
        if self.parameters.canonical:
            spec["parameters"] = self.parameters.canonical
        if lets := self.parameters.lets:
            spec["let"] = {name: lets[name].text().strip().replace("\n", " ") for name in sorted(lets)}
        for name, variable in self.variables.items():
            spec.setdefault(variable.section, {})[name] = variable.canonical
        if self.couplings:
            spec["couplings"] = self.couplings
        if self.placement:
            spec["placement"] = self.placement.canonical
        if self.physics:
            spec["physics"] = self.physics.canonical
        if self.task:
            spec["task"] = self.task.canonical
        if self.sides:
            spec["holdout"] = self.sides.canonical
        spec |= canonical_texts(self.texts)
        if self.assets:
            spec["assets"] = {name: node.text() for name, node in self.assets.items()}
        inputs = sorted((key.text(), value.text().strip()) for key, value in self.inputs.entries())
        spec["render"] = {"renderer": self.renderer.text(), "size": list(self.size), "inputs": dict(inputs)}
        if self.layers:
            spec["render"]["layers"] = sorted({layer.text() for layer in self.layers})
        return spec


def ancestors_in_time(names: Iterable[str], parents_of: Callable[[str], Iterable[str]]) -> set[str]:
    """The names and their ancestors. A parent prev(x) counts as x."""
    found, unseen = set(), set(names)
    while unseen:
        found.add(name := unseen.pop())
        unseen |= set(map(variable_in, parents_of(name))) - found
    return found


def stored_scene(spec: Mapping[str, Any], title: str) -> Scene | None:
    """Read the scene of a data set's origin, without its renderer. Another program's rows may name no scene."""
    return read_scene(from_python(python.with_stand_ins(title, spec), title)) if "factors" in spec else None


def variable_in(name: str) -> str:
    return name.removeprefix("prev(").removesuffix(")")


def check_version(root: Node) -> None:
    """Check a spec's version before its other keys, which another version may spell differently."""
    if (version := root.get("worldgen")) and version.number() != VERSION:
        raise version.error(f"this worldgen reads version {VERSION} of the spec language, not {version.text()}")


def read_scene(root: Node) -> Scene:
    """Check a spec that `sources.read` has merged, or a stored one. Neither has a parent left to read."""
    if (constants := root.constants) is None:
        root = root._replace(constants=(constants := Parameters()))
        constants.read(root.get("parameters"))
    check_version(root)
    fields = root.fields(_KEYS, required=("worldgen",) if root.get("physics") else ("worldgen", "factors"))
    if "extends" in fields:
        raise fields["extends"].error("a stored spec is whole, so the scene that it extends is never read")
    fields = {key: value for key, value in fields.items() if key == "factors" or not value.is_empty}
    constants.lets = read_lets(fields["let"]) if "let" in fields else {}
    render = fields["render"].fields(("renderer", "size", "inputs", "layers")) if "render" in fields else {}
    size = read_size(render["size"]) if "size" in render else (64, 64)  # Before the parts that can be slow.
    variables, physics = _with_physics(fields, render.get("inputs"), constants)
    factors = {name: (v.domain, v.mechanism) for name, v in variables.items() if v.section == "factors"}
    groups, couplings = read_couplings(fields["couplings"], factors) if "couplings" in fields else ((), [])
    if moving := [variables[name].name_node for group in groups for name in group.names if variables[name].transition]:
        raise moving[0].error(f"{moving[0].text()!r} is coupled, so it cannot have 'next'; use a confounder")
    coupled = {name for group in groups for name in group.names}
    placement = read_placement(fields["placement"], variables, coupled) if "placement" in fields else None
    lasting = None if placement and placement.is_first_only else placement
    later: Mapping[str, Mapping[str, Location]] = {
        name: (variable.transition or variable.mechanism).parents for name, variable in variables.items()
    }
    if physics and lasting and not lasting.coordinates.keys().isdisjoint(physics.state):
        raise SpecError("physics moves these objects after the first frame, so add 'frames: first'", lasting.location)
    causal_order(physics.ordering(later, physics.moved) if physics else later, lasting, constants)
    name = fields.get("name", Node(PurePath(root.location.file).stem.strip("<> ") or "spec", root.location))
    outcomes = tuple(name for name, variable in variables.items() if variable.section == "outcomes")
    return Scene(
        name=name.line_of_text(),
        variables=variables,
        order=causal_order(
            {name: variable.mechanism.parents for name, variable in variables.items()}, placement, constants
        ),
        groups=groups,
        couplings=couplings,
        placement=placement,
        task=read_task(fields["task"], _domains(variables), outcomes) if "task" in fields else None,
        sides=picks.read_holdout(fields["holdout"], _domains(variables)) if "holdout" in fields else None,
        renderer=render.get("renderer", Node("room", root.location)),
        size=size,
        inputs=render.get("inputs", Node({}, root.location)),
        layers=tuple(render["layers"].items()) if "layers" in render and not render["layers"].is_empty else (),
        parameters=constants,
        physics=physics,
        texts=read_texts(fields, _domains(variables)),
        assets=read_assets(fields["assets"]) if "assets" in fields else {},
    )


def _domains(variables: Mapping[str, Variable]) -> dict[str, Domain]:
    return {name: variable.domain for name, variable in variables.items()}


def read_size(node: Node) -> tuple[int, int]:
    sides = node.pair("[height, width]") if node.is_list else (node, node)
    height, width = (side.integer(limits.SMALLEST_SIDE, limits.LARGEST_SIDE) for side in sides)
    return height, width


def read_layers(given: Any) -> tuple[Node, ...]:
    """Check the argument `layers`, which is one name or a list of names."""
    names = [given] if isinstance(given, str) else given
    if not isinstance(names, list | tuple) or not all(isinstance(name, str) and name.strip() for name in names):
        raise WorldgenError(f"layers takes the names of a renderer's outputs, such as ['mask'], not {quoted(given)}")
    return tuple(Node(name, Location("layers")) for name in names)


def _with_physics(
    top: Mapping[str, Node], inputs: Node | None, constants: Parameters
) -> tuple[dict[str, Variable], Physics | None]:
    """Read the variables. Physics declares those that it lacks, and becomes the `next` of those that it moves."""
    if "physics" not in top:
        return _read_variables(top, constants), None
    declared = {key.text(): node for section in SECTIONS if section in top for key, node in top[section].entries()}
    outline = Outline(top["physics"], declared, {key.text(): node for key, node in inputs.entries()} if inputs else {})
    variables = _read_variables(with_declarations(top, outline), constants)
    physics = read_physics(outline, variables)
    check_parents("factors", physics.reads, {name: variables[variable_in(name)].section for name in physics.reads})
    moved = {name: replace(variables[name], transition=motion) for name, motion in physics.mechanisms().items()}
    return variables | moved, physics


def _read_variables(top: Mapping[str, Node], constants: Parameters) -> dict[str, Variable]:
    declared: dict[str, tuple[str, Node, dict[str, Node], Node, dict[str, Any]]] = {}
    domain_of: dict[str, Domain] = {}
    levels = characters = 0
    for section in SECTIONS:
        for key, value in top[section].entries() if section in top else ():
            name = checked_name(key, "variable")
            if key.names_parameter:
                raise key.error(
                    f"{name!r} is already declared under {'let' if name in constants.lets else 'parameters'!r}"
                )
            if name in declared:
                raise key.error(f"{name!r} is already declared under {declared[name][0]!r}")
            fields = value.fields((*domains.KEYS, *picks.KEYS, *mechanisms.KEYS, "next", "when", "unit"))
            if "is" in fields:  # A mistake in an expression is one in the variable.
                fields["is"] = fields["is"].under(value.location.key)
            is_pick = not fields.keys().isdisjoint(picks.KEYS)
            read = picks.read_pick(fields) if is_pick else domains.read_domain(value, fields)
            domain_of[name], domain_node, canonical = read
            declared[name] = section, key, fields, domain_node, canonical
            characters += sum(_expression_length(fields[own]) for own in ("is", "next", "when") if own in fields)
            if characters > limits.ALL_EXPRESSIONS:
                raise key.error(f"the scene's expressions are longer than {limits.ALL_EXPRESSIONS:,} characters in all")
            levels += len(domain_of[name].levels)
            if len(declared) > limits.VARIABLES or levels > limits.ALL_LEVELS:
                most = f"{limits.VARIABLES:,} variables, with {limits.ALL_LEVELS:,} levels in all"
                raise key.error(f"a scene has at most {most}")
        if not declared:
            raise (top.get("factors") or top["worldgen"]).error("a scene needs at least one factor")

    variables = {}
    cells, steps = 0, Steps()
    sections = {alias: declared[name][0] for name in declared for alias in (name, previous(name))}
    in_time = domain_of | {previous(name): domain for name, domain in domain_of.items()}
    _check_labels(top, [own[3] for name, own in declared.items() if domain_of[name].labels], constants)
    check_lets(constants.lets, in_time)
    for name, (section, key, fields, domain_node, canonical) in declared.items():
        mechanism, written = mechanisms.read_mechanism(fields, domain_of[name], domain_of, steps)
        transition = None
        if node := fields.get("next"):
            parts = node.fields(mechanisms.KEYS) if node.is_mapping else {"is": node}
            transition, written["next"] = mechanisms.read_mechanism(parts, domain_of[name], in_time, steps)
        for own in filter(None, (mechanism, transition)):
            check_parents(section, own.parents, sections)
            if isinstance(own, Uniform) and domain_of[name].is_open:
                raise domain_node.error("a range with an infinite end cannot be uniform; give it a mechanism with 'is'")
            cells += own.weights.size if isinstance(own, Table) else 0
        if cells > limits.TABLE_CELLS:
            raise key.error(f"the scene's tables and weights have more than {limits.TABLE_CELLS:,} cells in all")
        canonical |= written
        when = None
        if node := fields.get("when"):
            parser = Parser(node, domain_of, steps=steps)
            when, canonical["when"] = parser.predicate(), parser.text
            _check_when(name, parser.mentions, sections, node)
        if "unit" in fields:
            canonical["unit"] = _read_unit(fields["unit"], domain_of[name])
        unit = canonical.get("unit")
        variables[name] = Variable(
            section, domain_of[name], mechanism, key, domain_node, canonical, transition, when, unit
        )
    return variables


def _check_labels(top: Mapping[str, Node], lists: Iterable[Node], constants: Parameters) -> None:
    """Refuse a label that is also a name, since a label may be written bare."""
    kinds = dict.fromkeys(SECTIONS, "variable") | {"parameters": "parameter", "let": "let"}
    names = {key.text(): (kinds[own], key) for own in kinds if own in top for key, _ in top[own].entries()}
    for label in (label for labels in lists for label in labels.items()):
        if label.text() in names:
            kind, key = names[label.text()]
            place = constants.newest([label.location, key.location])
            raise SpecError(f"the label {label.text()!r} is also the name of a {kind}", place)


def _check_when(name: str, read: Mapping[str, Location], sections: Mapping[str, str], node: Node) -> None:
    if sections[name] != "factors":
        raise node.error(f"only a factor can have 'when', and {name!r} is under {sections[name]!r}")
    if name in read:
        raise SpecError(f"whether {name!r} is present cannot depend on its own value", read[name])
    check_parents("factors", read, sections)


def _read_unit(node: Node, domain: Domain) -> str:
    if domain.labels:
        raise node.error("labels have no unit")
    if len(unit := node.line_of_text().strip()) > limits.UNIT_LENGTH:
        raise node.error(f"a unit has at most {limits.UNIT_LENGTH} characters")
    return unit


def _expression_length(node: Node) -> int:
    """Count the characters of an expression. `next` may also be a mapping that has one."""
    if node.is_mapping:
        return sum(len(value.content) for key, value in node.entries() if key.text() == "is")
    return len(node.content)


def check_parents(section: str, parents: Mapping[str, Location], sections: Mapping[str, str]) -> None:
    for parent, place in parents.items():
        if (theirs := sections[parent]) not in SECTIONS[section]:
            allowed = " and ".join(SECTIONS[section])
            raise SpecError(f"{section} may depend only on {allowed}, but {parent!r} is under {theirs!r}", place)


def causal_order(
    parents: Mapping[str, Mapping[str, Location]], placement: Placement | None, constants: Parameters | None = None
) -> tuple[str, ...]:
    """Sort the keys, parents first. Each parent comes with the place where it is named, and need not be a key."""
    parents = placement.ordering(parents) if placement else parents
    try:
        return tuple(name for name in graphlib.TopologicalSorter(parents).static_order() if name in parents)
    except graphlib.CycleError as error:
        cycle = error.args[1]
        edges = [parents[effect][cause] for cause, effect in itertools.pairwise(cycle)]
        place = constants.newest(reversed(edges)) if constants else edges[-1]
        raise SpecError(f"the graph has a cycle: {' -> '.join(cycle)}", place) from None
