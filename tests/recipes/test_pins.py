import json
from pathlib import Path

import pytest

from tests.recipes import pins
from worldgen.recipes import RECIPES

PINNED = json.loads(Path(__file__).with_name("pins.json").read_text())


def test_every_recipe_is_pinned():
    assert {kind for kind, *_ in pins.CASES} == set(RECIPES)
    assert list(PINNED) == list(pins.NAMED), pins.__doc__


@pytest.mark.parametrize("name", PINNED)
def test_the_rows_are_the_pinned_ones(name):
    assert list(pins.hashes(name).items()) == list(PINNED[name].items())  # With the keys in their order.
