"""*Corrections* that give some scenes other rows than an earlier release did.

Such rows list them in their origin's `revision`. So an older store still reads, but is never resumed or repaired with
rows of the new kind. The keys are part of the formats.
"""

from collections.abc import Iterable

from .mechanisms import Mechanism, expressions_of

CORRECTIONS = {
    "lerp": "in a cyclic variable, lerp wraps only where it gives the result or a draw's location",
    "rare-partners": "match pairs keep a first view whose factors seldom differ all at once",
    "uneven-levels": "actions do not wrap round levels that are unevenly spaced",
}


def corrections_in(mechanisms: Iterable[Mechanism]) -> set[str]:
    return {"lerp" for mechanism in mechanisms for expression in expressions_of(mechanism) if expression.corrected}
