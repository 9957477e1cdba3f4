"""A slow canvas, written from the manual: it asks of many samples in each pixel whether they lie in each object.

Points are complex numbers, with y down. It shares no code with the kernel.
"""

import colorsys
import itertools

import numpy as np

_T = np.linspace(0, 2 * np.pi, 256, endpoint=False)
_HEART_Y = 13 * np.cos(_T) - 5 * np.cos(2 * _T) - 2 * np.cos(3 * _T) - np.cos(4 * _T)
_HEART = 0.5 * np.sin(_T) ** 3 - 1j * (_HEART_Y + 2.2) / np.ptp(_HEART_Y)


def _in_polygon(z, corners):
    """The angles that the sides subtend add up to whole turns."""
    return abs(sum(np.angle((b - z) * np.conj(a - z)) for a, b in itertools.pairwise([*corners, corners[0]]))) > np.pi


def _in_stroke(z, path, radius):
    path = [point for point, _ in itertools.groupby(path)]
    inside, was_past = np.zeros(z.shape, bool), False
    for a, b in itertools.pairwise(path):
        local = (z - a) * abs(b - a) / (b - a)
        inside |= (local.real >= 0) & (local.real <= abs(b - a)) & (abs(local.imag) < radius)
        inside |= was_past & (local.real < 0) & (abs(local) < radius)
        was_past = local.real > abs(b - a)
    return inside


def _spline(points):
    joints = [points[0], *((a + b) / 2 for a, b in itertools.pairwise(points[1:-1])), points[-1]]
    t = (1 - np.cos(np.linspace(0, np.pi, 60)[1:])) / 2
    arcs = zip(joints[:-1], points[1:-1], joints[1:], strict=True)
    return [points[0], *(point for a, b, c in arcs for point in (1 - t) ** 2 * a + 2 * t * (1 - t) * b + t**2 * c)]


def _inside(z, thing):
    shape = thing["shape"]
    if "x1" in thing:
        points = [complex(thing[f"x{i}"], thing[f"y{i}"]) for i in range(1, 33) if f"x{i}" in thing]
        if shape == "polygon":
            return _in_polygon(z, points)
        return _in_stroke(z, _spline(points) if shape == "curve" else points, thing["thickness"] / 2)
    z = z.real / thing["width"] + 1j * z.imag / thing.get("height", thing["width"])
    if shape in ("circle", "ellipse"):
        return abs(z) < 0.5
    if shape in ("square", "rectangle"):
        return np.maximum(abs(z.real), abs(z.imag)) < 0.5
    if shape == "heart":
        inside = abs(z) < 0.7
        inside[inside] = _in_polygon(z[inside], _HEART)
        return inside
    sides = thing.get("sides", 3)
    normals = 1j * np.exp(2j * np.pi * np.arange(sides) / sides)  # The first points down.
    return ((z[..., None] / normals).real < 0.5 * np.cos(np.pi / sides)).all(axis=-1)


def _stamped(z, thing, pixels):
    rows, columns, _ = pixels.shape
    u = np.floor(z.real / thing["width"] * max(rows, columns) + columns / 2).astype(int)
    v = np.floor(z.imag / thing.get("height", thing["width"]) * max(rows, columns) + rows / 2).astype(int)
    texels = pixels[v.clip(0, rows - 1), u.clip(0, columns - 1)] / 255
    opacity = texels[..., 3] * ((u >= 0) & (u < columns) & (v >= 0) & (v < rows))
    if (ink := thing.get("ink", "all")) == "all":
        return opacity, texels[..., :3]
    light = texels[..., :3].mean(axis=-1)
    return opacity * (light if ink == "light" else 1 - light), np.ones(3)


def _colour(thing):
    hsv = colorsys.hsv_to_rgb(thing.get("hue", 0), thing.get("saturation", 0), thing.get("value", 1))
    return np.multiply(hsv, [thing.get(name, 1) for name in ("red", "green", "blue")])


def draw(size, background, things, samples, pictures=None):
    """The image from 0 to 1, and each object's coverage. The view is the default, a unit square."""
    height, width = size
    y, x = (np.mgrid[: height * samples, : width * samples] + 0.5) / samples
    if samples > 1:  # No two samples of a pixel share a row or a column, which measures thin level shapes better.
        x, y = x + (y % 1 - 0.5) / samples, y + (x % 1 - 0.5) / samples
    points = (x - width / 2 + 1j * (y - height / 2)) / min(size) + 0.5 + 0.5j

    def mean(values):
        return values.reshape(height, samples, width, samples, -1).mean(axis=(1, 3))

    image, coverages = np.zeros((*size, 3)) + _colour(background), []
    for thing in things:
        z = (points - complex(thing["x"], thing["y"])) * np.exp(1j * np.radians(thing["rotation"])) / thing["scale"]
        is_stamp = thing["shape"] in (pictures or ())
        inside, own = _stamped(z, thing, pictures[thing["shape"]]) if is_stamp else (_inside(z, thing), np.ones(3))
        coverage = mean(inside) * thing["present"]
        paint = mean(inside[..., None] * own) * thing["present"] * _colour(thing)
        image += thing["opacity"] * (paint - coverage * image)
        coverages.append(coverage[..., 0])
    return image, np.array(coverages)
