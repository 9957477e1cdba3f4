"""MOVi-A's physics in MuJoCo and in PyBullet, from given first frames. Each gives every frame's poses."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

FRAMES, STEPS, STEP_SECONDS, GRAVITY = 24, 20, 1 / 240, 10.0
FLOOR_FRICTION, FLOOR_RESTITUTION = 0.3, 0.5


class Thrown(NamedTuple):
    shape: str
    side: float
    mass: float
    friction: float
    restitution: float
    position: list[float]
    quaternion: list[float]  # w, x, y, z.
    velocity: list[float]


# It gives (frames - 1, bodies, 7) for each video.
Simulation: TypeAlias = Callable[[], list[NDArray[np.float64]]]


def with_mujoco(videos: Sequence[Sequence[Thrown]]) -> Simulation:
    """The models are compiled beforehand, and that is not timed. MuJoCo has no restitution."""
    import mujoco

    def model_of(bodies: Sequence[Thrown]) -> Any:
        text = f'<geom type="plane" size="0 0 1" friction="{FLOOR_FRICTION * 0.4}"/>'
        for own in bodies:
            kind, sizes = {"cube": ("box", 3), "cylinder": ("cylinder", 2), "sphere": ("sphere", 1)}[own.shape]
            size, friction = f"{own.side / 2} " * sizes, own.friction * FLOOR_FRICTION
            text += (
                f'<body><freejoint/><geom type="{kind}" size="{size}" mass="{own.mass}" friction="{friction}"/></body>'
            )
        option = f'<option timestep="{STEP_SECONDS}" gravity="0 0 {-GRAVITY}"/>'
        return mujoco.MjModel.from_xml_string(f"<mujoco>{option}<worldbody>{text}</worldbody></mujoco>")

    ready = [(bodies, model, mujoco.MjData(model)) for bodies in videos for model in [model_of(bodies)]]

    def video(bodies: Sequence[Thrown], model: Any, data: Any) -> NDArray[np.float64]:
        mujoco.mj_resetData(model, data)
        data.qpos = [number for own in bodies for number in (*own.position, *own.quaternion)]
        data.qvel = [number for own in bodies for number in (*own.velocity, 0, 0, 0)]
        poses = np.empty((FRAMES - 1, len(bodies), 7))
        for frame in poses:
            mujoco.mj_step(model, data, STEPS)
            frame[...] = data.qpos.reshape(-1, 7)
        return poses

    return lambda: [video(*own) for own in ready]


def with_pybullet(videos: Sequence[Sequence[Thrown]]) -> Simulation:
    """Bodies have maximal coordinates, and a frame is one call, since each of those is faster."""
    import pybullet as bullet

    bullet.connect(bullet.DIRECT)
    bullet.setGravity(0, 0, -GRAVITY)
    bullet.setPhysicsEngineParameter(fixedTimeStep=STEPS * STEP_SECONDS, numSubSteps=STEPS)
    floor = bullet.createMultiBody(0, bullet.createCollisionShape(bullet.GEOM_PLANE), useMaximalCoordinates=True)
    bullet.changeDynamics(floor, -1, lateralFriction=FLOOR_FRICTION, restitution=FLOOR_RESTITUTION)
    kinds = {"cube": bullet.GEOM_BOX, "cylinder": bullet.GEOM_CYLINDER, "sphere": bullet.GEOM_SPHERE}
    shapes = {
        (shape, side): bullet.createCollisionShape(kinds[shape], side / 2, [side / 2] * 3, side)
        for shape, side in {own[:2] for bodies in videos for own in bodies}
    }

    def added(own: Thrown) -> int:
        turn = [*own.quaternion[1:], own.quaternion[0]]
        body: int = bullet.createMultiBody(
            own.mass, shapes[own[:2]], -1, own.position, turn, useMaximalCoordinates=True
        )
        surface = {"lateralFriction": own.friction, "restitution": own.restitution}
        bullet.changeDynamics(body, -1, linearDamping=0, angularDamping=0, **surface)
        bullet.resetBaseVelocity(body, own.velocity)
        return body

    def video(bodies: Sequence[Thrown]) -> NDArray[np.float64]:
        numbers, poses = list(map(added, bodies)), []
        for _ in range(FRAMES - 1):
            bullet.stepSimulation()
            poses.append([(*at, turn[3], *turn[:3]) for at, turn in map(bullet.getBasePositionAndOrientation, numbers)])
        for number in numbers:
            bullet.removeBody(number)
        return np.array(poses)

    return lambda: list(map(video, videos))
