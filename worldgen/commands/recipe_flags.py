"""The flags that turn a world into a data set, which `render`, `preview` and `train` share, and `info` in part."""

import argparse
import re
from collections.abc import Callable
from typing import Any, NamedTuple

from ..errors import WorldgenError, listing
from ..world import Dataset, World, engine_of
from .arguments import assignment, given_scene_flags, is_store


class _Flag(NamedTuple):
    read: Callable[[str], Any] | None  # None for a flag that takes no value.
    metavar: str | None
    help: str
    repeats: bool = False
    nargs: str | None = None


def names(text: str) -> list[str]:
    return [name.strip() for name in text.split(",")]


def _names_or_all(text: str) -> list[str] | None:
    return None if text == "all" else names(text)


def _subset(text: str) -> Any:
    if re.fullmatch(r"[-+]?\d{1,9}", text):
        return int(text)
    return text if text == "random" else names(text)


def _assignment(text: str) -> dict[str, str]:
    return {} if text == "none" else dict([assignment(text)])


_SUBSET = "NAMES|K|random"
_RECIPES = {
    "grid": _Flag(None, None, "every combination of the factors' levels"),
    "share": _Flag(_subset, _SUBSET, "match pairs that share these factors; repeat it for groups", True),
    "change": _Flag(_subset, _SUBSET, "match pairs that change these factors; repeat it for groups", True),
    "rank": _Flag(names, "NAMES", "rank pairs"),
    "counterfactual": _Flag(_assignment, "NAME=EXPR", "counterfactual pairs, with all these targets", True, "+"),
    "view": _Flag(_assignment, "NAME=EXPR|none", "one view of each row; repeat it for the others", True, "+"),
    "transfer": _Flag(_subset, _SUBSET, "transfer triplets; repeat it for groups", True),
    "label": _Flag(_names_or_all, "NAMES|all", "restricted labels of these factors"),
    "environment": _Flag(_assignment, "NAME=EXPR", "one more environment than the observational one", True, "+"),
    "frames": _Flag(int, "T", "sequences of T frames; with --counterfactual, pairs of them"),
    "action": _Flag(_names_or_all, "NAMES|all", "action pairs that move one of these factors"),
}
# Each with the recipe flags that it refines.
_OPTIONS = {
    "redraw": (_Flag(str, "keep|intervene|condition", "what a redraw does with confounders"), ("share", "change")),
    "distinct": (_Flag(None, None, "make every changed factor differ (default for a count)"), ("share", "change")),
    "no-distinct": (_Flag(None, None, "let a redraw repeat a value (default for names)"), ("share", "change")),
    "sampler": (_Flag(str, "dlib", "pick changed factors as disentanglement_lib does"), ("share", "change")),
    "or": (
        _Flag(_assignment, "NAME=EXPR|none", "another intervention; each row picks one", True, "+"),
        ("counterfactual",),
    ),
    "ties": (_Flag(str, "redraw|keep", "what to do with tied pairs"), ("rank",)),
    "label-fraction": (_Flag(float, "P", "the share of rows with labels (default: 1)"), ("label",)),
    "label-noise": (_Flag(float, "P", "the chance that a label is random (default: 0)"), ("label",)),
    "intervene": (_Flag(float, "P", "each factor's chance of an intervention at each step"), ("frames",)),
    "group": (_Flag(names, "NAMES", "factors that are intervened on together; repeat it", True), ("intervene",)),
    "one-target": (_Flag(None, None, "intervene on at most one factor or group in a step"), ("intervene",)),
    "step-do": (_Flag(_assignment, "NAME=EXPR", "set this factor so, and not uniformly", True, "+"), ("intervene",)),
    "action-steps": (_Flag(int, "K", "the most levels that an action moves (default: 1)"), ("action",)),
    "walk": (_Flag(int, "LENGTH", "walks of this many actions instead of pairs"), ("action",)),
}


class _Record(argparse.Action):
    """An action that keeps every use of a flag in order, since --do and --given apply as they are written."""

    def __call__(self, parser: Any, namespace: argparse.Namespace, value: Any, flag: str | None = None) -> None:
        namespace.recipe_flags = [*namespace.recipe_flags, (self.option_strings[0][2:], value)]
        namespace.grid |= flag == "--grid"


def add_arguments(parser: argparse.ArgumentParser, recipes: bool = True) -> None:
    parser.set_defaults(recipe_flags=[], grid=False)
    world = {
        "do": _Flag(_assignment, "NAME=EXPR", "intervene on a variable"),
        "given": _Flag(str, "CONDITION", "keep the rows in which this holds"),
        "split": _Flag(str, "train|test", "one side of the scene's holdout"),
    }
    options = {name: flag._replace(help=f"with --{used[0]}: {flag.help}") for name, (flag, used) in _OPTIONS.items()}
    groups = {"the world": world} | ({"the recipe (default: plain samples)": _RECIPES | options} if recipes else {})
    for title, flags in groups.items():
        group = parser.add_argument_group(title)
        for name, (read, metavar, text, _, nargs) in flags.items():
            value: dict[str, Any] = {"nargs": 0} if read is None else {"type": read, "metavar": metavar, "nargs": nargs}
            group.add_argument(f"--{name}", action=_Record, default=argparse.SUPPRESS, help=text, **value)


