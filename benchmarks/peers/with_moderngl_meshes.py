"""Causal3DIdent in OpenGL, with shadow maps and many images to each framebuffer. mesh.glsl has the passes.

llvmpipe pays for every triangle and every fragment. So meshes are simplified, the object is shaded at its vertices,
and only its *window*, the rectangle of pixels round it, has four samples a pixel. The ground is shaded coarsely, and
OpenCV enlarges it, in a tenth of the time that llvmpipe takes.
"""

from pathlib import Path
from typing import Any, NamedTuple

import cv2
import fast_simplification
import moderngl
import numpy as np
import trimesh
from numpy.typing import NDArray

from . import causal3dident as scene
from .with_moderngl import NO_SCREEN


class _Detail(NamedTuple):
    seen_triangles: int
    casting_triangles: int
    depths: int  # From here on, the texels along a side.
    penumbrae: int
    ground: int


_DETAILS = {224: _Detail(3000, 500, 48, 32, 56), 64: _Detail(1200, 250, 32, 16, 32)}  # By the image's size.
_TILES = 24  # The images in an atlas. Their windows about fill a square of twice the image's side.
_LAYOUT = (
    "9f 3f 3f 3f 3f 3f 3f 3f 3f 4f 3f/i",
    *("rotation", "centre", "object_colour", "spot_colour", "ground_colour", "spot_position", "spot_axis"),
    *("map_reach", "map_blur", "window", "places"),
)
_INSTANCE_BYTES = 40 * 4


