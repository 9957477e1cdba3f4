"""A collection as bytes, for stores and for its hash.

After `MAGIC` comes the *listing*, a line of JSON whose SHA-256 is the digest. Then comes each member, after its length:
a packed asset, or a picture's own file, since photos are ten times as large once decoded. The SHA-256 of all that
ends it.
"""

import hashlib
import io
import json
from collections.abc import Sequence
from typing import Any

import zstandard

from ...errors import WorldgenError
from .. import limits, packing
from ..decoded import Collection, Mesh, Picture
from .members import Members, collection_of

MAGIC = b"worldgen collection 1\n"
_KINDS: dict[str, type[Picture] | type[Mesh]] = {"pictures": Picture, "meshes": Mesh}
_LISTS = {"names": str, "classes": str, "labels": int, "held_out": bool, "areas": int, "hashes": str}
_LENGTH_BYTES, _HASH_BYTES = 8, 32


class _Packed(Members):
    def __init__(self, content: bytes, spans: Sequence[tuple[int, int]], kind: type, areas: Sequence[int]) -> None:
        super().__init__(len(spans))
        self._content, self._spans, self._kind, self._areas = content, spans, kind, areas

    def encoded(self, index: int) -> bytes:
        return self._content[slice(*self._spans[index])]

    def decoded(self, index: int) -> Picture | Mesh:
        from .. import pictures, reading

        with reading.naming(f"member {index} of a stored collection"):
            is_packed = (content := self.encoded(index)).startswith(zstandard.FRAME_HEADER)
            member = packing.unpack(content) if is_packed else pictures.read_picture(content, upright=True)
            if isinstance(member, Collection) or not isinstance(member, self._kind):
                raise WorldgenError("it is of another kind")
            if isinstance(member, Picture) and member.pixels.size != 4 * self._areas[index]:
                raise WorldgenError("it has the wrong size")
        return member


def listing_of(collection: Collection) -> bytes:
    fields: dict[str, Any] = {name: list(getattr(collection, name)) for name in _LISTS}
    fields |= {"kind": "pictures" if collection.kind is Picture else "meshes", "shared_hash": collection.shared_hash}
    return json.dumps(fields, separators=(",", ":"), sort_keys=True).encode() + b"\n"


def pack(collection: Collection) -> bytes:
    out, members = io.BytesIO(), collection.members
    out.write(MAGIC + listing_of(collection))
    for index in range(len(collection)):
        content = (members.encoded(index) if isinstance(members, Members) else None) or packing.pack(members[index])
        out.write(len(content).to_bytes(_LENGTH_BYTES, "little") + content)
    with out.getbuffer() as written:
        total = hashlib.sha256(written).digest()
    out.write(total)
    return out.getvalue()


def unpack(content: bytes) -> Collection:
    """Check the whole, but decode no member yet. Raises what `packing.unpack` reports as damage."""
    require, end = packing.require, len(content) - _HASH_BYTES
    require(hashlib.sha256(memoryview(content)[:end]).digest() == content[end:], "it does not match its checksum")
    start = content.index(b"\n", len(MAGIC)) + 1
    listed = json.loads(content[len(MAGIC) : start])
    kind, fields = _KINDS[listed["kind"]], {name: tuple(listed[name]) for name in _LISTS}
    count = len(fields["names"])
    require(all(type(each) is _LISTS[name] for name in _LISTS for each in fields[name]), "its listing is malformed")
    needed = {"labels": bool(fields["classes"]), "held_out": bool(fields["held_out"]), "areas": kind is Picture}
    fits = all(len(fields[name]) == count * is_needed for name, is_needed in (needed | {"hashes": True}).items())
    require(fits and 0 < count <= limits.MEMBERS, "its lists have the wrong lengths")
    require(all(-1 <= label < len(fields["classes"]) for label in fields["labels"]), "its labels are out of range")
    require(all(0 < area <= limits.PICTURE_SIDE**2 for area in fields["areas"]), "its pictures are too large")
    spans = []
    for _ in range(count):
        start += _LENGTH_BYTES
        spans.append((start, start + int.from_bytes(content[start - _LENGTH_BYTES : start], "little")))
        start = spans[-1][1]
    require(start == end, "it is cut short, or too long")
    members = _Packed(content, spans, kind, fields["areas"])
    return collection_of(kind, members, shared_hash=str(listed["shared_hash"]), **fields)
