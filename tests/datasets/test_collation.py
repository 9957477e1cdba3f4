import numpy as np
import pytest
import torch

from tests.helpers import assert_same


@pytest.mark.parametrize(
    "edit",
    [
        lambda rows: None,
        lambda rows: rows.reverse(),
        lambda rows: rows.pop(),
        lambda rows: rows.append(rows[0]),
        lambda rows: rows[2].update(index=np.int64(99)),
        lambda rows: rows[1]["image"].fill(7),
        lambda rows: [row.update(number=row.pop("index")) for row in rows],
        lambda rows: [row.pop("image") for row in rows],
    ],
)
def test_default_collation_heeds_what_a_caller_did_to_the_rows(confounded, edit):
    rows = confounded.samples(9).__getitems__([3, 1, 4, 1])
    edit(rows)
    assert_same(torch.utils.data.default_collate(rows), {key: np.stack([row[key] for row in rows]) for key in rows[0]})
