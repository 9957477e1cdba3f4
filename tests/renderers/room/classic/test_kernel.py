import numpy as np
import pytest

from tests.helpers import room


@pytest.mark.parametrize("size", [32, (21, 35)])
def test_rows_that_share_the_room_s_lighting_are_as_if_drawn_alone(size):
    factors = {
        "shape": {"labels": ["cube", "capsule"]},
        "scale": {"range": [0.1, 2]},
        "wall_hue": {"range": [0, 1]},
        "orientation": {"levels": [-30, 0, 100]},
        "light_azimuth": {"levels": [0, 100]},
    }
    for moving in ["orientation"], ["light_azimuth"], ["orientation", "light_azimuth"]:
        data = room({name: factors[name] for name in ["shape", "scale", "wall_hue", *moving]}, size).samples(200)
        np.testing.assert_array_equal(data[:]["image"], [data[row]["image"] for row in range(len(data))])
