"""Set up the camera, the light and the object of one image."""

from typing import NamedTuple

from worldgen.compiling import device, inline

from ...kit.vectors import Pencil, Vector, along, scaled, sine_and_cosine, turned, unit
from .. import measurements as fit
from .shapes import CUBE, CYLINDER, SPHERE, Shape


class Shot(NamedTuple):
    """In the room's coordinates."""

    eye_rays: Pencil  # A direction's part along `forward` is 1.
    light_rays: Pencil  # From the light towards the point of the floor that each position shows.
    forward: Vector
    spot_axis: Vector
    to_light: Vector  # From the object.


@inline
def shape_of(kind: int, scale: float) -> Shape:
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
def seen_from_centre(rays: Pencil, shape: Shape) -> Pencil:
    """The same rays, in the coordinates of a shape that stands in the middle of the floor."""
    x, y, z = rays.origin
    return Pencil((x, y - shape.box[1] - shape.radii[1], z), rays.corner, rays.across, rays.down)


@device
def shot_of(orientation: float, light_azimuth: float, height: int, width: int) -> Shot:
    orbit, turn = sine_and_cosine(orientation), sine_and_cosine(light_azimuth)
    eye_rays = _eye_rays(orbit, height, width)
    return Shot(
        eye_rays,
        _through_floor(eye_rays, turned(fit.LIGHT, turn)),
        turned((0.0, 0.0, 1.0), orbit),
        turned(unit(along(fit.LIGHT_TARGET, -1.0, fit.LIGHT)), turn),
        turned(unit(fit.OBJECT_TO_LIGHT), turn),
    )
