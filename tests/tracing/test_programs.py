"""A program gives NumPy's bits, or lets NumPy run."""

import pickle
import shutil
import types

import numpy as np
import pytest

from tests.helpers import ROOT, python
from worldgen import portable, rng
from worldgen.columns import fill_where, take
from worldgen.compiling.cache import hash_of_sources
from worldgen.spec import operations
from worldgen.spec.distributions import DISTRIBUTIONS
from worldgen.tracing import Program, kernel, programs, ufuncs

SIZES = [0, 5e-324, 1e-310, 2.0**-1022, 1e-12, 0.1, 0.3, 0.5, 1, 1.5, 2, 2.5, 3, 7, 360, 709.9, 745.1, 2**31, 2**53]
SIZES += [1e9, 1e300, 1.7e308, np.inf]
SPECIAL = np.array([*SIZES, *-np.array(SIZES), np.nan])


def arguments(count):
    """Every pair of special values, and ordinary ones of every size."""
    random = np.random.default_rng(count)
    pairs = np.array(np.meshgrid(SPECIAL, SPECIAL)).reshape(2, -1)
    special = [*pairs, *random.choice(SPECIAL, (count, pairs.shape[1]))][:count]
    return np.hstack([special, random.normal(size=(count, 999)) * 10.0 ** random.integers(-3, 4, (count, 999))]).T


def assert_same_bits(paths, function, *arrays):
    """No row holds a NaN, so their bits need not match."""
    with np.errstate(all="ignore"):
        expected = function(*arrays)
        got = paths.compiled(lambda: Program()(function, *arrays))
    assert (paths.finished, paths.stopped) == (1, 0)
    for one, other in zip(got, expected, strict=True):
        assert (one.dtype.kind, one.shape) == (other.dtype.kind, other.shape)
        np.testing.assert_array_equal(one, other)
        np.testing.assert_array_equal(np.signbit(one[one == 0]), np.signbit(other[other == 0]))


@pytest.mark.parametrize("ufunc", [u for u in ufuncs.RULES["f"] if u is not np.ldexp], ids=lambda u: u.__name__)
def test_each_function_of_floats(paths, ufunc):
    columns = arguments(ufunc.nin)
    if ufunc in (np.minimum, np.maximum):  # Between 0 and -0, NumPy chooses by CPU.
        columns = columns[columns.any(axis=1)]
    if ufunc is np.copysign:
        columns = columns[~np.isnan(columns[:, 1])]
    assert_same_bits(paths, lambda x: (ufunc(*x.T),), columns)


def test_words_that_differ_in_one_bit_or_none(paths):
    words = np.array([2**64 - 1, *(2**64 - 1 - 2**bit for bit in range(64))], np.uint64)
    assert_same_bits(paths, lambda x: (x != words[:1],), words)


def test_reductions_along_any_axis_but_the_rows(paths):
    def reduced(x):
        return x.sum(axis=1), x.T.sum(axis=0), (x.T > 0).all(axis=0), (x > 0).any(axis=1), (x[:, :0] > 0).all(axis=1)

    assert_same_bits(paths, reduced, np.vstack([arguments(3), -np.zeros(3)]))
    assert paths.compiled(lambda: Program()(lambda x: (x - x.sum(axis=0),), np.ones((4, 2))))[0][0, 0] == -3.0


@pytest.mark.parametrize("ufunc", [u for u in ufuncs.RULES["i"] if u not in ufuncs._INTEGER], ids=lambda u: u.__name__)
def test_comparisons_and_remainders_of_integers(paths, ufunc):
    sizes = np.array([0, 1, 2, 3, 10, 2**32, 2**53 - 2, 2**53 - 1])
    pairs = np.array(np.meshgrid([*sizes, *-sizes], [*sizes, *-sizes])).reshape(2, -1).T
    assert_same_bits(paths, lambda x: (ufunc(*x.T),), pairs)
    too_large = np.array([[2**53 + 1, 2**53], [2**53, 2**53 + 1]])  # Floats would not tell them apart.
    assert Program()(lambda x: (ufunc(*x.T),), too_large)[0].tolist() == ufunc(*too_large.T).tolist()
    assert paths.stopped == 1


def test_any_along_a_row(paths):
    assert_same_bits(paths, lambda x: ((x > 1.0).any(axis=1),), arguments(3))


def test_frexp_and_ldexp(paths):
    def both(x, doublings):
        mantissa, exponent = np.frexp(x[:, 0])
        return mantissa, exponent * 1.0, np.ldexp(x[:, 0], doublings.astype(np.int32))

    x = arguments(1)
    assert_same_bits(paths, both, x, np.random.default_rng(0).integers(-1100, 1100, len(x)))


@pytest.mark.parametrize("name", sorted(operations._OPERATIONS.keys() - {"mlp", "pick", operations.APART}))
def test_each_operation_of_the_language(paths, name):
    count = {"not": 1, "if": 3, operations.STRAIGHT_LERP: 4}.get(name) or operations.FUNCTIONS.get(name, (0, 2))[1]
    assert_same_bits(paths, lambda x: (operations._OPERATIONS[name](*x.T),), arguments(count))


