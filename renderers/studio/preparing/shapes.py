"""All that the kernel needs of one mesh."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from worldgen.assets.decoded import EMISSION_MAP, MATERIAL, NORMAL_MAP, OPACITY_MAP, Mesh

from ...kit.records import record
from .collapse import ATTRIBUTES
from .cuts import CUT, CUT_OUT, ONE_SIDED, cuts_of
from .detail import Level, dots, faces_of, levels_of
from .geometry import GROUP, along_a_curve, sections_of
from .mipmaps import Mipmaps, mean_colour, mipmaps_of, progress
from .tracing import openness_of
from .twins import backed_faces

# A material, as a run of values.
FINISH = record(**{name: MATERIAL[name].itemsize // 4 for name in MATERIAL.names or ()})

_OPENNESS_ERROR = 0.01  # Of the level on which it is measured.
_USUAL_SINE = 0.35  # Between normals and faces, which shadows allow for anyway.
_TILT = 6.0  # In texels, for each unit beyond that.

Sections = dict[str, NDArray[np.float32]]


class Shape(NamedTuple):
    levels: list[tuple[int, float, Sections]]  # Each with its count of triangles, and its error.
    shared: Sections  # Those that all levels have in common.
    measures: tuple[float, ...]  # Its `half`, `radius`, `area`, `colour`, `emission` and `tilt`, as in the stock.
    textures: list[tuple[Mipmaps, tuple[int, ...]]]  # Each with its sampler.
    openness: NDArray[np.float32]


def shape_of(name: str, mesh: Mesh, paints: bool, finest: int) -> Shape:
    """`paints` is whether a scene may give it a picture, and `finest` is the longest side that a texture may keep."""
    if not paints and not mesh.textures:
        mesh = replace(mesh, uvs=None)  # They would only slow the drawing.
    textures, shared = _textures(mesh, finest), {}
    sides, cuts, opaque = backed_faces(mesh) * ONE_SIDED, None, [1.0]
    if (materials := mesh.materials) is not None:
        of_materials = (materials["one_sided"] > 0) * ONE_SIDED | (materials["cutoff"] != 0) * CUT_OUT
        sides |= of_materials[mesh.triangle_materials]
        if materials["cutoff"].any():
            cuts, shared["opacities"], opaque = cuts_of(mesh, finest)
        if materials["unlit"].any() or materials["emission"].any() or materials["relief"].any():
            shared["finishes"] = materials.view("<f4")
    levels: list[tuple[int, float, Sections]] = []
    measures: tuple[float, ...] = ()
    with progress(name, len(mesh.triangles)) as bar:
        for level in levels_of(mesh, bar.update):
            measures = measures or _measures(mesh, level, [mean_colour(each) for each, _ in textures], opaque)
            order = along_a_curve(level.corners)
            level = Level(level.corners[order], level.attributes[order], level.originals[order], level.error)
            sections = sections_of(mesh, level, sides if sides.any() else None)
            if cuts is not None:
                sections["cuts"] = _cuts_at_corners(mesh, level, cuts).ravel()
            if "finishes" in shared:
                sections["materials"] = _materials_of(mesh, level).astype(np.float32)
            levels.append((len(level.corners), level.error, sections))
    triangles, _, coarse = [level for level in levels if level[1] <= _OPENNESS_ERROR or level is levels[0]][-1]
    if materials is not None and materials["one_sided"].any():  # Light comes the other way than the rays that seek it.
        coarse = coarse | {"corners": coarse["corners"].reshape(-1, 3, GROUP.size // 3)[:, ::-1]}
    return Shape(levels, shared, measures, textures, openness_of(triangles, coarse | shared))


def _materials_of(mesh: Mesh, level: Level) -> NDArray[Any]:
    return 0 * level.originals if mesh.triangle_materials is None else mesh.triangle_materials[level.originals]


def _textures(mesh: Mesh, finest: int) -> list[tuple[Mipmaps, tuple[int, ...]]]:
    materials = np.zeros(0, MATERIAL) if mesh.materials is None else mesh.materials
    colours = np.full(len(mesh.triangles), -1) if mesh.triangle_textures is None else mesh.triangle_textures
    cutting = -1 if mesh.triangle_materials is None else materials["maps"][mesh.triangle_materials, OPACITY_MAP]
    whole, normals = set(np.unique(colours[colours != cutting])), set(materials["maps"][:, NORMAL_MAP])
    whole |= set(materials["maps"][:, EMISSION_MAP])
    samplers = np.zeros((len(mesh.textures), 3), np.int32) if mesh.samplers is None else mesh.samplers
    return [
        (
            mipmaps_of(each, "whole" if number in whole else "normals" if number in normals else "cut", finest),
            (*sampler,),
        )
        for number, (each, sampler) in enumerate(zip(mesh.textures, samplers, strict=True))
    ]


def _cuts_at_corners(mesh: Mesh, level: Level, cuts: NDArray[np.float32]) -> NDArray[np.float32]:
    assert mesh.materials is not None
    numbers, u, v = _materials_of(mesh, level), *(level.attributes[:, :, ATTRIBUTES.uv + axis] for axis in range(2))
    records, (a, b, c, d, e, f) = cuts[numbers], mesh.materials["transforms"][numbers, OPACITY_MAP].T[..., None]
    corners = u * a + v * b + c, u * d + v * e + f, level.attributes[:, :, ATTRIBUTES.opacity]
    records[:, : CUT.cutoff] = np.hstack(corners)
    return np.asarray(records)


def _measures(mesh: Mesh, level: Level, means: list[list[float]], opaque: list[float]) -> tuple[float, ...]:
    faces, textures, numbers = faces_of(level.corners), np.array([*means, (1.0, 1.0, 1.0)]), _materials_of(mesh, level)
    areas = np.sqrt(dots(faces, faces)) / 2 * np.take(opaque, numbers, mode="clip") + 1e-30
    colours = level.attributes[:, 0, ATTRIBUTES.colour : ATTRIBUTES.opacity].astype(np.float64)
    if mesh.triangle_textures is not None:
        colours = colours * textures[mesh.triangle_textures[level.originals]]
    emission, relief = np.zeros_like(colours), False
    if (materials := mesh.materials) is not None:
        own = materials["emission"] * textures[materials["maps"][:, EMISSION_MAP].astype(np.intp)]
        unlit, relief = materials["unlit"][numbers, None] > 0, bool(materials["relief"].any())
        colours, emission = np.where(unlit, 0.0, colours), np.where(unlit, colours, own[numbers])
    sines = 1.0 - np.square(dots(level.attributes[:, 0], faces)) / (dots(faces, faces) + 1e-300)  # Their squares.
    # A running sum has only one order.
    area, slant, *light = (areas[:, None] * np.column_stack([areas**0, sines, colours, emission])).cumsum(axis=0)[-1]
    tilt = max(float(relief), _TILT * (np.sqrt(max(slant, 0.0) / area) - _USUAL_SINE))
    half, radius = np.abs(level.corners).max(axis=(0, 1)), np.sqrt(dots(level.corners, level.corners).max())
    return *(half + 1e-3), radius + 1e-3, area, *(np.array(light) / area), tilt
