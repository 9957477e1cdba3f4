"""A collection's members where they are too many to hold decoded, and what all readers of collections share."""

import re
import unicodedata
from abc import abstractmethod
from collections.abc import Sequence
from typing import Any

from ..decoded import Collection, Folder, Mesh, Picture

# The names of a data set's own parts, and whether each is held out.
PARTS = dict.fromkeys(("train", "training"), False) | dict.fromkeys(
    ("test", "testing", "val", "valid", "validation"), True
)


class Members(Sequence[Picture | Mesh]):
    """Each member is decoded when it is asked for. Several threads may ask at once."""

    def __init__(self, count: int) -> None:
        self._count = count

    def __len__(self) -> int:
        return self._count

    def __getitem__(self, index: Any) -> Any:
        places = range(self._count)[index]
        return self.decoded(places) if isinstance(places, int) else tuple(map(self.decoded, places))

    @abstractmethod
    def decoded(self, index: int) -> Picture | Mesh: ...

    def encoded(self, index: int) -> bytes | None:
        """What a store carries, if that is at hand: a picture's file, or a packed asset."""
        return None


def collection_of(kind: type[Picture] | type[Mesh], members: Sequence[Any], **fields: Any) -> Collection:
    return Folder(members, **fields) if kind is Picture else Collection(kind, members, **fields)


def natural_order(name: str) -> tuple[list[int | str], str]:
    """A sort key by which 2.png comes before 10.png."""
    return [int(part) if place % 2 else part for place, part in enumerate(re.split("([0-9]+)", name.lower()))], name


def class_fields(named: Sequence[str | None]) -> dict[str, Any]:
    """A collection's `classes` and `labels`, from each member's class. macOS stores an accent apart from its letter."""
    spelled = {name: unicodedata.normalize("NFC", name) for name in set(named) if name is not None}
    classes = tuple(sorted(set(spelled.values()), key=natural_order))
    place = {name: position for position, name in enumerate(classes)}
    labels = tuple(-1 if name is None else place[spelled[name]] for name in named)
    return {"classes": classes, "labels": labels} if classes else {}
