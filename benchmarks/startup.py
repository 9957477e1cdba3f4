"""The section on how long a fresh process takes."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from sections import Line, Session

_LAUNCHER = str(Path(__file__).parent.parent / "cli.py")
_FIRST_IMAGE = ["-c", "import worldgen; worldgen.load('shapes3d').samples(1)[0]"]
# With the most seconds that are wanted.
_COMMANDS: dict[str, tuple[list[str], float | None]] = {
    "python, doing nothing": (["-c", ""], None),
    "worldgen --help": ([_LAUNCHER, "--help"], 0.3),
    "import worldgen": (["-c", "import worldgen"], None),
    "first image, kernels cached": (_FIRST_IMAGE, None),
}


def startup(session: Session) -> list[Line]:
    """Start-up, of a whole process"""
    rounds = [[_seconds(arguments) for arguments, _ in _COMMANDS.values()] for _ in range(1 if session.quick else 5)]
    lines = [
        Line(name, min(times), "s", None, target)
        for (name, (_, target)), times in zip(_COMMANDS.items(), zip(*rounds, strict=True), strict=True)
    ]
    if not session.quick:
        compiling = _seconds(_FIRST_IMAGE, NUMBA_CACHE_DIR=tempfile.mkdtemp(dir=session.folder))
        lines.append(Line("first image, compiling", compiling, "s", None, 15.0))
    return lines


def _seconds(arguments: list[str], **environment: str) -> float:
    start = time.perf_counter()
    subprocess.run([sys.executable, *arguments], env=os.environ | environment, capture_output=True, check=True)
    return time.perf_counter() - start
