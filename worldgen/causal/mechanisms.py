"""One variable's values, as a pure function of its parents' values and its own noise words."""

from collections.abc import Iterable, Mapping
from functools import lru_cache
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from .. import portable, rng
from ..columns import take
from ..portable import Floats
from ..spec.distributions import DISTRIBUTIONS
from ..spec.domains import Domain
from ..spec.mechanisms import Call, Draw, Formula, Mechanism, Motion, Table, Uniform
from ..spec.operations import Expression, Term
from ..spec.scene import Scene
from .calls import called

Rows: TypeAlias = NDArray[np.int64]


def is_traceable(mechanism: Mechanism) -> bool:
    """Whether a mechanism can be traced. Python functions cannot, nor draws that iterate until each row settles."""
    iterates = isinstance(mechanism, Draw) and DISTRIBUTIONS[mechanism.distribution].iterates
    return not iterates and not isinstance(mechanism, Call)


def value_of(
    scene: Scene, name: str, mechanism: Mechanism, columns: Mapping[str, Floats], words: rng.Words, rows: Rows
) -> Floats:
    values = result_of(scene, name, mechanism, columns, words, rows)
    # Only an expression or a function can leave the domain.
    return scene.variables[name].domain.fit(values) if isinstance(mechanism, Formula | Draw | Call) else values


def result_of(
    scene: Scene, name: str, mechanism: Mechanism, columns: Mapping[str, Floats], words: rng.Words, rows: Rows
) -> Floats:
    """What the mechanism gives, before it is fitted to the domain. `rows` only name the row in an error."""
    domain = scene.variables[name].domain
    match mechanism:
        case Uniform() if domain.labels:
            return _gumbel_max(words, domain.labels)
        case Uniform() if domain.levels:
            return take(domain.values, rng.below(words, len(domain.levels)))
        case Uniform():
            return domain.low + (domain.high - domain.low) * rng.uniform(words)
        case Formula(expression=expression):
            return expression.evaluate(columns, rows)
        case Draw() as draw:
            return _draw(draw, columns, rows, rng.uniform(words))
        case Call() as call:
            return called(scene, name, call, columns, rng.uniform(words), rows)
        case Motion():
            raise AssertionError("a model moves all bodies at once")
        case Table(parents, weights):
            line = np.zeros(len(words), np.int64)
            for parent in parents:
                theirs = scene.domain_of(parent)
                line = line * len(theirs.levels) + theirs.positions(columns[parent])
            return by_weight(domain, words, weights, line)


def clipped_shares(
    scene: Scene, names: Iterable[str], columns: Mapping[str, Floats], words: rng.Words, rows: Rows
) -> dict[str, float]:
    """Each variable's share of rows in which its mechanism's result lay beyond the domain."""
    shares = {}
    for name in names:
        variable = scene.variables[name]
        results = result_of(scene, name, variable.mechanism, columns, words[:, scene.column[name]], rows)
        shares[name] = float(variable.domain.clips(results).mean())
    return shares


def by_weight(domain: Domain, words: rng.Words, weights: Floats, line: NDArray[np.int64]) -> Floats:
    """A level or label for each word, by the weights in its own line of a table."""
    if domain.labels:
        return _gumbel_max(words, domain.labels, (weights, line))
    return take(domain.values, _inverse_cdf(rng.uniform(words), weights, line))


def _draw(draw: Draw, columns: Mapping[str, Floats], rows: Rows, u: Floats) -> Floats:
    distribution = DISTRIBUTIONS[draw.distribution]
    parameters = [parameter.evaluate(columns, rows) for parameter in draw.parameters]
    whole = Expression(Term(draw.distribution, tuple(parameter.term for parameter in draw.parameters)), draw.location)
    problem = f"{draw.distribution} needs {distribution.condition}, but that fails"
    whole.require(distribution.is_valid(*parameters), problem, columns, rows)
    with np.errstate(all="ignore"):
        values = distribution.quantile(u, *parameters)
    whole.require(np.isfinite(values), "the draw is not a finite number", columns, rows)
    return values


def _inverse_cdf(u: Floats, weights: Floats, row: NDArray[np.int64]) -> NDArray[np.int64]:
    """The first position whose cumulative weight passes u, by bisection in each row's own line of the table."""
    cumulative = np.cumsum(weights, axis=1)
    with np.errstate(invalid="ignore"):  # A line that no row can have may be all zeros.
        cumulative = cumulative / cumulative[:, -1:]
    low, high = np.zeros(len(row), np.int64), np.full(len(row), weights.shape[1] - 1)
    for _ in range(weights.shape[1].bit_length()):
        middle = (low + high) >> 1
        passed = take(cumulative, row, middle) > u
        low, high = np.where(passed, low, middle + 1), np.where(passed, middle, high)
    return low


@lru_cache(maxsize=256)
def _label_keys(labels: tuple[str, ...]) -> rng.Words:
    return np.array([rng.key(label)[0] for label in labels], np.uint64)


def _gumbel_max(
    words: rng.Words, labels: tuple[str, ...], table: tuple[Floats, NDArray[np.int64]] | None = None
) -> Floats:
    """Each label gets noise keyed by its text, so the order of the labels changes no outcome.

    The winner has the greatest log(weight) + Gumbel noise, which is the least -log(u) / weight.
    """
    winners = np.empty(len(words), like=words)
    block = max(1, 2**16 // len(labels))
    for start in range(0, len(words), block):
        part = slice(start, start + block)
        score = rng.uniform(rng.mix(words[part, None] ^ _label_keys(labels)))
        if table is not None:
            weights = take(table[0], table[1][part])
            with np.errstate(all="ignore"):
                score = portable.log(score) / (weights / weights.max(axis=1, keepdims=True))
        winners[part] = score.argmax(axis=1)
    return winners
