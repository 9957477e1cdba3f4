"""Call a Python mechanism, and check what comes back."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

from ..errors import SpecError, listing, quoted
from ..portable import Floats
from ..spec.mechanisms import Call
from ..spec.scene import Scene
from ..tensors import untensored

_CHECKED_ROWS = 16


def call_error(name: str, call: Call, problem: str) -> SpecError:
    return SpecError(f"the mechanism {quoted(call.given.name)} of {name} {problem}", call.location)


def called(
    scene: Scene, name: str, call: Call, columns: Mapping[str, Floats], u: Floats, rows: NDArray[np.int64]
) -> Floats:
    """The function gets copies, which it may change. `rows` only name the row in an error.

    At first it is asked twice for some rows, which shows up a function that is not one of its row alone.
    """
    if not len(rows):
        return np.empty(0)
    if call.rows_checked >= _CHECKED_ROWS:
        return _results(scene, name, call, columns, u, rows)
    some = slice(len(rows) // 2, len(rows) // 2 + _CHECKED_ROWS)
    try:
        alone = _results(scene, name, call, {p: columns[p][some] for p in call.parents}, u[some].copy(), rows[some])
    finally:  # An error is to be that of the whole batch.
        values = _results(scene, name, call, columns, u, rows)
    if not np.allclose(alone, values[some], rtol=1e-5, atol=1e-5 + 1e-3 * values.std()):  # BLAS rounds by size.
        raise call_error(
            name,
            call,
            "gave a row two different values. It may depend only on that row's u and parents, so not on a random"
            " generator, nor on the other rows of a batch",
        )
    call.rows_checked += len(alone)
    return values


def _results(
    scene: Scene, name: str, call: Call, columns: Mapping[str, Floats], u: Floats, rows: NDArray[np.int64]
) -> Floats:
    parents = [columns[p].astype(np.int64 if scene.domain_of(p).labels else np.float64) for p in call.parents]
    try:
        result = np.asarray(untensored(call.given.function(u, *parents)))
    except Exception as error:
        raise call_error(name, call, f"raised {type(error).__name__}: {error}") from error
    if result.shape != u.shape:
        raise call_error(name, call, f"must return a value for each row, in the shape {u.shape}, not {result.shape}")

    domain, values = scene.variables[name].domain, result
    if domain.labels and result.dtype.kind in "UOT":
        values = np.array([domain.find(str(label)) for label in result.tolist()], np.float64)  # None becomes NaN.
    if values.dtype.kind not in "biuf":
        raise call_error(name, call, f"must return numbers, not {result.dtype}")
    values = values.astype(np.float64)
    if not (valid := np.isin(values, domain.values) if domain.labels else np.isfinite(values)).all():
        first = int(valid.argmin())
        wanted = f"a label or its position ({listing(domain.labels)})" if domain.labels else "a finite number"
        where = "".join(f", {parent} = {columns[parent][first]:g}" for parent in call.parents)
        shown = result[first : first + 1].tolist()[0]
        raise call_error(name, call, f"gave {quoted(shown)}, which is not {wanted}, in row {rows[first]}{where}")
    domain.warn_of_positions(name, result)
    return values
