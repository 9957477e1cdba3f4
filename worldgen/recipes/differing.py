"""Make several factors differ at once, where waiting for one lucky draw of them all would take too long.

Eighteen binary factors all differ in one draw of 262,144. Here each factor that has not yet differed draws again by
itself. For factors that do not cause each other, that gives the same distribution as the wait.
"""

from collections.abc import Callable

import numpy as np

from .. import rng
from ..causal.mechanisms import Rows
from ..causal.model import Mask, Model

_WIDTHS = (4, 16, 64, 256, 1024, 4096, 16384)  # The draws of one factor that are tried at once, round after round.
_CHUNK = 2**15


def able_to_differ(model: Model, redrawn: Mask) -> Mask:
    """Which of the redrawn factors, (n, K), can take other values while the confounders and the other factors stay."""
    able, column, factors = redrawn.copy(), model.scene.column, model.scene.names("factors")
    for name in model.order:
        if name in factors and not model.draws(name):
            able[:, column[name]] &= able[:, [column[cause] for cause in model.causes[name] if cause in factors]].any(1)
    return able


def until_different(words: rng.Words, stuck_in: Callable[[Rows, rng.Words], Mask]) -> tuple[rng.Words, Mask]:
    """New words, of shape (n, views, columns), and the rows in which no factor is stuck any more.

    `stuck_in(places, words)` says which factors, (n, K), should differ in those rows and do not.
    """
    words = words.copy()
    stuck = stuck_in(np.arange(len(words)), words)
    count = stuck.shape[1]
    level = np.zeros(len(words), np.int64)  # Among the widths. A round that frees a factor is no reason to widen.
    for number in range(len(_WIDTHS) + 4 * count):
        waiting, levels = stuck.any(axis=1) & (level < len(_WIDTHS)), level.copy()
        if not waiting.any():
            break
        for at in np.unique(levels[waiting]).tolist():
            alike, width = np.flatnonzero(waiting & (levels == at)), _WIDTHS[at]
            keys = rng.mix(np.arange(1, width + 1, dtype=np.uint64) + np.uint64(number << 32))[:, None, None]
            for start in range(0, len(alike), _CHUNK // width):
                places = alike[start : start + _CHUNK // width]
                tried = words[places, None].repeat(width, axis=1)
                own = tried[..., :count]
                np.copyto(own, rng.mix(own ^ keys), where=stuck[places, None, None])
                failed = stuck_in(places.repeat(width), tried.reshape(-1, *words.shape[1:]))
                first = failed.reshape(len(places), width, count).argmin(axis=1)
                words[places, :, :count] = np.take_along_axis(own, first[:, None, None], axis=1)[:, 0]
                before, stuck[places] = stuck[places], stuck_in(places, words[places])
                level[places] += (stuck[places] >= before).all(axis=1)
    return words, np.asarray(~stuck.any(axis=1))
