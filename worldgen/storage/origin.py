"""An *origin* is all that a data set's rows are a function of, as plain JSON. Stores, exports and runs keep one.

Its keys and their order enter checksums, so they are part of every format.
"""

from collections.abc import Iterator, Mapping
from typing import Any

from .. import rng
from ..spec.scene import SECTIONS, Scene

_IMPORTED = "imported"  # The recipe of a file that another program wrote.
# Some stored origins list these under `revision`. It enters their checksums, and says nothing about their rows.
_REVISIONS = (["lerp"], ["rare-partners"], ["uneven-levels"], ["lerp", "rare-partners"], ["lerp", "uneven-levels"])


def rendered_origin(scene: Scene, recipe: Mapping[str, Any], seed: int, renderer: str, version: int) -> dict[str, Any]:
    return {
        "spec": scene.canonical(),
        "recipe": recipe,
        "seed": seed,
        "rng_version": rng.VERSION,
        "renderer": {"name": renderer, "version": version},
        **_names(scene),
    }


def imported_origin(scene: Scene | None, name: str, factors: int) -> dict[str, Any]:
    """The origin of another program's file. Without a scene it has only its name, and numbered factors."""
    numbered = [f"factor{column}" for column in range(factors)]
    unnamed = {"columns": {"factors": numbered, "variables": numbered}, "levels": {}, "labels": {}}
    return {
        "spec": scene.canonical() if scene else {"name": name},
        "recipe": {"kind": _IMPORTED},
        "seed": None,
        "rng_version": None,
        "renderer": {"name": "unknown", "version": 0},
        **(_names(scene) if scene else unnamed),
    }


def is_imported(origin: Mapping[str, Any]) -> bool:
    return bool(origin["recipe"]["kind"] == _IMPORTED)


def is_whole(origin: Mapping[str, Any], variable: str) -> bool:
    """Whether a variable's values in a batch are all whole numbers: its levels, or the positions of its labels."""
    levels = origin["levels"].get(variable)
    return variable in origin["labels"] or bool(levels and all(own % 1 == 0 and abs(own) < 2**63 for own in levels))


def without_revision(origin: Mapping[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in origin.items() if key != "revision"}


def with_revisions(origin: dict[str, Any]) -> Iterator[dict[str, Any]]:
    """The origin, and each other form in which a store may hold it."""
    yield origin
    before_names = dict(list(origin.items())[: list(origin).index("columns")])
    yield from (before_names | {"revision": revision} | origin for revision in _REVISIONS)


def _names(scene: Scene) -> dict[str, Any]:
    """The variables' names, levels and units. They repeat the spec, for readers that cannot parse one."""
    columns = {section: list(names) for section in SECTIONS if (names := scene.names(section))}
    units = {name: variable.unit for name, variable in scene.variables.items() if variable.unit}
    return {
        "columns": columns | {"variables": list(scene.variables)},
        "levels": {name: list(d.levels) for name, d in scene.domains.items() if d.levels and not d.labels},
        "labels": {name: list(d.labels) for name, d in scene.domains.items() if d.labels},
    } | ({"units": units} if units else {})
