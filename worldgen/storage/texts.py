"""The texts of a data set's rows, live or stored, from its manifest alone."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..spec.scene import SECTIONS, stored_scene
from ..spec.texts import CAPTION
from ..spec.wording import worded
from .manifest import Manifest


def text_names(manifest: Manifest) -> dict[str, str]:
    """Each text's column, with its name. If a batch key or a variable has that name, the column is `texts.NAME`."""
    spec, taken = manifest.origin["spec"], {*manifest.arrays, *manifest.origin["columns"]["variables"]}
    names = [*([CAPTION] if CAPTION in spec else []), *spec.get("texts", ())] if "exogenous" in manifest.arrays else []
    return {f"texts.{name}" if name in taken else name: name for name in names}


class RowTexts:
    def __init__(self, manifest: Manifest) -> None:
        self.names, spec = text_names(manifest), manifest.origin["spec"]
        scene = stored_scene(spec, spec["name"]) if self.names else None
        self._texts, self._columns = scene.texts if scene else {}, manifest.origin["columns"]
        self.keys = frozenset({*SECTIONS, "present", "exogenous", "index"} & manifest.arrays.keys())  # That it reads.

    def of(self, batch: Mapping[str, NDArray[Any]]) -> dict[str, NDArray[np.object_]]:
        """Every text, by its column."""
        return {column: self.one(name, batch) for column, name in self.names.items()}

    def one(self, name: str, batch: Mapping[str, NDArray[Any]]) -> NDArray[np.object_]:
        """A string for each row and view."""

        def by_name(key: str, section: str) -> dict[str, NDArray[Any]]:
            names = self._columns[section]
            return dict(zip(names, batch[key].reshape(-1, len(names)).T, strict=True))

        values = {own: column for key in SECTIONS if key in self.keys for own, column in by_name(key, key).items()}
        present = by_name("present", "factors") if "present" in self.keys else {}
        words = batch["exogenous"][..., -1]
        rows = np.repeat(batch["index"], math.prod(words.shape[1:]))
        return worded(self._texts, name, values, present, words.ravel().view(np.uint64), rows).reshape(words.shape)
