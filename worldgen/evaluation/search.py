"""The first pass of IRS: for each latent and each value of a hold, find the cell that moves the latent furthest.

Every cell is seen under the same few draws of the nuisance noise, and so is the *reference*, the mean code at that
value. Noise that adds to a code therefore cancels exactly. Noise that *interacts* with the factors does not, so the
draws are typical ones, and a trial decides how many are needed.
"""

import itertools
import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..metrics.arrays import Ints, Mask
from ..metrics.result import NotApplicable
from ..portable import Floats
from .holds import Hold
from .probe import Probe

_IMAGES = 8192  # Small grids get more draws of the noise and more references, up to about so many images each.
_MOST_DRAWS = 1024
_TRIAL_CELLS, _TRIAL_DRAWS = 32, 16
_ENOUGH_DRAWS = 32  # The most that a trial can ask for.
_TOLERATED = 0.03  # The variance that noise may leave in a cell's mean, as a share of that between cells.
_SPARE_CELLS = 2**16  # For those that fall outside a split.
TOO_THIN = "the region is too thin to hold a factor while the others change"


class Found(NamedTuple):
    """A hold's cells. `offsets` from the reference have a column for each latent, `distances` for each group."""

    cells: Floats
    value: Ints
    is_corner: Mask
    offsets: Floats
    distances: Floats
    shares: Floats  # Of the hold's values; 0 for one that has no cell in the region.

    def worst(self, quantile: float, among: Mask | None = None) -> Ints:
        """The cell at this quantile of the distances, as (values, groups)."""
        picks = np.zeros((len(self.shares), self.distances.shape[1]), np.int64)
        for place in np.flatnonzero(self.shares):
            own = self.value == place
            for narrower in (~self.is_corner if quantile < 1 else None, among):
                own = own & narrower if narrower is not None and (own & narrower).any() else own
            rank = math.ceil(quantile * own.sum()) - 1
            picks[place] = np.flatnonzero(own)[np.argpartition(self.distances[own], rank, axis=0)[rank]]
        return picks

    def deviations(self, picks: Ints) -> Floats:
        return np.asarray(self.shares @ np.take_along_axis(self.distances, picks, axis=0))


