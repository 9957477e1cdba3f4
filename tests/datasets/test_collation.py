import copy
import operator
import pickle
import random

import numpy as np
import pytest
import torch

from tests.helpers import assert_same

LIST_EDITS = [
    lambda rows: None,
    lambda rows: rows.reverse(),
    lambda rows: rows.pop(),
    lambda rows: rows.append(rows[0]),
]


@pytest.mark.parametrize(
    "edit",
    [
        *LIST_EDITS,
        lambda rows: rows[2].update(index=np.int64(99)),
        lambda rows: rows[0].update(index=np.int64(99)),
        lambda rows: rows[0]["image"].fill(7),
        lambda rows: rows[1]["image"].fill(7),
        lambda rows: [row.update(number=row.pop("index")) for row in rows],
        lambda rows: [row.pop("image") for row in rows],
    ],
)
def test_default_collation_heeds_what_a_caller_did_to_the_rows(confounded, edit):
    rows = confounded.samples(9).__getitems__([3, 1, 4, 1])
    edit(rows)
    assert_same(torch.utils.data.default_collate(rows), {key: np.stack([row[key] for row in rows]) for key in rows[0]})


@pytest.mark.parametrize(
    "use",
    [
        list,
        tuple,
        repr,
        sorted,
        copy.copy,
        copy.deepcopy,
        lambda rows: pickle.loads(pickle.dumps(rows)),
        lambda rows: list(reversed(rows)),
        lambda rows: list(zip(*rows, strict=True)),
        lambda rows: (rows[-1], rows[:2], len(rows)),
        lambda rows: operator.add([0], rows),
        lambda rows: operator.iadd([0], rows),
        lambda rows: 2 * rows,
        lambda rows: operator.eq([(3,), (1,), (4,)], rows),
        lambda rows: ((4,) in rows, rows.count((1,))),
        lambda rows: np.array(rows).tolist(),
        lambda rows: random.Random(0).shuffle(rows) or rows,
        lambda rows: type(rows)(rows[1:]),
    ],
)
def test_the_rows_behave_as_a_plain_list(confounded, use):
    rows = confounded.samples(9).select("index").__getitems__([3, 1, 4])
    assert isinstance(rows, list)
    assert use(rows) == use([(np.int64(row),) for row in (3, 1, 4)])


def test_default_collation_copies_nothing(confounded):
    for data, key in (confounded.samples(9), "image"), (confounded.samples(9).select("image"), 0):
        rows = data.__getitems__([3, 1, 4])
        assert np.shares_memory(torch.utils.data.default_collate(rows)[key].numpy(), rows[2][key])
