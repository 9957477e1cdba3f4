"""The room, drawn the slow and obvious way: many rays a pixel, each tested against every surface, in float64.

It shares the measurements and the inputs' defaults with the fast renderer, and nothing else.
"""

import colorsys

import numpy as np
from scipy.spatial.transform import Rotation

from worldgen.renderers.room import measurements as fit
from worldgen.renderers.room.inputs import CLASSIC_NAMES, INPUTS

X, Y, Z = np.eye(3)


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


def quadric(centre, weights, level, low=-np.inf, high=np.inf):
    """Where the weighted squares of the way from the centre add up to the level, between two heights."""
    weights = np.asarray(weights)

    def surface(origin, direction):
        o, d = origin - centre, direction
        a, b, c = (d * d) @ weights, 2 * (o * d) @ weights, (o * o) @ weights - level
        t = (-b - np.sqrt(b * b - 4 * a * c)) / (2 * a)
        y = origin[1] + t * d[:, 1]
        return np.where((low <= y) & (y <= high), t, np.inf), unit((o + t[:, None] * d) * weights)

    return surface


def box(centre, halves):
    def contains(point):
        return (np.abs(point - centre) <= halves + 1e-9).all(axis=1)

    return [plane(normal, centre @ normal + halves @ np.abs(normal), contains) for normal in (X, Y, Z, -X, -Y, -Z)]


def disc(normal, offset, radius):
    return plane(normal, offset, lambda point: np.hypot(point[:, 0], point[:, 2]) <= radius)


HALF_HEIGHTS = {
    "cube": fit.CUBE_HALF_SIDE,
    "cylinder": fit.CYLINDER_HALF_HEIGHT,
    "sphere": fit.SPHERE_RADIUS,
    "capsule": fit.CAPSULE_RADIUS + fit.CAPSULE_HALF_SEGMENT,
    "cone": fit.CONE_HALF_HEIGHT,
    "ellipsoid": fit.ELLIPSOID_RADII[1],
    "crank": fit.CRANK[0][1][1],
}


def solid(shape, scale):
    """The surfaces of a shape that stands on the origin."""
    half = HALF_HEIGHTS[shape] * scale
    centre, top = half * Y, 2 * half
    if shape == "cube":
        return box(centre, np.full(3, half))
    if shape == "crank":
        return [side for middle, halves in np.multiply(fit.CRANK, scale) for side in box(centre + middle, halves)]
    if shape == "cylinder":
        radius = fit.CYLINDER_RADIUS * scale
        return [quadric(centre, (1, 0, 1), radius**2, 0, top), disc(Y, top, radius), disc(-Y, 0, radius)]
    if shape == "sphere":
        return [quadric(centre, (1, 1, 1), half**2)]
    if shape == "cone":
        radius = fit.CONE_RADIUS * scale
        return [quadric(top * Y, (1, -((radius / top) ** 2), 1), 0, 0, top), disc(-Y, 0, radius)]
    if shape == "ellipsoid":
        return [quadric(centre, np.power(fit.ELLIPSOID_RADII, -2), scale**2)]
    radius = fit.CAPSULE_RADIUS * scale
    return [
        quadric(radius * Y, (1, 1, 1), radius**2, high=radius),
        quadric(centre, (1, 0, 1), radius**2, radius, top - radius),
        quadric((top - radius) * Y, (1, 1, 1), radius**2, low=top - radius),
    ]


def placed(thing):
    """An object's centre and surfaces."""
    shape, scale = thing("shape"), thing("scale")
    upright = HALF_HEIGHTS[shape] * scale * Y
    centre = upright + [thing(axis) for axis in "xyz"]
    # The axes are left-handed, and SciPy's are right-handed.
    turn = Rotation.from_euler("zxy", [-thing(f"rotation_{axis}") for axis in "zxy"], degrees=True).as_matrix()

    def surface(origin, direction):
        """No shape reaches 1.5 from its centre, and most rays pass further off."""
        near = np.linalg.norm(np.cross(unit(direction), centre - origin), axis=1) < 1.5 * scale
        t, normal = np.full(len(direction), np.inf), np.zeros_like(direction)
        t[near], normal[near] = nearest(solid(shape, scale), (origin - centre) @ turn + upright, direction[near] @ turn)
        return t, normal @ turn.T

    return centre, [surface]


def nearest(surfaces, origin, direction):
    """A surface can be met only from the front."""
    distance, normal = np.full(len(direction), np.inf), np.zeros_like(direction)
    for surface in surfaces:
        t, n = surface(origin, direction)
        nearer = (t > 0) & (t < distance) & (np.einsum("ij,ij->i", n, direction) < 0)
        distance[nearer], normal[nearer] = t[nearer], n[nearer]
    return distance, normal


def pattern(thing, u, v):
    width = fit.TILE_JOINT if thing("pattern") == "tiles" else 0.5
    on_u, on_v = (
        np.abs(periods - np.rint(periods)) < width / 2 for periods in np.divide([u, v], thing("pattern_size"))
    )
    dark = {"plain": 0 * on_u, "stripes": on_u, "checks": on_u ^ on_v, "tiles": on_u | on_v}[thing("pattern")]
    return 1 - thing("pattern_contrast") * dark


