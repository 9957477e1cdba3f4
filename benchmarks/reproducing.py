"""What the reproductions share: each of their runs is made with every seed, two at a time, and tabulated."""

import argparse
import multiprocessing
import os
import statistics
import sys
import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

from timing import machine

import worldgen as wg
from worldgen import training

Scores: TypeAlias = Mapping[str, Mapping[str, Any]]  # By line of the table, and then by column.

QUICK_STEPS = 3
ENDLESS = 10**12  # Rows, so that none is seen twice.


class Trial(NamedTuple):
    seed: int
    device: str
    quick: bool
    folder: Path

    def train(self, data: wg.World | wg.Dataset, *, steps: int, **settings: Any) -> Path:
        steps = QUICK_STEPS if self.quick else steps
        training.train(data, self.folder, steps=steps, seed=self.seed, device=self.device, **settings)
        return self.folder

    def test_rows(self, world: wg.World, rows: int) -> Mapping[str, Any]:
        """From a seed that no run trains on."""
        batch: Mapping[str, Any] = world.samples(rows // 10 if self.quick else rows, seed=2**32 + self.seed)[:]
        return batch


def _attempt(run: Callable[[Trial], Scores], seed: int, device: str, quick: bool) -> Scores:
    started = time.monotonic()
    with tempfile.TemporaryDirectory() as folder:
        scores = run(Trial(seed, device, quick, Path(folder)))
    report = "".join(
        f"seed {seed}, {time.monotonic() - started:.0f} s, {line}: {' '.join(f'{v:z.3f}' for v in cells.values())}\n"
        for line, cells in scores.items()
    )
    os.write(2, report.encode())  # One write, since both processes share the stream.
    return scores


def table(results: Sequence[Scores]) -> str:
    """Means over the seeds, with the sample standard deviation if there are several."""
    lines: dict[str, dict[str, list[float]]] = {}
    for scores in results:
        for line, cells in scores.items():
            for column, value in cells.items():
                lines.setdefault(line, {}).setdefault(column, []).append(value)
    columns = list(dict.fromkeys(column for cells in lines.values() for column in cells))
    rows = [[line, *(_cell(cells.get(column, [])) for column in columns)] for line, cells in lines.items()]
    return "\n".join(f"| {' | '.join(row)} |" for row in [["", *columns], ["---"] * (1 + len(columns)), *rows])


def _cell(values: Sequence[float]) -> str:
    spread = f" ± {statistics.stdev(values):.2f}" if len(values) > 1 else ""
    return f"{statistics.fmean(values):z.2f}{spread}" if values else ""


def main(description: str | None, runs: Sequence[Callable[[Trial], Scores]]) -> None:
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2])
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--quick", action="store_true", help="a few steps and rows in one process, to check the script")
    options, started = parser.parse_args(), time.monotonic()
    os.environ.update(dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1"))
    jobs = [(run, seed, options.device, options.quick) for run in runs for seed in options.seeds]
    with ProcessPoolExecutor(2, multiprocessing.get_context("spawn")) as pool:
        try:
            results = list((map if options.quick else pool.map)(_attempt, *zip(*jobs, strict=True)))
        except wg.WorldgenError as error:
            sys.exit(str(error))
    print(table(results))
    seeds, minutes = ", ".join(map(str, options.seeds)), (time.monotonic() - started) / 60
    print(f"\nSeeds {seeds} on {options.device}: {minutes:.1f} minutes on {machine()}")
