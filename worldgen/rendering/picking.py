"""From a row's picks to members of collections, and the checks that keep an index honest.

A renderer has a collection's name as one label of an input, and takes the member's number in the input beside it.
"""

import unicodedata
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .. import portable
from ..assets.collections.sides import held_out_hashes
from ..assets.decoded import Asset, Collection
from ..columns import take
from ..errors import SpecError, unknown
from ..portable import Floats
from ..spec.domains import Domain
from ..spec.expressions import Parser, constant
from ..spec.nodes import NUMBER, Node
from ..spec.operations import MEMBER, Expression, Term
from ..spec.scene import Scene
from .protocol import RendererInput


def index_input(name: str) -> str:
    return f"{name.removesuffix('_shape')}_index"


class _Member(Term):
    """The number of the member that a pick chooses. Its arguments are the pick, its side, and any class variable.

    Each class and side has a *pool* of members, and `members` has one pool after another.
    """

    members: Floats
    starts: Floats
    counts: Floats
    threshold: float
    classes: Domain | None

    def evaluate(self, columns: Mapping[str, Floats]) -> Floats:
        pick, side, *among = (argument.evaluate(columns) for argument in self.arguments)
        pool = side.astype(np.int64) + (2 * self.classes.positions(among[0]) if self.classes else 0)
        pick = pick.astype(np.float32).astype(np.float64)  # So that `render` gives the same from float32 tensors.
        if self.threshold < 1.0:
            pick = np.where(side == 1.0, (pick - self.threshold) / (1.0 - self.threshold), pick / self.threshold)
        count = take(self.counts, pool)
        place = portable.minimum(np.floor(np.abs(pick) * count), count - 1.0)
        return take(self.members, (take(self.starts, pool) + place).astype(np.int64))


