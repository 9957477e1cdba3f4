"""The materials of an OBJ file. How glossy they are is the scene's to say."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ..errors import WorldgenError, quoted
from .decoded import BLENDED, CLAMPED, REPEATED
from .files import optional, read_without, referred_to, statements
from .materials import Material, Texture
from .pictures import read_picture

_OPTION = re.compile(r"-(?:imfchan|type|colorspace) \S+ |-(\w+)((?: (?:on|off|[-+.\de]+)(?= ))+) ")
_BUMPS = ("norm", "map_bump", "bump")


class Surface(NamedTuple):
    colour: tuple[float, ...] = 1.0, 1.0, 1.0
    opacity: float = 1.0
    material: Material = Material()


class _Entry(NamedTuple):
    file: Path
    words: dict[str, list[str]]  # By keyword, in lower case.


def surfaces_of(path: Path, libraries: Sequence[str], used: Sequence[str | None]) -> dict[str | None, Surface]:
    """The surface of each material that is used. None stands for that of faces which name none."""
    files = [optional(path, library) for library in dict.fromkeys(libraries)]
    entries: dict[str | None, _Entry] = {}
    for file in filter(None, files):
        words: dict[str, list[str]] = {}
        for keyword, *rest in statements(file):
            if keyword.lower() == "newmtl":
                entries[" ".join(rest)] = _Entry(file, words := {})
            elif rest:
                words[keyword.lower()] = rest
    if set(used) == {None} and entries:  # Scanners leave out `usemtl` when there is nothing to choose.
        choices = [entry for entry in entries.values() if "map_kd" in entry.words] or list(entries.values())
        if len(choices) == 1:
            entries[None] = choices[0]
        elif "map_kd" in choices[0].words:
            raise WorldgenError("it has several textured materials, and no 'usemtl' line to say which to use")
    for name in dict.fromkeys(used):
        if name not in (None, "(null)", "None", *entries) and files and all(files):  # Those are Blender's for none.
            read_without(path, f"the material {quoted(name)}, which no MTL file defines")
    found = {name: _surface(path, entries[name]) if name in entries else Surface() for name in dict.fromkeys(used)}
    if not any(surface.opacity for surface in found.values()):  # Some programs write `d` the other way round.
        return {name: surface._replace(opacity=1.0) for name, surface in found.items()}
    return found


def _colour(words: list[str]) -> tuple[float, ...]:
    if words[0] in ("xyz", "spectral"):
        raise WorldgenError(f"one of its materials has a colour in {quoted(words[0])} form; write it as RGB")
    return tuple(max(0.0, float(word)) for word in (words * 3 if len(words) == 1 else words)[:3])


def _surface(path: Path, entry: _Entry) -> Surface:
    words = entry.words
    colour_map, opacity_map, emission_map = (_texture(path, entry, key)[0] for key in ("map_kd", "map_d", "map_ke"))
    # `Tr` is 1 - d, but some programs write it as d. No material is meant to be invisible.
    opacity = float(words["d"][-1]) if "d" in words else 1.0 - float(words.get("tr", "0")[-1]) or 1.0
    emission = _colour(words.get("ke", ["0"]))
    normal_map, relief = _texture(path, entry, next((key for key in _BUMPS if key in words), ""))
    if normal_map and not _holds_normals(normal_map):
        normal_map = normal_map._replace(has_heights=True)
    if "disp" in words:
        advice = f"apply it to the mesh, or rename it 'bump' in {entry.file.name}"
        raise WorldgenError(f"one of its materials has the displacement map 'disp', which cannot be drawn; {advice}")
    material = Material(
        cutoff=BLENDED,
        emission=(1.0, 1.0, 1.0) if emission_map and not any(emission) else emission,
        relief=relief,
        colour_map=colour_map,
        opacity_map=opacity_map._replace(may_be_grey=True) if opacity_map else None,
        emission_map=emission_map,
        normal_map=normal_map,
    )
    return Surface(_colour(words.get("kd", ["1"])), opacity, material)


def _texture(path: Path, entry: _Entry, key: str) -> tuple[Texture | None, float]:
    """A map, and the strength that it would have as one of bumps."""
    name, options = " ".join(entry.words.get(key, ())), {}
    while option := _OPTION.match(name):
        name, options[option[1]] = name[option.end() :], (option[2] or "").split()
    # Its path should start from the MTL file, but some programs start from the OBJ file.
    source = name and (referred_to(path, name, entry.file, is_picture=True) or optional(path, name, is_picture=True))
    if not isinstance(source, Path):
        return None, 0.0
    x, y = map(float, [*options.get("s", ()), 1, 1][:2])
    u, v = map(float, [*options.get("o", ()), 0, 0][:2])
    wrap = CLAMPED if options.get("clamp") == ["on"] else REPEATED
    return Texture(source, (x, 0.0, u, 0.0, y, 1.0 - y - v), (wrap, wrap, 0)), float(options.get("bm", "1")[0])


def _holds_normals(texture: Texture) -> bool:
    """Blender writes a map of normals under the keyword for heights. Its colours are of length 1, and mostly blue."""
    vectors = read_picture(texture.source, upright=False).pixels[::4, ::4, :3] / 127.5 - 1.0
    return bool(np.median(vectors[..., 2]) > 0.3 and abs(np.median(np.square(vectors).sum(axis=2)) - 1.0) < 0.15)
