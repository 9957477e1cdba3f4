"""The section on the ground truth of video."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from sections import ENDLESS, Contender, Line, Session

import worldgen as wg

_ARM = Path(__file__).parents[1] / "examples" / "arm.yaml"
_FRAMES = 24


def flow(session: Session) -> list[Line]:
    """Videos with flow, against the same videos without any layer"""

    def films(scene: Any, size: int, layers: list[str]) -> Callable[[], float]:
        data = wg.load(scene, size=size, layers=layers, threads=1).sequences(ENDLESS, frames=_FRAMES)
        count = 1 if session.quick else 2**17 // size**2
        return session.timed(lambda: data[:count], count * _FRAMES)  # Always the same, since videos differ in cost.

    panning = wg.load(_ARM).spec
    panning["render"]["inputs"]["camera_x"] = "2 + shoulder / 50"
    cases = {
        "the arm": (_ARM, 128),
        "the arm under a moving camera": (panning, 128),
        "the same at 256x256": (panning, 256),
        "movi-a": ("movi-a", 128),
        "causal3dident-temporal": ("causal3dident-temporal", 64),
        "pong": ("pong", 32),
    }
    contenders = []
    for name, (scene, size) in cases.items():
        contenders += [
            Contender(name, films(scene, size, [])),
            Contender(f"{name}, with flow", films(scene, size, ["flow"]), name, 1 / 1.2),
        ]
    return session.race(contenders)
