"""The section on rows that are hard to sample. Each case runs in a process of its own, in this checkout or another."""

import os
import subprocess
import sys
import time
from pathlib import Path

from sections import Line, Session

_CHECKOUT = Path(__file__).resolve().parent.parent
_WANTED = 10.0
_PATIENCE = 15  # The baseline is stopped after so many times our process's time.

_PROGRAM = """
import time, worldgen as wg
{ready}
start = time.process_time()
{timed}
print(time.process_time() - start)
"""
_CHAIN = """
sources = {{f"z{{i}}": {{"range": [-99, 99], "is": f"normal(0.5 * z{{i - 1}}, 1)"}} for i in range(1, {variables})}}
render = {{"renderer": "mixing", "inputs": {{"source1": list(sources)[-1]}}}}
world = wg.load({{"worldgen": 1, "factors": {{"z0": {{"range": [-1, 1]}}}} | sources, "render": render}})
"""


def _cases(quick: bool) -> dict[str, tuple[str, str]]:
    """What is made ready, which loads the kernels, and what is then timed."""
    rows, frames, variables = (64, 4, 5) if quick else (2048, 80, 250)
    return {
        f"shapes3d-to-element, {rows:,} test rows in batches of 64": (
            "data = wg.load('shapes3d-to-element', threads=1).split('test').samples(10**6); data[-64:]",
            f"for row in range(0, {rows}, 64): data[row : row + 64]",
        ),
        f"causal3d-temporal, making sequences of {frames} frames under a condition": (
            "world = wg.load('causal3d-temporal', threads=1); world.samples(1)",
            f"world.given('object1_x > 0').sequences(16, frames={frames}, intervene=0.1)",
        ),
        f"{variables} variables, making an environment for each, and a row of each": (
            _CHAIN.format(variables=variables),
            f"world.environments({variables + 1}, do=[{{name: 'normal(2, 1)'}} for name in world.factors])[:]",
        ),
    }


def sampling(session: Session) -> list[Line]:
    """Rows that are hard to sample, in processor time. A baseline's ratio is how many times longer it takes"""
    lines = []
    for name, (ready, timed) in _cases(session.quick).items():
        program = _PROGRAM.format(ready=ready, timed=timed)
        seconds, whole = min(_run(program, _CHECKOUT) for _ in range(1 if session.quick else 2))
        lines.append(Line(name, seconds, "s"))
        if session.baseline is None:
            lines.append(Line(f"{name}: baseline", "it needs --baseline", "s", name, _WANTED))
            continue
        _run(_PROGRAM.format(ready=ready, timed=""), session.baseline)  # It may have kernels to compile.
        try:
            seconds, title = _run(program, session.baseline, _PATIENCE * whole)[0], "baseline"
        except subprocess.TimeoutExpired as stopped:
            seconds, title = stopped.timeout - whole, "baseline, stopped before its end"
        lines.append(Line(f"{name}: {title}", seconds, "s", name, _WANTED))
    return lines


def _run(program: str, checkout: Path, timeout: float | None = None) -> tuple[float, float]:
    """The seconds that it prints, and those that its process takes."""
    start, environment = time.perf_counter(), os.environ | {"PYTHONPATH": str(checkout.resolve())}
    command = [sys.executable, "-c", program]
    run = subprocess.run(command, cwd=checkout, env=environment, capture_output=True, check=True, timeout=timeout)
    return float(run.stdout), time.perf_counter() - start
