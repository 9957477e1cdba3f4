"""Say how the rows that a store was begun with differ from those that are asked for now."""

import json
from collections.abc import Iterator
from typing import Any

from ..errors import quoted
from .manifest import Manifest

# The rest of a manifest follows from these, so it is named only if none of them differs.
_CAUSES = {
    "spec": "scene",
    "recipe": "recipe",
    "seed": "seed",
    "renderer": "renderer",
    "rng_version": "version of the random numbers",
    "rows": "number of rows",
}
_ABSENT = object()


def differences(stored: Manifest, wanted: Manifest) -> str:
    """Empty if they are the same rows."""
    then, now = _plain(stored), _plain(wanted)
    found = {key: next(_changes(then.get(key, _ABSENT), now.get(key, _ABSENT), ()), None) for key in then | now}
    causes = [f"the {title} differs ({found[key]})" for key, title in _CAUSES.items() if found.get(key)]
    return "; ".join(causes or [f"the {key} differ ({change})" for key, change in found.items() if change])


def _plain(manifest: Manifest) -> dict[str, Any]:
    arrays = {key: vars(array) | {"row_bytes": array.row_bytes} for key, array in manifest.arrays.items()}
    return dict(json.loads(json.dumps(manifest.origin | {"rows": manifest.rows, "arrays": arrays})))


def _changes(then: Any, now: Any, path: tuple[str, ...]) -> Iterator[str]:
    if isinstance(then, dict) and isinstance(now, dict):
        for key in then | now:
            yield from _changes(then.get(key, _ABSENT), now.get(key, _ABSENT), (*path, key))
    elif isinstance(then, list) and isinstance(now, list) and len(then) == len(now) and len(repr(then)) > 60:
        for position, pair in enumerate(zip(then, now, strict=True)):  # Too long to show whole.
            yield from _changes(*pair, (*path, str(position)))
    elif then != now:
        first, second = ("absent" if value is _ABSENT else quoted(value) for value in (then, now))
        yield f"{'.'.join(path)} is " * bool(path) + f"{first} in the store and {second} now"
