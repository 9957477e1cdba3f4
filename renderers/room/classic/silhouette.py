"""Paint what a pencil of rays sees of one convex shape into a layer, anti-aliased.

From the eye that is the object; from the light, through the floor, it is the object's shadow. One ray goes through
each pixel corner. A pixel whose corners all meet one face lies wholly on that face, the shape being convex, and takes
their mean. A pixel whose corners disagree is an *edge* and gets eight rays of its own.

Tracing and shading are separate passes, because a processor overlaps the rounds of a short loop but not of a long one.
"""

from typing import NamedTuple

import numpy as np

from worldgen.compiling import allocating, device, inline

from ...kit.antialiasing import SAMPLES
from ...kit.lanes import WIDTH, Lanes, Plane, bits, count_from, load, positive, repeat, store, where
from ...kit.vectors import Pencil, Vector, dot, ray_direction, saturate
from .edges import Edges, enqueue, forget, mark, mark_all, mark_tips, new_edges
from .shapes import Shape, hit
from .window import Window, strips

_SAMPLE_BITS = np.array([1 << sample for sample in range(len(SAMPLES))], np.float32)
_COVERAGE_OF_BITS = np.array([met.bit_count() / len(SAMPLES) for met in range(2 ** len(SAMPLES))], np.float32)


class Lighting(NamedTuple):
    """Of a shape that a level camera sees."""

    ambient: float
    head: Vector  # Towards the headlight, times its strength.
    to_light: Vector
    diffuse: float
    sheen_offset: float
    sheen_slope: float


class Layer(NamedTuple):
    """Planes that are painted in a window's rows and strips alone. Brightness and sheen are multiplied by coverage."""

    coverage: Plane
    brightness: Plane
    sheen: Plane


class Scratch(NamedTuple):
    corners: Layer  # Holds faces in the place of coverage.
    hits: Plane  # Rows of four runs of lanes, one row for each row of corners or for each sample.
    edges: Edges


@allocating
def new_layer(height: int, width: int) -> Layer:
    # There is one more corner than pixels each way, and a run of lanes may start at the last.
    shape = height + 1, width + WIDTH
    return Layer(np.empty(shape, np.float32), np.empty(shape, np.float32), np.empty(shape, np.float32))


@allocating
def new_scratch(height: int, width: int) -> Scratch:
    """The width is a multiple of WIDTH."""
    hits = np.empty((height + len(SAMPLES), 4 * WIDTH), np.float32)
    return Scratch(new_layer(height, width), hits, new_edges(height, width))


@inline
def _direction(rays: Pencil, lighting: Lighting | None, x: Lanes, y: Lanes) -> Vector:
    if lighting is None:
        return ray_direction(rays, x, y)
    # Without a level camera's zero terms, the compiler can see how much of a hit is constant down a column.
    return rays.corner[0] + rays.across[0] * x, rays.corner[1] + rays.down[1] * y, rays.corner[2] + rays.across[2] * x


@inline
def _store_four(hits: Plane, row: int, first: Lanes, rest: Vector) -> None:
    store(hits, row, 0, first)
    store(hits, row, WIDTH, rest[0])
    store(hits, row, 2 * WIDTH, rest[1])
    store(hits, row, 3 * WIDTH, rest[2])


@inline
def _shade(lighting: Lighting, hits: Plane, row: int) -> tuple[Lanes, Lanes]:
    """Brightness and sheen, which are zero where the ray missed."""
    met = load(hits, row, 0) > 0.0
    normal = load(hits, row, WIDTH), load(hits, row, 2 * WIDTH), load(hits, row, 3 * WIDTH)
    facing, head_on = dot(lighting.to_light, normal), lighting.head[0] * normal[0] + lighting.head[2] * normal[2]
    brightness = lighting.ambient + positive(head_on) + lighting.diffuse * positive(facing)
    sheen = saturate(lighting.sheen_offset + lighting.sheen_slope * facing)
    return where(met, brightness, 0.0), where(met, sheen, 0.0)


@device
def _trace_corners(shape: Shape, rays: Pencil, lighting: Lighting | None, window: Window, scratch: Scratch) -> None:
    corners, hits, _ = scratch
    for x in range(window.left, window.right + 1, WIDTH):
        columns, row = count_from(x), repeat(window.top)
        for y in range(window.top, window.bottom + 1):
            face, normal = hit(shape, rays.origin, _direction(rays, lighting, columns, row))
            if lighting is None:  # Unlit, the creases between faces do not show.
                store(corners.coverage, y, x, where(face > 0.0, 1.0, 0.0))
            else:
                _store_four(hits, y, face, normal)
            row = row + 1.0
        if lighting is not None:
            for y in range(window.top, window.bottom + 1):
                brightness, sheen = _shade(lighting, hits, y)
                store(corners.coverage, y, x, load(hits, y, 0))
                store(corners.brightness, y, x, brightness)
                store(corners.sheen, y, x, sheen)


