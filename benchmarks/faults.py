"""Kill real writers and flip bits at seeded random points, and count how often anything wrong gets through.

python benchmarks/faults.py [--kills 100] [--flips 100] [--seed 0]        exits with 1 if any trial fails
"""

import argparse
import contextlib
import io
import multiprocessing
import shutil
import tempfile
import time
from collections import Counter
from collections.abc import Callable
from pathlib import Path

import numpy as np

import worldgen as wg
from worldgen.commands.main import main as command

SCENE, SIZE, ROWS = "shapes3d-confounded", 16, 6000  # Every batch key, in six shards.


def contents(folder: Path) -> dict[Path, bytes | None]:
    return {path.relative_to(folder): path.read_bytes() if path.is_file() else None for path in folder.rglob("*")}


def rows_in(path: Path) -> bytes | None:
    try:
        return b"".join(values.tobytes() for values in wg.open_dataset(path)[:].values())
    except wg.WorldgenError:
        return None


def status(*arguments: object) -> int:
    with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(io.StringIO()):
        return command([str(argument) for argument in arguments])


def render(path: Path, flag: str, seed: int = 0) -> int:
    return status("render", SCENE, path, "-n", ROWS, "--size", SIZE, "--threads", 2, "--seed", seed, flag)


def shards_done(folder: Path) -> set[tuple[int, int]]:
    """Each record's identity, which a rename keeps and writing it again does not."""
    return {(stat.st_ino, stat.st_mtime_ns) for stat in map(Path.stat, folder.glob("index/done/*.json"))}


class Trials:
    """Each trial says what happened. An outcome that starts with WRONG is a failure."""

    def __init__(self, folder: Path, seed: int) -> None:
        self.random = np.random.default_rng(seed)
        self.clean, self.other, self.path = (folder / name / "a.zarr" for name in ("clean", "other", "trial"))
        render(self.other, "--resume", seed=1)
        start = time.perf_counter()
        render(self.clean, "--resume")
        self.seconds = time.perf_counter() - start
        self.files, self.rows, self.other_rows = contents(self.clean.parent), rows_in(self.clean), rows_in(self.other)

    def kill(self) -> str:
        """Half of the writers are overwriting another store. A writer that ends first is tried again."""
        overwrite, new = self.random.random() < 0.5, Path(f"{self.path}.replacing/new")
        while True:
            shutil.rmtree(self.path.parent, ignore_errors=True)
            if overwrite:
                shutil.copytree(self.other, self.path)
            writer = multiprocessing.get_context("fork").Process(target=render, args=(self.path, "--overwrite"))
            writer.start()
            while writer.is_alive() and not (new / "zarr.json" if overwrite else self.path).exists():
                time.sleep(0.0002)
            time.sleep(self.random.uniform(0, 1.5 * self.seconds))
            writer.kill()
            writer.join()
            if writer.exitcode:
                break
        found = rows_in(self.path)
        if found not in (None, self.rows, self.other_rows if overwrite else None):
            return "WRONG: other rows were read"
        done = shards_done(new if (new / "zarr.json").exists() else self.path)
        if render(self.path, "--resume") or contents(self.path.parent) != self.files:
            return "WRONG: the resumed store differs from a clean one"
        if not done <= shards_done(self.path):
            return "WRONG: a finished shard was written again"
        return (
            f"resumed to the same bytes, from {'all' if len(done) == 6 else 'some' if done else 'none'} of its shards"
        )

    def flip(self) -> str:
        """In any array's shard or any record, each file as likely as the next."""
        shutil.rmtree(self.path.parent, ignore_errors=True)
        shutil.copytree(self.clean, self.path)
        files = sorted(path for path in self.path.rglob("*") if path.is_file() and path.name != "zarr.json")
        file = files[self.random.integers(len(files))]
        content = bytearray(file.read_bytes())
        content[self.random.integers(len(content))] ^= 1 << int(self.random.integers(8))
        file.write_bytes(content)
        found = rows_in(self.path)
        if found not in (None, self.rows):
            return "WRONG: other rows were read"
        if status("verify", self.path) != 1:
            return "WRONG: verify passed it"
        if status("verify", self.path, "--repair") or contents(self.path.parent) != self.files:
            return "WRONG: the repaired store differs from a clean one"
        return f"found by verify and repaired; reading {'raised an error' if found is None else 'gave the right rows'}"


def report(title: str, trial: Callable[[], str], count: int) -> bool:
    outcomes = Counter(trial() for _ in range(count))
    print(f"{count} {title}:", *(f"{times:>5} {outcome}" for outcome, times in outcomes.most_common()), sep="\n")
    return any(outcome.startswith("WRONG") for outcome in outcomes)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    for name, default in ("kills", 100), ("flips", 100), ("seed", 0):
        parser.add_argument(f"--{name}", type=int, default=default)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        trials = Trials(Path(folder), options.seed)
        return report("kills", trials.kill, options.kills) | report("bit flips", trials.flip, options.flips)


if __name__ == "__main__":
    raise SystemExit(main())
