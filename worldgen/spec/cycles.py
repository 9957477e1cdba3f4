"""`lerp` in a cyclic variable's mechanism. It goes the short way round only where it gives a position on the cycle.

That is so of the result and of a draw's location, and from there through `if`, `pick`, `+`, `-` and another such
`lerp`'s ends. Anywhere else, as in a deviation or a product, it gives an amount and goes straight.
"""

import math
from collections.abc import Callable, Iterator

from ..errors import Location, warn
from .domains import Domain
from .operations import STRAIGHT_LERP, Term

# The arguments that are positions if the result is one.
_POSITIONS = {"+": slice(None), "-": slice(None), "if": slice(1, None), "pick": slice(1, None), "lerp": slice(2)}


def on_cycle(term: Term, period: float, is_position: bool, location: Location) -> Term:
    """The term with the period as one more argument of each `lerp`."""
    positions = range(len(term.arguments))[_POSITIONS.get(term.operation, slice(0))] if is_position else ()
    arguments = tuple(on_cycle(part, period, at in positions, location) for at, part in enumerate(term.arguments))
    if term.operation != "lerp":
        return term._replace(arguments=arguments)
    start, end = (part.folded() for part in arguments[:2])
    if is_position and start.operation == end.operation == "constant":
        turns = (float(end.leaf) - float(start.leaf)) / period
        if 0.5 < abs(turns) < math.inf and abs(turns - round(turns)) < 1e-9:
            warn(
                f"{location}: lerp goes the short way round, and {start.leaf:g} and {end.leaf:g} are the same point of"
                f" the cycle, so it never moves; to go round, write {start.leaf:g} + {turns * period:g} * t"
            )
    return Term("lerp" if is_position else STRAIGHT_LERP, (*arguments, Term("constant", leaf=period)))


def differs_if_wrapped(term: Term, domain_of: Callable[[str], Domain]) -> bool:
    """Whether a `lerp` that goes straight may cover half a period or more, so that the short way would be another."""
    for part in _parts(term):
        if part.operation == STRAIGHT_LERP:
            start, end, _, period = part.arguments
            least, most = _bounds(Term("-", (end, start)), domain_of)
            if not (-float(period.leaf) / 2 <= least and most < float(period.leaf) / 2):
                return True
    return False


def _parts(term: Term) -> Iterator[Term]:
    yield term
    for argument in term.arguments:
        yield from _parts(argument)


def _bounds(term: Term, domain_of: Callable[[str], Domain]) -> tuple[float, float]:
    """Between which the term's value plainly lies."""
    if term.operation == "variable":
        return domain_of(str(term.leaf)).low, domain_of(str(term.leaf)).high
    if not (folded := term.folded()).arguments:
        return float(folded.leaf), float(folded.leaf)
    match term.operation, [_bounds(argument, domain_of) for argument in term.arguments]:
        case "if" | "pick", [_, *branches]:
            ends = [end for branch in branches for end in branch]
        case "+", [one, other]:
            ends = [a + b for a in one for b in other]
        case "-", [one, other]:
            ends = [a - b for a in one for b in other]
        case "*", [one, other]:
            ends = [a * b for a in one for b in other]
        case _:
            ends = [math.nan]
    return (min(ends), max(ends)) if all(map(math.isfinite, ends)) else (-math.inf, math.inf)
