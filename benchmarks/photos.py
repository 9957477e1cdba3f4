"""A section on large collections of pictures."""

import itertools
import json
import subprocess
import sys
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image
from sections import ENDLESS, Contender, Line, Session

import worldgen as wg

_LOAD = """
import json, resource, sys, time
import worldgen as wg
start = time.perf_counter()
wg.load(json.loads(sys.argv[1])).split("train").samples(1024)[:]
print(time.perf_counter() - start, resource.getrusage(0).ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3))
"""


def _scene(path: Path) -> dict[str, Any]:
    return {
        "worldgen": 1,
        "assets": {"files": str(path)},
        "factors": {"kind": {"labels": {"of": "files"}}, "file": {"picks": "files", "class": "kind"}},
        "holdout": 0.2,
        "render": {"renderer": "canvas", "inputs": {"background": "file"}},
    }


def _write(root: Path, pictures: Any, ending: str) -> Path:
    for label in range(10):
        (root / str(label)).mkdir(parents=True)
    for number, pixels in enumerate(pictures):
        Image.fromarray(pixels).save(root / str(number % 10) / f"{number}.{ending}", quality=90)
    return root


def written(folder: Path, digits: int, photos: int) -> dict[str, Path]:
    """Collections of noise, whose files are as large as MNIST's and as those of photos: 0.3 and 100 kB."""
    random = np.random.default_rng(0)
    small = random.integers(256, size=(digits, 28, 28), dtype=np.uint8) * (random.random((28, 28)) < 0.15)
    np.savez_compressed(folder / "digits.npz", images=small, labels=np.arange(digits) % 10)
    large = np.array(Image.fromarray(random.integers(256, size=(300, 300, 3), dtype=np.uint8)).resize((700, 700)))
    crops = (large[number // 200 :, number % 200 :][:375, :500] for number in range(photos))
    return {
        f"{digits:,} digits in an .npz": folder / "digits.npz",
        f"{digits:,} digits as PNGs": _write(folder / "digits", small, "png"),
        f"{photos:,} photos of 500x375": _write(folder / "photos", crops, "jpg"),
    }


def collections(session: Session) -> list[Line]:
    """Loading a collection and drawing a first batch, in a new process; then rows, against Pillow reading the files"""
    lines, paths = [], written(session.folder, *((100, 30) if session.quick else (60_000, 12_000)))
    for name, path in paths.items():
        command = [sys.executable, "-c", _LOAD, json.dumps(_scene(path))]
        seconds, megabytes = map(float, subprocess.run(command, check=True, capture_output=True).stdout.split())
        lines += [Line(f"time, {name}", seconds, "s", target=60), Line(f"memory, {name}", megabytes, "MB", target=2000)]
    contenders = []
    for name, path in list(paths.items())[1:]:

        def read(files: Any = itertools.cycle(path.glob("*/*"))) -> object:  # noqa: B008
            with Image.open(next(files)) as picture:
                return np.array(picture.convert("RGB").resize((64, 64), Image.Resampling.BILINEAR))

        own = session.live(wg.load(_scene(path), threads=1).samples(ENDLESS), 64)
        contenders += [Contender(f"Pillow, {name}", session.timed(read, 1)), Contender(name, own, f"Pillow, {name}")]
    return lines + session.race(contenders)