@pytest.mark.parametrize("name", [name for name, own in DISTRIBUTIONS.items() if not own.iterates])
def test_each_draw(paths, name):
    random, own = np.random.default_rng(1), DISTRIBUTIONS[name]
    u = np.concatenate([random.random(3000), np.logspace(-6, -1, 99), 1 - np.logspace(-6, -1, 99)])
    parameters = np.sort(random.random((len(u), own.counts[-1]))) + 0.5
    assert_same_bits(paths, lambda u, p: (own.quantile(u, *p.T),), u, parameters)


@pytest.mark.parametrize("length", [0, 1, 2, 7, 8, 1000])
def test_searching_and_taking(paths, length):
    table = np.sort(np.random.default_rng(length).integers(-4, 5, length) / 2)
    cube = np.random.default_rng(0).random((length + 1, 3, 2))

    def look(x):
        found = np.searchsorted(table, x[:, 0])
        return found, take(cube, found, 2), take(cube, found, (x[:, 0] > 0).astype(np.int64), 1)

    assert_same_bits(paths, look, arguments(1))


@pytest.mark.parametrize("count", [0, 1, 127, 128, 129, 1000])
def test_words_in_any_number_of_rows_and_any_layout(paths, count):
    rows = np.random.default_rng(0).integers(2**63, size=2 * count)[::-2]
    rows.flags.writeable = False
    streams = rng.Streams(5, {}, "abc")
    assert_same_bits(paths, lambda rows, views: (streams.words(rows, views, 7),), rows, np.arange(count) * 2**20)


def test_results_keep_their_order_in_memory(paths):
    lines, rows = paths.compiled(lambda: Program()(lambda x: (np.stack([*x.T]).T, x.copy()), np.ones((5, 3))))
    assert paths.finished == 1
    assert lines.flags.f_contiguous
    assert rows.flags.c_contiguous


def checked_root(x):
    if not (x >= 0.0).all():
        raise ValueError(f"row {np.argmin(x >= 0.0)} is negative")
    return np.sqrt(x)


def test_a_row_that_leaves_the_traced_path_gets_numpy_s_error(paths):
    program, x = Program(), np.arange(300.0)
    np.testing.assert_array_equal(paths.compiled(lambda: program(lambda x: (checked_root(x),), x))[0], np.sqrt(x))
    x[299] = -1
    with pytest.raises(ValueError, match="row 299 is negative"):
        program(lambda x: (checked_root(x),), x)
    assert (paths.finished, paths.stopped) == (1, 1)


def test_rows_that_are_left_out_are_not_checked(paths):
    def roots(x):
        result = x.copy()
        fill_where(result, x > 0.0, lambda some: checked_root(x[some]))
        return (result,)

    assert_same_bits(paths, roots, np.arange(-9.0, 9.0))


def test_a_kernel_that_keeps_stopping_is_given_up(paths):
    program, x = Program(), np.arange(3.0)
    for _ in range(40):
        (result,) = paths.compiled(lambda: program(lambda x: (-x if (x > 1.0).any() else x,), x))
        assert result.tolist() == [0, -1, -2]
    assert paths.stopped == 16


@pytest.mark.parametrize(
    "function", [np.sin, np.sort, lambda x: x - x.mean(), lambda x: x.astype(np.float32), lambda x: x * float(x[0])]
)
def test_what_cannot_be_traced_runs_in_numpy(paths, function):
    x = np.array([3.1, 1.2, 2.3])
    np.testing.assert_array_equal(paths.compiled(lambda: Program()(lambda x: (function(x),), x))[0], function(x))
    assert paths.finished + paths.stopped == 0


def test_only_a_function_that_is_used_much_is_traced_and_a_copy_starts_again(paths):
    def run(program, count):
        program(lambda x: (portable.exp(x),), np.zeros(count))
        return paths.finished

    program = Program()
    assert [run(program, 1) for _ in range(programs.WARM_CALLS + 2)][-3:] == [0, 1, 2]
    assert run(pickle.loads(pickle.dumps(program)), 1) == 2
    assert run(Program(), 10_000) == 3


MIXING = """
import sys, worldgen
from worldgen.tracing import programs

data = worldgen.load("mixing").samples(10**9)
first = [data[row]["observation"] for row in range(20)]
print("numba" in sys.modules)
programs._SECONDS_TO_LOAD = 0
print(all((data[row]["observation"] == first[row]).all() for row in range(20)), "numba" in sys.modules)
"""


def test_a_renderer_without_numba_does_not_load_it_for_a_few_rows():
    assert python("-c", MIXING).stdout.split() == ["False", "True", "True"]


def test_only_an_edit_of_its_own_folder_recompiles_the_kernel(tmp_path):
    shutil.copytree(ROOT / "worldgen", tmp_path / "worldgen", ignore=shutil.ignore_patterns("__pycache__"))
    run = types.FunctionType(
        kernel.run.__code__.replace(co_filename=f"{tmp_path}/worldgen/tracing/kernel.py"), vars(kernel)
    )
    hashes = []
    for file in "world.py", "rng.py", "tracing/instructions.py":
        (tmp_path / "worldgen" / file).write_text("# An edit.")
        hashes.append(hash_of_sources(run, alone=True))
    assert kernel.KERNEL._sources == hashes[0] == hashes[1] != hashes[2]
