"""Sections on Zarr stores. The measurements are those of store.py, at sizes that suit a short run."""

import store
from sections import Contender, Line, Session


def memory(session: Session) -> list[Line]:
    """Whole render commands on every core: memory should not grow with the rows"""
    out = session.folder / "cost.zarr"
    store.render_cost(out, 1)  # Compiles, if need be.
    rows = 500 if session.quick else 48_000
    costs = {f"{count:,} rows": store.render_cost(out, count) for count in (rows, 10 * rows)}
    figures = ("peak memory", "MB", "peak_bytes", 1e6), ("time", "s", "seconds", 1), ("disk", "MB", "disk_bytes", 1e6)
    return [
        Line(f"{what}, {count}", getattr(cost, field) / scale, unit, f"{what}, {rows:,} rows")
        for what, unit, field, scale in figures
        for count, cost in costs.items()
    ]


def writing(session: Session) -> list[Line]:
    """Writing a store, on every core"""
    measures = store.writing(session.folder, 2048 if session.quick else 32_768)
    return session.race(_against(store.COMPRESSOR, measures, {store.WRITE: 0.85}), rounds=5)


def shuffling(session: Session) -> list[Line]:
    """Shuffled batches of 64 from a store in the page cache, one thread"""
    measures = store.reading(session.folder, *((2048, 1000) if session.quick else (96_000, 19_200)))
    return session.race(_against(store.HDF5, measures, {store.STORE: 1.7}))


def _against(baseline: str, measures: store.Contenders, targets: dict[str, float]) -> list[Contender]:
    return [Contender(name, measure, baseline, targets.get(name)) for name, measure in measures.items()]
