"""Write out a scene's texts for some rows. It needs no renderer and no mechanism, so it serves stored rows too.

The renderer's word picks each row's template, so an edit keeps it. Texts that have equally many templates pick the
same place in their lists, so that an answer stays with its question.
"""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .. import rng
from ..errors import WorldgenError, listing, quoted
from .texts import CAPTION, Texts

_KEY = np.uint64(rng.key(CAPTION)[0])


def worded(
    texts: Texts,
    name: str,
    values: Mapping[str, NDArray[Any]],
    present: Mapping[str, NDArray[np.bool_]],
    words: rng.Words,
    rows: NDArray[np.int64],
) -> NDArray[np.object_]:
    """One string for each of the renderer's `words`. `present` may leave out factors; `rows` is for messages."""
    templates, words = texts[name], rng.mix(rng.unsigned(words) ^ _KEY)
    picks = rng.below(words, len(templates))
    matched = [other for other in texts if other == name or len(texts[other]) == len(templates) > 1]
    is_true = np.ones((len(words), len(templates)), bool)
    for place in range(len(templates)):
        for factor in {factor for other in matched for factor in texts[other][place].names} & present.keys():
            is_true[:, place] &= present[factor]
    if not is_true.all():
        if not (has_one := is_true.any(axis=1)).all():
            at = int(has_one.argmin())
            absent = {factor for factor, own in present.items() if not own[at]}
            raise _none_true(texts, name, matched, int(picks[at]), absent, int(rows[at]))
        others = (is_true.cumsum(axis=1) > rng.below(rng.mix(words), is_true.sum(axis=1))[:, None]).argmax(axis=1)
        picks = np.where(is_true[np.arange(len(picks)), picks], picks, others)
    strings = np.empty(len(words), object)
    for pick in set(picks.tolist()):
        template, chosen = templates[pick], np.flatnonzero(picks == pick)
        strings[chosen] = template.filled({own: values[own][chosen] for own in template.names}, len(chosen))
    return strings


def _none_true(texts: Texts, name: str, matched: Sequence[str], pick: int, absent: set[str], row: int) -> WorldgenError:
    template, factor = next(
        (texts[own][pick], factor) for own in (name, *matched) for factor in texts[own][pick].names if factor in absent
    )
    where = f"under {name!r}" if len(matched) == 1 else f"for each of {listing(matched)}, at one place in their lists,"
    return WorldgenError(
        f"row {row} has no true {name}: {quoted(template.written)} names {factor}, which is absent there."
        f" List a template {where} that names only what such rows have"
    )
