"""*Parameters* are a spec's named numbers. They, and constant expressions, may stand wherever a number does."""

import graphlib
import re
from collections.abc import Mapping
from typing import Any

from ..errors import SpecError, WorldgenError, quoted, unknown
from . import limits
from .expressions import Parser
from .names import checked_name
from .nodes import Node, from_python

_WORD = re.compile(r"\b[^\W\d]\w*")


class Parameters:
    """The `Constants` of one spec."""

    def __init__(self) -> None:
        self.values: dict[str, float] = {}
        self.canonical: dict[str, float | str] = {}
        self._worked_out: dict[str, float] = {}  # By their text, which a table may repeat in every row.
        self._characters = 0

    def is_named_in(self, text: str) -> bool:
        return not self.values.keys().isdisjoint(_WORD.findall(text))

    def evaluate(self, node: Node) -> float:
        text = node.text().strip()
        if (span := re.fullmatch(r"([0-9]{1,15})-([0-9]{1,15})", text)) and int(span[1]) < int(span[2]):
            raise node.error(f"{quoted(text)} could be a span or a difference: list the values, or space the '-'")
        if re.fullmatch(r"[\w.]+%?", text) and text != "pi" and text not in self.values:
            hint = f"; {unknown('parameter', text, self.values)}" if self.values and text.isidentifier() else ""
            raise node.error(f"expected a number, not {quoted(text)}{hint}")
        if text not in self._worked_out:
            self._characters += len(text)
            if self._characters > limits.ALL_EXPRESSIONS:
                most = f"{limits.ALL_EXPRESSIONS:,} characters"
                raise node.error(f"the expressions that stand for numbers are longer than {most} in all")
            self._worked_out[text] = Parser(node, {}).number()
        return self._worked_out[text]

    def __copy__(self) -> "Parameters":
        """With a count of characters of its own, so that what `do` is told does not add up over a world's life."""
        other = Parameters()
        other.values, other.canonical = self.values, self.canonical
        return other


def with_parameters(root: Node, replaced: Any = None) -> Node:
    """The spec, in which the numbers may now be expressions. `replaced` gives some parameters other values."""
    parameters = Parameters()
    root = root._replace(constants=parameters)
    section = next((value for key, value in root.entries() if key.text() == "parameters"), None)
    nodes: dict[str, Node] = {}
    for key, value in section.entries() if section else ():
        nodes[checked_name(key, "parameter")] = value
        if len(nodes) > limits.PARAMETERS:
            raise key.error(f"a scene has at most {limits.PARAMETERS} parameters")
    if replaced is not None:
        nodes |= _replacements(replaced, nodes, parameters)

    reads = {name: nodes.keys() & _WORD.findall(node.text()) for name, node in nodes.items()}
    try:
        order = list(graphlib.TopologicalSorter({name: sorted(read) for name, read in reads.items()}).static_order())
    except graphlib.CycleError as error:
        cycle = error.args[1]
        raise SpecError(f"the parameters form a cycle: {' -> '.join(cycle)}", nodes[cycle[0]].location) from None
    for name in order:
        parameters.values[name] = nodes[name].number()
    parameters.canonical = {name: nodes[name].canonical_number() for name in sorted(nodes)}
    return root


def _replacements(replaced: Any, declared: Mapping[str, Node], parameters: Parameters) -> dict[str, Node]:
    if not isinstance(replaced, Mapping):
        raise WorldgenError(f"parameters maps names to numbers, not {quoted(replaced)}")
    for name in replaced:
        if name not in declared:
            raise WorldgenError(unknown("parameter", name, declared, list_all=True))
    return from_python(replaced, "parameters")._replace(constants=parameters).fields(declared)
