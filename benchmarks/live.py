"""Live rendering at 64x64, sampling included: one thread, two threads, and a yardstick.

python benchmarks/live.py [--yardstick SCRIPT]
"""

import argparse
import itertools
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

from timing import best_rates, machine, print_rates, window

import worldgen as wg

ONE_THREAD = "shapes3d, batch 4,096, one thread"
TWO_THREADS = "shapes3d, batch 4,096, two threads"


def live(scene: str, batch: int, threads: int) -> Callable[[], float]:
    data = wg.load(scene, threads=threads).samples(10**12)
    starts = itertools.count(0, batch)

    def read() -> object:
        start = next(starts)
        return data[start : start + batch]

    return lambda: max(window(read, batch) for _ in range(7))


def yardstick(script: Path) -> float:
    run = subprocess.run(
        [sys.executable, "-B", script], cwd=script.parent, stdout=subprocess.PIPE, text=True, check=True
    )
    return float(run.stdout.splitlines()[-1].split()[0])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--yardstick", type=Path, help="a script whose last line starts with its images per second")
    options = parser.parse_args()
    contenders = {
        ONE_THREAD: live("shapes3d", 4096, 1),
        TWO_THREADS: live("shapes3d", 4096, 2),
        "shapes3d, batch 64, one thread": live("shapes3d", 64, 1),
        "shapes3d-confounded, batch 4,096, one thread": live("shapes3d-confounded", 4096, 1),
    }
    if options.yardstick:
        contenders["yardstick"] = lambda: yardstick(options.yardstick.resolve())
    rates = best_rates(contenders, rounds=4)
    print(machine())
    print_rates(rates, "yardstick" if options.yardstick else ONE_THREAD)
    print(f"two threads against one: {rates[TWO_THREADS] / rates[ONE_THREAD]:.2f}x")
    if not options.yardstick:
        print("yardstick: none was given")


if __name__ == "__main__":
    main()
