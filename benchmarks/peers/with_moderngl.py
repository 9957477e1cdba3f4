"""Ray casting in OpenGL shaders, with many images to an *atlas*: one tall framebuffer with a tile for each.

llvmpipe runs both sides of every branch, so each pass and shape has a program of its own, drawn only where it can show.
"""

import math
from pathlib import Path
from typing import Any

import moderngl
import numpy as np
from numpy.typing import NDArray

from . import scene

NO_SCREEN: dict[str, Any] = {"backend": "egl", "libgl": "libGL.so.1", "libegl": "libEGL.so.1"}
_ATLAS_HEIGHT = 16_384  # The most that llvmpipe allows.
_PASSES = ("FLOOR", "WALLS", "SHADOW", "SOLID")
_LAYOUT = ("3f 3f 3f 1f 1f 1f/i", "floor_colour", "wall_colour", "solid_colour", "scale", "orientation", "tile")
_INSTANCE_BYTES = 12 * 4


class Peer:
    def __init__(self, size: int, batch: int) -> None:
        self._size, self._tiles = size, min(batch, _ATLAS_HEIGHT // size)
        self._context = moderngl.create_context(standalone=True, **NO_SCREEN)
        self._context.blend_func = moderngl.ONE, moderngl.ONE_MINUS_SRC_ALPHA
        self._atlas = self._context.framebuffer(self._context.renderbuffer((size, size * self._tiles)))
        self._atlas.use()
        self._every_tile, *self._tiles_by_shape = (
            self._context.buffer(reserve=self._tiles * _INSTANCE_BYTES, dynamic=True) for _ in range(5)
        )
        self._room = [self._pass(name, 0, self._every_tile) for name in ("FLOOR", "WALLS")]
        self._solids = [
            (self._pass("SHADOW", shape, instances), self._pass("SOLID", shape, instances))
            for shape, instances in enumerate(self._tiles_by_shape)
        ]
        self._images = np.empty((batch, size, size, 3), np.uint8)

    def render(self, factors: NDArray[np.float32]) -> NDArray[np.uint8]:
        for start in range(0, len(factors), self._tiles):
            part = factors[start : start + self._tiles]
            self._draw(part)
            region = (0, 0, self._size, self._size * len(part))
            self._atlas.read_into(self._images[start : start + len(part)], region, components=3)
        return self._images

    def _draw(self, factors: NDArray[np.float32]) -> None:
        colours = scene.colours(factors[:, :3]).reshape(-1, 9)
        instances = np.column_stack([colours, factors[:, 3::2], np.arange(len(factors), dtype=np.float32)])
        self._atlas.clear(*scene.SKY)
        self._context.disable(moderngl.BLEND)
        self._every_tile.write(instances)
        for rectangles in self._room:
            rectangles.render(moderngl.TRIANGLE_STRIP, 4, instances=len(instances))
        self._context.enable(moderngl.BLEND)
        for shape, passes in enumerate(self._solids):
            if len(chosen := instances[factors[:, 4] == shape]):
                self._tiles_by_shape[shape].write(chosen)
                for rectangles in passes:
                    rectangles.render(moderngl.TRIANGLE_STRIP, 4, instances=len(chosen))

    def _pass(self, name: str, shape: int, instances: moderngl.Buffer) -> moderngl.VertexArray:
        constants = {word: number for words in (_PASSES, scene.SHAPES) for number, word in enumerate(words)} | {
            "PASS": name,
            "SHAPE": shape,
            "RADIUS": scene.RADII[shape],
            "HALF_HEIGHT": scene.HALF_HEIGHTS[shape],
            "TILES": float(self._tiles),
            "PIXEL": 2 / self._size,
            "TAN_HALF_VIEW": math.tan(math.radians(scene.FIELD_OF_VIEW / 2)),
            "CAMERA_DISTANCE": scene.CAMERA_DISTANCE,
            "CAMERA_HEIGHT": scene.CAMERA_HEIGHT,
            "ROOM_HALF_WIDTH": scene.ROOM_HALF_WIDTH,
            "WALL_HEIGHT": scene.WALL_HEIGHT,
            "TO_LIGHT": f"vec3{scene.TO_LIGHT}",
            "SKY": f"vec3{scene.SKY}",
        }
        head = "#version 330\n" + "".join(f"#define {word} {value}\n" for word, value in constants.items())
        vertex, fragment = (head + Path(__file__).with_name(f"tile.{stage}").read_text() for stage in ("vert", "frag"))
        program = self._context.program(vertex_shader=vertex, fragment_shader=fragment)
        return self._context.vertex_array(program, [(instances, *_LAYOUT)], skip_errors=True)  # A pass uses only some.
