"""The errors that worldgen raises, and the phrases their messages share."""

import difflib
import importlib
import numbers
import operator
import sys
import warnings
from collections.abc import Collection, Iterable, Sequence
from types import ModuleType
from typing import Any, NamedTuple


class WorldgenError(Exception):
    """Bad input, or data that cannot be trusted. The message names the cause.

    A row that does not exist is also an `IndexError`, and a missing extra an `ImportError`.
    """


class Location(NamedTuple):
    """A place in a spec. Lines and columns count from 1; a spec given as a mapping has neither."""

    file: str
    line: int | None = None
    column: int | None = None
    key: str = ""

    def __str__(self) -> str:
        place = self.file if self.line is None else f"{self.file}:{self.line}:{self.column}"
        return f"{place}: {self.key}" if self.key else place


class SpecError(WorldgenError):
    """A mistake in a scene spec, at `file`, `line` and `column`, under the dotted `key`."""

    def __init__(self, message: str, location: Location | None = None) -> None:
        # PyTorch raises a worker's error again from its text alone, so the location is optional.
        super().__init__(message if location is None else f"{location}: {message}")
        self.file, self.line, self.column, self.key = location or Location("")


class RowIndexError(WorldgenError, IndexError):
    """A row that a data set does not have."""


class OperandError(WorldgenError, TypeError):
    """An operand that an operator does not take."""


class DeviceError(WorldgenError):
    """The reason why a GPU cannot draw."""


class MissingExtraError(WorldgenError, ModuleNotFoundError):
    """An optional dependency that is not installed."""


def require_extra(module: str, extra: str, purpose: str) -> ModuleType:
    """Import a module that an extra brings, or say in one line how to install it."""
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        if not error.name or not f"{module}.".startswith(f"{error.name}."):
            raise
        message = f"{purpose} needs {error.name}: run pip install '.[{extra}]' in a clone of worldgen"
        raise MissingExtraError(message, name=error.name) from None


def warn(message: str, category: type[Warning] = UserWarning) -> None:
    """Give a warning that points at the line that called worldgen, however deep in the package it is given."""
    frame, level = sys._getframe(), 1  # noqa: SLF001
    while frame.f_back and frame.f_globals.get("__name__", "").partition(".")[0] == "worldgen":
        frame, level = frame.f_back, level + 1
    warnings.warn(message, category, stacklevel=level)


def quoted(text: object) -> str:
    """A user's value for a one-line message."""
    shown = repr(text)
    return shown if len(shown) <= 60 else shown[:57] + "..."


def listing(items: Iterable[object]) -> str:
    names = [f"{item:.10g}" if isinstance(item, float) else str(item) for item in items]
    return ", ".join(names if len(names) <= 20 else [*names[:18], "...", names[-1]]) or "none"


def unknown(kind: str, word: object, choices: Iterable[str], list_all: bool = False) -> str:
    """Say that a word is unknown, with the nearest choice if one is near, or else (or, if asked, also) all of them."""
    by_lower_case = {choice.lower(): choice for choice in choices}
    nearest = difflib.get_close_matches(str(word)[:100].lower(), by_lower_case, n=1)
    hints = [f"did you mean {by_lower_case[word]!r}?" for word in nearest]
    if list_all or not hints:
        hints.append(f"known: {listing(by_lower_case.values())}")
    return f"unknown {kind} {quoted(word)} ({' '.join(hints)})"


def choice(kind: str, word: Any, choices: Collection[str]) -> str:
    if not isinstance(word, str) or word not in choices:
        raise WorldgenError(unknown(kind, word, choices))
    return str(word)


def whole_number(name: str, value: Any, least: int, most: int = 2**63 - 1) -> int:
    """Check an integer argument."""
    try:
        number = None if isinstance(value, bool) else operator.index(value)
    except TypeError:
        number = None
    if number is None or not least <= number <= most:
        span = f"from {least} to {most}" if number is not None and number > most else f"of at least {least}"
        raise WorldgenError(f"{name} must be a whole number {span}, not {quoted(value)}")
    return number


def probability(name: str, value: Any) -> float:
    if isinstance(value, bool) or not isinstance(value, numbers.Real) or not 0 <= float(value) <= 1:
        raise WorldgenError(f"{name} must be a number from 0 to 1, not {quoted(value)}")
    return float(value)


def one_of(name: str, value: Any, choices: Sequence[str]) -> str:
    if not isinstance(value, str) or value not in choices:
        raise WorldgenError(f"{name} must be one of {listing(map(repr, choices))}, not {quoted(value)}")
    return str(value)
