"""The room's classic kernel: for each row set up camera, light and object, then paint shadow, object and room."""

import math

import numpy as np
from numpy.typing import NDArray

from worldgen.compiling import Kernel, device, inline

from ...kit.colour import pure_colour
from ...kit.lanes import WIDTH
from ...kit.padding import Outputs, draw_padded
from ...kit.vectors import Pencil, Vector, along, scaled, sine_and_cosine, turned, unit
from .. import measurements as fit
from ..inputs import CLASSIC_COLUMNS
from .backdrop import Shot, compose
from .shapes import CUBE, CYLINDER, SPHERE, Shape
from .silhouette import Layer, Lighting, Scratch, new_layer, new_scratch, paint
from .window import window_of

_ORIENTATION, _LIGHT_AZIMUTH = CLASSIC_COLUMNS.index("orientation"), CLASSIC_COLUMNS.index("light_azimuth")
_SORTED_ROWS = 128  # Rows are reordered only within runs this long, so that memory is still filled in sequence.


@inline
def _colour(hue: float) -> Vector:
    return scaled(pure_colour(hue), 255.0)


@inline
def _shape(kind: int, scale: float) -> Shape:
    if kind == CUBE:
        box, radii = (fit.CUBE_HALF_SIDE, fit.CUBE_HALF_SIDE, fit.CUBE_HALF_SIDE), (0.0, 0.0, 0.0)
    elif kind == CYLINDER:
        box, radii = (0.0, fit.CYLINDER_HALF_HEIGHT, 0.0), (fit.CYLINDER_RADIUS, 0.0, fit.CYLINDER_RADIUS)
    elif kind == SPHERE:
        box, radii = (0.0, 0.0, 0.0), (fit.SPHERE_RADIUS, fit.SPHERE_RADIUS, fit.SPHERE_RADIUS)
    else:
        box, radii = (0.0, fit.CAPSULE_HALF_SEGMENT, 0.0), (fit.CAPSULE_RADIUS, fit.CAPSULE_RADIUS, fit.CAPSULE_RADIUS)
    return Shape(kind, scaled(box, scale), scaled(radii, scale))


@inline
def _eye_rays(orbit: tuple[float, float], height: int, width: int) -> Pencil:
    """The field of view spans the image's shorter side, so that the object stays in the frame."""
    pixel = 2.0 * fit.TAN_HALF_VIEW / min(height, width)
    return Pencil(
        turned((0.0, fit.CAMERA_HEIGHT, -fit.CAMERA_DISTANCE), orbit),
        turned((-0.5 * width * pixel, 0.5 * height * pixel - fit.LENS_SHIFT, 1.0), orbit),
        turned((pixel, 0.0, 0.0), orbit),
        (0.0, -pixel, 0.0),
    )


@inline
def _through_floor(rays: Pencil, light: Vector) -> Pencil:
    """Rays from the light to where `rays` meet the floor.

    Direction d meets it at eye - (eye.y / d.y) d. The way there from the light, times -d.y, is linear in d.
    """
    eye = rays.origin
    to_light = along(light, -1.0, eye)
    return Pencil(
        light,
        along(scaled(rays.corner, eye[1]), rays.corner[1], to_light),
        along(scaled(rays.across, eye[1]), rays.across[1], to_light),
        along(scaled(rays.down, eye[1]), rays.down[1], to_light),
    )


@inline
def _seen_from_centre(rays: Pencil, shape: Shape) -> Pencil:
    """The same rays, in the coordinates of a shape that stands in the middle of the floor."""
    x, y, z = rays.origin
    return Pencil((x, y - shape.box[1] - shape.radii[1], z), rays.corner, rays.across, rays.down)


@device
def _draw(
    inputs: NDArray[np.float64],
    moved: bool,
    width: int,
    image: NDArray[np.uint8],
    buffers: tuple[Layer, Layer, Scratch, NDArray[np.float32]],
) -> None:
    floor_hue, wall_hue, object_hue, scale, kind, orientation, light_azimuth = inputs
    shadow, solid, scratch, lights = buffers
    height = image.shape[0]
    orbit, azimuth = sine_and_cosine(orientation), sine_and_cosine(light_azimuth)
    forward = turned((0.0, 0.0, 1.0), orbit)
    eye_rays = _eye_rays(orbit, height, width)
    light_rays = _through_floor(eye_rays, turned(fit.LIGHT, azimuth))
    spot_axis = turned(unit(along(fit.LIGHT_TARGET, -1.0, fit.LIGHT)), azimuth)
    shape = _shape(int(kind), scale)
    colours = _colour(floor_hue), _colour(wall_hue), _colour(object_hue)
    flat_foot = shape.radii[1] == 0.0
    shot = Shot(eye_rays, light_rays, forward, spot_axis, colours[0], colours[1], colours[2], flat_foot, moved)

    lighting = Lighting(
        fit.OBJECT_AMBIENT,
        scaled(forward, -fit.OBJECT_HEADLIGHT),
        turned(unit(fit.OBJECT_TO_LIGHT), azimuth),
        fit.OBJECT_DIFFUSE,
        fit.SHEEN_OFFSET,
        fit.SHEEN_SLOPE,
    )
    from_eye, from_light = _seen_from_centre(eye_rays, shape), _seen_from_centre(light_rays, shape)
    solid_window = window_of(shape, from_eye, height, width)
    shadow_window = window_of(shape, from_light, height, width)
    paint(shape, from_eye, lighting, solid_window, solid, scratch)
    paint(shape, from_light, None, shadow_window, shadow, scratch)
    compose(shot, shadow.coverage, shadow_window, solid, solid_window, lights, image)


def _draw_rows(table: NDArray[np.float64], order: NDArray[np.int64], width: int, images: NDArray[np.uint8]) -> None:
    size = images.shape[1], images.shape[2] // 3
    lights = np.empty((size[1] // WIDTH, size[0], 2 * WIDTH), np.float32)
    buffers = new_layer(*size), new_layer(*size), new_scratch(*size), lights
    before = math.nan, math.nan
    for row in order:
        setting = table[row, _ORIENTATION], table[row, _LIGHT_AZIMUTH]
        _draw(table[row], setting != before, width, images[row], buffers)
        before = setting


KERNEL = Kernel("the room renderer", _draw_rows, "void(f8[:, ::1], i8[::1], i8, u1[:, :, ::1])")


def _order(table: NDArray[np.float64]) -> NDArray[np.int64]:
    """Rows with the same camera and light follow each other, so that they share the lighting of walls and floor."""
    return np.lexsort((table[:, _ORIENTATION], table[:, _LIGHT_AZIMUTH], np.arange(len(table)) // _SORTED_ROWS))


def draw(table: NDArray[np.float64], images: NDArray[np.uint8]) -> None:
    """Fill C-contiguous `images`, (n, height, width, 3), from a table with the columns in CLASSIC_COLUMNS."""
    kernel, (_, height, width, _) = KERNEL.load(), images.shape

    def draw_part(rows: slice, into: Outputs) -> None:
        part = table[rows]
        kernel(part, _order(part), width, into["image"].reshape(len(part), height, -1))

    draw_padded({"image": images}, draw_part)
