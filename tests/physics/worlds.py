"""Arrays for the solver, from a few words."""

from typing import NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation

from worldgen.physics import BODY, SPACE, Part, Shapes, advance, overlaps

BOX = np.array([(x, y, z) for x in (-0.5, 0.5) for y in (-0.5, 0.5) for z in (-0.5, 0.5)])
ROCK = np.random.default_rng(0).normal(size=(40, 3))
ROCK *= 0.5 / np.linalg.norm(ROCK, axis=1, keepdims=True)
HAMMER = [Part("cube", (0.3, 0.6, 0.3), (0.35, 0, 0)), Part("cylinder", (0.2, 0.2, 0.7), (-0.15, 0, 0), (0.5,) * 4)]
CUBE, CYLINDER, SPHERE, MESH_CUBE, MESH, GROUP = range(6)
SOLIDS = [[Part("cube")], [Part("cylinder")], [Part("sphere")], [Part(BOX)], [Part(ROCK)]]
SHAPES = Shapes([*SOLIDS, HAMMER])
FLAT_SHAPES = Shapes([*SOLIDS, [HAMMER[0], Part("cube", (0.7, 0.2, 0.2), (-0.15, 0, 0))]], flat=True)


class World(NamedTuple):
    shapes: Shapes
    state: np.ndarray
    bodies: np.ndarray
    space: np.ndarray

    def column(self, name):
        return self.bodies[..., list(BODY).index(name)]

    def run(self, frames, seconds=1 / 12, steps=20):
        """States as (frames + 1, rows, bodies, numbers), and each frame's touches."""
        states, touches = [self.state], []
        for _ in range(frames):
            state, touched = advance(self.shapes, states[-1], self.bodies, self.space, seconds, steps)
            states.append(state)
            touches.append(touched)
        return np.array(states), np.array(touches)

    def overlaps(self, state=None):
        return overlaps(self.shapes, self.state if state is None else state, self.bodies, self.space)


def table(defaults, shape, /, **given):
    if "scale" in given:
        given = dict.fromkeys(("scale_x", "scale_y", "scale_z"), given.pop("scale")) | given
    assert given.keys() <= defaults.keys()
    return np.stack([np.broadcast_to(value, shape) for value in (defaults | given).values()], axis=-1).astype(float)


def body(at=(0, 0, 0.5), turn=(1, 0, 0, 0), velocity=(0, 0, 0), spin=(0, 0, 0), **properties):
    return np.concatenate([at, turn, velocity, spin], dtype=float), table(BODY, (), **properties)


def flat_body(at=(0, 0), angle=0, velocity=(0, 0), spin=0, **properties):
    return np.array([*at, angle, *velocity, spin], float), table(BODY, (), **properties)


def world(*bodies, shapes=None, **space):
    """One row."""
    state, properties = (np.array(own)[None] for own in zip(*bodies, strict=True))
    shapes = shapes or (FLAT_SHAPES if state.shape[-1] == 6 else SHAPES)
    return World(shapes, state, properties, table(SPACE, (1,), **{"gravity_z": -10} | space))


def turn(axis, degrees):
    return Rotation.from_euler(axis, degrees, degrees=True).as_quat()[[3, 0, 1, 2]]


def matrices(states):
    return Rotation.from_quat(states[..., [4, 5, 6, 3]].reshape(-1, 4)).as_matrix().reshape(*states.shape[:-1], 3, 3)


def crowd(seed, rows, count=8, kinds=6, flat=False, space=None, **properties):
    """Bodies of all kinds, thrown at each other between walls. Those that would start in another are absent."""
    random, shape = np.random.default_rng(seed), (rows, count)
    place = random.uniform((-3, -3, 1.3), (3, 3, 4), (*shape, 3))
    velocity = (random.uniform(-4, 4, (*shape, 3)) - place) * (1, 1, 0)
    spin, quaternion = random.normal(0, 2, (*shape, 3)), random.normal(size=(*shape, 4))
    quaternion /= np.linalg.norm(quaternion, axis=-1, keepdims=True)
    numbers = [place, quaternion, velocity, spin]
    if flat:
        numbers = [place[..., :2], 3 * quaternion[..., :1], velocity[..., :2], spin[..., :1]]
    drawn = {"shape": random.integers(kinds, size=shape), "scale": random.uniform(0.7, 1.4, shape)}
    drawn |= {name: random.uniform(0, 1, shape) for name in ("friction", "restitution")}
    walls = {"walls_x_min": -4.5, "walls_x_max": 4.5, "walls_y_min": -4.5, "walls_y_max": 4.5}
    made = World(
        FLAT_SHAPES if flat else SHAPES,
        np.concatenate(numbers, axis=-1),
        table(BODY, shape, **drawn | {"density": random.uniform(1, 3, shape)} | properties),
        table(SPACE, (rows,), **{"gravity_z": -10} | walls | (space or {})),
    )
    made.column("present")[np.tril(made.overlaps()[:, :, :count]).any(axis=2)] = 0
    return made


def movi_a(episodes):
    shape = episodes["shape"].shape
    state = np.concatenate([episodes[f"{name}0"] for name in ("position", "quaternion", "velocity")], axis=-1)
    given = {name: episodes[name] for name in ("shape", "mass", "friction", "restitution")}
    return World(
        SHAPES,
        np.concatenate([state, np.zeros((*shape, 3))], axis=-1),
        table(BODY, shape, present=episodes["shape"] >= 0, scale=episodes["size"], **given),
        table(SPACE, shape[:1], gravity_z=-10, floor_friction=0.3, floor_restitution=0.5),
    )


def pusht(starts, actions):
    """The agent's x and y and the block's x, y and angle, after each action."""
    tee = [Part("cube", (120, 30, 1), (0, 15, 0)), Part("cube", (30, 90, 1), (0, 75, 0))]
    shapes = Shapes([[Part("cylinder", (30, 30, 1))], tee], flat=True)
    agent = flat_body(driven=1, stiffness=100, drag=20, friction=0)
    block = flat_body(shape=1, mass=1, inertia=3000, centre_x=0, centre_y=45, damping=1e9, spin_damping=1e9, friction=0)
    one = world(agent, block, shapes=shapes, soft=1, walls_x_min=7, walls_y_min=7, walls_x_max=504, walls_y_max=504)
    made = World(shapes, *(own.repeat(len(starts), axis=0) for own in one[1:]))
    made.state[:, 0, :2], made.state[:, 1, :3] = starts[:, :2], starts[:, 2:5]
    states = []
    for targets in actions.transpose(1, 2, 0):
        made.column("target_x")[:, 0], made.column("target_y")[:, 0] = targets
        made = made._replace(state=made.run(1, 0.1, 10)[0][-1])
        states.append(np.concatenate([made.state[:, 0, :2], made.state[:, 1, :3]], axis=1))
    return np.stack(states, axis=1)
