"""Find the spec that a bundled name, a path or a mapping stands for."""

import os
from collections.abc import Mapping
from importlib import resources
from pathlib import Path
from typing import Any, TypeAlias

from ..errors import WorldgenError, quoted, unknown
from . import limits, repeats
from .nodes import Node, from_python
from .parameters import with_parameters
from .yaml_reader import from_yaml

Source: TypeAlias = str | os.PathLike[str] | Mapping[str, Any]


def bundled_names() -> list[str]:
    files = resources.files("worldgen.scenes").iterdir()
    return sorted(file.name.removesuffix(".yaml") for file in files if file.name.endswith(".yaml"))


def read(source: Source, parameters: Any = None) -> Node:
    return repeats.expand(with_parameters(_as_written(source), parameters))


def _as_written(source: Source) -> Node:
    if isinstance(source, Mapping):
        return from_python(source, "<spec>")
    if not isinstance(source, str | os.PathLike):
        raise WorldgenError(f"a scene is a bundled name, a path or a mapping, not {quoted(source)}")
    if source in bundled_names():
        return from_yaml((resources.files("worldgen.scenes") / f"{source}.yaml").read_bytes(), f"{source}.yaml")
    name = os.fspath(source)
    try:
        with Path(name).expanduser().open("rb") as file:
            data = file.read(limits.FILE_BYTES + 1)
    except (OSError, ValueError, RuntimeError) as error:
        if isinstance(error, FileNotFoundError) and name == Path(name).stem:
            raise WorldgenError(unknown("scene", name, bundled_names())) from None
        raise WorldgenError(f"cannot read the scene {name!r}: {getattr(error, 'strerror', error)}") from None
    return from_yaml(data, name)
