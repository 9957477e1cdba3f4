"""The section on exports: each format beside the usual way to write it from the same rows."""

import csv
import importlib.util
import shutil
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image
from sections import Contender, Line, Session

import worldgen as wg

_BATCH = 64


def _rows(data: wg.Dataset, layers: list[str]) -> Iterator[tuple[dict[str, Any], dict[str, Any]]]:
    """Each row's layers and factors. The peers write no more, which favours them."""
    for start in range(0, len(data), _BATCH):
        batch = data[start : start + _BATCH]
        for at, factors in enumerate(batch["factors"].tolist()):
            yield {key: batch[key][at] for key in layers}, dict(zip(data.world.factors, factors, strict=True))


def _with_datasets(data: wg.Dataset, layers: list[str], out: Path) -> None:
    """The writer behind `from_generator` and `to_parquet`, without the Arrow file that those put between."""
    import datasets
    from datasets.arrow_writer import ParquetWriter

    kinds = {
        key: datasets.Image() if own.dtype == "uint8" else datasets.Array2D(own.shape, "float32")
        for key, own in next(_rows(data, layers))[0].items()
    }
    features = datasets.Features(kinds | {name: datasets.Value("float64") for name in data.world.factors})
    with ParquetWriter(features=features, path=str(out / "rows.parquet")) as writer:
        for arrays, factors in _rows(data, layers):
            writer.write(features.encode_example(arrays | factors))
        writer.finalize()


def _with_webdataset(data: wg.Dataset, layers: list[str], out: Path) -> None:
    import webdataset

    with webdataset.ShardWriter(str(out / "%05d.tar"), verbose=0) as writer:
        for row, (arrays, factors) in enumerate(_rows(data, layers)):
            files = {f"{key}.png": Image.fromarray(own) for key, own in arrays.items() if own.dtype == "uint8"}
            others = {f"{key}.npy": own for key, own in arrays.items() if own.dtype != "uint8"}
            writer.write({"__key__": f"{row:06}", "json": factors} | files | others)


def _with_pillow(data: wg.Dataset, layers: list[str], out: Path) -> None:
    with (out / "factors.csv").open("w", newline="") as file:
        table = csv.writer(file)
        for row, (arrays, factors) in enumerate(_rows(data, layers)):
            for key, own in arrays.items():
                if own.dtype == "uint8":
                    Image.fromarray(own).save(out / f"{row}.{key}.png")
                else:
                    np.save(out / f"{row}.{key}.npy", own)
            table.writerow(factors.values())


def exports(session: Session) -> list[Line]:
    """Rendering and exporting on one thread, in images per second of CPU time"""
    out, lines, sizes = session.folder / "exported", [], dict[str, float]()

    def timed(name: str, write: Callable[[Path], object], rows: int) -> float:
        out.mkdir()
        start = time.process_time()
        write(out)
        seconds = time.process_time() - start
        sizes[name] = sum(file.stat().st_size for file in out.rglob("*") if file.is_file()) / rows / 1000
        shutil.rmtree(out)
        return rows / seconds

    def save(data: wg.Dataset, ending: str, folder: Path) -> None:
        data.save(folder / f"rows{ending}")

    peers = {".parquet": ("datasets", _with_datasets), ".tar": ("webdataset", _with_webdataset)}
    peers[".pngs"] = "Pillow", _with_pillow
    for scene, extra, rows in (
        ("shapes3d", [], 2048),
        ("three-objects", ["mask", "depth"], 1024),
        ("clevr", ["mask"], 64),
    ):
        if session.quick and scene == "clevr":
            continue
        data = wg.load(scene, layers=extra, threads=1).samples(8 if session.quick else rows)
        for ending, (peer, write) in peers.items():
            ours, theirs = f"{scene}, {ending}", f"{scene}, {peer}"
            peer_measure = partial(timed, theirs, partial(write, data, ["image", *extra]), len(data))
            contenders = [
                Contender(ours, partial(timed, ours, partial(save, data, ending), len(data)), theirs, 2.0),
                Contender(theirs, peer_measure if _is_installed(peer) else f"{peer} is not installed"),
            ]
            lines += session.race(contenders, rounds=3)
            lines += [Line(f"{name}, size", sizes[name], "kB a row") for name in (ours, theirs) if name in sizes]
    return lines


def _is_installed(peer: str) -> bool:
    return peer == "Pillow" or importlib.util.find_spec(peer) is not None
