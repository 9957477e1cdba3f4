"""Write out *repeats*: under `for i in 1..3:`, declarations stand once for each number, with it in place of `<i>`.

Each copy keeps the place in the file of the text that it was made from. *Groups* of inputs are written out too:
`object1: {x: 0}` stands for `object1_x: 0`.
"""

import dataclasses
import itertools
import re
from collections.abc import Collection, Iterable, Iterator, Mapping

from ..errors import quoted
from . import limits
from .aggregates import indices_in
from .nodes import Entry, Node, Tally
from .python import Mechanism

NAMING = ("confounders", "factors", "noise", "outcomes", "let")  # The sections whose keys expressions may read.
_REPEATING = ("assets", "placement", "texts")  # The other sections that may have repeats, beside the inputs.
_HEADER = re.compile(r"for +([^\W\d]\w*) +in +([^.]{1,200}?) *\.\. *([^.]{1,200})")
_PLACEHOLDER = re.compile(r"<([^\W\d]\w*)>")
_QUOTED = re.compile("'[^']*'|\"[^\"]*\"")


def expand(root: Node, tally: Tally, inherited: Collection[str] = ()) -> Node:
    """The spec without repeats. Its parents declare the `inherited` names. Other mistakes are left for `read_scene`."""
    expander = _Expander(tally)
    sections = {name: expander.expand(node) for name, node in _values(root).items() if name in NAMING}
    declared = {name: node for section in sections.values() for name, node in _values(section).items()}
    expressions = [
        node
        for fields in map(_values, declared.values())
        for key, node in fields.items()
        if key in ("is", "next", "when")
    ]
    expressions += _values(sections["let"]).values() if "let" in sections else ()
    sections |= {name: expander.expand(node) for name, node in _values(root).items() if name in _REPEATING}
    if (physics := root.get("physics")) and physics.is_mapping:
        sections["physics"] = expander.physics(physics)
    render = root.get("render")
    if render and (inputs := render.get("inputs")):
        inputs = expander.expand(inputs, groups=True)
        sections["render"] = _with(render, {"inputs": inputs})
        expressions += _values(inputs).values()
    parameters = root.constants.values if root.constants else {}
    names = {*inherited, *declared, *parameters}
    for index, header in expander.headers.items():
        if index in names:  # Or else `a<i>b` could be a comparison.
            kind = "parameter" if index in parameters else "variable or a let"
            raise header.error(f"{quoted(index)} is the name of a {kind}, so a repeat cannot count with it")
    names.add("pi")
    for expression in expressions:
        if isinstance(expression.content, str):
            _refuse_strays(expression, names)
    return _with(root, sections)


def check_count(entries: int, last: Node, are_assets: bool) -> None:
    if are_assets and entries > limits.ASSETS:
        raise last.error(f"a scene has at most {limits.ASSETS:,} assets; a folder of any more is one")
    if entries > limits.ENTRIES and not are_assets:
        most = f"{limits.VARIABLES:,} variables and {limits.ENTRIES:,} inputs, and no section more entries than that"
        raise last.error(f"a scene has at most {most}")


