"""A slow and obvious path tracer for the studio's inputs. It shares no code with the renderer.

Every ray is tested against every triangle, and solids and the sweep are marched. Pixels, lamps and bounces are sampled
at random.
"""

from colorsys import hsv_to_rgb
from types import SimpleNamespace

import numba
import numpy as np
from scipy.spatial.transform import Rotation
from scipy.special import ndtri
from scipy.stats import qmc

from worldgen.renderers.studio.inputs import INPUTS

UP = np.array([0.0, 0.0, 1.0])


def dot(a, b):
    return (a * b).sum(-1)


def unit(vectors):
    return vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-30)


def linear(levels):
    shown = levels / 255
    return np.where(shown <= 0.04045, shown / 12.92, ((shown + 0.055) / 1.055) ** 2.4)


def shown(light):
    light = np.clip(light, 0, 1)
    return 255 * np.where(light <= 0.0031308, 12.92 * light, 1.055 * light ** (1 / 2.4) - 0.055)


def frame(forward):
    right = np.cross(forward, UP)
    right = unit(np.where(np.abs(right).max(-1, keepdims=True) > 1e-9, right, [1.0, 0.0, 0.0]))
    return right, np.cross(forward, right)


def thing(inputs, prefix):
    own = {name.removeprefix(prefix): each.default for name, each in INPUTS.items() if name.startswith(prefix)}
    own |= {"saturation": 1.0} if f"{prefix}hue" in inputs else {}
    own |= {name.removeprefix(prefix): value for name, value in inputs.items() if name.startswith(prefix)}
    for name, first in {
        "position": "",
        "target": "target_",
        "turn": "rotation_",
        "pivot": "pivot_",
        "sides": "scale_",
    }.items():
        own[name] = np.array([own.get(first + axis, 0.0) for axis in "xyz"], float)
    if "red" in own:
        own["colour"] = np.array([own["red"], own["green"], own["blue"]]) * hsv_to_rgb(
            own["hue"], own["saturation"], own["value"]
        )
    return SimpleNamespace(**own)


@numba.njit
def hit_triangles(corners, origins, directions):
    """For each ray: the distance, the triangle, and the weights of its second and third corners."""
    found = np.zeros((len(origins), 4))
    for ray in range(len(origins)):
        (ox, oy, oz), (dx, dy, dz), nearest = origins[ray], directions[ray], np.inf
        for triangle in range(len(corners)):
            ax, ay, az, bx, by, bz, cx, cy, cz = corners[triangle]
            bx, by, bz, cx, cy, cz, x, y, z = (
                bx - ax,
                by - ay,
                bz - az,
                cx - ax,
                cy - ay,
                cz - az,
                ox - ax,
                oy - ay,
                oz - az,
            )
            px, py, pz = dy * cz - dz * cy, dz * cx - dx * cz, dx * cy - dy * cx
            volume = bx * px + by * py + bz * pz + 1e-300
            u = (x * px + y * py + z * pz) / volume
            if -1e-9 <= u <= 1:
                qx, qy, qz = y * bz - z * by, z * bx - x * bz, x * by - y * bx
                v, distance = (dx * qx + dy * qy + dz * qz) / volume, (cx * qx + cy * qy + cz * qz) / volume
                if v >= -1e-9 and u + v <= 1 + 1e-9 and 0 < distance < nearest:
                    nearest, found[ray, 1], found[ray, 2], found[ray, 3] = distance, triangle, u, v
        found[ray, 0] = nearest
    return found


def distance_to_solid(body, points):
    if body.shape == "sphere":
        return np.linalg.norm(points, axis=-1) - 0.5
    if body.shape == "cylinder":
        points = np.stack([np.hypot(points[:, 0], points[:, 1]), points[:, 2]], -1)
    beyond = np.abs(points) - (1 - body.rounding) / 2
    return np.linalg.norm(np.maximum(beyond, 0), axis=-1) + np.minimum(beyond.max(-1), 0) - body.rounding / 2


def march(body, origins, directions):
    speed = np.linalg.norm(directions, axis=-1)
    distance = np.maximum(-dot(origins, directions) / speed - 1, 0) / speed
    going, side = np.arange(len(origins)), np.where(distance_to_solid(body, origins) < 0, -1, 1)
    for _ in range(200):
        points = origins[going] + distance[going, None] * directions[going]
        gap = distance_to_solid(body, points) * side[going]
        left = (gap > 2) | (gap < -1e-3)
        distance[going] += np.where(left, np.inf, gap / speed[going])
        going = going[~left & (gap > 1e-6)]
    return distance


