"""What the numbers of a batch key or a variable stand for, so that no column is joined from two that disagree.

A *meaning* maps the start of a sentence, such as "the labels of shape are", to its end. Two meanings agree if they do
on the sentences that both have. An end that is a list numbers its items, so one may go on where the other stops, as for
a test set with a new shape.
"""

import json
import re
from collections.abc import Mapping
from typing import Any, TypeAlias

from ..errors import listing, quoted
from ..spec.scene import SECTIONS, stored_scene
from ..storage.manifest import Manifest

Meaning: TypeAlias = Mapping[str, str | float | list[Any]]

_OF_OBJECTS = ("mask", "boxes", "visible", "poses")  # In any renderer, these go by the N of its inputs objectN_*.
_NOT_OF_ROWS = ("name", "caption", "texts", "task", "render")  # Of a spec's keys.


def key_meaning(manifest: Manifest, key: str) -> Meaning:
    """The meaning of a batch key. `following` has one even where it is left out."""
    origin, axes = manifest.origin, manifest.arrays["intervened" if key == "following" else key].dimensions
    columns, recipe = origin["columns"], origin["recipe"]
    meaning: dict[str, Any] = {f"{key} is": "a batch key"} | _of_views(manifest, key)
    if key not in manifest.describing_keys and key != "following":
        if key in _OF_OBJECTS:
            return meaning | _object_numbers(origin)
        is_main = key == next(iter(manifest.arrays))
        return meaning if is_main else meaning | {f"the renderer of {key} is": origin["renderer"]["name"]}
    if key == "environment":
        world = {key: value for key, value in origin["spec"].items() if key not in _NOT_OF_ROWS}
        return meaning | {
            "the environments' interventions are": [_text(option) for option in recipe["do"]],
            "the interventions and conditions of environment 0 are": _text(recipe.get("world", [])),
            **{f"environment 0's {name} is": _text(part) for name, part in _parts(world).items()},
        }
    if key in SECTIONS:
        names = columns[key]
    elif key == "rank":
        names = recipe["by"]
    else:
        names = {"factor": columns["factors"], "variable": columns["variables"], "stream": columns["variables"]}.get(
            axes[-1] if axes else "", []
        )
    meaning |= {f"the columns of {key} are": ", ".join(names), f"the axes of {key} are": ", ".join(axes)}
    for name in names if key in (*SECTIONS, "label", "levels", "action") else ():
        meaning |= _of_values(origin, name)
        if key in ("levels", "action") and name in origin["levels"]:
            meaning[f"the levels of {name} are"] = [float(f"{level:.12g}") for level in origin["levels"][name]]
    return meaning


def variable_meaning(manifest: Manifest, section: str, column: int, written: str) -> Meaning:
    """The meaning of one variable, which is selected as `written`."""
    name = manifest.origin["columns"][section][column]
    return {f"{written} is": "a variable"} | _of_views(manifest, section) | _of_values(manifest.origin, name)


def text_meaning(manifest: Manifest, written: str) -> Meaning:
    """The meaning of a text. A string says what it means, so its templates may differ."""
    return {f"{written} is": "a text"} | _of_views(manifest, "factors")


def merged(one: Meaning, other: Meaning) -> Meaning | str:
    """The meaning of both columns together; or, if they disagree, a clause that says how."""
    result = {**one, **other}
    for start in one if one != other else ():
        ours, theirs = one[start], result[start]
        if isinstance(ours, list) and isinstance(theirs, list) and ours[: len(theirs)] == theirs[: len(ours)]:
            result[start] = max(ours, theirs, key=len)
        elif ours != theirs:
            shown = [listing(map(str, end)) if isinstance(end, list) else quoted(end) for end in (ours, theirs)]
            return f"{start} {shown[0]} in one and {shown[1]} in the other"
    return result


def _of_values(origin: Mapping[str, Any], name: str) -> dict[str, Any]:
    if labels := origin["labels"].get(name):
        return {f"the values of {name} are": "labels", f"the labels of {name} are": list(labels)}
    spec = origin["spec"]
    period = next((spec[section][name].get("period") for section in SECTIONS if name in spec.get(section, ())), None)
    if isinstance(period, str) and (scene := stored_scene(spec, spec["name"])):  # It is computed from parameters.
        period = scene.domain_of(name).period
    unit = origin.get("units", {}).get(name)
    stated = {f"the period of {name} is": period, f"the unit of {name} is": unit}
    return {f"the values of {name} are": "numbers"} | {start: end for start, end in stated.items() if end}


def _of_views(manifest: Manifest, key: str) -> dict[str, Any]:
    """What a view's number stands for. In the recipe `views` that is an intervention, such as a camera."""
    recipe, array = manifest.origin["recipe"], manifest.arrays.get(key)
    is_numbered = recipe["kind"] == "views" and array is not None and "view" in array.dimensions
    return {"the views' interventions are": [_text(option) for option in recipe["do"]]} if is_numbered else {}


def _object_numbers(origin: Mapping[str, Any]) -> dict[str, Any]:
    """The object that each variable feeds, unless it feeds several. An input without a number is object 1's."""
    numbers = {name: {number or 1 for number in own} for name, own in objects_fed(origin).items()}
    return {f"the object that {name} describes is": min(own) for name, own in numbers.items() if len(own) == 1}


def objects_fed(origin: Mapping[str, Any]) -> dict[str, set[int]]:
    """The N of the inputs objectN_* that each variable feeds, and 0 for any other input."""
    spec, fed = origin["spec"], dict[str, set[int]]()
    unseen = [(text, _object_of(input_)) for input_, text in spec.get("render", {}).get("inputs", {}).items()]
    while unseen:
        text, number = unseen.pop()
        for name in re.findall(r"\w+", text):
            if number not in fed.setdefault(name, set()):
                fed[name].add(number)
                unseen.append((spec.get("let", {}).get(name, ""), number))
    return {name: fed.get(name, {_object_of(name)}) for name in origin["columns"]["variables"]}


def _object_of(input_: str) -> int:
    return int(found[1]) if (found := re.match(r"object(\d+)_", input_)) else 0


def _parts(spec: Mapping[str, Any]) -> dict[str, Any]:
    """A spec's variables and other parts by name, so that a message can show the one that differs."""
    parts = {key: spec.get(key) for key in ("couplings", "placement")}
    for key, part in spec.items():
        parts |= part if key in (*SECTIONS, "parameters") else {key: part}
    return parts


def _text(part: Any) -> str:
    return json.dumps(part, sort_keys=True)
