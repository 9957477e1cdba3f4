"""Variables that repeat, found by the numbers in their names, since a stored spec has its repeats written out.

`object3_x` belongs to the *copy* `object3`.
"""

import re
from collections import Counter
from collections.abc import Iterable, Sequence

_COPY = re.compile(r"\D+\d+")


def copy_of(name: str) -> str:
    """The start of a name, up to its first number; or all of it."""
    return found[0] if (found := _COPY.match(name)) else name


def briefly(names: Sequence[str], among: Iterable[str]) -> list[str]:
    """The names, with a copy in place of its variables if none of them is missing."""
    whole, own = Counter(map(copy_of, among)), Counter(map(copy_of, names))
    copies = {copy for copy, count in own.items() if count == whole[copy] > 1}
    return list(dict.fromkeys(copy_of(name) if copy_of(name) in copies else name for name in names))
