"""The menu of recipes, each with flags to start from."""

import shlex
from functools import lru_cache

import numpy as np

from ..errors import WorldgenError
from . import controls, tiles, values
from .diagram import diagram_of
from .rows import Rows


@lru_cache(3)
def recipe_menu(samples: Rows) -> list[tuple[str, str]]:
    """The recipes of which the world of these rows can draw one, each by its title."""
    scene = diagram_of(samples).scene
    domains = scene.domains
    name, value = controls.variables_and_suggestion(samples)[1]
    target = f"{name}={values.target(scene, name, value)}"
    ordered = min(scene.names("factors"), key=lambda factor: bool(domains[factor].labels or domains[factor].period))
    in_time = {
        "sequences": ["--frames", "12"],
        "counterfactual videos": ["--counterfactual", target, "--frames", "12"],
    }
    flags = {
        **(in_time if scene.moves else {}),
        "sequences with interventions": ["--frames", "12", "--intervene", "0.1"],
        "match pairs": ["--change", "1"],
        "rank pairs": ["--rank", ordered],
        "counterfactual pairs": ["--counterfactual", target],
        "views": ["--view", "none", "--view", target],
        "transfer triplets": ["--transfer", "1"],
        "restricted labels": ["--label", "all", "--label-fraction", "0.5"],
        "environments": ["--environment", target],
        "action pairs": ["--action", "all"],
        "action walks": ["--action", "all", "--walk", "11"],
        "grid": ["--grid"],
    }
    first = "as stored" if samples.subject.is_store else "samples"
    return [(first, ""), *((title, shlex.join(words)) for title, words in flags.items() if _works(samples, words))]


def _works(samples: Rows, flags: list[str]) -> bool:
    try:
        rows = Rows(samples.subject, tuple(flags), samples.seed, False)
        rows.source.describe(np.array(rows.numbers(tiles.fitting(rows.manifest, tiles.SHEET_PLACES)), np.int64))
    except WorldgenError:
        return False
    return True
