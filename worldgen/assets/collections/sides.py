"""Which members of a scene's collections are held out. Copies go to one side, in whichever class or collection."""

from collections.abc import Mapping

from ..decoded import Collection


def held_out_hashes(collections: Mapping[str, Collection], share: float) -> set[str]:
    """Hold out a share of each class, or a collection's own test part. Rows depend on every step here.

    A class gives the members with the lowest hashes, so neither names nor order matter. Small classes choose first.
    """
    is_held: dict[str, bool] = {}
    classes: list[list[str]] = []
    for collection in collections.values():
        if collection.held_out:
            for own, held in zip(collection.hashes, collection.held_out, strict=True):
                is_held[own] = held or is_held.get(own, False)
            continue
        by_label: dict[int, set[str]] = {}
        for own, label in zip(collection.hashes, collection.labels or [-1] * len(collection), strict=True):
            by_label.setdefault(label, set()).add(own)
        classes += map(sorted, by_label.values())
    for hashes in sorted(classes, key=lambda hashes: (len(hashes), hashes)):
        wanted = min(max(int(share * len(hashes) + 0.5), 1), len(hashes) - 1)
        wanted -= sum(is_held.get(own, False) for own in hashes)
        for place, own in enumerate([own for own in hashes if own not in is_held]):
            is_held[own] = place < wanted
    return {own for own, held in is_held.items() if held}
