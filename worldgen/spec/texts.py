"""A *text* is a string about a row, made from a template such as "a {paint} {shape} of size {size:.1f}".

The key `caption` is the text of that name.
"""

import re
import string
from collections.abc import Mapping
from typing import Any, NamedTuple, TypeAlias

from numpy.typing import NDArray

from ..errors import SpecError, quoted
from . import limits
from .domains import Domain
from .names import checked_name
from .nodes import Node

CAPTION = "caption"
_NOT_TEXT = re.compile("[\0\ud800-\udfff]")  # HDF5 has no NUL in a string, and UTF-8 no half of a surrogate pair.
_FORMAT = re.compile(r"\+?(0[1-9])?(\.[0-9])?[efg%]|(0[1-9])?d")


class Field(NamedTuple):
    name: str
    domain: Domain
    format: str

    def text(self, value: float) -> str:
        if self.domain.labels:
            return self.domain.labels[int(value)]
        if self.format.endswith("d"):
            return format(round(value), self.format)
        if self.format:
            return format(value, re.sub(r"^\+?", r"\g<0>z", self.format))  # No "-0.0".
        is_whole = value.is_integer() if self.domain.levels else abs(value) >= 999.5
        return format(value, "z.0f" if is_whole else "zg" if self.domain.levels else "z.3g")

    def texts(self, values: NDArray[Any]) -> list[str]:
        numbers = values.tolist()
        known = {number: self.text(number) for number in set(numbers)}
        return [known[number] for number in numbers]


class Template(NamedTuple):
    written: str
    parts: tuple[str | Field, ...]

    @property
    def names(self) -> list[str]:
        """The variables that the template names."""
        return [part.name for part in self.parts if isinstance(part, Field)]

    def filled(self, values: Mapping[str, NDArray[Any]], rows: int) -> list[str]:
        columns = ([part] * rows if isinstance(part, str) else part.texts(values[part.name]) for part in self.parts)
        return list(map("".join, zip(*columns, strict=True)))


Texts: TypeAlias = Mapping[str, tuple[Template, ...]]  # The caption comes first.


def read_texts(top: Mapping[str, Node], variables: Mapping[str, Domain]) -> Texts:
    """Read a spec's `caption` and `texts`. If both give a caption, a child's replaces its parent's."""
    nodes = {CAPTION: top[CAPTION]} if CAPTION in top else {}
    for key, node in top["texts"].entries() if "texts" in top else ():
        if (name := checked_name(key, "text")) in nodes:
            places = node.location, nodes[name].location
            if node.constants is None or places[0].file == places[1].file:
                raise key.error("the caption is given twice: here, and under the key 'caption'")
            node = node if node.constants.newest(places) == places[0] else nodes[name]
        nodes[name] = node
        if len(nodes) > limits.TEXTS:
            raise key.error(f"a scene has at most {limits.TEXTS} texts")
    names = sorted(nodes, key=lambda name: name != CAPTION)
    return {name: _read_text(nodes[name], variables, "caption" if name == CAPTION else "template") for name in names}


def canonical_texts(texts: Texts) -> dict[str, Any]:
    """The keys of the canonical spec."""
    written = {name: [template.written for template in templates] for name, templates in texts.items()}
    caption = {CAPTION: written.pop(CAPTION)} if CAPTION in written else {}
    return caption | ({"texts": written} if written else {})


def _read_text(node: Node, variables: Mapping[str, Domain], kind: str) -> tuple[Template, ...]:
    if node.is_mapping:
        raise node.error(f"a {kind} is text, or a list of texts; put one that starts with '{{' in quotes")
    items = node.items() if node.is_list else [node]
    if not 1 <= len(items) <= limits.TEMPLATES:
        raise node.error(f"expected from 1 to {limits.TEMPLATES} {kind}s, not {len(items):,}")
    return tuple(_read_template(item, variables) for item in items)


def _read_template(node: Node, variables: Mapping[str, Domain]) -> Template:
    text = node.text().strip()
    if len(text) > limits.EXPRESSION_LENGTH:
        raise node.error(f"a template has at most {limits.EXPRESSION_LENGTH:,} characters")
    if found := _NOT_TEXT.search(text):
        raise node.error(f"{found[0]!r} is not a character that a text can hold")
    try:
        pieces = list(string.Formatter().parse(text))
    except ValueError:
        raise node.error("a brace has no partner; for a brace as text, write two") from None
    parameters = node.constants.values if node.constants else {}
    parts: list[str | Field] = []
    for literal, name, style, conversion in pieces:
        parts.append(literal)
        if name is None:
            continue
        place, name, style = node.locate(node.text().find("{" + name) + 1), name.strip(), style or ""
        if name not in variables and name not in parameters:
            raise node.unknown("name", name, [*variables, *parameters], place)
        domain = variables.get(name) or Domain(0.0, 0.0, levels=(0.0,))
        if conversion or (style and (domain.labels or not _FORMAT.fullmatch(style))):
            raise SpecError(
                f"write {{{name}}}, or for a number {{{name}:.2f}}, not {quoted(conversion or style)}", place
            )
        field = Field(name, domain, style)
        parts.append(field if name in variables else field.text(parameters[name]))
    return Template(text, tuple(parts))