class Peer:
    def __init__(self, file: Path, size: int, batch: int) -> None:
        mesh, detail = trimesh.load_mesh(file), _DETAILS[size]
        mesh.merge_vertices(merge_tex=True, merge_norm=True)
        mesh.vertices = (mesh.vertices - mesh.bounds.mean(axis=0)) * scene.SIDE / mesh.extents.max() + scene.BOX_CENTRE
        self._size, self._radius = size, float(np.linalg.norm(mesh.vertices, axis=1).max())
        furthest = (mesh.vertices @ trimesh.creation.icosphere(1).vertices.T).argmax(axis=0)
        self._outline = np.asarray(mesh.vertices[np.unique(furthest)]) * 1.03  # A few points that enclose the mesh.

        gl = self._context = moderngl.create_context(standalone=True, **NO_SCREEN)
        gl.cull_face = "front"  # With y down, the camera keeps the near side. A lamp keeps the far one, against acne.
        cv2.setNumThreads(0)
        self._instances = gl.buffer(reserve=_TILES * _INSTANCE_BYTES, dynamic=True)
        self._textures = {
            "depths": gl.depth_texture((3 * detail.depths, detail.depths * _TILES)),
            "penumbrae": gl.texture((detail.penumbrae, detail.penumbrae * _TILES), 4),
            "ground": gl.texture((detail.ground, detail.ground * _TILES), 4),
            "samples": gl.texture((4 * size, 4 * size), 4),
        }
        for unit, texture in enumerate(self._textures.values()):
            texture.repeat_x = texture.repeat_y = False
            texture.use(unit)
        depths, penumbrae, ground, samples = self._textures.values()
        self._depths, self._penumbrae = gl.framebuffer(depth_attachment=depths), gl.framebuffer(penumbrae)
        self._samples = gl.framebuffer(samples, gl.depth_renderbuffer(samples.size))
        self._ground, self._windows = gl.framebuffer(ground), gl.framebuffer(gl.renderbuffer((2 * size, 2 * size)))

        caster, seen = _simplified(mesh, detail.casting_triangles), _simplified(mesh, detail.seen_triangles)
        self._mesh_passes = [
            (self._depths, [self._pass("DEPTHS", caster, lamp) for lamp in range(3)]),
            (self._samples, [self._pass("OBJECT", seen)]),
        ]
        targets = {"PENUMBRAE": self._penumbrae, "GROUND": self._ground, "WINDOW": self._windows}
        self._rectangle_passes = [(target, self._pass(name)) for name, target in targets.items()]
        self._grounds_read = np.empty((_TILES, detail.ground, detail.ground, 3), np.uint8)
        self._windows_read = np.empty((2 * size, 2 * size, 3), np.uint8)
        self._images = np.empty((batch, size, size, 3), np.uint8)

    def render(self, latents: NDArray[Any]) -> NDArray[np.uint8]:
        (instances, windows), done = self._instances_of(latents), 0
        while done < len(latents):
            places = _shelved(windows[done : done + _TILES], self._windows.width)
            self._draw(np.hstack([instances[done : done + len(places)], places], dtype=np.float32))
            for tile, x, y in places:
                image, (left, top, right, bottom) = self._images[done + tile], windows[done + tile]
                cv2.resize(self._grounds_read[tile], (self._size, self._size), image)
                column, row = max(left + 1, 0), max(top + 1, 0)  # A window's rim is only there for the filter.
                part = image[row : bottom - 1, column : right - 1]
                part[...] = self._windows_read[y + row - top :, x + column - left :][: len(part), : part.shape[1]]
            done += len(places)
        return self._images

    def _instances_of(self, latents: NDArray[Any]) -> tuple[NDArray[Any], list[list[int]]]:
        """Each image's attributes but `places`, and its window."""
        (rotations, centres), spots = scene.poses(latents), scene.spot_positions(latents)
        axes = (centres - spots) / np.linalg.norm(centres - spots, axis=1, keepdims=True)

        # Half of each penumbra's width, and of each map's, at the level of the object's centre.
        heights = centres[:, 2:] + scene.SIDE
        lamps = np.stack([scene.SQUARE_POSITION - centres, spots - centres], axis=1)
        blurs = np.hstack([scene.SUN_RADIUS * heights, scene.LAMP_RADIUS * heights / (heights + lamps[..., 2])])
        slants = np.linalg.norm(lamps, axis=2) / np.sqrt(np.maximum(lamps[..., 2] ** 2 - self._radius**2, 4))
        reaches = 1.05 * self._radius * np.hstack([np.ones_like(heights), slants]) + blurs

        viewed = (self._outline @ rotations.mT + (centres - scene.CAMERA)[:, None]) @ scene.TO_CAMERA.T
        pixels = (viewed[..., :2] / viewed[..., 2:] * scene.FOCAL_LENGTH + 0.5) * self._size
        windows = np.hstack([np.floor(pixels.min(axis=1)) - 2, np.ceil(pixels.max(axis=1)) + 2])
        columns = [rotations.mT, centres, scene.colours(latents), spots, axes, reaches, blurs / (2 * reaches), windows]
        return np.hstack([column.reshape(len(latents), -1) for column in columns]), windows.astype(int).tolist()

    def _draw(self, instances: NDArray[np.float32]) -> None:
        self._instances.write(instances)
        self._context.enable_only(moderngl.DEPTH_TEST | moderngl.CULL_FACE)
        for target, meshes in self._mesh_passes:
            target.use()
            target.clear()
            for mesh in meshes:
                mesh.render(instances=len(instances))
        self._context.enable_only(moderngl.NOTHING)
        for target, rectangles in self._rectangle_passes:
            target.use()
            rectangles.render(moderngl.TRIANGLE_STRIP, 4, instances=len(instances))
        self._ground.read_into(self._grounds_read)
        self._windows.read_into(self._windows_read)

    def _pass(self, name: str, mesh: Any = None, lamp: int = 0) -> moderngl.VertexArray:
        constants = {
            name: "",
            "LAMP": lamp,
            "TILES": float(_TILES),
            "SIZE": float(self._size),
            "GROUND_SIZE": float(self._ground.width),
            "WINDOWS_SIZE": float(self._windows.width),
            "RADIUS": self._radius,
            "GROUND_Z": -scene.SIDE,
            "SQUARE_POSITION": f"vec3{scene.SQUARE_POSITION}",
            "CAMERA": f"vec3{scene.CAMERA}",
            "TO_CAMERA": f"mat3{tuple(scene.TO_CAMERA.T.ravel().tolist())}",
            "FOCAL_LENGTH": scene.FOCAL_LENGTH * self._size,
        }
        head = "#version 330\n" + "".join(f"#define {word} {value}\n" for word, value in constants.items())
        gl, source = self._context, Path(__file__).with_name("mesh.glsl").read_text()
        program = gl.program(vertex_shader=f"{head}#define VERTEX\n{source}", fragment_shader=head + source)
        for unit, texture in enumerate(self._textures):
            if program.get(texture, None) is not None:
                program[texture] = unit
        content: list[tuple[Any, ...]] = [(self._instances, *_LAYOUT)]
        if mesh is None:
            return gl.vertex_array(program, content, skip_errors=True)  # A pass uses only some attributes.
        vertices = gl.buffer(np.hstack([mesh.vertices, mesh.vertex_normals], dtype=np.float32))
        indices = gl.buffer(np.ascontiguousarray(mesh.faces, np.int32))
        return gl.vertex_array(
            program, [*content, (vertices, "3f 3f", "position", "normal")], indices, skip_errors=True
        )


def _simplified(mesh: Any, triangles: int) -> Any:
    if len(mesh.faces) <= triangles:
        return mesh
    return trimesh.Trimesh(*fast_simplification.simplify(mesh.vertices, mesh.faces, target_count=triangles))


def _shelved(windows: list[list[int]], side: int) -> list[tuple[int, int, int]]:
    """The number, left and top of as many windows as fit into a square, in rows."""
    places, x, y, next_y = [], 0, 0, 0
    for number, (left, top, right, bottom) in enumerate(windows):
        if x + right - left > side:
            x, y = 0, next_y
        if y + bottom - top > side:
            break
        places.append((number, x, y))
        x, next_y = x + right - left, max(next_y, y + bottom - top)
    return places
