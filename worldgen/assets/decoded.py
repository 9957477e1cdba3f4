"""An asset as a renderer gets it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias, cast

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True, eq=False)
class Picture:
    """A decoded picture file."""

    pixels: NDArray[np.uint8]
    """(height, width, 4): sRGB and opacity, the top row first."""


REPEATED, CLAMPED, MIRRORED = range(3)  # What a texture does beyond its edges.
BLENDED = -1.0  # The cutoff of a material that lets through a share of what is behind it.
OPACITY_MAP, EMISSION_MAP, NORMAL_MAP = range(3)
MATERIAL = np.dtype(
    [
        ("cutoff", "<f4"),  # The opacity below which the surface is cut away, or BLENDED. At 0 it is opaque.
        ("one_sided", "<f4"),  # 1 if it is not there when seen from behind.
        ("unlit", "<f4"),  # 1 if it gives off its colour, and reflects nothing.
        ("emission", "<f4", (3,)),  # Linear. It multiplies any map of emission.
        ("relief", "<f4"),  # It multiplies the slopes of the map of normals.
        ("maps", "<f4", (3,)),  # Positions among the textures, or -1. That of opacity is read from the fourth channel.
        ("transforms", "<f4", (3, 6)),  # For each map, two rows that turn (u, v, 1) into its own coordinates.
    ]
)


@dataclass(frozen=True, eq=False)
class Mesh:
    """Triangles in their file's axes, centred on their bounding box, whose longest side is 1.

    They may face either way, and need not enclose anything.
    """

    vertices: NDArray[np.float32]
    """(V, 3)."""
    triangles: NDArray[np.int32]
    """(T, 3)."""
    normals: NDArray[np.float32] | None = None
    """(V, 3), of length 1; zeros where a part of the file has none."""
    colours: NDArray[np.float32] | None = None
    """(V, 3), linear. They multiply any texture."""
    uvs: NDArray[np.float32] | None = None
    """(V, 2), from a texture's top left corner."""
    textures: tuple[Picture, ...] = ()
    triangle_textures: NDArray[np.int32] | None = None
    """(T,): a position among `textures`, or -1 for none."""
    samplers: NDArray[np.int32] | None = None
    """(textures, 3): how each goes on across and down, and 1 if its pixels are sharp squares. Otherwise zeros."""
    opacities: NDArray[np.float32] | None = None
    """(V, 1). They count only where a material has a cutoff."""
    materials: NDArray[np.void] | None = None
    """(M,) of MATERIAL. Without them the mesh is opaque, and only reflects."""
    triangle_materials: NDArray[np.int32] | None = None
    """(T,): a position among `materials`."""


@dataclass(frozen=True, eq=False, repr=False)
class Collection:
    """Many pictures, or many meshes, which are its *members*. There is at least one.

    `collection[i]` may decode its member anew each time, so a renderer keeps what it prepares from it.
    """

    kind: type[Picture] | type[Mesh]
    members: Sequence[Picture | Mesh]
    names: Sequence[str]
    """Of each member: its path within the folder, or its place in an array."""
    classes: Sequence[str] = ()
    labels: Sequence[int] = ()
    """If there are classes, each member's position among them, or -1."""
    held_out: Sequence[bool] = ()
    """If it comes in a training and a test part, whether each member is in the latter."""
    areas: Sequence[int] = ()
    """Each picture's count of pixels."""
    hashes: Sequence[str] = ()
    """Copies have the same. A bare `Folder(pictures)` has none."""
    shared_hash: str = ""
    """Of the materials and textures that meshes may refer to."""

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
