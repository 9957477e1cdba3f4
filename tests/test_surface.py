"""Everything that programs and specs may rely on. Once released, a line of surface.txt may grow but never go.

After adding to it on purpose: python -m tests.test_surface > tests/surface.txt
"""

import argparse
import importlib
import inspect
import re
from pathlib import Path

import worldgen as wg
from tests.helpers import ROOT
from worldgen.commands.main import _COMMANDS
from worldgen.rendering.registry import find_renderer
from worldgen.spec.distributions import DISTRIBUTIONS
from worldgen.spec.nodes import from_python
from worldgen.spec.operations import FUNCTIONS
from worldgen.spec.sources import bundled_names

MODULES = ["worldgen", *(f"worldgen.{name}" for name in ("adapters", "gym", "metrics", "scm", "torch", "training"))]
MADE_BY_THE_PACKAGE = ("Dataset", "Renderer", "Result", "SpecError", "World", "WorldgenError")


def signature(name, function):
    parameters = inspect.signature(function).parameters.values()
    return f"{name}{inspect.Signature([p.replace(annotation=p.empty) for p in parameters])}"


def python_lines():
    for module in map(importlib.import_module, MODULES):
        for name in module.__all__:
            value, path = getattr(module, name), f"{module.__name__}.{name}"
            yield path if name in MADE_BY_THE_PACKAGE else signature(path, value)
            members = {**vars(value).get("__annotations__", {}), **vars(value)} if value is wg.Renderer else vars(value)
            for key, member in sorted(members.items()) if isinstance(value, type) else ():
                if key[0] != "_":
                    yield signature(f"{path}.{key}", member) if inspect.isfunction(member) else f"{path}.{key}"


def flags(command):
    parser = argparse.ArgumentParser(add_help=False)
    importlib.import_module(f"worldgen.commands.{command}").add_arguments(parser)
    return sorted(flag for action in parser._actions for flag in action.option_strings)


def known_keys(spec):
    """As the error for an unknown key lists them."""
    try:
        wg.load({"worldgen": 1, "factors": {"scale": {"levels": [1]}}} | spec)
    except wg.SpecError as error:
        return " ".join(sorted(re.search(r"known: ([^)]*)", str(error))[1].split(", ")))


def lines():
    yield from python_lines()
    yield from (f"worldgen {command} {' '.join(flags(command))}" for command in _COMMANDS)
    yield f"spec: {known_keys({'?': 0})}"
    yield f"spec variable: {known_keys({'factors': {'scale': {'?': 0}}})}"
    yield f"spec coupling: {known_keys({'couplings': [{'?': 0}]})}"
    yield f"spec render: {known_keys({'render': {'?': 0}})}"
    yield f"spec functions and draws: {' '.join(sorted([*FUNCTIONS, *DISTRIBUTIONS]))}"
    yield f"scenes: {' '.join(bundled_names())}"
    for name in "canvas", "mixing", "room", "sprites", "studio":
        renderer = find_renderer(from_python(name, "test"))
        inputs = dict.fromkeys(re.sub(r"\d+", "N", key) for key in renderer.inputs)
        yield f"{name}: {' '.join(inputs)} -> {' '.join(renderer.outputs)}"


def test_the_public_surface_is_the_listed_one():
    assert list(lines()) == Path(__file__).with_name("surface.txt").read_text().splitlines()


def test_the_manual_names_every_flag():
    manual = "".join(page.read_text() for page in (ROOT / "docs").glob("*.md"))
    assert [flag for command in _COMMANDS for flag in flags(command) if not re.search(rf"[` ]{flag}\b", manual)] == []


def test_every_public_function_has_a_docstring_for_the_manual():
    values = [getattr(module, name) for module in map(importlib.import_module, MODULES) for name in module.__all__]
    members = [
        each for value in values for key, each in vars(value).items() if key[0] != "_" and inspect.isfunction(each)
    ]
    assert [each.__qualname__ for each in (*values, *members) if not each.__doc__] == []


if __name__ == "__main__":
    print(*lines(), sep="\n")
