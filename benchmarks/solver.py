"""The section on the rigid-body solver."""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import NDArray
from peers import throws
from peers.throws import FRAMES, Simulation, Thrown
from sections import ENDLESS, Contender, Line, Session

import worldgen as wg
from worldgen.physics import BODY, SPACE, Part, Shapes, advance

_VIDEOS = 32
_SOLIDS = ("cube", "cylinder", "sphere")
_MOST_DIFFERENCE = 0.2  # Of a peer's mean path from worldgen's. Any more, and it would not be the same physics.


def physics(session: Session) -> list[Line]:
    """Physics: movi-a's videos of 24 frames, without pictures unless a line says so"""
    world = wg.load("movi-a", threads=1)
    videos = _first_frames(world)
    ours = _with_solver(videos)
    contenders = [
        Contender("MuJoCo", _peer(session, throws.with_mujoco, videos, ours)),
        Contender("PyBullet", _peer(session, throws.with_pybullet, videos, ours)),
        Contender("the solver", session.timed(ours, _VIDEOS)),
        Contender("movi-a's factors", _read(session, world.sequences(ENDLESS, frames=FRAMES).select("factors"), 64)),
        Contender("movi-a with pictures", _read(session, world.sequences(ENDLESS, frames=FRAMES), 8)),
    ]
    lines = [line._replace(unit="videos/s") for line in session.race(contenders)]
    mujoco, pybullet, solver, factors, whole = lines
    faster = max(mujoco, pybullet, key=lambda line: 0.0 if isinstance(line.value, str) else line.value).name
    drawing = 1 / max(1 / float(whole.value) - 1 / float(factors.value), 1e-9)
    return [
        mujoco,
        pybullet,
        *(line._replace(against=faster, target=2.0) for line in (solver, factors)),
        whole,
        Line("drawing alone, by subtraction", drawing, "videos/s"),
        factors._replace(name="movi-a's factors, again", against="drawing alone, by subtraction", target=10.0),
    ]


def _read(session: Session, data: wg.Dataset, batch: int) -> Callable[[], float]:
    """The same rows each time, since videos differ in cost."""
    batch = 1 if session.quick else batch
    return session.timed(lambda: data[:batch], batch)


def _first_frames(world: wg.World) -> list[list[Thrown]]:
    def thrown(row: dict[str, float], name: str) -> Thrown:
        def of(*fields: str) -> list[float]:
            return [row[f"{name}_{field}"] for field in fields]

        shape, size = (str(world.levels[f"{name}_{key}"][int(*of(key))]) for key in ("shape", "size"))
        side, (density, *surface) = 0.7 if size == "small" else 1.4, of("density", "friction", "restitution")
        mass = density * side**3 * {"cube": 1, "cylinder": np.pi / 4, "sphere": np.pi / 6}[shape]
        quaternion, velocity = (f"quaternion_{axis}" for axis in "wxyz"), (f"velocity_{axis}" for axis in "xyz")
        return Thrown(shape, side, mass, surface[0], surface[1], of(*"xyz"), of(*quaternion), of(*velocity))

    (factors,) = world.samples(_VIDEOS).select("factors")[:]
    rows = [dict(zip(world.factors, own, strict=True)) for own in factors.tolist()]
    return [[thrown(row, f"object{number + 1}") for number in range(int(row["count"]))] for row in rows]


def _with_solver(videos: Sequence[Sequence[Thrown]]) -> Simulation:
    shapes, most = Shapes([[Part(solid)] for solid in _SOLIDS]), max(map(len, videos))
    start, bodies = np.zeros((len(videos), most, 13)), np.zeros((len(videos), most, len(BODY)))
    for row, video in enumerate(videos):
        for number, own in enumerate(video):
            start[row, number, :10] = *own.position, *own.quaternion, *own.velocity
            given = {"mass": own.mass, "friction": own.friction, "restitution": own.restitution}
            given |= {"shape": _SOLIDS.index(own.shape)} | {f"scale_{axis}": own.side for axis in "xyz"}
            bodies[row, number] = list((BODY | given).values())
    floor = {"floor_friction": throws.FLOOR_FRICTION, "floor_restitution": throws.FLOOR_RESTITUTION}
    space = np.array([list((SPACE | floor | {"gravity_z": -throws.GRAVITY}).values())] * len(videos))

    def simulate() -> list[NDArray[np.float64]]:
        states = [start]
        for _ in range(FRAMES - 1):
            states.append(
                advance(shapes, states[-1], bodies, space, throws.STEPS * throws.STEP_SECONDS, throws.STEPS)[0]
            )
        poses = np.array(states[1:])[..., :7]
        return [poses[:, row, : len(video)] for row, video in enumerate(videos)]

    return simulate


def _peer(
    session: Session,
    prepare: Callable[[Sequence[Sequence[Thrown]]], Simulation],
    videos: Sequence[Sequence[Thrown]],
    ours: Simulation,
) -> Callable[[], float] | str:
    try:
        theirs = prepare(videos)
    except ImportError as error:
        return f"{type(error).__name__}: {error}"
    if abs((ratio := _mean_path(theirs) / _mean_path(ours)) - 1) > _MOST_DIFFERENCE:
        raise RuntimeError(f"the bodies of {prepare.__name__} go {ratio:.2f} times as far as worldgen's")
    return session.timed(theirs, len(videos))


def _mean_path(simulation: Simulation) -> float:
    places = np.concatenate(simulation(), axis=1)[..., :3]
    return float(np.linalg.norm(np.diff(places, axis=0), axis=2).sum(axis=0).mean())
