"""Trace rays through a level's tree: for mirrors, and to measure how much of its surroundings a mesh hides from itself.

The *openness* of a point, for a surface there with a normal n, is the share of even light that the mesh lets through.
It is kept as `mean + slope . n`, on a grid around the mesh.
"""

import itertools
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from worldgen.compiling import Kernel, device, inline

from ...kit.bare import bare
from ...kit.lanes import WIDTH, Lanes, Plane, bits, maximum, minimum, repeat, store, where
from ...kit.records import record
from ...kit.vectors import Vector, cross, difference, dot, load_vector, slab, vector_at
from .cuts import CUT_OUT, ONE_SIDED, is_left
from .detail import dots
from .geometry import GROUP, LEAF, NODE, in_packets, leaves_for

OPENNESS = record(slope=3, mean=1)
GRID_POINTS = 20  # Along each axis; x changes fastest.
GRID_STEP = 1 / 15


class Tree(NamedTuple):
    triangles: int
    leaves: int
    corners: int  # With the rest, where the section starts among the values, or -1.
    bounds: int
    sides: int
    cuts: int
    opacities: int


@inline
def _corner(values: Plane, at: int) -> Vector:
    return values[0, at], values[0, at + WIDTH], values[0, at + 2 * WIDTH]


@inline
def _hit_triangle(values: Plane, tree: Tree, triangle: int, origin: Vector, direction: Vector) -> tuple[Any, Lanes]:
    """Möller and Trumbore's test."""
    at = tree.corners + triangle // WIDTH * GROUP.size + triangle % WIDTH
    first = _corner(values, at + GROUP.first)
    second, third = (
        difference(_corner(values, at + GROUP.second), first),
        difference(_corner(values, at + GROUP.third), first),
    )
    offset, aside = difference(origin, first), cross(direction, third)
    inverse, other = 1.0 / dot(second, aside), cross(offset, second)
    u, v, distance = dot(offset, aside) * inverse, dot(direction, other) * inverse, dot(third, other) * inverse
    inside = (minimum(u, v) > -1e-4) & (u + v < 1.0001) & (distance > 0.0)
    if tree.sides >= 0:
        sides = int(values[0, tree.sides + triangle])
        if sides & ONE_SIDED:
            inside = inside & (inverse > 0.0)
        if sides & CUT_OUT and bits(inside):
            u, v = where(inside, u, 0.0), where(inside, v, 0.0)
            inside = inside & is_left(values, tree.cuts, tree.opacities, triangle, (1.0 - u - v, u, v))
    return inside, distance


@device
def hit_mesh(values: Plane, tree: Tree, origin: Vector, direction: Vector, nearest: Lanes) -> tuple[Lanes, Lanes]:
    """The distance and the triangle, where one is nearer than `nearest`. All lanes walk the tree together."""
    count, leaves, bounds = tree.triangles, tree.leaves, tree.bounds
    inverse = 1.0 / (direction[0] + 1e-20), 1.0 / (direction[1] + 1e-20), 1.0 / (direction[2] + 1e-20)
    found, node = repeat(0.0), 1
    while node:
        at, enter, leave = bounds + node * NODE.size, repeat(0.0), nearest
        for axis in range(3):
            near, far = slab(
                origin[axis], inverse[axis], values[0, at + NODE.low + axis], values[0, at + NODE.high + axis]
            )
            enter, leave = maximum(enter, near), minimum(leave, far)
        if bits(enter < leave) and values[0, at + NODE.low] < values[0, at + NODE.high]:
            if node < leaves:
                node *= 2
                continue
            for triangle in range((node - leaves) * LEAF, min((node - leaves + 1) * LEAF, count)):
                inside, distance = _hit_triangle(values, tree, triangle, origin, direction)
                nearer = inside & (distance < nearest)
                nearest, found = where(nearer, distance, nearest), where(nearer, triangle, found)
        while node & 1:  # On to the next subtree. After the last, the node is 0.
            node >>= 1
        node += node > 0
    return nearest, found


def _look_out(values: Plane, tree: Any, points: Plane, directions: Plane, free: Plane) -> None:
    for row in range(len(directions)):
        x, y, z = vector_at(directions, row, 0)
        for packet in range(len(points)):
            origin, far = load_vector(points, packet, 0), repeat(9.0)
            distance = hit_mesh(bare(values), Tree(*tree), origin, (repeat(x), repeat(y), repeat(z)), far)[0]
            store(free, row, packet * WIDTH, where(distance < far, 0.0, 1.0))


LOOK_OUT = Kernel(
    "the openness of meshes", _look_out, "void(f4[:, ::1], UniTuple(i8, 7), f4[:, ::1], f4[:, ::1], f4[:, ::1])"
)


def laid_out(triangles: int, sections: dict[str, NDArray[np.float32]]) -> tuple[Plane, tuple[int, ...]]:
    """The values and the tree of one level on its own."""
    names = [name for name in Tree._fields[2:] if name in sections]
    starts = dict(zip(names, itertools.accumulate((sections[name].size for name in names), initial=0), strict=False))
    values = np.concatenate([*(sections[name].ravel() for name in names), np.zeros(WIDTH, np.float32)])
    return values[None], (triangles, leaves_for(triangles), *(starts.get(name, -1) for name in Tree._fields[2:]))


def openness_of(triangles: int, sections: dict[str, NDArray[np.float32]]) -> NDArray[np.float32]:
    """Of one level's sections."""
    # Two of the cube's orbits, of 24 directions each. They are evenly spread, and none lies along a face of a box.
    orbits = [np.roll(np.array(first), turn) for first in ((0.87, 0.42, 0.26), (0.68, 0.17, 0.71)) for turn in range(3)]
    directions = np.array([each * signs for each in orbits for signs in itertools.product((1, -1), repeat=3)])
    directions = (directions / np.sqrt(dots(directions, directions))[:, None]).astype(np.float32)
    points = (np.indices((GRID_POINTS,) * 3)[::-1] - (GRID_POINTS - 1) / 2) * GRID_STEP
    packets = in_packets(points.reshape(3, -1).T)
    values, tree = laid_out(triangles, sections)
    LOOK_OUT.load()(values, tree, packets, directions, free := np.empty((len(directions), GRID_POINTS**3), np.float32))
    openness = np.zeros((GRID_POINTS**3, OPENNESS.size), np.float32)
    for direction, clear in zip(directions, free, strict=True):
        openness += clear[:, None] * np.array([*2 * direction, 1], np.float32) / len(directions)
    return openness
