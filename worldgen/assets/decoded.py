"""An asset as a renderer gets it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias, cast

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True, eq=False)
class Picture:
    """A decoded picture file."""

    pixels: NDArray[np.uint8]  # (height, width, 4): sRGB and opacity, the top row first.


@dataclass(frozen=True, eq=False)
class Mesh:
    """Triangles in their file's axes, centred on their bounding box, whose longest side is 1.

    They may face either way, and need not enclose anything.
    """

    vertices: NDArray[np.float32]  # (V, 3).
    triangles: NDArray[np.int32]  # (T, 3).
    normals: NDArray[np.float32] | None = None  # (V, 3), of length 1; zeros where a part of the file has none.
    colours: NDArray[np.float32] | None = None  # (V, 3), linear. They multiply any texture.
    uvs: NDArray[np.float32] | None = None  # (V, 2), from a texture's top left corner. Beyond 0 to 1 it repeats.
    textures: tuple[Picture, ...] = ()
    triangle_textures: NDArray[np.int32] | None = None  # (T,): a position among `textures`, or -1 for none.


@dataclass(frozen=True, eq=False, repr=False)
class Collection:
    """Many pictures, or many meshes, which are its *members*. There is at least one.

    `collection[i]` may decode its member anew each time, so a renderer keeps what it prepares from it.
    """

    kind: type[Picture] | type[Mesh]
    members: Sequence[Picture | Mesh]
    names: Sequence[str]  # Of each member: its path within the folder, or its place in an array.
    classes: Sequence[str] = ()
    labels: Sequence[int] = ()  # If there are classes, each member's position among them, or -1.
    held_out: Sequence[bool] = ()  # If it comes in a training and a test part, whether each member is in the latter.
    areas: Sequence[int] = ()  # Each picture's count of pixels.
    hashes: Sequence[str] = ()  # Copies have the same. A bare `Folder(pictures)` has none.
    shared_hash: str = ""  # Of the materials and textures that meshes may refer to.

    def __len__(self) -> int:
        return len(self.names)

    def __getitem__(self, index: int) -> Picture | Mesh:
        return self.members[index]


class Folder(Collection):
    """A collection of pictures."""

    def __init__(self, pictures: Sequence[Picture], **fields: Any) -> None:
        if not fields:
            fields["names"] = tuple(map(str, range(len(pictures))))
            fields["areas"] = [picture.pixels.size // 4 for picture in pictures]
        super().__init__(Picture, pictures, **fields)

    @property
    def pictures(self) -> Sequence[Picture]:
        return cast(Sequence[Picture], self.members)


Asset: TypeAlias = Mesh | Picture | Collection
