"""A glTF primitive's material. How metallic and how rough it is, and its coats, are the scene's to say."""

import numpy as np

from ... import portable
from ...errors import WorldgenError, quoted
from ...portable import Floats
from ..decoded import BLENDED, CLAMPED, MIRRORED, REPEATED
from ..materials import Material, Texture
from .document import Document, Json, extension

_WRAPS = {10497: REPEATED, 33071: CLAMPED, 33648: MIRRORED}
_NEAREST = 9728
_CLEAR = {
    "KHR_materials_transmission": "transmissionFactor",
    "KHR_materials_diffuse_transmission": "diffuseTransmissionFactor",
}


def surface_of(document: Document, primitive: Json) -> tuple[Material, Floats, str]:
    """The material, the factor of its colour and opacity, and the attribute that has its texture coordinates."""
    material, attributes = document.material_of(primitive), primitive["attributes"]
    title = f"its material {quoted(material.get('name', primitive.get('material')))}"
    for name, factor in _CLEAR.items():
        if extension(material, name).get(factor):
            raise WorldgenError(f"{title} has {name}, which cannot be drawn; make it opaque, or give it an alpha")
    usual, older = material.get("pbrMetallicRoughness", {}), extension(material, "KHR_materials_pbrSpecularGlossiness")
    colour = older.get("diffuseFactor", [1] * 4) if older else usual.get("baseColorFactor", [1] * 4)
    unlit = "KHR_materials_unlit" in material.get("extensions", {})
    strength = 0 if unlit else extension(material, "KHR_materials_emissive_strength").get("emissiveStrength", 1)
    emission = tuple(max(0.0, float(each * strength)) for each in material.get("emissiveFactor", (0, 0, 0)))
    references = [
        older.get("diffuseTexture") if older else usual.get("baseColorTexture"),
        material.get("emissiveTexture") if any(emission) else None,
        None if unlit else material.get("normalTexture"),
    ]
    uv_sets = [_uv_set(reference) for reference in references if reference] or ["TEXCOORD_0"]
    for name in uv_sets if any(references) else ():
        if name not in attributes:
            raise WorldgenError(f"{title} has a texture, but its mesh has no {name} to place it")
        own, first = (document.accessor(attributes[each]) for each in (name, uv_sets[0]))
        if own is not first and not np.array_equal(own, first):
            raise WorldgenError(f"{title} has textures on both {uv_sets[0]} and {name}; bake them onto one")
    colour_map, emission_map, normal_map = (_texture(document, each) if each else None for each in references)
    cutoffs = {"OPAQUE": 0.0, "MASK": max(0.0, float(material.get("alphaCutoff", 0.5))), "BLEND": BLENDED}
    if (cutoff := cutoffs.get(mode := material.get("alphaMode", "OPAQUE"))) is None:
        raise WorldgenError(f"{title} has the unknown alphaMode {quoted(mode)}")
    relief = float((references[2] or {}).get("scale", 1))
    maps = colour_map, colour_map if cutoff else None, emission_map, normal_map
    return Material(cutoff, False, unlit, emission, relief, *maps), np.array([*colour, 1][:4], float), uv_sets[0]


def _uv_set(reference: Json) -> str:
    return f"TEXCOORD_{extension(reference, 'KHR_texture_transform').get('texCoord', reference.get('texCoord', 0))}"


def _texture(document: Document, reference: Json) -> Texture | None:
    texture = document.item("textures", reference["index"])
    if (number := texture.get("source", extension(texture, "EXT_texture_webp").get("source"))) is None:
        raise WorldgenError("one of its textures has no PNG, JPEG or WebP picture")
    if (source := document.image(number)) is None:
        return None
    sampler = document.item("samplers", texture["sampler"]) if "sampler" in texture else {}
    across, down = (_WRAPS[sampler.get(name, 10497)] for name in ("wrapS", "wrapT"))
    moved = extension(reference, "KHR_texture_transform")
    angle, (x, y), (u, v) = (
        np.array(moved.get("rotation", 0), float),
        moved.get("scale", (1, 1)),
        moved.get("offset", (0, 0)),
    )
    cos, sin = float(portable.cos(angle)), float(portable.sin(angle))
    transform = x * cos, y * sin, float(u), -x * sin, y * cos, float(v)
    return Texture(source, transform, (across, down, int(sampler.get("magFilter") == _NEAREST)))
