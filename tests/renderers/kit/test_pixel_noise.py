import numpy as np
import pytest
from scipy import stats

from tests.helpers import room
from worldgen.renderers.kit.pixel_noise import add_noise


def noisy(level, deviation, count=20, shape=(63, 63, 3)):
    images = np.full((count, *shape), level, np.uint8)
    add_noise(images, np.full(count, deviation), np.arange(count, dtype=np.uint64))
    return images.astype(float)


def test_it_is_rounded_gaussian_noise_of_the_given_deviation():
    levels = noisy(128, 0.05).ravel()
    edges = np.array([-np.inf, *np.arange(88.5, 168), np.inf])
    expected = np.diff(stats.norm(128, 0.05 * 255).cdf(edges)) * len(levels)
    assert stats.chisquare(np.histogram(levels, edges)[0], expected).pvalue > 0.001


@pytest.mark.parametrize("axis", range(4))
def test_rows_pixels_and_channels_are_independent(axis):
    noise = noisy(128, 0.05)
    assert abs(np.corrcoef(noise.ravel(), np.roll(noise, 1, axis).ravel())[0, 1]) < 0.01


def test_it_clips_rather_than_wraps():
    assert noisy(255, 0.02).min() > 230
    assert noisy(0, 0.02).max() < 25
    assert (noisy(128, 1.0) == 255).mean() == pytest.approx(stats.norm.sf(126.5 / 255), abs=0.005)


def test_each_row_has_its_own_deviation_and_noise():
    batch = room({"pixel_noise": {"levels": [0, 0.01, 0.03]}}).samples(30)[:]
    sky = batch["image"][:, :12, :, 0] - 153.0
    np.testing.assert_allclose(sky.std(axis=(1, 2)), batch["factors"][:, 0] * 255, rtol=0.1)
    assert len({image.tobytes() for image in sky[batch["levels"][:, 0] > 0]}) == (batch["levels"] > 0).sum()
