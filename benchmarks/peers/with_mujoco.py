"""MuJoCo's own OpenGL renderer, with four samples a pixel, through its low-level interface.

Meshes are coarse, the shadow map is small, and the list of things to draw is edited in place and never rebuilt.
"""

import atexit
import math

import mujoco
import numpy as np
from numpy.typing import NDArray

from . import scene

_FLOOR, _WALLS, _SOLID = 0, (1, 2, 3), 5  # In the order of the model.
_KINDS = ("mjGEOM_BOX", "mjGEOM_CYLINDER", "mjGEOM_SPHERE", "mjGEOM_CAPSULE")


def _model(size: int) -> str:
    """MuJoCo's z is up, and its y is the scene's -z."""
    half, height = scene.ROOM_HALF_WIDTH, scene.WALL_HEIGHT
    x, z, y = scene.TO_LIGHT[0], scene.TO_LIGHT[1], -scene.TO_LIGHT[2]
    wall = f'type="plane" size="{half} {height / 2} 1"'
    return f"""
    <mujoco>
      <statistic extent="2" center="0 0 0"/>
      <visual>
        <global offwidth="{size}" offheight="{size}" fovy="{scene.FIELD_OF_VIEW}"/>
        <quality offsamples="4" shadowsize="256" numslices="14" numstacks="8" numquads="1"/>
        <map znear="0.2" zfar="12" shadowclip="1"/>
        <headlight ambient="0.35 0.35 0.35" diffuse="0.35 0.35 0.35" specular="0 0 0"/>
      </visual>
      <asset><material name="sky" emission="0.25" specular="0" rgba="{" ".join(map(str, scene.SKY))} 1"/></asset>
      <worldbody>
        <light directional="true" pos="{4 * x} {4 * y} {4 * z}" dir="{-x} {-y} {-z}" specular="0 0 0"/>
        <geom type="plane" size="{half} {half} 1"/>
        <geom {wall} pos="0 {half} {height / 2}" zaxis="0 -1 0"/>
        <geom {wall} pos="{half} 0 {height / 2}" xyaxes="0 -1 0 0 0 1"/>
        <geom {wall} pos="{-half} 0 {height / 2}" xyaxes="0 1 0 0 0 1"/>
        <geom type="plane" size="20 3 1" pos="0 {half + 0.1} {height + 2.9}" zaxis="0 -1 0" material="sky"/>
        <geom type="sphere" size="1"/>
      </worldbody>
    </mujoco>"""


class Peer:
    def __init__(self, size: int, batch: int) -> None:
        self._model = mujoco.MjModel.from_xml_string(_model(size))
        self._data = mujoco.MjData(self._model)
        mujoco.mj_forward(self._model, self._data)
        self._gl = mujoco.GLContext(size, size)
        self._gl.make_current()
        atexit.register(self._gl.free)  # While its library is still loaded.
        self._context = mujoco.MjrContext(self._model, mujoco.mjtFontScale.mjFONTSCALE_50)
        mujoco.mjr_setBuffer(mujoco.mjtFramebuffer.mjFB_OFFSCREEN, self._context)
        self._viewport = mujoco.MjrRect(0, 0, size, size)

        self._camera = mujoco.MjvCamera()
        self._camera.lookat[:] = 0, 0, scene.CAMERA_HEIGHT
        self._camera.distance, self._camera.elevation = scene.CAMERA_DISTANCE, 0
        self._scene = mujoco.MjvScene(self._model, _SOLID + 1)
        everything = mujoco.mjtCatBit.mjCAT_ALL
        mujoco.mjv_updateScene(self._model, self._data, mujoco.MjvOption(), None, self._camera, everything, self._scene)
        for effect in "mjRND_REFLECTION", "mjRND_SKYBOX", "mjRND_HAZE":
            self._scene.flags[getattr(mujoco.mjtRndFlag, effect)] = False
        self._geoms = list(self._scene.geoms)
        for geom in self._geoms[:_SOLID]:
            geom.category = mujoco.mjtCatBit.mjCAT_DECOR  # So it takes shadows, but is left out of the shadow map.
        self._kinds = [getattr(mujoco.mjtGeom, kind) for kind in _KINDS]
        self._upside_down = np.empty((size, size, 3), np.uint8)
        self._images = np.empty((batch, size, size, 3), np.uint8)

    def render(self, factors: NDArray[np.float32]) -> NDArray[np.uint8]:
        solid = self._geoms[_SOLID]
        rows = zip(self._images, scene.colours(factors[:, :3]), factors[:, 3:].tolist(), strict=True)
        for image, (floor_colour, wall_colour, solid_colour), (scale, shape, orientation) in rows:
            self._geoms[_FLOOR].rgba[:3], solid.rgba[:3] = floor_colour, solid_colour
            for wall in _WALLS:
                self._geoms[wall].rgba[:3] = wall_colour
            radius, half_height = scale * scene.RADII[int(shape)], scale * scene.HALF_HEIGHTS[int(shape)]
            solid.type, solid.pos[2] = self._kinds[int(shape)], half_height
            solid.size[:] = radius, radius, radius if math.isclose(radius, half_height) else half_height - radius
            self._camera.azimuth = 90 + orientation
            mujoco.mjv_updateCamera(self._model, self._data, self._camera, self._scene)
            mujoco.mjv_makeLights(self._model, self._data, self._scene)  # The headlight follows the camera.
            mujoco.mjr_render(self._viewport, self._scene, self._context)
            mujoco.mjr_readPixels(self._upside_down, None, self._viewport, self._context)
            image[:] = self._upside_down[::-1]
        return self._images
