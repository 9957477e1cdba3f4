"""A spec's `assets`: names for meshes and pictures.

As a user writes it, each name has a path. In the canonical form, which stores and runs keep, it has `sha256:` and the
asset's digest instead. So an origin holds no path, and changes with an asset's content alone.
"""

import os
import re
from collections.abc import Mapping
from typing import Any

from ..errors import WorldgenError, quoted
from . import limits
from .nodes import Node, from_python

_DIGEST = re.compile(r"sha256:([0-9a-f]{64})")


def read_assets(section: Node) -> dict[str, Node]:
    """Read the section `assets` without opening a file. Any label can be a name."""
    assets = {}
    for key, value in section.entries():
        if len(key.line_of_text()) > limits.NAME_LENGTH:
            raise key.error(f"a name has at most {limits.NAME_LENGTH} characters")
        value.line_of_text()
        assets[key.text()] = value
        if len(assets) > limits.ASSETS:
            raise key.error(f"a scene has at most {limits.ASSETS:,} assets")
    return assets


def read_replacements(replaced: Any) -> dict[str, Node]:
    if not isinstance(replaced, Mapping) or not all(isinstance(path, str | os.PathLike) for path in replaced.values()):
        raise WorldgenError(f"assets maps names to paths or arrays, not {quoted(replaced)}")
    return read_assets(from_python({name: os.fspath(path) for name, path in replaced.items()}, "assets"))


def with_digest(node: Node, digest: str) -> Node:
    return Node(f"sha256:{digest}", node.location)


def digest_in(written: object) -> str | None:
    return found[1] if isinstance(written, str) and (found := _DIGEST.fullmatch(written)) else None


def digests_of(spec: Mapping[str, Any]) -> dict[str, str]:
    """Each digest in a canonical spec, with a name that it has. Digests are safe as names of files."""
    section = spec.get("assets")
    written = section.items() if isinstance(section, Mapping) else ()
    return {digest: name for name, text in written if (digest := digest_in(text))}
