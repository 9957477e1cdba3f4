"""Merge a spec with the ones that it `extends`. Every node keeps its place in the file that it came from.

A child's entry replaces its parent's whole, in its place. A new entry goes last, and `null` removes one.
"""

from collections.abc import Iterator, Sequence
from typing import Any

from ..errors import quoted, unknown
from . import repeats
from .nodes import Entry, Node, Tally
from .parameters import Parameters

# The sections whose keys are the names that expressions read.
_NAMING = ("parameters", *repeats.NAMING)
# The dotted keys of the mappings that merge entry by entry, as each body does too. Anything else is replaced whole.
_BY_KEY = {"", *_NAMING, "placement", "task", "texts", "assets", "render", "render.inputs", "physics", "physics.bodies"}
_NOT_INHERITED = ("worldgen", "name", "extends")


def merged(lineage: Sequence[Node], replaced: Any, tally: Tally) -> Node:
    """Make one spec, without repeats, of a child and its parents. `replaced` gives some parameters other values."""
    constants = Parameters(tuple(spec.location.file for spec in lineage))
    oldest, *children = (spec._replace(constants=constants) for spec in reversed(lineage))

    spec = _only_parameters(oldest)  # They come first, because a parent's repeats count with the child's values.
    for child in children:
        spec = _extended(spec, _only_parameters(child), constants)
    constants.read(spec.get("parameters"), replaced)

    spec = repeats.expand(oldest, tally)
    for child in children:
        spec = _extended(spec, repeats.expand(child, tally, {key.text() for _, key in _declared(spec)}), constants)
    return _without(spec, "extends")


def _extended(parent: Node, child: Node, constants: Parameters) -> Node:
    """Merge two whole specs, and note in `constants` which names the child removes."""
    spec = _merged(_without(parent, *_NOT_INHERITED), child)
    before, after = ({(section, key.text()) for section, key in _declared(own)} for own in (parent, spec))
    kept = {name: section for section, name in before & after}
    for section, key in _declared(spec):
        if (name := key.text()) in kept and (section, name) not in before:
            raise key.error(
                f"{quoted(name)} is already declared under {kept[name]!r} in the parent; to move it, also write"
                f" '{name}: null' under {kept[name]!r}"
            )
    for section, name in before - after:
        if (nulls := child.get(section)) is not None:
            constants.note_removal(name, (nulls.get(name) or nulls).location)
    return spec


def _merged(parent: Node, child: Node) -> Node:
    path, entries = child.location.key, {entry.key.text(): entry for entry in parent.entries()}
    inherited, own = set(entries), list(child.entries())
    for key, value in own:
        if value.is_null and not (path == "" and key.text() in _NOT_INHERITED):
            for name in _removed_by(key, path, inherited):
                entries.pop(name, None)
    for key, value in own:
        name = key.text()
        if value.is_null:
            continue
        if value.is_empty and name in inherited:
            raise key.error(f"{quoted(name)} is empty: write null to remove the parent's, or leave the key out")
        if (value.location.key in _BY_KEY or path == "physics.bodies") and value.is_mapping:
            value = _merged(entries[name].value if name in entries else value._replace(content={}), value)
        entries[name] = Entry(key, value)
        repeats.check_count(len(entries), key, path == "assets")
    return child._replace(content=entries)


def _removed_by(key: Node, path: str, inherited: set[str]) -> list[str]:
    """The entries that a key's `null` removes. It may name a group, such as `object3` or `walls`."""
    if key.text() in inherited:
        return [key.text()]
    has_groups = path in ("render.inputs", "physics") or path.startswith("physics.bodies.")
    if has_groups and (group := [name for name in inherited if name.startswith(f"{key.text()}_")]):
        return group
    raise key.error(
        f"null removes what the parent has, but there it is an {unknown('key', key.text(), sorted(inherited))}"
    )


def _declared(spec: Node) -> Iterator[tuple[str, Node]]:
    """The key of each parameter, variable and let, with its section."""
    for section in _NAMING:
        if (node := spec.get(section)) and node.is_mapping:
            yield from ((section, key) for key, _ in node.entries())


def _only_parameters(spec: Node) -> Node:
    return _without(spec, *(key.text() for key, _ in spec.entries() if key.text() != "parameters"))


def _without(spec: Node, *keys: str) -> Node:
    unwanted = set(keys)
    return spec._replace(content={key.text(): Entry(key, v) for key, v in spec.entries() if key.text() not in unwanted})