class Picking:
    """A scene's picks, fitted to its collections."""

    def __init__(self, scene: Scene, assets: Mapping[str, Asset]) -> None:
        self._scene, self._names = scene, tuple(assets)
        self.collections = {name: asset for name, asset in assets.items() if isinstance(asset, Collection)}
        hashed = {name: own for name, own in self.collections.items() if own.hashes}
        self.held = held_out_hashes(hashed, scene.sides.share) if scene.sides and scene.sides.picks else None
        self.members = {name: self._member(name) for name, own in scene.variables.items() if own.domain.picks}

    def _member(self, name: str) -> Term:
        scene, variable = self._scene, self._scene.variables[name]
        node, source, among = variable.domain_node, str(variable.domain.picks), variable.domain.among
        if source not in self._names:
            raise node.error(unknown("asset", source, self._names))
        if source not in self.collections or not (collection := self.collections[source]).hashes:
            raise node.error(f"{source!r} is a single file, and 'picks' takes a folder or an array of pictures")
        domain = scene.variables[among].domain if among in scene.variables else None
        pools = []
        for label, members in self._classes(node, source, among, domain):
            sides = [members, members]
            if (held := self.held) is not None:
                sides = [[at for at in members if (collection.hashes[at] in held) == side] for side in (False, True)]
            if not all(sides):
                cause = "it comes with parts of its own" if collection.held_out else "copies count as one"
                raise node.error(
                    f"{label} has no file for the {'test' if sides[0] else 'train'} split ({cause}); add files, or let"
                    " both sides show them all with 'holdout: {where: ..., files: 0}'"
                )
            pools += sides
        threshold = scene.sides.threshold if scene.sides and self.held is not None else 1.0
        pick = Term("variable", leaf=name)
        classes = [Term("variable", leaf=str(among))] if domain else []
        member = _Member(MEMBER, (pick, Term(">=", (pick, constant(threshold))), *classes))
        member.members, member.counts = np.concatenate(pools).astype(float), np.array(list(map(len, pools)), float)
        member.starts, member.threshold, member.classes = np.cumsum(member.counts) - member.counts, threshold, domain
        return member

    def _classes(
        self, node: Node, source: str, among: str | None, domain: Domain | None
    ) -> Sequence[tuple[str, list[int]]]:
        """For each value of the class variable, what to call its class, and its members. Classes match by text."""
        collection = self.collections[source]
        if among is None:
            return [(repr(source), list(range(len(collection))))]
        if not collection.classes:
            raise node.error(
                f"{source!r} has no classes; a folder's are the folders in it, and those of arrays are their 'labels'"
            )
        if domain is None and among not in collection.classes:
            raise node.error(unknown("variable or class", among, [*self._scene.variables, *collection.classes]))
        if domain and not domain.levels:
            raise node.error(f"the class {among!r} is continuous; give it labels or levels")
        members: dict[Any, list[int]] = {}
        by_number = bool(domain and not domain.labels)
        keys = [float(name) if by_number and NUMBER.fullmatch(name) else name for name in collection.classes]
        for index, label in enumerate(collection.labels):
            members.setdefault(keys[label] if label >= 0 else None, []).append(index)
        found = []
        for value in (domain.labels or domain.levels) if domain else [among]:
            key = unicodedata.normalize("NFC", value) if isinstance(value, str) else value
            shown = value if isinstance(value, str) else f"{value:g}"
            if key not in members:
                raise node.error(
                    f"{among!r} can be {shown}, which in {source!r} is an {unknown('class', shown, collection.classes)}"
                )
            found.append((f"the class {shown!r} of {source!r}", members[key]))
        return found

    def indices(
        self,
        declared: Mapping[str, RendererInput],
        nodes: Mapping[str, Node],
        domain_of: Callable[[RendererInput], Domain],
    ) -> dict[str, Expression]:
        """The index inputs that picks fill. `nodes` has what the scene gives each input."""
        found = {}
        for name, node in nodes.items() if self.members else ():
            if name not in declared or not declared[name].labels:
                continue
            parser = Parser(node, self._scene.domains, may_pick=True)
            label = parser.value(domain_of(declared[name]))
            if not any(leaf.operation == MEMBER for leaf in leaves_of(label.term)):
                continue
            if (index := index_input(name)) not in declared:
                raise node.error(f"the renderer has no input {index!r}, so {name!r} cannot take a pick")
            if index in nodes:
                raise nodes[index].error(f"{name!r} takes a pick, which sets {index!r} too; leave this out")
            found[index] = label._replace(term=self._index_of(label.term))
        return found

    def _index_of(self, label: Term) -> Term:
        if label.operation == MEMBER:
            return self.members[str(label.arguments[1].leaf)]
        if label.operation == "constant":
            return constant(0)
        return label._replace(arguments=(label.arguments[0], *map(self._index_of, label.arguments[1:])))

    def counts(self, name: str, labels: Sequence[str], used: frozenset[str], index: Expression) -> Floats | None:
        """For an index that the scene gives itself, how many members each label has. None if it needs no check.

        A bare `Folder`, which older stores carry, is not checked: their rows were drawn with an index that wraps.
        """
        checked = {label for label in used if label in self.collections and self.collections[label].hashes}
        if checked and (picks := [own for own in index.term.variables() if own in self.members]):
            raise SpecError(f"{picks[0]!r} is a pick, and no index; write '{name}: {picks[0]}'", index.location)
        counts = [len(self.collections[label]) if label in checked else np.inf for label in labels]
        return np.array(counts, float) if checked else None

    def files(self, columns: Mapping[str, Floats]) -> dict[str, NDArray[Any]]:
        """The name of the member that each pick chooses in each row."""
        return {
            name: np.array(self.collections[str(self._scene.domain_of(name).picks)].names, object)[
                member.evaluate(columns).astype(np.intp)
            ]
            for name, member in self.members.items()
        }


def leaves_of(label: Term) -> list[Term]:
    """What a label's term can give. In an `if` or a `pick`, the first argument chooses among the rest."""
    if label.operation in ("constant", MEMBER):
        return [label]
    return [leaf for branch in label.arguments[1:] for leaf in leaves_of(branch)]


def members_in(index: Floats) -> Floats:
    """An index is rounded."""
    return np.floor(index + 0.5)
