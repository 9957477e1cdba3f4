"""Put a store's description back into its root group, after another program has removed it or it was damaged."""

import dataclasses
import itertools
import json
from collections.abc import Iterator

from ...errors import WorldgenError
from ..manifest import Manifest
from .description import attribute_in, attributes, manifest_in, read_root, recorded_fingerprint
from .folders import Folder
from .layout import ROOT_FILE
from .metadata import metadata_files

_SEARCHED_RECORDS = 64  # They are written roughly in order.
_SHARD_ROWS = [2**power for power in range(11)]


def adopted(folder: Folder, wanted: Manifest) -> Manifest:
    """The lost manifest of a store that was written with the same request. Its records' fingerprints prove it."""
    fingerprints = [recorded_fingerprint(folder, shard) for shard in range(_SEARCHED_RECORDS)]
    for manifest in _earlier_forms(wanted):
        if manifest.fingerprint in fingerprints:
            return manifest
    raise WorldgenError(
        f"cannot resume {folder}: it has lost its description, and its shards are not of these rows;"
        " give the scene, recipe, seed, size and number of rows that it was written with"
    )


def _earlier_forms(wanted: Manifest) -> Iterator[Manifest]:
    """An earlier release may have chosen other shards, or have drawn the rows before a correction."""
    uncorrected = {key: value for key, value in wanted.origin.items() if key != "revision"}
    for shard_rows, origin in itertools.product([wanted.shard_rows, *_SHARD_ROWS], [wanted.origin, uncorrected]):
        yield dataclasses.replace(wanted, origin=origin, shard_rows=shard_rows)


def restore_description(folder: Folder, manifest: Manifest) -> None:
    """Unless it is there. What else the root group holds is kept."""

    def is_there() -> bool:
        return manifest_in(attribute_in(folder, read_root(folder))) is not None

    def check() -> None:
        if is_there():
            raise WorldgenError(f"another process is writing {folder}")

    if not is_there():
        complete = all(folder.has_file(f"{key}/{ROOT_FILE}") for key in manifest.arrays)  # These follow the last shard.
        if root := read_root(folder):
            root["attributes"] = root.get("attributes", {}) | attributes(manifest, complete)
        content = json.dumps(root, indent=2).encode() if root else metadata_files(manifest, complete)[ROOT_FILE]
        folder.write(ROOT_FILE, content, check, sync=True)
