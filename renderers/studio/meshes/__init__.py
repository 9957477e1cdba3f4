"""The studio's built-in meshes: seven figures, modelled in `figures` and turned into triangles on first use."""

from collections.abc import Callable
from functools import cache, partial

from worldgen.assets.decoded import Mesh

from . import figures
from .surface import mesh_of

# Each grid's spacing gives between 3,000 and 6,000 triangles.
MESHES: dict[str, Callable[[], Mesh]] = {
    name: cache(partial(mesh_of, shape, spacing))
    for name, shape, spacing in [
        ("teapot", figures.TEAPOT, 3.2),
        ("hare", figures.HARE, 2.85),
        ("dragon", figures.DRAGON, 2.95),
        ("cow", figures.COW, 3.1),
        ("armadillo", figures.ARMADILLO, 2.45),
        ("horse", figures.HORSE, 2.35),
        ("head", figures.HEAD, 3.15),
    ]
}
