"""An object's `parent`: the other object from which its position and rotation are measured."""

from collections.abc import Collection, Mapping
from graphlib import CycleError, TopologicalSorter

from worldgen import RendererError, RendererInput

NO_PARENT = "none"


def parent(objects: int) -> RendererInput:
    """The input's declaration. The position of a label is the parent's number, or 0 for none."""
    return RendererInput(NO_PARENT, labels=(NO_PARENT, *(f"object{number}" for number in range(1, objects + 1))))


def refuse_bad_parents(used: Collection[str], labels: Mapping[str, Collection[str]]) -> None:
    """Refuse a parent that the scene lacks, and parents that can form a cycle."""
    things = {name.partition("_")[0] for name in used}
    parents = {
        name.removesuffix("_parent"): sorted(set(labels[name]) - {NO_PARENT})
        for name in used
        if name.endswith("_parent")
    }
    for child, possible in parents.items():
        for missing in (each for each in possible if each not in things):
            raise RendererError(
                f"the parent of {child} can be {missing}, and the scene sets none of that object's inputs",
                f"{child}_parent",
            )
    try:
        TopologicalSorter(parents).prepare()
    except CycleError as error:
        cycle = error.args[1][::-1]
        raise RendererError(
            f"{cycle[0]} cannot be its own ancestor: its parent can be {', whose parent can be '.join(cycle[1:])}",
            f"{cycle[0]}_parent",
        ) from None
