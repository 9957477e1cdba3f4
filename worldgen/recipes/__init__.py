"""A *recipe* says how the rows of a data set are drawn from a regime. Row i never depends on how many there are.

Each is named after the method of `World` that makes it, and its options after that method's arguments.
"""

from collections.abc import Mapping
from typing import Any

from ..causal.regime import Regime
from ..errors import WorldgenError, quoted
from ..spec import python
from ..spec.scene import Scene
from .actions import ActionPairs, ActionWalks
from .base import MOST_ROWS, Recipe, Samples
from .counterfactual import CounterfactualPairs
from .environments import Environments
from .grid import Grid
from .labels import RestrictedLabels
from .match import MatchPairs
from .rank import RankPairs
from .sequences import Sequences
from .triplets import TransferTriplets
from .videos import CounterfactualVideos
from .views import FixedViews

__all__ = ["MOST_ROWS", "RECIPES", "Recipe", "Samples", "from_canonical", "recipe_of"]

RECIPES: dict[str, type[Recipe]] = {
    recipe.kind: recipe
    for recipe in (
        Samples,
        Grid,
        MatchPairs,
        RankPairs,
        CounterfactualPairs,
        FixedViews,
        TransferTriplets,
        RestrictedLabels,
        Environments,
        Sequences,
        ActionPairs,
        ActionWalks,
    )
}


def recipe_of(kind: str, regime: Regime, seed: int, options: Mapping[str, Any]) -> Recipe:
    is_video = kind == CounterfactualPairs.kind and "frames" in options
    return (CounterfactualVideos if is_video else RECIPES[kind])(regime, seed, **options)


def from_canonical(scene: Scene, canonical: Mapping[str, Any], seed: int) -> Recipe:
    if canonical["kind"] not in RECIPES:
        raise WorldgenError(f"this worldgen has no recipe {quoted(canonical['kind'])}; upgrade worldgen")
    canonical = python.restored(scene.name, canonical, scene.functions)
    options = {key: value for key, value in canonical.items() if key not in ("kind", "world", "split")}
    return recipe_of(canonical["kind"], Regime.from_canonical(scene, canonical), seed, options)