def read(picture, uv):
    """Bilinear, and repeating."""
    light = 1 - (1 - linear(picture.pixels[..., :3])) * picture.pixels[..., 3:] / 255
    size = np.array(light.shape[1::-1])
    whole, part = np.divmod(uv * size - 0.5, 1)
    colour = 0
    for corner in np.ndindex(2, 2):
        x, y = ((whole + corner) % size).astype(int).T
        colour = colour + light[y, x] * np.where(corner, part, 1 - part).prod(-1, keepdims=True)
    return colour


def fresnel(cosine, index):
    inside = np.sqrt(1 - (1 - cosine**2) / index**2)
    return (
        ((cosine - index * inside) / (cosine + index * inside)) ** 2
        + ((index * cosine - inside) / (index * cosine + inside)) ** 2
    ) / 2


def brdf(hit, eye, lamp):
    """Without metal's mirror."""
    half = unit(eye + lamp)
    out, into = np.maximum(dot(hit.normal, eye), 0.02), np.maximum(dot(hit.normal, lamp), 1e-6)
    cos2 = np.clip(dot(hit.normal, half) ** 2, 1e-6, 1 - 1e-9)
    tan2 = 1 / cos2 - 1
    common = 1 / (4 * np.pi * out * into)
    unmasked = np.minimum(1, 2 * np.sqrt(cos2) * np.minimum(out, into) / np.maximum(dot(eye, half), 1e-6))
    gloss = common * unmasked * np.exp(-tan2 / 0.35**2) / (0.35 * cos2) ** 2
    velvet = common * unmasked * np.exp(-1 / tan2 / 0.6**2) / (0.6 * (1 - cos2)) ** 2
    a, b = fresnel(out, 1.2), fresnel(out, 1.4)
    rubber = (0.8 * a * gloss)[:, None] + ((1 - a) * ((1 - b) / np.pi + b * velvet))[:, None] * hit.colour
    along = dot(half, hit.grain) ** 2
    tilt = along / 0.15**2 + np.maximum(1 - cos2 - along, 0) / (0.2 / 0.75) ** 2
    smith = np.prod([2 / (1 + np.sqrt(1 + 0.2**2 * (1 / cosine**2 - 1))) for cosine in (out, into)], axis=0)
    metal = (0.4 * common * smith / (0.2 * (tilt + cos2)) ** 2)[:, None] * hit.colour
    material = hit.material[:, None]
    return np.select([material == "rubber", material == "metal"], [rubber, metal], hit.colour / np.pi)


