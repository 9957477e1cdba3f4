import numpy as np
import pytest
import torch
from torch.utils.data import ConcatDataset, DataLoader

import worldgen as wg
from tests.datasets.test_selection import assert_items, mirrored
from tests.helpers import assert_same, metered, take
from worldgen.world import engine_of


def test_a_sum_is_its_parts_end_to_end(confounded):
    parts = [confounded.samples(7), confounded.do(shape="cube").samples(1, seed=1), confounded.samples(12, seed=2)]
    whole = {key: np.concatenate([part[:][key] for part in parts]) for key in parts[0][0]}
    for data in parts[0] + parts[1] + parts[2], parts[0] + (parts[1] + parts[2]):
        assert len(data) == 20
        for index in 0, 6, 7, 8, -1, slice(None), slice(None, None, -3), slice(9, 12), slice(0, 0), [19, 7, 0, 7]:
            assert_same(data[index], take(whole, index))
        assert [row["index"] for row in data] == [*range(7), 0, *range(12)]
        with pytest.raises(IndexError):
            data[20]


def test_a_batch_takes_one_read_from_each_part(confounded, monkeypatch):
    data, sizes = confounded.samples(10) + confounded.samples(30), []
    monkeypatch.setattr(
        engine_of(confounded).binding.renderer, "render", lambda _, words, out: sizes.append(len(words))
    )
    list(DataLoader(data, 40, shuffle=True))
    assert sizes == [10, 30]


@pytest.mark.parametrize("step", [1, -1])
def test_following_is_false_where_a_part_lacks_it(confounded, step):
    plain, shifted = confounded.samples(3), confounded.do(scale="scale + 0.1").samples(3)
    expected = np.concatenate([np.zeros_like(shifted[:]["following"]), shifted[:]["following"]][::step])
    first, second = [plain, shifted][::step]
    data = first + second
    assert expected.any()
    for rows in slice(None), slice(3), slice(3, 6):
        assert list(data[rows]) == list(data[:])
        assert_items([data[rows]["following"], *data.select("following")[rows]], [expected[rows]] * 2)
    slow = next(iter(DataLoader(ConcatDataset([first, second]), 6)))
    assert_same({key: slow[key] for key in data[0]}, data[:])


def test_selections_of_different_scenes_keep_their_own_transforms(confounded):
    def described(batch):
        return torch.from_numpy(batch[0]), [str(shape) for shape in batch[1]]

    one, other = wg.load("shapes3d", size=16).samples(3), confounded.samples(3)
    (images, shapes), (other_images, other_shapes) = (data.select("image", "shape")[:] for data in (one, other))
    rows, shapes = [4, 0, 5, 2], np.concatenate([shapes, other_shapes])
    data = one.select("image", "shape", transform=mirrored) + other.select("image", "factors.shape")
    assert_items(data[rows], [np.concatenate([images[:, :, ::-1], other_images])[rows], shapes[rows]])
    data = one.select("image", "shape", transform=described) + other.select("image", "shape", transform=described)
    assert_items(data[rows], [np.concatenate([images, other_images])[rows], shapes[rows].astype("U1")])


def rows_of(**factors):
    return metered(factors=factors).samples(5)


def test_each_part_has_its_own_columns():
    one = rows_of(a={"levels": [1, 2]}, b={"levels": [7, 8]})
    other = rows_of(b={"levels": [7.5]}, a={"levels": [3]})
    with pytest.warns(UserWarning, match="different variables"):
        data = one + other
    first = one[:]["factors"]
    assert_items(data.select("a", "b")[:], [np.int64([*first[:, 0], *[3] * 5]), np.array([*first[:, 1], *[7.5] * 5])])
    assert data.select("b")[:2][0].dtype == np.float64


@pytest.mark.filterwarnings("error")
def test_a_position_must_mean_one_label():
    short, long, other = (rows_of(pet={"labels": list(labels)}) for labels in ("ab", "abc", "abd"))
    assert len((short + long).select("pet")) == 10
    with pytest.warns(UserWarning, match="different labels for pet"):
        data = short + long + other
    with pytest.raises(wg.WorldgenError, match="a, b, c in one and a, b, d in the other"):
        data.select("pet")


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda data: data + wg.load("shapes3d", size=16).samples(4), "only one has 'confounders', 'noise'"),
        (lambda data: data + wg.load("shapes3d-confounded", size=8).samples(4), r"'image' is uint8 \(16, 16, 3\) in"),
        (lambda data: data + data.select("image"), "one gives tuples"),
        (lambda data: data.select("scale") + data.select("floor_hue"), r"one gives \(scale\)"),
        (lambda data: data.select("image") + data.select("image", transform=lambda b: (b[0] / 2,)), "float64"),
        (lambda data: data + [data[0]], "ConcatDataset"),  # noqa: RUF005
        (lambda data: data + data.world.samples(2**63 - 4), "at most"),
        (lambda data: (data + data).world, "one origin"),
        (lambda data: (data + data).select("image").world, "one origin"),
        (lambda data: (data + data).save("a.zarr"), "save needs rows of one origin"),
    ],
)
def test_refusals(confounded, tmp_path, monkeypatch, call, message):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(wg.WorldgenError, match=message):
        call(confounded.samples(4))
    assert not list(tmp_path.iterdir())
