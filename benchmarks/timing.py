"""Time contenders side by side. A shared machine drifts, so short windows take turns and best is compared with best."""

import platform
import time
from collections.abc import Callable, Mapping
from pathlib import Path


def window(work: Callable[[], object], items: int, seconds: float = 0.3) -> float:
    """Items per second, where one call of `work` does `items`.

    The first call is not timed: a virtual machine takes back memory that lay idle during the others' turns.
    """
    work()
    calls, start = 0, time.perf_counter()
    while (elapsed := time.perf_counter() - start) < seconds:
        work()
        calls += 1
    return calls * items / elapsed


def best_rates(contenders: Mapping[str, Callable[[], float]], rounds: int) -> dict[str, float]:
    """Each contender measures one rate when it is called."""
    best = dict.fromkeys(contenders, 0.0)
    for _ in range(rounds):
        for name, measure in contenders.items():
            best[name] = max(best[name], measure())
    return best


def machine() -> str:
    cpuinfo = Path("/proc/cpuinfo")
    text = cpuinfo.read_text() if cpuinfo.exists() else ""
    names = [line.partition(":")[2].strip() for line in text.splitlines() if line.startswith("model name")]
    vectors = "AVX-512" if "avx512f" in text else "no AVX-512"
    return f"{names[0]}, {len(names)} cores, {vectors}" if names else platform.platform()
