"""The one manifest by which a run knows its data, also where that is a sum of data sets."""

import dataclasses
import itertools
import json
from collections.abc import Mapping
from typing import Any

from ..datasets.indexing import sources_of
from ..errors import WorldgenError
from ..storage.differences import first_mismatch
from ..storage.manifest import Manifest
from ..world import Dataset

_REGIME = ("world", "split")  # Of a recipe's keys.


def manifest_of(data: Dataset) -> Manifest:
    """A sum's parts may differ in their seeds, interventions, conditions and splits.

    Its origin has what they share, which is the world that the run is scored on, and lists the rest under `parts`.
    """
    first, *others = (source.manifest for source in sources_of(data, "train"))
    if not others:
        return first
    for other in others:
        if found := first_mismatch(_shared(first.origin), _shared(other.origin)):
            raise WorldgenError(
                f"train needs the parts of a + b to share their scene and recipe, but {found.key} is {found.then} in"
                f" one and {found.now} in another"
            )
    parts = json.loads(json.dumps([_own(manifest) for manifest in (first, *others)]))
    steps = zip(*(part.get("world", ()) for part in parts), strict=False)
    world = [own[0] for own in itertools.takewhile(lambda own: own.count(own[0]) == len(own), steps)]
    splits = {part.get("split") for part in parts}
    regime = {"world": world, "split": splits.pop() if len(splits) == 1 else None}
    recipe = _shared(first.origin)["recipe"] | {key: value for key, value in regime.items() if value}
    return dataclasses.replace(first, rows=len(data), origin=first.origin | {"recipe": recipe, "parts": parts})


def _shared(origin: Mapping[str, Any]) -> dict[str, Any]:
    """As plain JSON, in which a live origin and a stored one are equal."""
    recipe = {key: value for key, value in origin["recipe"].items() if key not in _REGIME}
    return dict(json.loads(json.dumps({**origin, "recipe": recipe, "seed": None, "revision": None})))


def _own(manifest: Manifest) -> dict[str, Any]:
    origin = manifest.origin
    regime = {key: origin["recipe"][key] for key in _REGIME if key in origin["recipe"]}
    return regime | {"seed": origin["seed"], "revision": origin.get("revision", []), "rows": manifest.rows}
