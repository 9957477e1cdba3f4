from dataclasses import replace

import numpy as np

import worldgen as wg
from worldgen.assets.decoded import Mesh, Picture
from worldgen.renderers.studio import Studio

LAYERS = ["mask", "depth", "normal", "boxes"]


def draw(inputs, assets=None, size=64, layers=LAYERS):
    """One row, of constant inputs."""
    spec = {"worldgen": 1, "factors": {"pixel_noise": {"range": [0, 1]}}, "render": {"size": size, "inputs": inputs}}
    world = wg.load(spec, renderer=Studio().with_assets(assets or {}))
    return {key: rows[0] for key, rows in world.render({"pixel_noise": 0}, layers=layers).items()}


def psnr(a, b):
    return 10 * np.log10(255**2 / (np.mean(np.square(a - np.asarray(b, float))) + 1e-9))


def picture_of(rgb):
    return Picture(np.dstack([rgb, np.full(rgb.shape[:2], 255)]).astype(np.uint8))


def blotches(seed, height=9, width=14):
    return picture_of(np.random.default_rng(seed).integers(40, 256, (height, width, 3)).repeat(3, 0).repeat(3, 1))


def sheet(surface, across, down):
    """A mesh of `surface(u, v)` for u and v from 0 to 1, with those as its texture coordinates, and smooth normals."""
    u, v = np.mgrid[0 : 1 : (across + 1) * 1j, 0 : 1 : (down + 1) * 1j].reshape(2, -1)
    points = np.stack(surface(u, v), -1)
    normals = np.cross(np.stack(surface(u + 1e-6, v), -1) - points, np.stack(surface(u, v + 1e-6), -1) - points)
    points = (points - (points.min(0) + points.max(0)) / 2) / np.ptp(points, axis=0).max()
    first = np.arange(len(u)).reshape(across + 1, down + 1)[:-1, :-1].reshape(-1, 1)
    triangles = (first + np.array([0, down + 1, down + 2, 0, down + 2, 1])).reshape(-1, 3)
    normals /= np.linalg.norm(normals, axis=1, keepdims=True)
    return Mesh(
        points.astype("f4"), triangles.astype("i4"), normals.astype("f4"), uvs=np.stack([u, v], -1).astype("f4")
    )


def torus(across=20, down=10):
    def surface(u, v):
        ring = 1 + 0.4 * np.cos(2 * np.pi * v)
        return ring * np.cos(2 * np.pi * u), ring * np.sin(2 * np.pi * u), 0.4 * np.sin(2 * np.pi * v)

    return sheet(surface, across, down)


def _assets():
    random = np.random.default_rng(0)
    scroll = sheet(lambda u, v: ((1 + u) * np.cos(7 * u), (1 + u) * np.sin(7 * u), 3 * v), 24, 2)
    flipped = np.where(random.random((len(scroll.triangles), 1)) < 0.5, scroll.triangles, scroll.triangles[:, ::-1])
    shards = random.uniform(-0.5, 0.5, (24, 3)).astype("f4")
    shards[:2] = [[-0.5] * 3, [0.5] * 3]
    return {
        "ring": replace(
            torus(), textures=(blotches(1), blotches(2)), triangle_textures=np.arange(400, dtype="i4") // 140 - 1
        ),
        "scroll": replace(scroll, triangles=flipped, colours=np.abs(scroll.vertices * 1.5 + 0.2)),
        "shards": Mesh(shards, np.arange(24, dtype="i4").reshape(-1, 3)),
        "blotches": blotches(3),
    }


ASSETS = _assets()


def random_scene(seed, materials=("matte", "rubber")):
    """Objects float, sink and cross each other, the frame and the camera's plane. Lamps may be low, or among them."""
    random = np.random.default_rng(seed)

    def point(prefix, values):
        return {prefix + axis: float(value) for axis, value in zip("xyz", values, strict=True)}

    def around(distance, low, high):
        turn, rise = random.uniform(0, 2 * np.pi), np.radians(random.uniform(low, high))
        return distance * np.array([np.cos(turn) * np.cos(rise), np.sin(turn) * np.cos(rise), np.sin(rise)])

    eye = around(random.uniform(3.5, 6), 10, 70)
    inputs = point("camera_", eye) | point("camera_target_", random.uniform(0, 0.8, 3))
    inputs |= {"camera_fov": random.uniform(40, 85), "camera_roll": random.uniform(-30, 30)}
    inputs |= {"ground_hue": random.random(), "ground_saturation": 0.3, "ground_value": 0.7}
    inputs |= {"ground_texture": str(random.choice(["none", "blotches"])), "ground_texture_size": 6}
    inputs |= {"ground_material": str(random.choice(["matte", "rubber"])), "sweep_azimuth": random.uniform(0, 360)}
    if random.random() < 0.4:
        inputs |= {"sweep_bend": 0.1, "sweep_start": 5, "sweep_length": 6, "sweep_height": 8, "ground_size": 30}
    for count, number in enumerate(random.choice(16, 5, replace=False) + 1):
        name, shape = (
            f"object{number}_",
            str(random.choice(["cube", "sphere", "cylinder", "ring", "ring", "scroll", "shards"])),
        )
        beside_camera = eye + np.cross(eye, [0, 0, 1]) / np.hypot(*eye[:2]) * 1.4
        inputs |= point(name, beside_camera if count == 0 else random.uniform([-2, -2, 0.2], [2, 2, 1.6]))
        inputs |= point(name + "rotation_", random.uniform(-180, 180, 3)) | point(
            name + "scale_", random.uniform(0.6, 1.2, 3)
        )
        inputs |= point(name + "pivot_", random.uniform(-0.1, 0.1, 3))
        own = {
            "shape": shape,
            "scale": random.uniform(1, 1.5) * (1.3 if shape in ASSETS else 1),
            "rounding": random.choice([0, 0.3]),
        }
        own |= {"material": str(random.choice(materials)), "hue": random.random(), "saturation": 0.6, "value": 0.8}
        own |= {"texture": "blotches" if shape != "shards" and random.random() < 0.25 else "none"}
        inputs |= {name + key: value for key, value in own.items()}
    for number, kind in enumerate(random.permutation(["sun", "spot", "square"])[: random.integers(1, 4)], 2):
        distance = random.uniform(2.8, 6)
        inputs |= point(f"lamp{number}_", around(distance, 12, 85)) | point(
            f"lamp{number}_target_", random.uniform(-0.5, 0.5, 3) * [1, 1, 0]
        )
        own = {
            "kind": str(kind),
            "cone": random.uniform(50, 140),
            "blend": random.random() / 2,
            "hue": random.random(),
            "saturation": 0.2,
        }
        own |= {
            "size": random.uniform(0, 12 if kind == "sun" else 0.7),
            "power": 1.6 * {"sun": 1, "spot": 12 * distance**2, "square": 4 * distance**2}[kind],
        }
        inputs |= {f"lamp{number}_{key}": value for key, value in own.items()}
    return {name: value if isinstance(value, str) else float(value) for name, value in inputs.items()}
