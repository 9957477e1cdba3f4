"""A PLY file's elements, as columns of properties.

No library is used. trimesh and meshio cannot read every file that mixes triangles with quads or has texture
coordinates on its faces, and plyfile is under the GPL.
"""

import struct
from collections import defaultdict
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ..errors import WorldgenError, quoted
from . import limits

Element: TypeAlias = dict[str, NDArray[Any]]  # A list property has two axes.

_TYPES = {"char": "b", "uchar": "B", "short": "h", "ushort": "H", "int": "i", "uint": "I", "float": "f", "double": "d"}
_TYPES |= {np.dtype(code).name: code for code in "bBhHiIfd"} | {"int64": "q", "uint64": "Q"}
_ORDERS = {"ascii": "", "binary_little_endian": "<", "binary_big_endian": ">"}
_CUT_SHORT = "it is cut short: it has fewer rows than its header says"


class _Property(NamedTuple):
    name: str
    kind: str
    length_kind: str | None  # Of a list.


def read_elements(header: bytes, body: bytes) -> dict[str, list[Element]]:
    """Each element's rows, in groups whose lists have the same lengths."""
    order = ""
    declared: dict[str, tuple[int, list[_Property]]] = {}
    properties: list[_Property] = []
    for keyword, *words in filter(None, map(str.split, header.decode("latin-1").lower().split("\n"))):
        if keyword == "format":
            order = _ORDERS[words[0]]
        elif keyword == "element":
            declared[words[0]] = int(words[1]), (properties := [])
        elif keyword == "property":
            properties.append(_Property(words[-1], _TYPES[words[-2]], _TYPES[words[1]] if words[0] == "list" else None))
    data, ends = (memoryview(body), None) if order else _numbers(body)
    elements, at = {}, 0
    for name, (count, properties) in declared.items():
        if count < 0:
            raise WorldgenError(f"its header has a wrong count of {quoted(name)}")
        if count and properties:
            lines, ends = (None, None) if ends is None else (ends[:count], ends[count:])
            elements[name], at = _groups(data, at, count, properties, order, lines)
    if bytes(data[at:]).strip() if order else at < len(data):
        raise WorldgenError("it has more data than its header says")
    return elements


def _numbers(text: bytes) -> tuple[memoryview, NDArray[np.int64]]:
    """A text body as a binary one in which everything is a double, and where each of its lines ends in that."""
    pieces, start = [np.empty(0)], 0
    widths: list[int] = []
    while start < len(text):
        end = text.find(b"\n", start + 2**22) + 1 or len(text)
        pieces.append(np.array(text[start:end].split(), np.float64))
        widths += filter(None, map(len, map(bytes.split, text[start:end].splitlines())))
        start = end
    return np.concatenate(pieces).view(np.uint8).data, 8 * np.cumsum(widths, dtype=np.int64)


def _groups(
    data: memoryview, at: int, count: int, properties: list[_Property], order: str, lines: NDArray[np.int64] | None
) -> tuple[list[Element], int]:
    """Parse an element, and say where it ends. In text a row is a line, which may go on beyond what was declared."""
    if lines is not None and len(lines) < count:
        raise WorldgenError(_CUT_SHORT)

    def code(kind: str) -> str:
        return order + kind if order else "=d"

    steps = [(struct.calcsize(code(p.kind)), p.length_kind and struct.Struct(code(p.length_kind))) for p in properties]

    def measured(at: int) -> tuple[tuple[int, ...], int]:
        """The lengths of the lists in the row that starts here, and where it ends."""
        lengths = []
        for size, length in steps:
            if length and at + length.size <= len(data):
                lengths.append(abs(int(length.unpack_from(data, at)[0])))
                at += length.size + (lengths[-1] - 1) * size
            elif length:
                raise WorldgenError(_CUT_SHORT)
            at += size
        if at > len(data):
            raise WorldgenError(_CUT_SHORT)
        return tuple(lengths), at

    def parsed(rows: Any, lengths: tuple[int, ...]) -> Element | None:
        """Rows as columns, if all their lists have these lengths."""
        fields: list[Any] = []
        remaining = iter(lengths)
        for name, kind, length_kind in properties:
            fields += [(f"{name} length", code(length_kind))] if length_kind else []
            fields.append((name, code(kind), (next(remaining),) if length_kind else ()))
        table = np.frombuffer(rows, fields)
        if any((table[f"{p.name} length"] != table[p.name].shape[1]).any() for p in properties if p.length_kind):
            return None
        return {p.name: table[p.name].astype(p.kind if order or p.kind == "f" else _wide(p.kind)) for p in properties}

    lengths, end = measured(at)
    whole, is_even = at + count * (end - at), lines is None or (np.diff(lines, prepend=at) == end - at).all()
    if is_even and whole <= len(data) and (element := parsed(data[at:whole], lengths)):
        return [element], whole
    if not lengths and lines is None:
        raise WorldgenError(_CUT_SHORT)
    groups: dict[tuple[int, ...], bytearray] = defaultdict(bytearray)
    for row in range(count):
        lengths, end = measured(at)
        groups[lengths] += data[at:end]
        if (at := end if lines is None else int(lines[row])) < end:
            raise WorldgenError("one of its rows has fewer numbers than its header says")
    limits.at_most(limits.PARTS // 100, len(groups), "kinds of face")
    found = [parsed(rows, lengths) for lengths, rows in sorted(groups.items())]
    if not all(found):
        raise WorldgenError("one of its lists has a length that is not a count")
    return list(filter(None, found)), at


def _wide(kind: str) -> str:
    """Text may hold a whole number that its type cannot, which must not wrap round."""
    return "d" if kind == "d" else "q"
