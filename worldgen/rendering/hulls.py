"""Find the meshes that a scene's bodies collide as."""

import dataclasses
from collections.abc import Mapping

from ..assets.decoded import Asset, Mesh
from ..errors import SpecError, unknown
from ..spec.assets import digest_in
from ..spec.physics.keys import SOLIDS
from ..spec.scene import Scene
from .protocol import Renderer


def with_hulls(scene: Scene, renderer: Renderer, assets: Mapping[str, Asset]) -> Scene:
    """The scene, with the vertices of each shape that is an asset or one of the renderer's own meshes."""
    if scene.physics is None:
        return scene
    scene.physics.check_drawn(renderer.name, renderer.inputs)
    named = {name: assets[str(digest_in(node.text()))] for name, node in scene.assets.items()}
    own = {name: asset for name, asset in named.items() if isinstance(asset, Mesh)}
    meshes = {}
    for name, place in scene.physics.shapes.items():
        if mesh := own.get(name) or (name not in SOLIDS and renderer.built_in_mesh(name)):
            meshes[name] = mesh.vertices
        elif name not in SOLIDS:
            raise SpecError(unknown("shape of a body", name, [*SOLIDS, *own, *renderer.built_in_assets]), place)
    return dataclasses.replace(scene, physics=dataclasses.replace(scene.physics, meshes=meshes))
