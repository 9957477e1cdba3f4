"""Variables that repeat, found by the numbers in their names, since a stored spec has its repeats written out.

`object3_x` belongs to the *copy* `object3`, has the *template* `object<i>_x`, and lies on the *plate* `object<i>`.
"""

import itertools
import re
from collections import Counter
from collections.abc import Collection, Iterable, Sequence

_COPY, _NUMBER = re.compile(r"\D+\d+"), re.compile(r"\d+")
_FOLDED_FROM, _LEAST_COPIES = 13, 3


def copy_of(name: str) -> str:
    """The start of a name, up to its first number; or all of it."""
    return found[0] if (found := _COPY.match(name)) else name


def briefly(names: Sequence[str], among: Iterable[str]) -> list[str]:
    """The names, with a copy in place of its variables if none of them is missing."""
    whole, own = Counter(map(copy_of, among)), Counter(map(copy_of, names))
    copies = {copy for copy, count in own.items() if count == whole[copy] > 1}
    return list(dict.fromkeys(copy_of(name) if copy_of(name) in copies else name for name in names))


def numbers_in(name: str) -> list[str]:
    return _NUMBER.findall(name)


def template_of(name: str) -> str:
    """`object<i>_touches_object<j>` for `object1_touches_object2`."""
    letters = itertools.cycle("ijklmn")
    return _NUMBER.sub(lambda _: f"<{next(letters)}>", name)


def plates_among(names: Collection[str]) -> dict[str, list[str]]:
    """The variables of each plate, by its title. A few variables are clearer without plates."""
    uses, plates = Counter(map(template_of, names)), dict[str, list[str]]()
    for name in names if len(names) >= _FOLDED_FROM else ():
        if uses[template_of(name)] >= _LEAST_COPIES:
            plates.setdefault(template_of(" ".join([copy_of(name), *numbers_in(name)[1:]])), []).append(name)
    return plates
