"""Scores laid out for a reader: a table with notes, a comparison of several models, and an HTML page."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, TypeAlias

from ..errors import WorldgenError, choice, quoted
from ..evaluation import check_arguments
from ..storage.paths import AnyPath, ending_of
from ..tensors import module_of
from ..world import Names, World
from . import pages
from .entries import Entry, Group, Request, world_title
from .forms import Report

Function: TypeAlias = Callable[[Any], Any]
Functions: TypeAlias = Function | Mapping[str, Function | Sequence[Function]]


def report(
    encode: Functions,
    world: World,
    path: AnyPath,
    *,
    decode: Functions | None = None,
    metrics: Iterable[str] | Mapping[str, Mapping[str, Any]] | None = None,
    seed: int = 0,
    factors: Names | None = None,
    batch_size: int = 128,
    progress: bool | None = None,
) -> dict[str, Any]:
    """Score an encoder as `evaluate` does, write an .html, .csv or .json file, and give the results as plain JSON.

    With `decode`, which turns codes into images, the page shows traversals and reconstructions. To compare models, let
    `encode` map each one's name to its encoder, or to a list with one for each seed; `decode` then does likewise.

    `decode` gets float32 (n, latents), as a tensor if it is a module or a method of one. It returns bytes or floats
    from 0 to 1, with the channels first or last. The arguments after it are those of `evaluate`.
    """
    ending = choice("ending of a report", ending_of(path), (".html", ".csv", ".json"))
    groups, request = _groups(encode, decode, world), Request(metrics, seed, factors, batch_size, progress)
    target = pages.writable(path)
    made = Report(groups, request, is_comparison=isinstance(encode, Mapping), has_page=ending == ".html")
    made.write(target)
    made.warn()
    return made.results


def _groups(encode: Any, decode: Any, world: World) -> list[Group]:
    if not isinstance(encode, Mapping):
        return [_group("encoder", encode, decode, world)]
    if not encode or not all(isinstance(name, str) for name in encode):
        raise WorldgenError(f"encode must be a function, or map models' names to functions, not {quoted(encode)}")
    if not isinstance(decode, Mapping | None):
        raise WorldgenError("encode maps models' names to functions, so decode must too")
    decoders = {choice("model in decode", name, encode): own for name, own in (decode or {}).items()}
    groups = [_group(name, own, decoders.get(name), world, several=True) for name, own in encode.items()]
    if len({entry.name for group in groups for entry in group.entries}) < sum(len(g.entries) for g in groups):
        raise WorldgenError("a model is named like one seed of another; give it a name without brackets")
    return groups


def _group(name: str, encode: Any, decode: Any, world: World, several: bool = False) -> Group:
    is_list = several and isinstance(encode, list | tuple) and len(encode) > 0
    encoders, decoders = (encode, decode or [None] * len(encode)) if is_list else ([encode], [decode])
    if not isinstance(decoders, list | tuple) or len(decoders) != len(encoders):
        raise WorldgenError(f"{quoted(name)} has a list of {len(encoders)} encoders, so it needs as many decoders")
    entries = []
    for number, (one, back) in enumerate(zip(encoders, decoders, strict=True)):
        check_arguments(one, world)
        if back is not None and not callable(back):
            raise WorldgenError(f"decode must be a function from codes to images, not {quoted(back)}")
        own = f"{name}[{number}]" if is_list else name
        if module_of(back) is not None:
            from ..torch.wrappers import decoder

            back = decoder(back)
        entries.append(Entry(own, f"{own} on {world_title(world)}", world, one, back))
    return Group(name, f"{name} on {world_title(world)}", entries)
