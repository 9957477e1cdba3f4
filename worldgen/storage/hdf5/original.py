"""What can be known of a file that has only `images` and `labels`, as the original 3dshapes.h5 does."""

import dataclasses
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...spec import sources
from ...spec.scene import read_scene
from ..manifest import Array, Manifest
from ..origin import imported_origin

_TOLERANCE = 1e-5  # Room for labels that were saved as float32.


class Original:
    """Its world is the bundled shapes3d if every label is one of that scene's levels. Otherwise it has none."""

    def __init__(self, images: Any, labels: Any, name: str) -> None:
        rows, height, width, channels = images.shape
        scene = dataclasses.replace(read_scene(sources.read("shapes3d")), size=(height, width))
        self._domains = list(scene.domains.values())
        is_shapes3d = channels == 3 and labels.shape[1] == len(self._domains) and self._are_levels(labels[:])
        arrays = {
            "image": Array("uint8", [height, width, channels], ["height", "width", "channel"], True),
            "factors": Array("float64", [labels.shape[1]], ["factor"], False),
            "levels": Array("int64", [labels.shape[1]], ["factor"], False),
            "index": Array("int64", [], [], False),
        }
        if not is_shapes3d:
            del arrays["levels"]
        self.manifest = Manifest(rows, arrays, imported_origin(scene if is_shapes3d else None, name, labels.shape[1]))

    def batch(self, rows: NDArray[np.int64], images: NDArray[Any], labels: NDArray[Any]) -> dict[str, NDArray[Any]]:
        batch = {"image": images, "factors": labels.astype(np.float64)}
        if "levels" in self.manifest.arrays:
            columns = zip(self._domains, batch["factors"].T, strict=True)
            batch["levels"] = np.stack([domain.positions(column) for domain, column in columns], axis=1)
        return batch | {"index": rows}

    def _are_levels(self, labels: NDArray[Any]) -> bool:
        return all(
            np.allclose(column, domain.values[domain.positions(column)], rtol=0, atol=_TOLERANCE)
            for domain, column in zip(self._domains, labels.T, strict=True)
        )
