"""The room, drawn the slow and obvious way: many rays a pixel, each tested against every surface, in float64.

It shares the fitted measurements with the fast renderer, and nothing else.
"""

import colorsys

import numpy as np

from worldgen.renderers import room_fit as fit


def unit(vector):
    return np.asarray(vector) / np.linalg.norm(vector, axis=-1, keepdims=True)


def rotate(vector, degrees):
    sine, cosine = np.sin(np.radians(degrees)), np.cos(np.radians(degrees))
    return np.asarray(vector) @ np.array([[cosine, 0, sine], [0, 1, 0], [-sine, 0, cosine]])


def plane(normal, offset, contains):
    def surface(origin, direction):
        t = (offset - origin @ normal) / (direction @ normal)
        return np.where(contains(origin + t[:, None] * direction), t, np.inf), np.broadcast_to(normal, direction.shape)

    return surface


def round_surface(centre, radius, axes=(1, 1, 1), contains=lambda _: True):
    def surface(origin, direction):
        o, d = (origin - centre) * axes, direction * axes
        a, b, c = (d * d).sum(-1), 2 * (o * d).sum(-1), (o * o).sum(-1) - radius**2
        t = (-b - np.sqrt(b * b - 4 * a * c)) / (2 * a)
        return np.where(contains(origin + t[:, None] * direction), t, np.inf), (o + t[:, None] * d) / radius

    return surface


def solid(shape, scale):
    def tube(radius, low, high):
        return round_surface(np.zeros(3), radius, (1, 0, 1), lambda p: (low <= p[:, 1]) & (p[:, 1] <= high))

    if shape == "cube":
        half = fit.CUBE_HALF_SIDE * scale
        centre = np.array([0, half, 0])
        return [
            plane(normal, centre @ normal + half, lambda p: np.abs(p - centre).max(axis=1) <= half + 1e-9)
            for normal in [*np.eye(3), *-np.eye(3)]
        ]
    if shape == "cylinder":
        radius, top = fit.CYLINDER_RADIUS * scale, 2 * fit.CYLINDER_HALF_HEIGHT * scale
        return [tube(radius, 0, top), plane(np.eye(3)[1], top, lambda p: np.hypot(p[:, 0], p[:, 2]) <= radius)]
    if shape == "sphere":
        return [round_surface(np.array([0, fit.SPHERE_RADIUS * scale, 0]), fit.SPHERE_RADIUS * scale)]
    radius = fit.CAPSULE_RADIUS * scale
    ends = radius, radius + 2 * fit.CAPSULE_HALF_SEGMENT * scale
    return [tube(radius, *ends), *(round_surface(np.array([0, y, 0]), radius) for y in ends)]


def nearest(surfaces, origin, direction):
    distance, normal = np.full(len(direction), np.inf), np.zeros_like(direction)
    for surface in surfaces:
        t, n = surface(origin, direction)
        nearer = (t > 0) & (t < distance)
        distance[nearer], normal[nearer] = t[nearer], n[nearer]
    return distance, normal


@np.errstate(all="ignore")
def render(size, floor_hue, wall_hue, object_hue, scale, shape, orientation, light_azimuth, samples=8):
    height, width = size
    y, x = (np.mgrid[: height * samples, : width * samples].reshape(2, -1) + 0.5) / samples
    pixel = 2 * fit.TAN_HALF_VIEW / min(size)
    ahead = np.stack([(x - width / 2) * pixel, (height / 2 - y) * pixel - fit.LENS_SHIFT, np.ones_like(x)], axis=1)
    direction, forward = rotate(ahead, orientation), rotate([0, 0, 1], orientation)
    eye = rotate([0, fit.CAMERA_HEIGHT, -fit.CAMERA_DISTANCE], orientation)
    light, target = rotate(fit.LIGHT, light_azimuth), rotate(fit.LIGHT_TARGET, light_azimuth)

    inward = [sign * np.eye(3)[axis] for axis in (0, 2) for sign in (1, -1)]
    walls = [plane(normal, -fit.ROOM_HALF_WIDTH, lambda p: p[:, 1] <= fit.WALL_HEIGHT) for normal in inward]
    groups = [[plane(np.eye(3)[1], 0, lambda _: True)], walls, solid(shape, scale)]
    distances, normals = map(np.array, zip(*(nearest(group, eye, direction) for group in groups), strict=True))
    seen, distance = distances.argmin(axis=0), distances.min(axis=0)
    normal = normals[seen, np.arange(len(seen))]

    from_light = unit(eye + distance[:, None] * direction - light)
    spot = np.maximum(-(normal * from_light).sum(axis=1), 0) * (from_light @ unit(target - light)) ** 7
    in_light = np.isinf(nearest(groups[2], light, from_light)[0])
    headlight = np.maximum(-normal @ forward, 0)
    facing = normal @ unit(rotate(fit.OBJECT_TO_LIGHT, light_azimuth))
    brightness = [
        fit.FLOOR_AMBIENT + fit.FLOOR_DIFFUSE * spot * in_light,
        fit.WALL_AMBIENT + fit.WALL_HEADLIGHT * headlight + fit.WALL_DIFFUSE * spot,
        fit.OBJECT_AMBIENT + fit.OBJECT_HEADLIGHT * headlight + fit.OBJECT_DIFFUSE * np.maximum(facing, 0),
    ]
    white = (seen == 2) * fit.SHEEN * np.clip(fit.SHEEN_OFFSET + fit.SHEEN_SLOPE * facing, 0, 1)
    hues = np.array([colorsys.hsv_to_rgb(hue % 1, 1, 1) for hue in (floor_hue, wall_hue, object_hue)])
    colour = 255 * np.clip(hues[seen] * np.choose(seen, brightness)[:, None] + white[:, None], 0, 1)
    colour[np.isinf(distance)] = fit.SKY
    return colour.reshape(height, samples, width, samples, 3).mean(axis=(1, 3))
