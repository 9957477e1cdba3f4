"""Python and shell text that makes the page's rows again."""

import inspect
import re
import shlex
from collections.abc import Callable, Sequence
from typing import Any

from ..world import World
from .subject import Flags, Subject, flag


class Spelled:
    """Stands in for a `World`, and writes down what is called on it. So the line is the very calls that flags make."""

    def __init__(self, text: str) -> None:
        self._text = text

    def __str__(self) -> str:
        return self._text

    def __getattr__(self, method: str) -> Callable[..., "Spelled"]:
        declared = inspect.signature(getattr(World, method)).parameters

        def call(*values: Any, **named: Any) -> Spelled:
            if method == "do":
                named = _with_numbers(named)
            else:
                named = dict(zip(list(declared)[1:], values, strict=False)) | named
                values = tuple(named.pop(key) for key in ("n", "condition", "name") if key in named)
                named = {key: value for key, value in named.items() if not _is_implied(value, declared[key])}
            written = [*map(repr, values), *(f"{key}={value!r}" for key, value in named.items())]
            return Spelled(f"{self}.{method}({', '.join(written)})")

        return call


def _is_implied(value: Any, parameter: inspect.Parameter) -> bool:
    """Whether an argument may be left out. The seed is always shown."""
    default = parameter.default
    return value in (None, [], {}) if default is None else value == default and parameter.name != "seed"


def _with_numbers(texts: dict[str, str]) -> dict[str, Any]:
    """Turn text into a number if Python writes that number so, which makes worldgen read the same text."""

    def number(text: str) -> Any:
        if not re.fullmatch(r"-?\d{1,12}(\.\d{1,15})?", text):
            return text
        value = float(text) if "." in text else int(text)
        return value if repr(value) == text else text

    return {name: number(text) for name, text in texts.items()}


def opening(subject: Subject) -> str:
    """The call that gives a scene's world, or a store's rows."""
    if subject.is_store:
        return f"wg.open_dataset({subject.source!r})"
    named = {
        "parameters": _with_numbers(dict(subject.parameters)),
        "assets": dict(subject.assets),
        "size": subject.size,
    }
    written = [repr(subject.source), *(f"{key}={value!r}" for key, value in named.items() if value)]
    written += [] if subject.layers is None else [f"layers={list(subject.layers)!r}"]
    return f"wg.load({', '.join(written)})"


def counterfactual(world: str, rows: str, targets: dict[str, str]) -> str:
    return f"{world}.counterfactual({rows}, do={_with_numbers(targets)!r})"


def python(rows: str, world: str = "") -> str:
    return "\n".join(["import worldgen as wg", *([f"world = {world}"] if world else []), f"rows = {rows}"])


def environment(world: str, seed: int) -> str:
    lines = "import worldgen as wg", "from worldgen.gym import Env", f"env = Env({world})"
    return "\n".join([*lines, f"observation, info = env.reset(seed={seed})"])


def render_command(subject: Subject, out: str, flags: Flags, count: int | None, seed: int) -> str:
    """Write the command for a POSIX shell. A grid takes no `count`."""
    words = ["worldgen", "render", subject.source, out, *(() if count is None else ("-n", str(count)))]
    words += _assignments("set", subject.parameters) + _assignments("asset", subject.assets)
    words += ["--size", "x".join(map(str, subject.size))] if subject.size else []
    words += [] if subject.layers is None else flag("layers", ",".join(subject.layers) or "none")
    return shlex.join([*words, *flags, "--seed", str(seed)])


def _assignments(name: str, pairs: Sequence[tuple[str, str]]) -> list[str]:
    return [word for pair in pairs for word in flag(name, "=".join(pair))]