def _affordable(count: int, least: int) -> int:
    """A power of two, so that the references use each draw of the noise equally often."""
    return min(1 << max(_IMAGES // count, least).bit_length() - 1, _MOST_DRAWS)


class Search:
    def __init__(self, probe: Probe, cells: int) -> None:
        self._probe, self._region = probe, probe.region
        grids = self._region.grids
        size = math.prod(map(len, grids))
        self.is_exhaustive = size <= cells
        are_free = self.is_exhaustive and not probe.is_noisy
        self.references = _MOST_DRAWS if are_free else _affordable(sum(map(len, grids)), 128)  # For each value.
        self.draws = min(_affordable(size, 4), self.references) if probe.is_noisy else 1
        if 1 < self.draws < _ENOUGH_DRAWS:
            self.draws = max(self.draws, self._needed_draws())
        self._noise = self._region.typical_noise(self.draws)
        self._known: dict[bytes, Floats] = {}
        self._cells = self._chosen_cells(min(size, cells))
        codes = self._means(self._cells)
        self.magnitudes = np.abs(codes).max(axis=0)
        self._corners = self._cells[:0] if self.is_exhaustive else self._find_corners(codes)

    def _needed_draws(self) -> int:
        """From a two-way analysis of variance, of some cells under some draws."""
        noise = self._region.typical_noise(_TRIAL_DRAWS)
        cells = self._region.factors[:_TRIAL_CELLS]
        cells = cells[self._inside(cells, noise)]
        if len(cells) < 2:
            return 1
        codes = self._codes(cells, noise)
        codes -= codes.mean(axis=0)
        interaction = codes.var(axis=1, ddof=1).mean(axis=0).sum()
        between = (codes.mean(axis=1) ** 2).mean(axis=0).sum() - interaction / _TRIAL_DRAWS
        if between <= interaction / _TRIAL_DRAWS / 2:  # The factors move nothing, so there is nothing to find.
            return 1
        return min(1 << int(interaction / (_TOLERATED * between)).bit_length(), _ENOUGH_DRAWS)

    def _chosen_cells(self, count: int) -> Floats:
        """The whole grid or an even sample of it, whatever the scene's own distribution."""
        region, random = self._region, self._region.random("cells")
        if self.is_exhaustive:
            cells = np.array(list(itertools.product(*region.grids)))
        else:
            tried = count + _SPARE_CELLS * region.is_split
            cells = np.stack([random.choice(grid, tried) for grid in region.grids], axis=1)
        cells = cells[self._inside(cells, self._noise)][:count]
        if not len(cells):
            raise NotApplicable("no cell of the factors' grid lies in the region whatever the noise")
        return cells

    def _inside(self, cells: Floats, noise: Ints) -> Mask:
        inside = np.ones(len(cells), bool)
        for draw in noise if self._region.is_split else ():
            inside &= self._region.contains(cells, np.full(len(cells), draw))
        return inside

    def _codes(self, cells: Floats, noise: Ints) -> Floats:
        """As (cells, draws, latents)."""
        codes = self._probe.codes(cells.repeat(len(noise), axis=0), np.tile(noise, len(cells)))
        return codes.reshape(len(cells), len(noise), -1)

    def _means(self, cells: Floats) -> Floats:
        keys = [cell.tobytes() for cell in cells]
        new = {key: place for place, key in enumerate(keys) if key not in self._known}
        if new:
            codes = self._codes(cells[list(new.values())], self._noise)
            self._known.update(zip(new, codes.mean(axis=1), strict=True))
        return np.array([self._known[key] for key in keys])

    def _find_corners(self, codes: Floats) -> Floats:
        """Where a sum of one effect for each factor puts each latent highest and lowest. Chance rarely gets there."""
        seen = [np.unique(column) for column in self._cells.T]
        design = np.hstack([column[:, None] == values for column, values in zip(self._cells.T, seen, strict=True)])
        effects = np.linalg.lstsq(design.astype(np.float64), codes - codes.mean(axis=0))[0]
        by_factor = np.split(np.hstack([effects, -effects]), np.cumsum(list(map(len, seen)))[:-1])
        corners = [values[effect.argmax(axis=0)] for values, effect in zip(seen, by_factor, strict=True)]
        return np.unique(np.stack(corners, axis=1), axis=0)

    def run(self, hold: Hold, groups: Sequence[Sequence[int]]) -> Found:
        count = len(hold.values)
        (sampled, places), (corners, more) = hold.onto_values(self._cells), hold.at_every_value(self._corners)
        cells, value = np.concatenate([sampled, corners]), np.concatenate([places, more])
        is_corner = np.arange(len(cells)) >= len(sampled)

        draws = hold.draws([self.references] * count)
        noise = np.resize(self._noise, len(draws.rows))
        allowed = self._region.contains(draws.cells, noise)
        usable = self._inside(cells, self._noise) & np.isin(value, draws.value[allowed])
        cells, value, is_corner = cells[usable], value[usable], is_corner[usable]
        is_rigid = self._region.is_split and len(np.unique(cells, axis=0)) == len(np.unique(value))
        if not len(cells) or (is_rigid and np.delete(self._region.varying, hold.columns).any()):
            raise NotApplicable(TOO_THIN)
        codes, of_value = self._probe.codes(draws.cells[allowed], noise[allowed]), draws.value[allowed]

        offsets = self._means(cells)
        for place in np.unique(value):
            offsets[value == place] -= codes[of_value == place].mean(axis=0)
        distances = np.stack([np.linalg.norm(offsets[:, group], axis=1) for group in groups], axis=1)
        shares = hold.shares * np.isin(np.arange(count), value)
        return Found(cells, value, is_corner, offsets, distances, shares / shares.sum())
