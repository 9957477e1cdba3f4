"""`texts`: in the spec, for a batch, and in a selection."""

import pickle

import numpy as np
import pytest
import yaml

import worldgen as wg
from tests.helpers import metered, mistake_in

FACTORS = {
    "count": {"levels": [1, 2]},
    "first": {"labels": ["cube", "ball"]},
    "second": {"labels": ["cone", "ring"], "when": "count == 2"},
}
TEXTS = {
    "question": ["How many?", "What is the first?", "What is the second?"],
    "answer": ["{count}", "{first}", "{second}"],
}


@pytest.fixture(scope="module")
def world():
    return metered(factors=FACTORS, caption="a {first}", texts=TEXTS)


def test_an_answer_stays_with_its_question_and_is_true(world):
    asked = set()
    for question, answer, count, first, second in world.samples(300).select("question", "answer", *FACTORS):
        true = {"How many?": str(count), "What is the first?": ["cube", "ball"][first]}
        true |= {"What is the second?": ["cone", "ring"][second]} if count == 2 else {}
        assert answer == true[question]
        asked.add((question, count))
    assert len(asked) == 5


def test_lists_with_no_true_place_in_common_are_refused():
    world = metered(factors=FACTORS, texts={"a": ["{first}", "{second}"], "b": ["{second}", "{first}"]})
    with pytest.raises(wg.WorldgenError, match=r"no true a: .* for each of a, b, at one place in their lists"):
        world.samples(20).select("a")[:]


def test_a_caption_is_the_text_of_that_name(world):
    other = metered(factors=FACTORS, texts=TEXTS | {"caption": "a {first}"})
    assert list(other.spec.items())[:-1] == list(world.spec.items())[:-1]
    assert world.spec["texts"] == TEXTS
    assert "texts" not in metered(factors=FACTORS, texts={"caption": "a"}).spec
    with pytest.raises(wg.WorldgenError, match="has no 'reply'; its texts are caption, question, answer"):
        world.captions(world.samples(1)[:], "reply")


@pytest.mark.parametrize("ending", [".zarr", ".h5"])
def test_a_store_selects_the_same_texts_without_its_renderer(world, tmp_path, ending):
    data = world.counterfactual_pairs(30, do={"first": "ball"})
    data.save(tmp_path / f"a{ending}")
    expected = world.captions(data[:]), world.captions(data[:], "answer")
    assert {second for _, second in expected[0]} == {"a ball"}
    for rows in data, wg.open_dataset(tmp_path / f"a{ending}"):
        chosen = pickle.loads(pickle.dumps(rows.select("caption", "answer")))
        assert chosen[:] == expected
        assert chosen[7] == (expected[0][7], expected[1][7])
        assert chosen[:0] == ([], [])


def test_sums_loaders_and_streams_give_strings(world):
    torch = pytest.importorskip("torch")
    other = metered(factors=FACTORS, caption="the {first}")
    both = world.samples(3).select("image", "caption") + other.samples(3).select("image", "caption")
    assert [text.split()[0] for text in both[[4, 0, 5]][1]] == ["the", "a", "the"]
    images, texts = next(iter(torch.utils.data.DataLoader(both, batch_size=6)))
    np.testing.assert_array_equal(images, both[:][0])
    assert list(texts) == both[:][1]


def test_a_key_or_a_variable_keeps_its_name():
    world = metered(factors={"texts": {"levels": [3]}}, texts={"texts": "{texts} cubes", "image": "none"})
    assert world.samples(1).select("texts", "texts.texts", "texts.image")[0] == (3, "3 cubes", "none")
    with pytest.raises(wg.WorldgenError, match=r"key, variable or text 'text\.image'.*texts\.image"):
        world.samples(1).select("text.image")


PARENT = """
worldgen: 1
factors: {scale: {levels: [1]}}
caption: old
texts:
  for i in 1..2:
    line<i>: "<i> of {scale}"
"""


def test_texts_repeat_and_merge_by_key(tmp_path):
    (tmp_path / "parent.yaml").write_text(PARENT)
    child = {"worldgen": 1, "extends": "parent.yaml", "texts": {"line1": None, "caption": "new", "more": "x"}}
    (tmp_path / "child.yaml").write_text(yaml.safe_dump(child))
    spec = wg.load(tmp_path / "child.yaml").spec
    assert (spec["caption"], spec["texts"]) == (["new"], {"line2": ["2 of {scale}"], "more": ["x"]})
    grandchild = {"worldgen": 1, "extends": str(tmp_path / "child.yaml"), "caption": "newest"}
    assert wg.load(grandchild).spec["caption"] == ["newest"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("caption: a\ntexts: {§caption: b}", "given twice"),
        ("texts: {§a b: c}", "is not a name"),
        ("texts: {a: 'b {§sclae}'}", "did you mean 'scale'"),
        ("texts: {a: §{scale: 1}}", "starts with '{' in quotes"),
        ("texts: {a: §[]}", "from 1 to 256 templates"),
        ('texts: {a: §"b\\0"}', "not a character"),
        ("texts: §[a]", "expected"),
    ],
)
def test_mistakes(tmp_path, text, message):
    assert message in mistake_in(tmp_path, "worldgen: 1\nfactors: {scale: {levels: [1]}}\n" + text)
