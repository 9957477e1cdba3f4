"""A *pick* is a variable that chooses a member of a collection, and a `holdout` splits each pick's files.

A pick is uniform from 0 to 1, whatever its class. Under a holdout, the top of that range stands for the files that are
held out. So a picture is a function of its row's values, and a split is a condition like any other.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from ..errors import SpecError, quoted
from . import limits
from .domains import Domain
from .expressions import Parser
from .nodes import NUMBER, Entry, Node

KEYS = ("picks", "class")
_USUAL_SHARE, _LEAST_SHARE = 0.2, 0.001


class Holdout(NamedTuple):
    where: str | None  # The scene's own condition.
    share: float  # Of each class's files. At 0 both sides have them all.
    picks: tuple[str, ...]  # Those whose files are split.
    canonical: Any

    @property
    def threshold(self) -> float:
        """A pick of at least this much is of a held-out file."""
        return round(1.0 - self.share, 9)

    @property
    def conditions(self) -> list[str]:
        """All of them hold in the test split, and none in the train split."""
        return ([self.where] if self.where else []) + [f"{name} >= {self.threshold!r}" for name in self.picks]

    @property
    def text(self) -> str:
        first, *others = self.conditions
        return " and ".join([f"({first})" if self.where and others else first, *others])


def read_pick(fields: Mapping[str, Node]) -> tuple[Domain, Node, dict[str, Any]]:
    """Do as `read_domain` does, for a variable that has `picks`."""
    if "picks" not in fields:
        raise fields["class"].error("'class' goes with 'picks', which names the collection")
    for key, node in fields.items():
        if key not in (*KEYS, "next", "when"):
            raise node.error(f"a variable with 'picks' is uniform from 0 to 1, so it takes no {key!r}")
    canonical = {key: fields[key].line_of_text().strip() for key in KEYS if key in fields}
    return Domain(0.0, 1.0, picks=canonical["picks"], among=canonical.get("class")), fields["picks"], canonical


def read_holdout(node: Node, variables: Mapping[str, Domain]) -> Holdout:
    """Read a condition, a share of files, or a mapping with both."""
    picks = [name for name, domain in variables.items() if domain.picks]
    if node.is_mapping:
        fields = node.fields(("where", "files"))
    else:
        text = node.text().strip()
        is_share = NUMBER.fullmatch(text) or (node.constants and text in node.constants.values)
        fields = {"files" if is_share else "where": node}
    where, share = None, _USUAL_SHARE
    if "where" in fields:
        (parser := Parser(fields["where"], variables)).predicate()
        where = parser.text
        if read := [name for name in picks if name in parser.mentions]:
            problem = f"a holdout splits the files of {read[0]!r} by itself, so its condition cannot read that"
            raise SpecError(f"{problem}; give the share of files, as in 'holdout: 0.2'", parser.mentions[read[0]])
    if "files" in fields and (share := fields["files"].number()) and not _LEAST_SHARE <= share <= 1 - _LEAST_SHARE:
        raise fields["files"].error(f"a share of files is from {_LEAST_SHARE} to {1 - _LEAST_SHARE}, not {share:g}")
    if share and not picks and "files" in fields:
        raise fields["files"].error("a number is a share of files, but no variable 'picks' any; expected a condition")
    if not where and not (share and picks):
        raise node.error("this holds nothing out; give a condition, or a share of files")
    canonical: Any = where
    if not where or share != _USUAL_SHARE or ("files" in fields and fields["files"].names_parameter):
        canonical = {"files": fields["files"].canonical_number() if "files" in fields else share}
        canonical |= {"where": where} if where else {}
    return Holdout(where, share, tuple(picks) if share else (), canonical)


def with_classes(root: Node, sections: Sequence[str], classes_of: Callable[[Node], Sequence[str]]) -> Node:
    """Write out each `labels: {of: asset}` as a list, so that a canonical spec can be read without its assets."""

    def changed(node: Node, keys: Sequence[str] | None, change: Callable[[Node], Node]) -> Node:
        if not node.is_mapping:
            return node
        own = [Entry(key, change(v) if keys is None or key.text() in keys else v) for key, v in node.entries()]
        return node._replace(content={entry.key.text(): entry for entry in own})

    def listed(labels: Node) -> Node:
        if not labels.is_mapping:
            return labels
        name = labels.fields(("of",), required=("of",))["of"]
        if not 0 < len(classes := classes_of(name)) <= limits.LEVELS:
            raise name.error(
                f"{quoted(name.text())} has {len(classes):,} classes, and a variable needs 1 to {limits.LEVELS:,}; a"
                " folder's classes are the folders in it, and those of arrays are their 'labels'"
            )
        return labels._replace(content=[Node(label, name.location) for label in classes])

    return changed(root, sections, lambda section: changed(section, None, lambda own: changed(own, ["labels"], listed)))