class Oracle:
    def __init__(self, inputs, assets, size, seed=0):
        self.assets, self.size, self.random = assets, size, np.random.default_rng(seed)
        self.camera, self.ground, self.sweep, self.sky = (
            thing(inputs, f"{name}_") for name in ("camera", "ground", "sweep", "sky")
        )

        def numbered(kind):
            numbers = [n for n in range(1, 17) if any(name.startswith(f"{kind}{n}_") for name in inputs)] or [1]
            return {n: each for n in numbers if (each := thing(inputs, f"{kind}{n}_")).present >= 0.5}

        self.bodies, self.lamps = numbered("object"), list(numbered("lamp").values())
        for body in self.bodies.values():
            matrix = Rotation.from_euler("xyz", body.turn, degrees=True).as_matrix() * body.sides * body.scale
            body.centre, body.matrix, body.inverse = body.position - matrix @ body.pivot, matrix, np.linalg.inv(matrix)
        self.turn = Rotation.from_euler("z", self.sweep.azimuth, degrees=True).as_matrix()

    def _height(self, uphill):
        beyond = np.maximum(uphill - self.sweep.start, 0)
        return self.ground.z + self.sweep.bend * beyond**2 / np.maximum(self.sweep.length - beyond, 1e-12)

    def _hit_ground(self, origins, directions):
        origins, directions = origins @ self.turn, directions @ self.turn
        low, high = np.zeros(len(origins)), np.full(len(origins), 1e6)
        for _ in range(44):  # The space above it is convex, so a ray leaves it once.
            middle = (low + high) / 2
            points = origins + middle[:, None] * directions
            above = points[:, 2] > self._height(points[:, 0])
            low, high = np.where(above, middle, low), np.where(above, high, middle)
        within = (np.abs(points[:, :2]) < self.ground.size / 2).all(-1) & (
            points[:, 2] < self.ground.z + self.sweep.height
        )
        return np.where(within & (low > 0) & (high < 1e6) & (self.ground.present >= 0.5), low, np.inf)

    def trace(self, origins, directions, with_ground=True):
        """The distance, the owner (0 for the ground and -1 for the sky), and where on which triangle."""
        nearest = self._hit_ground(origins, directions) if with_ground else np.full(len(origins), np.inf)
        owners, places = np.where(nearest < np.inf, 0, -1), np.zeros((len(origins), 3))
        for number, body in self.bodies.items():
            start, way = (origins - body.centre) @ body.inverse.T, directions @ body.inverse.T
            closest = start + np.maximum(-dot(start, way) / dot(way, way), 0)[:, None] * way
            rays = np.flatnonzero(dot(closest, closest) < 0.76)
            found = np.zeros((len(rays), 4))
            if mesh := self.assets.get(body.shape):
                found = hit_triangles(
                    mesh.vertices[mesh.triangles].reshape(-1, 9).astype(float), start[rays], way[rays]
                )
            else:
                found[:, 0] = march(body, start[rays], way[rays])
            rays, found = rays[found[:, 0] < nearest[rays]], found[found[:, 0] < nearest[rays]]
            nearest[rays], owners[rays], places[rays] = found[:, 0], number, found[:, 1:]
        return nearest, owners, places

    def _ground_surface(self, points):
        u, v, z = (points @ self.turn).T
        slope = (self._height(u + 1e-6) - self._height(u - 1e-6)) / 2e-6
        normal = unit(np.stack([-slope, 0 * u, 1 + 0 * u], -1)) @ self.turn.T
        colour = self.ground.colour
        if self.ground.texture != "none":
            colour = colour * read(
                self.assets[self.ground.texture],
                0.5 + np.stack([u + z - self.ground.z, -v], -1) / self.ground.texture_size,
            )
        return normal, normal, colour

    def _body_surface(self, body, points, places):
        """The true normal, the smooth one, and the colour."""
        local, colour, uv = (points - body.centre) @ body.inverse.T, np.tile(body.colour, (len(points), 1)), None
        if mesh := self.assets.get(body.shape):
            triangles = places[:, 0].astype(int)
            weights = np.stack([1 - places[:, 1] - places[:, 2], places[:, 1], places[:, 2]], -1)[..., None]
            a, b, c = mesh.vertices[mesh.triangles[triangles]].transpose(1, 0, 2)
            face = smooth = np.cross(b - a, c - a)
            if mesh.normals is not None:
                smooth = (mesh.normals[mesh.triangles[triangles]] * weights).sum(1)
            if mesh.colours is not None:
                colour *= (mesh.colours[mesh.triangles[triangles]] * weights).sum(1)
            if mesh.uvs is not None:
                uv = (mesh.uvs[mesh.triangles[triangles]] * weights).sum(1)
                for number, picture in enumerate(mesh.textures if body.texture == "none" else ()):
                    own = mesh.triangle_textures[triangles] == number
                    colour[own] *= read(picture, uv[own] / body.texture_size)
        else:
            steps = [
                distance_to_solid(body, local + step) - distance_to_solid(body, local - step)
                for step in 1e-5 * np.eye(3)
            ]
            is_room = distance_to_solid(body, (self.camera.position - body.centre)[None] @ body.inverse.T)[0] < 0
            face = smooth = np.stack(steps, -1) * (-1 if is_room else 1)
        if body.texture != "none":
            if uv is None:  # A solid has the picture on each side of its box.
                (x, y, z), (a, b, c) = local.T, np.sign(smooth).T
                sides = np.array([(y * a, -z), (-x * b, -z), (x, -y * c)])
                uv = 0.5 + sides[np.abs(smooth).argmax(-1), :, np.arange(len(x))]
            colour *= read(self.assets[body.texture], uv / body.texture_size)
        return unit(face @ body.inverse), unit(smooth @ body.inverse), colour

    def surface(self, points, directions, owners, places):
        hit = SimpleNamespace(
            material=np.full(len(points), "matte", "U6"),
            **{key: np.zeros_like(points) for key in ("face", "normal", "colour", "grain")},
        )
        for number, body in {0: self.ground, **self.bodies}.items():
            own = owners == number
            face, normal, hit.colour[own] = (
                self._body_surface(body, points[own], places[own]) if number else self._ground_surface(points[own])
            )
            face = face * -np.sign(dot(face, directions[own]))[:, None]
            hit.face[own], hit.normal[own], hit.material[own] = (
                face,
                normal * np.sign(dot(normal, face))[:, None],
                body.material,
            )
            if number:
                grain = np.cross(UP, (points[own] - body.centre) @ body.inverse.T) @ body.matrix.T
                hit.grain[own] = unit(grain - dot(grain, normal)[:, None] * normal)
        return hit

    def _in_disc(self, axis, uniforms):
        (right, down), (radius, angle) = frame(axis), uniforms.T[..., None]
        return np.sqrt(radius) * (right * np.cos(2 * np.pi * angle) + down * np.sin(2 * np.pi * angle))

    def _from_lamp(self, lamp, points, uniforms):
        """The direction and distance to a random point of it, and the irradiance were all its power there."""
        axis = unit(lamp.target - lamp.position)
        if lamp.kind == "sun":
            return unit(np.tan(np.radians(lamp.size / 2)) * self._in_disc(axis, uniforms) - axis), 1e9, lamp.power
        if lamp.kind == "square":
            source = lamp.position + lamp.size * (uniforms - 0.5) @ np.array(frame(axis))
        else:
            source = lamp.position + lamp.size / 2 * self._in_disc(unit(points - lamp.position), uniforms)
        towards, distance = unit(source - points), np.linalg.norm(source - points, axis=-1)
        cosine, outer = -dot(towards, axis), np.cos(np.radians(lamp.cone / 2))
        inside = np.clip((cosine - outer) / ((1 - outer) * lamp.blend + 1e-12), 0, 1)
        share = np.maximum(cosine, 0) / 4 if lamp.kind == "square" else inside**2 * (3 - 2 * inside) / (4 * np.pi)
        return towards, distance, lamp.power * share / distance**2

    def radiance(self, origins, directions, bounces, mirrors=2, uniforms=None):
        """Each ray's four `uniforms` pick a point on the lamps and a direction to bounce in."""
        distance, owners, places = self.trace(origins, directions)
        light, rays = np.tile(self.sky.colour * self.sky.power, (len(origins), 1)), owners >= 0
        directions = directions[rays]
        uniforms = self.random.random((rays.sum(), 4)) if uniforms is None else uniforms[rays]
        points = origins[rays] + distance[rays, None] * directions
        hit, total = self.surface(points, directions, owners[rays], places[rays]), np.zeros_like(points)
        points += 1e-3 * hit.face
        for lamp in self.lamps:
            towards, length, irradiance = self._from_lamp(lamp, points, uniforms[:, :2])
            irradiance = (
                irradiance * np.maximum(dot(hit.normal, towards), 0) * (self.trace(points, towards, False)[0] > length)
            )
            total += brdf(hit, -directions, towards) * irradiance[:, None] * lamp.colour
        if bounces:
            aside = self._in_disc(hit.normal, uniforms[:, 2:])
            onward = aside + np.sqrt(1 - dot(aside, aside))[:, None] * hit.normal
            total += (
                np.pi * brdf(hit, -directions, onward) * self.radiance(points, onward, bounces - 1, min(mirrors, 1))
            )
        if mirrors and (metal := hit.material == "metal").any():
            onward = directions - 2 * dot(directions, hit.normal)[:, None] * hit.normal
            total[metal] += (
                0.6
                * hit.colour[metal]
                * self.radiance(points[metal], onward[metal], bounces, mirrors - 1, uniforms[metal])
            )
        light[rays] = total
        return light

    def _rays(self, offsets):
        """Through each pixel's centre plus its offset, and 1 long along the camera's axis."""
        forward, roll = unit(self.camera.target - self.camera.position), np.radians(self.camera.roll)
        axes = np.array([[np.cos(roll), np.sin(roll)], [-np.sin(roll), np.cos(roll)]]) @ np.array(frame(forward))
        focal = max(self.size) / 2 / np.tan(np.radians(self.camera.fov / 2))
        pixels = np.indices(self.size).reshape(2, -1).T + 0.5 - np.array(self.size) / 2 + offsets
        directions = forward + pixels.reshape(-1, 2)[:, ::-1] / focal @ axes
        return np.tile(self.camera.position, (len(directions), 1)), directions

    def image(self, samples, bounces):
        uniforms = (qmc.Sobol(6, seed=0).random(samples)[:, None] + self.random.random((np.prod(self.size), 6))) % 1
        origins, directions = self._rays(0.43 * ndtri(uniforms[..., :2]))
        light = self.radiance(origins, unit(directions), bounces, uniforms=uniforms[..., 2:].reshape(-1, 4))
        return shown(light.reshape(samples, *self.size, 3).mean(0))

    def layers(self):
        origins, directions = self._rays(0.0)
        depth, owners, places = self.trace(origins, directions)
        depth[owners < 0] = 0
        normal = self.surface(origins + depth[:, None] * directions, directions, owners, places).normal
        return {
            "mask": np.maximum(owners, 0).reshape(self.size),
            "depth": depth.reshape(self.size),
            "normal": normal.reshape(*self.size, 3),
        }
