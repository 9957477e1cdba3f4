"""Write a folder of PNGs, with a CSV that has a line for each. It is for other tools, and worldgen does not read it."""

import csv
import itertools
import json
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from ..errors import WorldgenError, listing
from ..spec.scene import SECTIONS
from ..version import __version__
from .exports import exporting, write_parts
from .manifest import Manifest
from .options import ReadRows, WriteOptions
from .paths import is_litter

FORMAT_VERSION = 1
_TABLE, _DESCRIPTION = "factors.csv", "worldgen.json"
_LEFT_OUT = ("index", "exogenous", "intervened", "following")  # The first is written in any case.
_FORMULA = re.compile(r"\s*(?![-+][\d.]+$)[-+=@].")  # As a spreadsheet would take it.


def write_pngs(path: Path, manifest: Manifest, read: ReadRows, options: WriteOptions) -> None:
    layers = [key for key, array in manifest.arrays.items() if array.large and "height" in array.dimensions]
    if not layers:
        raise WorldgenError(f"these rows have no image to save as a PNG, only {listing(manifest.arrays)}; use .h5")
    first = manifest.arrays[layers[0]]
    views = first.shape[0] if first.dimensions[0] == "view" else None
    digits = len(str(manifest.rows - 1))

    with exporting(path, options.overwrite, _is_own) as folder:
        for key in layers:
            (folder / key).mkdir(parents=True)
        description = {"format_version": FORMAT_VERSION, "written_by": __version__, "rows": manifest.rows}
        description |= {"views": views, "layers": layers, "origin": manifest.origin}
        (folder / _DESCRIPTION).write_text(json.dumps({"worldgen": description}, indent=1))

        def encode(rows: range, batch: Mapping[str, NDArray[Any]]) -> dict[str, list[Any]]:
            lines = list(itertools.product(rows, range(views or 1)))
            endings = [f"_{view:0{len(str(views - 1))}}" for view in range(views)] if views else [""]
            stems = [f"{row:0{digits}}{endings[view]}" for row, view in lines]
            own: dict[str, list[Any]] = {}
            for key in layers:
                pictures = _by_line(manifest, key, batch[key], views)
                own[key] = [_save(folder, f"{key}/{stem}", one) for stem, one in zip(stems, pictures, strict=True)]
            own["index"] = [row for row, _ in lines]
            if views:
                own["view"] = [view for _, view in lines]
            values = dict(_columns(manifest, batch, views))
            return {f"{name}." if name in values else name: column for name, column in own.items()} | values

        with (folder / _TABLE).open("w", newline="", encoding="utf-8") as file:
            table = csv.writer(file, lineterminator="\n")

            def append(rows: range, columns: Mapping[str, list[Any]]) -> None:
                if rows.start == 0:
                    table.writerow(columns)
                table.writerows(zip(*columns.values(), strict=True))

            write_parts(manifest, read, options, encode, append)


def _by_line(manifest: Manifest, key: str, values: NDArray[Any], views: int | None) -> NDArray[Any]:
    """With one entry for each view of each row. What belongs to the whole row is repeated."""
    if manifest.arrays[key].dimensions[:1] == ["view"]:
        return values.reshape(-1, *values.shape[2:])
    return np.repeat(values, views, axis=0) if views else values


def _save(folder: Path, stem: str, picture: NDArray[Any]) -> str:
    """As a PNG if that loses nothing, and otherwise in NumPy's format."""
    if picture.dtype == np.uint8 and picture.shape[2:] in ((), (1,), (3,), (4,)):
        Image.fromarray(picture[..., 0] if picture.shape[2:] == (1,) else picture).save(folder / f"{stem}.png")
        return f"{stem}.png"
    np.save(folder / f"{stem}.npy", picture)
    return f"{stem}.npy"


def _columns(
    manifest: Manifest, batch: Mapping[str, NDArray[Any]], views: int | None
) -> Iterator[tuple[str, list[Any]]]:
    """Variables by name and labels as text; then the other keys, with a dot before each position or factor."""
    origin = manifest.origin
    for key in SECTIONS:
        for position, name in enumerate(origin["columns"].get(key, ())):
            column = _by_line(manifest, key, batch[key], views)[:, position].tolist()
            if labels := origin["labels"].get(name):
                texts = ["'" + label if _FORMULA.match(label) else label for label in labels]
                column = [texts[int(value)] for value in column]
            yield name, column
    for key, array in manifest.arrays.items():
        if key not in (*SECTIONS, *_LEFT_OUT) and not (array.large and "height" in array.dimensions):
            values = _by_line(manifest, key, batch[key], views)
            axes: list[Any] = [range(side) for side in values.shape[1:]]
            if array.dimensions[-1:] == ["factor"]:
                axes[-1] = origin["columns"]["factors"]
            elif key == "rank":
                axes[-1] = origin["recipe"]["by"]
            flat = values.reshape(len(values), -1).astype(np.int8 if values.dtype == bool else values.dtype)
            for place, column in zip(itertools.product(*axes), flat.T.tolist(), strict=True):
                name = ".".join(map(str, (key, *place)))
                yield f"{name}." if name in origin["columns"]["variables"] else name, column


def _is_own(folder: Path) -> bool:
    try:
        layers = json.loads((folder / _DESCRIPTION).read_bytes())["worldgen"]["layers"]
        own = re.compile(rf"({'|'.join(map(re.escape, layers))})/\d+(_\d+)?\.(png|npy)")
    except (OSError, ValueError, KeyError, TypeError, RecursionError):
        return False
    files = (file for file in folder.rglob("*") if not file.is_dir())
    names = (file.relative_to(folder).as_posix() for file in files)
    return all(name in (_TABLE, _DESCRIPTION) or own.fullmatch(name) or is_litter(name) for name in names)