def colour(thing, value="value"):
    return np.array(colorsys.hsv_to_rgb(thing("hue") % 1, thing("saturation"), thing(value)))


@np.errstate(all="ignore")
def render(size, inputs, samples=21):
    """The image as floats. `samples`, the number of rays in a pixel, is odd. With one, there are the layers too."""
    inputs = {CLASSIC_NAMES.get(name, name): value for name, value in inputs.items()}

    def properties(thing):
        return lambda name: inputs.get(f"{thing}_{name}", INPUTS[f"{thing}_{name}"].default)

    camera, lamp, floor, wall = map(properties, ("camera", "light", "floor", "wall"))
    height, width = size
    steps = np.arange(samples) - samples // 2  # Of a golden-ratio lattice about the pixel's middle.
    offsets = (0.5 + np.array([steps / samples, steps * (5**0.5 - 1) / 2])) % 1
    y, x = (np.mgrid[:height, :width].reshape(2, -1, 1) + offsets[:, None]).reshape(2, -1)
    pixel = 2 * np.tan(np.radians(camera("fov") / 2)) / min(size)
    ahead = np.stack([(x - width / 2) * pixel, (height / 2 - y) * pixel - fit.LENS_SHIFT, np.ones_like(x)], axis=1)
    tilt = Rotation.from_euler("x", camera("elevation"), degrees=True).as_matrix()
    direction, forward = (rotate(vector @ tilt.T, camera("azimuth")) for vector in (ahead, Z))
    eye = camera("target_y") * Y - camera("distance") * forward
    light, target = (rotate(point, lamp("azimuth")) for point in ([lamp(axis) for axis in "xyz"], fit.LIGHT_TARGET))

    sides = np.array([X, Z, -X, -Z])
    offsets = np.maximum(fit.ROOM_HALF_WIDTH, sides @ eye + fit.WALL_CLEARANCE)

    def in_room(point):
        return (point @ sides.T <= offsets + 1e-9).all(axis=1) & (point[:, 1] <= fit.WALL_HEIGHT)

    groups = [[plane(Y, 0, in_room)], [plane(-side, -far, in_room) for side, far in zip(sides, offsets, strict=True)]]
    numbers, centres = [0, 0], {}
    for number in range(1, 9):
        thing = properties(f"object{number}")
        if (number == 1 or any(name.startswith(f"object{number}") for name in inputs)) and thing("present") >= 0.5:
            centres[number], surfaces = placed(thing)
            groups.append(surfaces)
            numbers.append(number)
    distances, normals = map(np.array, zip(*(nearest(group, eye, direction) for group in groups), strict=True))
    seen, depth = distances.argmin(axis=0), distances.min(axis=0)
    normal, mask, point = normals[seen, np.arange(len(seen))], np.take(numbers, seen), eye + depth[:, None] * direction

    lit = np.ones(len(seen), bool)
    for index in range(2, len(groups)):
        lit &= (seen == index) | (nearest(groups[index], light, point - light)[0] > 0.9999)
    headlight, light_colour = np.maximum(-normal @ forward, 0)[:, None], colour(lamp, "strength")
    from_light = unit(point - light)
    spot = (
        lit * np.maximum(-(normal * from_light).sum(axis=1), 0) * np.maximum(from_light @ unit(target - light), 0) ** 7
    )
    spot = spot[:, None] * light_colour
    on_floor = np.clip(colour(floor) * (fit.FLOOR_AMBIENT + fit.FLOOR_DIFFUSE * spot), 0, 1)
    on_wall = np.clip(
        colour(wall) * (fit.WALL_AMBIENT + fit.WALL_HEADLIGHT * headlight + fit.WALL_DIFFUSE * spot), 0, 1
    )
    on_floor *= pattern(floor, point[:, 0], point[:, 2])[:, None]
    on_wall *= pattern(wall, np.where(normal[:, 0], point[:, 2], point[:, 0]), point[:, 1])[:, None]
    image = np.where(seen[:, None] == 0, on_floor, on_wall)
    for number, centre in centres.items():
        thing, shown = properties(f"object{number}"), mask == number
        offset = unit(fit.OBJECT_TO_LIGHT) - unit(fit.LIGHT - (centre[1] - thing("y")) * Y)
        to_light = unit(unit(light - centre) + rotate(offset, lamp("azimuth")))
        facing, shining = normal[shown] @ to_light[:, None], lit[shown, None] * light_colour
        diffuse = fit.OBJECT_DIFFUSE * np.maximum(facing, 0) * shining
        sheen = fit.SHEEN * np.clip(fit.SHEEN_OFFSET + fit.SHEEN_SLOPE * facing, 0, 1) * shining
        image[shown] = colour(thing) * (fit.OBJECT_AMBIENT + fit.OBJECT_HEADLIGHT * headlight[shown] + diffuse) + sheen
    image = np.where(np.isinf(depth)[:, None], fit.SKY, 255 * np.clip(image, 0, 1))
    result = {"image": image.reshape(height, width, samples, 3).mean(axis=2)}
    if samples == 1:
        depth = np.minimum(depth, fit.SKY_DEPTH)
        result |= {"mask": mask.reshape(size), "depth": depth.reshape(size), "normal": normal.reshape(*size, 3)}
    return result
