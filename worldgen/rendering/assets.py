"""Decode a scene's assets, from files or from what a store carries, and hand them to its renderer."""

import dataclasses
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, TypeAlias

from ..assets import limits
from ..assets.decoded import Asset, Collection
from ..assets.packing import PackedAssets, bytes_in, digest, unpack
from ..errors import MissingExtraError, WorldgenError, quoted, unknown
from ..spec.assets import digest_in, read_assets, with_digest
from ..spec.held import holding
from ..spec.nodes import Node
from ..spec.scene import Scene
from .protocol import Renderer
from .registry import checked_renderer, located

Decode: TypeAlias = Callable[[Node], Asset]


def from_files(held: Mapping[str, Asset]) -> Decode:
    """Decode assets from their paths. The `held` ones, which `World.spec` names by their hashes, need no file."""

    def decode(node: Node) -> Asset:
        from ..assets.reading import read_asset

        return held[node.text()] if node.text() in held else read_asset(path_of(node))

    return decode


def path_of(node: Node) -> Path:
    """An asset's path starts from the folder of the spec's file, or else from the working directory."""
    if digest_in(node.text()):
        raise WorldgenError("this is the hash of a stored asset; give its file with --asset NAME=PATH (assets=)")
    if "://" in node.text():
        raise WorldgenError("an asset is a local file, and is never read from the network")
    try:
        return Path(node.location.file).expanduser().parent / Path(node.text()).expanduser()
    except RuntimeError as error:
        raise WorldgenError(f"cannot use the path {quoted(node.text())}: {error}") from None


def from_store(packed: PackedAssets) -> Decode:
    """Decode what a store carries. A stored spec may come from anyone, so a path in it is never read."""

    def decode(node: Node) -> Asset:
        if not (wanted := digest_in(node.text())):
            raise WorldgenError(f"a stored spec names its assets by their hashes, not as {quoted(node.text())}")
        return unpack(packed(wanted), wanted)

    return decode


class Decoded:
    """A scene's assets, each decoded when it is first asked for. A file with two names is decoded once."""

    def __init__(self, decode: Decode, replaced: Mapping[str, Node]) -> None:
        self._decode, self.replaced = decode, replaced
        self.assets: dict[str, Asset] = {}  # By digest.
        self._digests: dict[tuple[str, str], str] = {}
        self._size = 0

    def digest_of(self, node: Node) -> str:
        if (place := (node.location.file, node.text())) not in self._digests:
            try:
                asset = self._decode(node)
            except MissingExtraError:
                raise
            except WorldgenError as error:
                raise node.error(str(error)) from None
            self._size += bytes_in(asset)
            if self._size > limits.SCENE_BYTES:
                raise node.error(f"a scene's assets may take {limits.SCENE_BYTES >> 30} GiB in all, once decoded")
            self._digests[place] = digest(asset)
            self.assets[self._digests[place]] = asset
        return self._digests[place]

    def classes_of(self, spec: Node, name: Node) -> Sequence[str]:
        nodes = (read_assets(section) if (section := spec.get("assets")) else {}) | dict(self.replaced)
        if name.text() not in nodes:
            raise name.error(unknown("asset", name.text(), nodes))
        asset = self.assets[self.digest_of(nodes[name.text()])]
        return asset.classes if isinstance(asset, Collection) else ()


def with_assets(scene: Scene, renderer: Renderer, decoded: Decoded) -> tuple[Scene, Renderer, dict[str, Asset]]:
    """The scene with digests in place of paths, the renderer that draws those assets, and the assets by digest."""
    if not (nodes := {**scene.assets, **decoded.replaced}):
        return scene, renderer, {}
    known = [*scene.assets, *renderer.built_in_assets]
    for name, node in decoded.replaced.items():
        if name not in known:
            raise node.error(f"{unknown('asset', name, known)}; a new one goes under 'assets' in the spec")
    assets, digests = decoded.assets, {name: decoded.digest_of(node) for name, node in nodes.items()}
    with located(nodes, next(iter(nodes.values()))):
        renderer = checked_renderer(renderer.with_assets({name: assets[digests[name]] for name in sorted(nodes)}))
    hashed = {name: with_digest(nodes[name], digests[name]) for name in sorted(nodes)}
    files = {name: str(path_of(node).absolute()) for name, node in nodes.items() if not digest_in(node.text())}
    return dataclasses.replace(scene, assets=hashed, asset_files=files), renderer, assets


def with_arrays_held(assets: Any) -> Any:
    """Make a collection of each asset that a program gives as arrays, and put its digest in their place."""
    if not isinstance(assets, Mapping):
        return assets
    found = dict(assets)
    for name, given in assets.items():
        arrays = dict(zip(("images", "labels"), given)) if isinstance(given, tuple) and len(given) == 2 else given  # noqa: B905
        arrays = {"images": given} if hasattr(given, "__array__") else arrays
        if isinstance(arrays, Mapping) and not all(isinstance(each, str) for each in arrays.values()):
            from ..assets.collections.arrays import of_arrays

            try:
                collection = of_arrays(arrays)
            except WorldgenError as error:
                raise WorldgenError(f"assets.{name}: {error}") from None
            found[name] = holding(f"sha256:{digest(collection)}", collection)
    return found