class _Expander:
    def __init__(self, tally: Tally) -> None:
        self.headers: dict[str, Node] = {}  # By the name that they count with.
        self._tally = tally  # The copies add to the spec as written.

    def expand(self, declarations: Node, groups: bool = False) -> Node:
        if not declarations.is_mapping:
            return declarations
        entries = list(itertools.islice(self._declarations(declarations, {}, groups), limits.ASSETS + 1))
        if entries:
            check_count(len(entries), entries[-1].key, declarations.location.key == "assets")
        return _mapping(declarations, entries)

    def physics(self, section: Node) -> Node:
        """Write out the repeats among the bodies, and the groups in each body and beside them."""
        others = _mapping(section, (entry for entry in section.entries() if entry.key.text() != "bodies"))
        entries = list(self.expand(others, groups=True).entries())
        for key, value in section.entries():
            if key.text() == "bodies":
                bodies = self.expand(value)
                grouped = {name: self.expand(body, groups=True) for name, body in _values(bodies).items()}
                entries.append(Entry(key, _with(bodies, grouped) if grouped else bodies))
        return _mapping(section, entries)

    def _declarations(self, mapping: Node, numbers: Mapping[str, str], groups: bool) -> Iterator[Entry]:
        for key, value in mapping.entries():
            key = self._copy(key, numbers)
            if not re.match(r"for\s", key.text()):
                _refuse_strays(key, ())
                if groups and value.is_mapping and value.content:
                    for inner, member in self._declarations(value, numbers, groups):
                        yield Entry(inner._replace(content=f"{key.text()}_{inner.text()}", written=""), member)
                else:
                    yield Entry(key, self._copy(value, numbers))
                continue
            index, span = _read_header(key)
            if index in numbers:
                raise key.error(f"an outer repeat already counts with {quoted(index)}")
            if not value.is_mapping or not value.content:
                raise key.error("expected declarations, indented under the repeat")
            self.headers[index] = key
            for number in span:
                yield from self._declarations(
                    value.under(mapping.location.key), {**numbers, index: str(number)}, groups
                )

    def _copy(self, node: Node, numbers: Mapping[str, str]) -> Node:
        if not numbers:
            return node
        self._tally.add(
            node.location, characters=len(node.written or node.content) if isinstance(node.content, str) else 0
        )
        if node.is_list:
            return node._replace(content=[self._copy(item, numbers) for item in node.items()])
        if not isinstance(node.content, str):
            return _mapping(node, (Entry(self._copy(k, numbers), self._copy(v, numbers)) for k, v in node.entries()))
        content, written = node.content, node.written
        if shadowed := sorted(indices_in(content) & numbers.keys()):
            raise node.error(f"an outer repeat already counts with {quoted(shadowed[0])}")
        for index, number in numbers.items() if "<" in content else ():
            content = content.replace(f"<{index}>", number)
            written = written.replace(f"<{index}>", number.ljust(len(index) + 2))  # What follows keeps its column.
        return node._replace(content=content, written=written, mechanism=_numbered(node.mechanism, numbers))


def _numbered(mechanism: Mechanism | None, numbers: Mapping[str, str]) -> Mechanism | None:
    if mechanism is None:
        return None
    parents = [_PLACEHOLDER.sub(lambda found: numbers.get(found[1], found[0]), name) for name in mechanism.parents]
    return dataclasses.replace(mechanism, parents=parents)


def _read_header(key: Node) -> tuple[str, range]:
    if not (header := _HEADER.fullmatch(key.text())):
        raise key.error(f"a repeat reads like 'for i in 1..3', with whole numbers, not like {quoted(key.text())}")
    first, last = (key._replace(content=end).integer(0, 10**9 - 1) for end in header.groups()[1:])
    span = range(first, last + 1)
    if not 1 <= len(span) <= limits.REPEAT:
        raise key.error(f"a repeat counts upwards, through at most {limits.REPEAT} numbers")
    return header[1], span


def _refuse_strays(node: Node, comparable: Collection[str]) -> None:
    """Refuse an `<i>` outside its repeat. `a<b>c` is a comparison if `b` is among the `comparable` names."""
    if len(node.content) > limits.EXPRESSION_LENGTH:
        return  # It is refused later, for its length.
    outside_quotes = _QUOTED.sub(lambda found: " " * len(found[0]), str(node.content))
    for found in _PLACEHOLDER.finditer(outside_quotes):
        if found[1] not in comparable and found[1] not in indices_in(outside_quotes):
            place = node._replace(location=node.locate(found.start()))
            raise place.error(f"{quoted(found[0])} stands outside any repeat such as 'for {found[1][:20]} in 1..3:'")


def _mapping(like: Node, entries: Iterable[Entry]) -> Node:
    content: dict[str, Entry] = {}
    for entry in entries:
        if first := content.get(entry.key.text()):
            if first.key.location == entry.key.location and first.key.location.line:
                cause = "a name in a repeat needs the repeat's number in it, as in 'object<i>_x'"
            else:
                cause = f"first on line {line}" if (line := first.key.location.line) else "repeats are written out"
            raise entry.key.error(f"the key {quoted(entry.key.text())} appears twice ({cause})")
        content[entry.key.text()] = entry
    return like._replace(content=content)


def _values(node: Node) -> dict[str, Node]:
    return {key.text(): value for key, value in node.entries()} if node.is_mapping else {}


def _with(mapping: Node, values: Mapping[str, Node]) -> Node:
    return _mapping(mapping, (Entry(key, values.get(key.text(), value)) for key, value in mapping.entries()))