def given_flags(options: argparse.Namespace) -> list[str]:
    """The world and recipe flags that were used."""
    return list(dict.fromkeys(f"--{name}" for name, _ in options.recipe_flags))


def scene_only_flags(options: argparse.Namespace) -> list[str]:
    """The scene, world and recipe flags that were used. They are refused unless the source is a scene."""
    flags = given_scene_flags(options) + given_flags(options)
    if flags and (options.source is None or is_store(options.source)):
        cause = "a store's rows are already made" if options.source else "name one"
        raise WorldgenError(f"{listing(flags)} is for a scene; {cause}")
    return flags


def names_recipe(options: argparse.Namespace) -> bool:
    """Whether the flags ask for something other than plain samples."""
    return any(name in _RECIPES or name in _OPTIONS for name, _ in options.recipe_flags)


def world_of(options: argparse.Namespace, world: World, default_split: str | None = None) -> World:
    """The world after --do, --given and --split. `default_split` applies only to a scene with a holdout."""
    steps = [step for step in options.recipe_flags if step[0] in ("do", "given", "split")]
    if default_split and engine_of(world).scene.holdout and "--split" not in given_flags(options):
        steps.append(("split", default_split))
    for name, value in steps:
        world = world.do(**value) if name == "do" else world.given(value) if name == "given" else world.split(value)
    return world


def dataset_of(options: argparse.Namespace, world: World, n: int, seed: int) -> Dataset:
    """The recipe that the flags name, or plain samples, on a world from `world_of`. A grid has its own length."""
    used = _checked(options)

    def passed(**flags: str) -> dict[str, Any]:
        return {argument: used[flag] for argument, flag in flags.items() if flag in used} | {"n": n, "seed": seed}

    if "grid" in used:
        return world.grid(seed)
    if "share" in used or "change" in used:
        distinct = True if "distinct" in used else False if "no-distinct" in used else None
        arguments = passed(share="share", change="change", redraw="redraw", sampler="sampler")
        return world.match_pairs(distinct=distinct, **arguments)
    if "rank" in used:
        return world.rank_pairs(**passed(by="rank", ties="ties"))
    if "counterfactual" in used:
        first = [part for parts in used["counterfactual"] for part in parts]
        return world.counterfactual_pairs(do=list(map(_joint, [first, *used.get("or", ())])), **passed(frames="frames"))
    if "view" in used:
        return world.views(do=list(map(_joint, used["view"])), **passed())
    if "transfer" in used:
        return world.transfer_triplets(**passed(transfer="transfer"))
    if "label" in used:
        return world.restricted_labels(**passed(of="label", fraction="label-fraction", noise="label-noise"))
    if "environment" in used:
        return world.environments(do=list(map(_joint, used["environment"])), **passed())
    if "frames" in used:
        do = _joint([part for parts in used.get("step-do", ()) for part in parts])
        groups = [value for name, value in options.recipe_flags if name == "group"]
        arguments = passed(frames="frames", intervene="intervene")
        return world.sequences(groups=groups, one_target="one-target" in used, do=do, **arguments)
    if "action" in used:
        make = world.action_walks if "walk" in used else world.action_pairs
        return make(**passed(by="action", steps="action-steps", length="walk"))
    return world.samples(n, seed)


def _checked(options: argparse.Namespace) -> dict[str, Any]:
    """The value of each recipe flag that was used; a list of them for one that was repeated, or sets targets."""
    uses: dict[str, list[Any]] = {}
    for name, value in options.recipe_flags:
        if name in _RECIPES or name in _OPTIONS:
            uses.setdefault(name, []).append(value)
    recipes = _RECIPES.keys() - ({"frames"} if "counterfactual" in uses else set())
    if "counterfactual" in uses and "intervene" in uses:
        raise WorldgenError("--intervene is for plain sequences, and cannot be used with --counterfactual")
    for exclusive in recipes, ("distinct", "no-distinct"):
        if len(clash := [f"--{name}" for name in uses if name in exclusive]) > 1:
            raise WorldgenError(f"{listing(clash)} cannot be used together: a data set has one recipe")
    used = {}
    for name, values in uses.items():
        if name in _OPTIONS and not uses.keys() & _OPTIONS[name][1]:
            raise WorldgenError(f"--{name} goes with {' or '.join(f'--{flag}' for flag in _OPTIONS[name][1])}")
        flag = _RECIPES[name] if name in _RECIPES else _OPTIONS[name][0]
        if len(values) > 1 and not flag.repeats:
            raise WorldgenError(f"--{name} is given more than once")
        if len(values) > 1 and not all(isinstance(value, list) for value in values):
            raise WorldgenError(f"a repeated --{name} gives groups of names, so it cannot take a count")
        used[name] = values if len(values) > 1 or flag.nargs else values[0]
    return used


def _joint(assignments: list[dict[str, str]]) -> dict[str, str]:
    targets = [name for part in assignments for name in part]
    if len(set(targets)) < len(targets):
        raise WorldgenError(f"one intervention sets a variable twice: {listing(targets)}; for alternatives use --or")
    return {name: value for part in assignments for name, value in part.items()}
