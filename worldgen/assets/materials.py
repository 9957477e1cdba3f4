"""What a file says of a surface besides its colour, and how that becomes a `Mesh`'s textures and materials."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from ..errors import WorldgenError
from ..portable import Floats
from . import limits
from .decoded import BLENDED, MATERIAL, REPEATED, Picture
from .pictures import read_picture, size_of

Source: TypeAlias = Path | bytes
Transform: TypeAlias = tuple[float, float, float, float, float, float]  # Two rows, which multiply (u, v, 1).

UNMOVED: Transform = 1.0, 0.0, 0.0, 0.0, 1.0, 0.0
_WHITE_HEIGHT = 0.01  # In a map of heights, as a share of its width. MTL gives heights no unit.


class Texture(NamedTuple):
    source: Source
    transform: Transform = UNMOVED
    sampler: tuple[int, int, int] = 0, 0, 0  # As in `Mesh.samplers`.
    may_be_grey: bool = False  # Whether its brightness stands for its opacity if it has none.
    has_heights: bool = False  # Whether it is a map of heights, from which one of normals is made.


class Material(NamedTuple):
    """The fields mean what those of `decoded.MATERIAL` do."""

    cutoff: float = 0.0
    one_sided: bool = False
    unlit: bool = False
    emission: tuple[float, ...] = 0.0, 0.0, 0.0
    relief: float = 0.0
    colour_map: Texture | None = None
    opacity_map: Texture | None = None
    emission_map: Texture | None = None
    normal_map: Texture | None = None

    @property
    def maps(self) -> list[Texture | None]:
        return [self.colour_map, self.opacity_map, self.emission_map, self.normal_map]

    @property
    def transform(self) -> Transform:
        """That of its first map. The mesh's texture coordinates have it applied."""
        return next((each.transform for each in self.maps if each), UNMOVED)

    def without_maps(self) -> "Material":
        return self._replace(colour_map=None, opacity_map=None, emission_map=None, normal_map=None)


def moved(uvs: Floats, transform: Transform) -> Floats:
    (a, b, c, d, e, f), (u, v) = transform, uvs.T
    return uvs if transform == UNMOVED else np.column_stack([u * a + v * b + c, u * d + v * e + f])


def mesh_fields(materials: Sequence[Material], triangles: Sequence[int], faintest: Sequence[float]) -> dict[str, Any]:
    """The fields of a `Mesh` whose parts have these materials, counts of triangles and least opacities."""
    used = dict.fromkeys(each._replace(transform=UNMOVED) for material in materials for each in material.maps if each)
    places, pictures = {texture: place for place, texture in enumerate(used)}, _pictures(list(used))
    least = [picture.pixels[..., 3].min() / 255 for picture in pictures]

    def place_of(texture: Texture | None) -> int:
        return places[texture._replace(transform=UNMOVED)] if texture else -1

    def row_of(material: Material, opacity: float) -> bytes:
        maps = material.maps[1:]
        if maps[0] and (of_map := least[place_of(maps[0])]) < 1.0:
            opacity *= of_map
        else:
            maps[0] = None
        cutoff = material.cutoff if opacity < (1.0 if material.cutoff == BLENDED else material.cutoff) else 0.0
        maps[0] = maps[0] if cutoff else None
        transforms = [_after_undoing(each.transform, material.transform) if each else UNMOVED for each in maps]
        own = cutoff, material.one_sided, material.unlit, material.emission, material.relief if maps[2] else 0.0
        row = np.array((*own, list(map(place_of, maps)), transforms), MATERIAL)
        if not (np.abs(row.reshape(1).view("<f4")) <= limits.LARGEST_UV).all():
            raise WorldgenError("one of its materials has a number that is too large, or a texture that is scaled to 0")
        return row.tobytes()

    fields: dict[str, Any] = {"textures": pictures}
    if used:
        fields["triangle_textures"] = np.array([place_of(each.colour_map) for each in materials], "i4").repeat(
            triangles
        )
    if any(any(texture.sampler) for texture in used):
        fields["samplers"] = np.array([texture.sampler for texture in used], np.int32)
    pairs = list(zip(materials, faintest, strict=True))
    rows = {pair: row_of(*pair) for pair in dict.fromkeys(pairs)}
    numbers = {row: number for number, row in enumerate(dict.fromkeys(rows.values()))}
    if list(numbers) != [row_of(Material(), 1.0)]:
        fields["materials"] = np.frombuffer(b"".join(numbers), MATERIAL)
        fields["triangle_materials"] = np.array([numbers[rows[pair]] for pair in pairs], np.int32).repeat(triangles)
    return fields


def _after_undoing(wanted: Transform, applied: Transform) -> Transform:
    if wanted == applied:
        return UNMOVED
    (a, b, c, d, e, f), rows = applied, []
    determinant = np.float64(a * e - b * d)
    for x, y, constant in wanted[:3], wanted[3:]:
        x, y = (x * e - y * d) / determinant, (y * a - x * b) / determinant
        rows += [x, y, constant - x * c - y * f]
    return rows[0], rows[1], rows[2], rows[3], rows[4], rows[5]


def _pictures(textures: Sequence[Texture]) -> tuple[Picture, ...]:
    pixels, decoded = 0, {}
    try:
        for source, *_ in textures:
            width, height = size_of(source)
            pixels += width * height
        for source in dict.fromkeys(each.source for each in textures) if pixels <= limits.TEXTURE_PIXELS else ():
            decoded[source] = read_picture(source, upright=False)
    except (WorldgenError, OSError, SyntaxError) as error:  # Pillow raises the last for a wrong checksum.
        which = f"its texture {source.name!r}" if isinstance(source, Path) else "a texture inside it"
        raise WorldgenError(f"{which} cannot be read: {error}") from None
    limits.at_most(limits.TEXTURE_PIXELS, pixels, "pixels in its textures")
    return tuple(_as_used(decoded[each.source], each) for each in textures)


def _as_used(picture: Picture, texture: Texture) -> Picture:
    if texture.has_heights:
        return _as_normals(picture, repeats=texture.sampler[0] == REPEATED)
    return _as_opacity(picture) if texture.may_be_grey else picture


def _as_normals(picture: Picture, *, repeats: bool) -> Picture:
    """Red runs to the right, and green up the picture."""
    heights = np.pad(picture.pixels[..., 1], 1, "wrap" if repeats else "edge").astype(np.float32)
    heights *= _WHITE_HEIGHT * picture.pixels.shape[1] / (2 * 255)
    right, up = heights[1:-1, :-2] - heights[1:-1, 2:], heights[2:, 1:-1] - heights[:-2, 1:-1]
    scale, pixels = 127.5 / np.sqrt(right * right + up * up + 1), np.full_like(picture.pixels, 255)
    for channel, part in enumerate((right, up, 1)):
        pixels[..., channel] = np.rint(127.5 + scale * part)
    return Picture(pixels)


def _as_opacity(picture: Picture) -> Picture:
    return picture if picture.pixels[..., 3].min() < 255 else Picture(picture.pixels[..., [1, 1, 1, 1]].copy())