@inline
def _within(window: Window, x: int) -> Lanes:
    """The mask of the window's columns in the strip from x. The corners of the others were not traced."""
    return (count_from(x) > window.left - 1) & (count_from(x) < window.right)


@device
def _average_corners(corners: Plane, pixels: Plane, window: Window) -> None:
    for strip in strips(window):
        x = strip * WIDTH
        inside = _within(window, x)
        above = load(corners, window.top, x) + load(corners, window.top, x + 1)
        for y in range(window.top, window.bottom):
            left, right = load(corners, y + 1, x), load(corners, y + 1, x + 1)
            store(pixels, y, x, where(inside, above + left + right, 0.0) * 0.25)
            above = left + right


@device
def _compare_corners(faces: Plane, coverage: Plane, window: Window, edges: Edges) -> None:
    """Cover the pixels whose corners all meet one face, and mark those whose corners disagree."""
    for strip in strips(window):
        x = strip * WIDTH
        inside = _within(window, x)
        face = load(faces, window.top, x)
        alike_above = face == load(faces, window.top, x + 1)
        for y in range(window.top, window.bottom):
            face_below = load(faces, y + 1, x)
            alike_below = face_below == load(faces, y + 1, x + 1)
            alike, met = bits(alike_above & alike_below & (face == face_below)), face > 0.0
            store(coverage, y, x, where(inside & met, 1.0, 0.0))
            mark(edges, strip, y, bits(inside) & ~alike, bits(inside) & alike & ~bits(met))
            face, alike_above = face_below, alike_below


@inline
def _sample(
    shape: Shape, rays: Pencil, lighting: Lighting | None, x: Lanes, y: Lanes, hits: Plane
) -> tuple[Lanes, Lanes, Lanes]:
    """Of sixteen pixels: which samples met the shape (a bit each), and the mean brightness and sheen."""
    met = brightness = sheen = repeat(0.0)
    for sample in range(len(SAMPLES)):
        direction = _direction(rays, lighting, x + SAMPLES[sample, 0], y + SAMPLES[sample, 1])
        face, normal = hit(shape, rays.origin, direction)
        met = met + where(face > 0.0, _SAMPLE_BITS[sample], 0.0)
        if lighting is not None:
            _store_four(hits, sample, face, normal)
    if lighting is not None:
        for sample in range(len(SAMPLES)):
            sample_brightness, sample_sheen = _shade(lighting, hits, sample)
            brightness, sheen = brightness + sample_brightness, sheen + sample_sheen
    return met, brightness / len(SAMPLES), sheen / len(SAMPLES)


@device
def _paint_edges(
    shape: Shape, rays: Pencil, lighting: Lighting | None, count: int, layer: Layer, scratch: Scratch
) -> bool:
    """Paint the first `count` pixels of the queue. Returns whether any sample met the shape."""
    _, hits, edges = scratch
    pitch, any_met = layer.coverage.shape[1], 0
    for first in range(0, count, WIDTH):
        x, y = load(edges.queue, 0, first), load(edges.queue, 1, first)
        _store_four(hits, 0, y * pitch + x, _sample(shape, rays, lighting, x, y, hits))
        for lane in range(min(count - first, WIDTH)):
            pixel, met = np.uint32(hits[0, lane]), np.uint8(hits[0, lane + WIDTH])
            layer.coverage.flat[pixel] = _COVERAGE_OF_BITS[met]
            edges.met.flat[pixel + pitch + 1] = met
            any_met |= int(met)
            if lighting is not None:
                layer.brightness.flat[pixel] = hits[0, lane + 2 * WIDTH]
                layer.sheen.flat[pixel] = hits[0, lane + 3 * WIDTH]
    return any_met != 0


@device
def paint(
    shape: Shape, rays: Pencil, lighting: Lighting | None, window: Window, layer: Layer, scratch: Scratch
) -> None:
    """With `lighting`, the rays must be those of a level camera. Without it, paint the coverage alone."""
    corners, _, edges = scratch
    _trace_corners(shape, rays, lighting, window, scratch)
    _compare_corners(corners.coverage, layer.coverage, window, edges)
    if lighting is not None:
        _average_corners(corners.brightness, layer.brightness, window)
        _average_corners(corners.sheen, layer.sheen, window)
    count = enqueue(edges, window)
    if count == 0:  # The shape may be so small that it falls between the corners.
        mark_all(edges, window)
        count = enqueue(edges, window)
    while _paint_edges(shape, rays, lighting, count, layer, scratch):
        mark_tips(edges, window)
        count = enqueue(edges, window)
    forget(edges, window)
