import numba
import numpy as np

from worldgen.renderers.kit.lanes import (
    WIDTH,
    bit_field,
    gather,
    inverse_root,
    load,
    load_quads,
    packing,
    store,
    store_quads,
)

_packed, _middle = packing(10), bit_field(10, 10)


@numba.njit
def work(table, given, out):
    fields = gather(table, 1, 2, load(given, 0, 0), 7, load(given, 1, 0))
    for field in range(4):
        store(out, field, 0, fields[field])
    store_quads(out, 4, 4, WIDTH, load_quads(table, 2, 3, 9))
    store(out, 8, 0, inverse_root(load(given, 2, 0)))
    store(out, 9, 0, _middle(_packed(1023.0, load(given, 0, 0), 1023.0)))


def test_gathers_quads_roots_and_bits():
    random = np.random.default_rng(0)
    table, out = random.random((20, 30), np.float32), np.zeros((10, WIDTH), np.float32)
    steps, offsets, squares = (
        random.integers(60, size=WIDTH),
        random.integers(9, size=WIDTH),
        10 ** random.uniform(-25, 25, WIDTH),
    )
    work(table, np.array([steps + 0.9, offsets, squares], np.float32), out)
    assert np.array_equal(out[:4], table.ravel()[32 + 7 * steps + offsets + np.arange(4)[:, None]])
    assert np.array_equal(out[4:8, 4:8], table.ravel()[63:99].reshape(4, 9)[:, :4])
    assert np.allclose(out[8] * np.sqrt(squares), 1, rtol=0, atol=6e-6)
    assert np.array_equal(out[9], steps)
