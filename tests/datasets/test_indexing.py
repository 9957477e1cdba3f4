import numpy as np
import pytest

import worldgen as wg
from tests.helpers import assert_same, take


def test_indexing(confounded):
    data = confounded.samples(30)
    whole = data[:]
    mask = np.arange(30) % 4 == 1
    for index in (
        7,
        -1,
        np.int8(3),
        slice(5, 99, 7),
        slice(None, None, -3),
        slice(9, 2),
        [4, -30, 4],
        mask,
        np.uint64([9, 2]),
    ):
        assert_same(data[index], take(whole, index))
    assert [row["index"] for row in data] == list(range(30))


def test_the_caller_s_indices_are_neither_changed_nor_kept(confounded):
    rows = np.array([3, -1])
    confounded.samples(5)[rows]["index"][:] = 0
    assert rows.tolist() == [3, -1]


@pytest.mark.parametrize(
    "index",
    [
        30,
        -31,
        [1, 30],
        2**70,
        np.uint64([2**64 - 1]),
        1.0,
        [0.5],
        [[1]],
        [True],
        True,
        "image",
        (3, 5),
        None,
        slice(0, 1, 0),
    ],
)
def test_a_bad_index(confounded, index):
    with pytest.raises(wg.WorldgenError) as caught:
        confounded.samples(30)[index]
    assert isinstance(caught.value, IndexError)
