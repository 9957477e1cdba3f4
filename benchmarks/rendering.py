"""Sections on live rendering. Unless a name says otherwise: shapes3d, 64x64, batch 1,024, one thread."""

import subprocess
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path

import peers
from sections import ENDLESS, Contender, Line, Session
from studio import draws_with_studio
from timing import machine

import worldgen as wg
from worldgen.spec.sources import bundled_names

# Against the moderngl peer, which always draws one solid in a room.
_CLASSIC_TARGET = 9.0 if "no AVX-512" in machine() else 14.0
_SCENE_TARGETS = {"shapes3d": _CLASSIC_TARGET, "shapes3d-confounded": 3.5, "three-objects": 1.0, "causal3d": 2.0}

_PAIRED: dict[str, Callable[[wg.World], wg.Dataset]] = {
    "match pairs, one factor shared": lambda world: world.match_pairs(ENDLESS, share=["shape"]),
    "match pairs, any two changed": lambda world: world.match_pairs(ENDLESS, change=2),
    "rank pairs": lambda world: world.rank_pairs(ENDLESS, by=["scale"]),
    "counterfactual pairs": lambda world: world.counterfactual_pairs(ENDLESS, do={"shape": "random()"}),
    "transfer triplets": lambda world: world.transfer_triplets(ENDLESS),
    "action pairs": lambda world: world.action_pairs(ENDLESS),
}
_OTHERS: dict[str, Callable[[wg.World], wg.Dataset]] = {
    "action walks of 7 steps": lambda world: world.action_walks(ENDLESS, length=7),
    "sequences of 8 frames": lambda world: world.sequences(ENDLESS, frames=8, intervene=0.1),
    "restricted labels": lambda world: world.restricted_labels(ENDLESS, fraction=0.1),
    "environments": lambda world: world.environments(ENDLESS, do=[{"shape": "cube"}, {"scale": 1.25}]),
}


def batches(session: Session) -> list[Line]:
    """Batch sizes"""
    contenders = []
    for batch in 1, 64, 1024:
        peer = f"moderngl, batch {batch:,}"
        target = _CLASSIC_TARGET if batch == 1024 else None
        contenders.append(Contender(f"worldgen, batch {batch:,}", session.scene("shapes3d", batch), peer, target))
        contenders += [Contender(f"{name}, batch {batch:,}", session.peer(name, batch)) for name in peers.MODULES]
    return session.race(contenders)


def sizes(session: Session) -> list[Line]:
    """Image sizes: time should grow no faster than the pixels"""
    contenders = []
    for size in 64, 128, 256:
        batch = 1024 * 64**2 // size**2  # The same bytes in each.
        growth = ("worldgen, 64x64", (64 / size) ** 2) if size > 64 else ()
        contenders.append(Contender(f"worldgen, {size}x{size}", session.scene("shapes3d", batch, size), *growth))
        for name in peers.MODULES:
            measure = session.peer(name, _within_window(name, batch), size)
            contenders.append(Contender(f"{name}, {size}x{size}", measure, f"worldgen, {size}x{size}"))
    return session.race(contenders)


def threads(session: Session) -> list[Line]:
    """One and two threads, batch 4,096"""
    contenders = []
    for name in "worldgen", *peers.MODULES:
        measure = partial(session.scene, "shapes3d") if name == "worldgen" else partial(session.peer, name)
        batch = _within_window(name, 4096)
        contenders.append(Contender(f"{name}, one thread", measure(batch)))
        target = 1.8 if name == "worldgen" else None
        contenders.append(Contender(f"{name}, two threads", measure(batch, threads=2), f"{name}, one thread", target))
    return session.race(contenders)


