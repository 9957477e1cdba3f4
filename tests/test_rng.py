import hashlib

import numpy as np
from scipy import stats

from worldgen import rng

SALT = {"kind": "samples"}


def slow_word(text, row, view, attempt):
    def mix(z):
        z %= 2**64
        z = (z ^ z >> 30) * 0xBF58476D1CE4E5B9 % 2**64
        z = (z ^ z >> 27) * 0x94D049BB133111EB % 2**64
        return z ^ z >> 31

    digest = hashlib.sha256(text.encode()).digest()
    offset, mask = int.from_bytes(digest[:8], "little"), int.from_bytes(digest[8:16], "little")
    return mix((mix(row * 0x9E3779B97F4A7C15 + offset) ^ mask) + (view * 2**32 + attempt) * 0x9E3779B97F4A7C15)


def test_mix_gives_the_first_output_of_splitmix64():
    assert rng.mix(np.array([0x9E3779B97F4A7C15], np.uint64)).item() == 0xE220A8397B1DCDAF


def test_words_follow_the_documented_formula():
    rows = [0, 1, 2**40, 2**63 - 2]
    for view, attempt in (0, 0), (1, 0), (2, 77):
        words = rng.Streams(7, SALT, ["scale"]).words(np.array(rows), view, attempt)[:, 0]
        assert words.tolist() == [slow_word('[7,{"kind":"samples"},"scale"]', row, view, attempt) for row in rows]


def test_every_part_of_the_counter_gives_an_unrelated_stream():
    rows = np.arange(50_000)
    base = rng.Streams(0, SALT, ["a", "b"])
    words = np.hstack(
        [
            base.words(rows),
            base.words(rows + len(rows)),
            base.words(rows, view=1),
            base.words(rows, attempt=1),
            rng.Streams(1, SALT, ["a"]).words(rows),
            rng.Streams(0, {"kind": "grid"}, ["a"]).words(rows),
        ]
    )
    assert len(np.unique(words)) == words.size
    uniform = rng.uniform(words)
    assert np.abs(np.corrcoef(np.hstack([uniform[1:], uniform[:-1]]).T) - np.eye(20)).max() < 0.02
    assert stats.kstest(uniform.ravel(), "uniform").pvalue > 0.001
    assert np.abs(np.unpackbits(words.view(np.uint8), axis=1).mean(axis=0) - 0.5).max() < 0.01


def test_uniform_never_reaches_an_end():
    assert rng.uniform(np.array([0, 2**64 - 1], np.uint64)).tolist() == [2.0**-53, 1 - 2.0**-53]
