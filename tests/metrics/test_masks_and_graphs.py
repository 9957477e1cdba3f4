import numpy as np
import pytest

import worldgen as wg
from worldgen import metrics

pytestmark = pytest.mark.filterwarnings("error")

MASK = np.array([[1, 1, 1, 0], [2, 2, 2, 0]])
FOUND = np.array([[5, 5, 7, 7], [7, 7, 7, 9]])


def test_an_image_worked_out_by_hand():
    # Of the 15 pairs of foreground pixels, 6 are together in the mask, 7 in the prediction, and 4 in both.
    chance = 6 * 7 / 15
    assert metrics.fg_ari(MASK, FOUND).score == pytest.approx((4 - chance) / (6.5 - chance))
    assert metrics.mbo(MASK, FOUND).score == pytest.approx((2 / 3 + 3 / 5) / 2)


@pytest.mark.parametrize("metric", [metrics.fg_ari, metrics.mbo])
def test_rendered_masks_with_other_numbers_or_as_slots(metric):
    masks = wg.load("multi-dsprites", size=32).match_pairs(10, change=1)[:]["mask"]
    renumbered = (masks + 2) % 6
    assert metric(masks, renumbered).score == 1
    slots = (renumbered[:, :, None] == np.arange(6)[:, None, None]) * 0.4 + 0.1
    assert metric(masks, slots).score == 1


def test_only_mbo_sees_the_background():
    spilt = np.array([[1] * 4, [2] * 4])
    assert (metrics.fg_ari(MASK, spilt).score, metrics.mbo(MASK, spilt).score) == (1, 0.75)


def test_an_image_without_objects_is_left_out_and_few_images_are_doubted():
    with pytest.warns(UserWarning, match="on 2 images the standard error is 0.50; score at least 200"):
        result = metrics.fg_ari([MASK, 0 * MASK, MASK], [MASK, MASK, 0 * MASK])
    assert result.scores == pytest.approx([1, np.nan, 0], nan_ok=True)
    assert result.score == 0.5


def test_fg_ari_says_that_a_lone_object_tests_nothing():
    with pytest.warns(UserWarning, match="one segment for the whole image scores 1"):
        assert metrics.fg_ari(MASK > 0, 0 * MASK).score == 1


@pytest.mark.parametrize(
    ("masks", "predicted", "message"),
    [
        (MASK, FOUND.T, r"its shape is \(4, 2\)"),
        (MASK, FOUND / 2, "predicted must give each pixel a whole number, but has 2.5"),
        (MASK, FOUND * np.nan, "NaN"),
        (MASK - 1, FOUND, "0 for the background"),
        (0 * MASK, FOUND, "no mask shows an object"),
        (MASK[0], FOUND[0], "the shape is"),
        (MASK[None, ..., None], FOUND[None, ..., None], "drop the last axis"),
        (MASK[None], FOUND[None, None], "only one slot"),
        (None, FOUND, "array of numbers"),
    ],
)
def test_bad_masks(masks, predicted, message):
    with pytest.raises(wg.WorldgenError, match=message):
        metrics.mbo(masks, predicted)


def test_shd_counts_each_mistake_once():
    result = metrics.shd([("a", "b"), ("b", "c"), ("c", "d")], [("b", "a"), ("c", "d"), ("c", "d"), ("a", "d")])
    assert result.score == 3
    assert result.details == {"missing": [("b", "c")], "extra": [("a", "d")], "reversed": [("a", "b")]}
    assert metrics.shd([("a", "b")], [("a", "b"), ("b", "a")]).score == 1
    edges = wg.load("chain").edges
    assert (metrics.shd(edges, set(edges)).score, metrics.shd(edges, []).score) == (0, len(edges))


def test_shd_of_matrices_is_the_number_of_pairs_of_nodes_that_differ():
    for one, other in np.random.default_rng(0).integers(2, size=(20, 2, 5, 5)) * (1 - np.eye(5)):
        differs = one != other
        expected = np.triu(differs | differs.T).sum()
        assert metrics.shd(one, other > 0).score == metrics.shd(np.argwhere(one), other.tolist()).score == expected
    assert metrics.shd([(0, 1), (1, 2)], [[0, 1], [0, 0]]).missing == [(1, 2)]


@pytest.mark.parametrize(
    ("edges", "predicted", "message"),
    [
        ([("a", "b")], [(0, 1)], "one graph names its nodes"),
        (np.zeros((3, 3)), np.zeros((4, 4)), "differ in size"),
        ([], [[0, 0.7], [0, 0]], "predicted must be pairs"),
        ([], np.eye(3), "0 on its diagonal"),
        (("ab", "cd"), [], "edges must be pairs"),
        ([("a", "a")], [], "links 'a' to itself"),
        (None, [], "edges must be pairs"),
    ],
)
def test_bad_graphs(edges, predicted, message):
    with pytest.raises(wg.WorldgenError, match=message):
        metrics.shd(edges, predicted)