def scenes(session: Session) -> list[Line]:
    """Each bundled scene, with its own size and layers; the studio's in batches of 64"""
    contenders = [Contender("moderngl", session.peer("moderngl"))]
    for name in bundled_names():
        live = session.live(wg.load(name, threads=1).samples(ENDLESS), 64 if draws_with_studio(name) else 1024)
        contenders.append(Contender(name, live, "moderngl", _SCENE_TARGETS.get(name)))
    return session.race(contenders)


def geometry(session: Session) -> list[Line]:
    """Geometry that repeats, and geometry that does not"""
    continuous = {
        **{hue: {"range": [0, 1], "period": 1} for hue in ("floor_hue", "wall_hue", "object_hue")},
        "scale": {"range": [0.75, 1.25]},
        "shape": {"labels": ["cube", "cylinder", "sphere", "capsule"]},
        "orientation": {"range": [-30, 30]},
    }
    data = wg.load({"worldgen": 1, "factors": continuous}, threads=1).samples(ENDLESS)
    contenders = [Contender("moderngl", session.peer("moderngl"))]
    for name in "shapes3d", "shapes3d-confounded":
        contenders.append(Contender(name, session.scene(name), "moderngl", _SCENE_TARGETS[name]))
    contenders.append(Contender("shapes3d with ranges for levels", session.live(data, 1024), "moderngl"))
    return session.race(contenders)


def objects(session: Session) -> list[Line]:
    """Objects in the room: time should grow no faster than their number"""
    contenders = []
    for count in 1, 2, 4, 8:
        placed = {
            "object<i>_x": {"range": [-2, 2]},
            "object<i>_z": {"range": [-1, 2]},
            "object<i>_hue": {"range": [0, 1], "period": 1},
            "object<i>_scale": {"range": [0.5, 0.8]},
            "object<i>_shape": {"labels": ["cube", "cylinder", "sphere", "capsule"]},
        }
        world = wg.load({"worldgen": 1, "factors": {f"for i in 1..{count}": placed}}, threads=1)
        name, growth = (f"{count} objects", ("1 object", 1 / count)) if count > 1 else ("1 object", ())
        contenders.append(Contender(name, session.live(world.samples(ENDLESS), 1024), *growth))
    return session.race(contenders)


def recipes(session: Session) -> list[Line]:
    """Recipes, 1,024 rows and 64 rows at a time; each view counts as an image"""
    world = wg.load("shapes3d", threads=1)
    contenders = []
    for name, recipe in ({"samples": lambda world: world.samples(ENDLESS)} | _PAIRED | _OTHERS).items():
        data = recipe(world)
        comparison = (None if name == "samples" else "samples", 0.8 if name in _PAIRED else None)
        contenders.append(Contender(name, session.live(data, 1024), *comparison))
        contenders.append(Contender(f"{name}, batch 64", session.live(data, 64), name, 0.5))
    return session.race(contenders)


def yardsticks(session: Session) -> list[Line]:
    """The peers against the scripts given with --yardstick"""
    contenders = [
        Contender(name, _best_of(7, session.peer(name, _within_window(name, 1024)))) for name in peers.MODULES
    ]
    for script in session.yardsticks:
        peer = next((name for name in peers.MODULES if name.lower() in script.name.lower()), "moderngl")
        contenders.append(Contender(script.name, partial(_rate_of_script, script.resolve()), peer))
    return session.race(contenders, rounds=4) if session.yardsticks else []


def _within_window(name: str, batch: int) -> int:
    """MuJoCo draws one image at a time in any case, and a large batch would take it seconds."""
    return min(batch, 32) if name == "MuJoCo" else batch


def _best_of(windows: int, measure: Callable[[], float] | str) -> Callable[[], float] | str:
    """A script reports the best of several windows, so what it is compared with must too."""
    return measure if isinstance(measure, str) else lambda: max(measure() for _ in range(windows))


def _rate_of_script(script: Path) -> float:
    run = subprocess.run([sys.executable, "-B", script], cwd=script.parent, stdout=subprocess.PIPE, check=True)
    return float(run.stdout.splitlines()[-1].split()[0])
