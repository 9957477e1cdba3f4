"""Tell from a batch's pixels whether this world drew it.

A scene that differs only in what it feeds the renderer gives the same values and noise, so only the pixels show it.
They are compared in every row, since a parameter may show in few. A caller may have processed them, and they are judged
as far as they still can be.
"""

from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..causal.batches import interleaved, misfit
from ..causal.model import Mask, State
from ..engine import Engine, Lead
from ..errors import SpecError
from ..tensors import as_tensors, is_tensor, untensored

_PART_BYTES = 2**17  # Of the rows that are compared at once, so that their copies as floats stay in the cache.
# A byte over 255, times 255, is this near to the byte: as float16, and as float32. 255 over 256 is 0.004 from 254.
_HALF_ROOM, _BYTE_ROOM = 0.07, 1e-3
_MOST_STEPS = 600  # Normalised bytes span 255 of their least step, or twice that once rounded to bfloat16.


def check_pixels(
    engine: Engine, batch: Mapping[str, Any], said: State, lead: Lead, facts: Callable[[], list[State]]
) -> None:
    """Refuse a batch whose pixels this world does not draw for the values that it `said`.

    Those values may have been rounded since, as to float32. Then the `facts`, which its noise gives, are drawn instead.
    """
    if _are_drawn_alike_on_a_gpu(engine, batch.get("image"), said, lead):
        return
    pixels, foreign = _Pixels(engine, batch, lead), np.ones(len(said.rows), bool)
    with suppress(SpecError):  # Rounding may have taken an input past its range.
        foreign = pixels.foreign_rows(said)
    if not foreign.any():
        return
    exact = interleaved(frames := facts())
    if (exact.values != said.values).any() or np.asarray(untensored(batch["factors"])).itemsize < 8:
        # No noise gives back a number that was set, nor what follows from it in later frames.
        is_range = np.array([not domain.levels for domain in engine.scene.domains.values()])
        is_lost = (said.is_set & is_range).any(axis=1).reshape(-1, len(frames))
        foreign &= pixels.foreign_rows(exact) & ~np.logical_or.accumulate(is_lost, axis=1).ravel()
    if foreign.any():
        raise misfit(
            engine.scene,
            f"in its row {said.rows[foreign.argmax()]}, {pixels.key!r} is not what this world draws for those values."
            " It comes from a world with other parameters or render.inputs, so ask that one. If you changed the pixels"
            " yourself, pass them as they were read, or leave them out",
        )


def _are_drawn_alike_on_a_gpu(engine: Engine, images: Any, said: State, lead: Lead) -> bool:
    """Whether images on a GPU are just as a stream or a data set gave them. Those need not visit the host."""
    if not (is_tensor(images) and images.is_cuda and engine.binding.main == "image" and engine.gpu_index() is not None):
        return False
    with suppress(SpecError):
        drawn = as_tensors({"image": engine.observe(said)}, images.device, images.is_floating_point())["image"]
        return bool(images.shape == (*lead, *drawn.shape[1:]) and (images.reshape(drawn.shape) == drawn).all())
    return False


class _Pixels:
    """What a caller's batch has of the renderer's main key, or else of a layer, with a row for each view."""

    def __init__(self, engine: Engine, batch: Mapping[str, Any], lead: Lead) -> None:
        outputs, self._engine = engine.binding.outputs, engine
        keys = [key for key, output in outputs.items() if output.per_pixel or key == engine.binding.main]
        keys = [key for key in keys if key not in engine.binding.of_next_view] or keys
        self.key = next((key for key in keys if batch.get(key) is not None), keys[0])
        self._output, given = outputs[self.key], batch.get(self.key, ())
        self._is_half = getattr(given, "itemsize", 8) < 4
        shape = (engine.scene.size if self._output.per_pixel else ()) + self._output.shape
        values = np.asarray(untensored(given))
        if self.key == "image" and values.shape == (*lead, shape[-1], *shape[:-1]) and is_tensor(given):
            values = np.moveaxis(values, -3, -1)
        # Pixels that were left out or resized tell nothing.
        is_legible = values.shape == (*lead, *shape) and values.dtype.kind in "uif" and values.size > 0
        self._values = values.reshape(-1, *shape) if is_legible else None

    def foreign_rows(self, state: State) -> Mask:
        """Whether each row's pixels are not those that this world draws for the state."""
        foreign = np.zeros(len(state.rows), bool)
        if self._values is None:
            return foreign
        drawn, step = untensored(self._engine.render(state)[self.key]), max(1, _PART_BYTES // self._values[0].size)
        for start in range(0, len(drawn), step):
            ours, theirs = drawn[start : start + step], self._values[start : start + step]
            is_normalised = self.key == "image" and theirs.dtype.kind == "f" and ours.dtype == np.uint8
            if is_normalised and (as_bytes := _bytes_of(theirs, self._is_half)) is not None:
                theirs, is_normalised = as_bytes.astype(np.uint8), False
            agree = _follow if is_normalised else self._equal
            for row in np.flatnonzero(~agree(ours, theirs)).tolist():
                if is_normalised and not _has_steps(theirs[row]):  # It was blurred, or given noise.
                    return np.zeros_like(foreign)
                turned = _turns(ours[row : row + 1]) if self._output.per_pixel else ()
                foreign[start + row] = not any(agree(turn, theirs[row : row + 1])[0] for turn in turned)
        return foreign

    def _equal(self, ours: NDArray[Any], theirs: NDArray[Any]) -> Mask:
        if "f" in (ours.dtype.kind, theirs.dtype.kind):
            room = 1e-2 if self._is_half else 1e-4  # A matrix product rounds by its batch.
            return _by_row(np.isclose(theirs, ours, room, room, equal_nan=True))
        return _by_row(ours == theirs)


def _by_row(same: Mask) -> Mask:
    rows: Mask = np.asarray(same.all(axis=tuple(range(1, same.ndim))))
    return rows


def _bytes_of(images: NDArray[Any], is_half: bool) -> NDArray[np.float32] | None:
    """The whole numbers of which the images are 255ths, as a stream gives them; or None if they are not."""
    scaled = np.multiply(images, 255, dtype=np.float32)
    whole: NDArray[np.float32] = np.rint(scaled)
    scaled -= whole
    room = _HALF_ROOM if is_half else _BYTE_ROOM
    return whole if max(scaled.max(), -scaled.min()) <= room and 0 <= whole.min() <= whole.max() <= 255 else None


def _follow(ours: NDArray[np.uint8], theirs: NDArray[Any]) -> Mask:
    """Whether equal bytes became equal values, in each row and channel. Any normalisation keeps that."""
    planes, values = (np.moveaxis(images, -1, 1).reshape(-1, ours[0, ..., 0].size) for images in (ours, theirs))
    places, table = planes + 256 * np.arange(len(planes))[:, None], np.empty(256 * len(planes), values.dtype)
    table[places.ravel()] = values.ravel()
    gaps = np.abs(table.take(places) - values).reshape(len(ours), -1).max(axis=1)
    return np.asarray(gaps <= 1e-5 * max(values.max(), -values.min()))


def _has_steps(image: NDArray[Any]) -> bool:
    """Whether each channel's values lie as far apart as normalised bytes do."""
    levels = (np.unique(channel).astype(np.float64) for channel in np.moveaxis(image, -1, 0))
    return all(len(own) < 2 or own[-1] - own[0] <= _MOST_STEPS * np.diff(own).min() for own in levels)


def _turns(images: NDArray[Any]) -> Iterator[NDArray[Any]]:
    """The images flipped, and turned by quarters if they are square."""
    flips = [images[:, :, ::-1], images[:, ::-1], images[:, ::-1, ::-1]]
    yield from flips
    if images.shape[1] == images.shape[2]:
        yield from (flip.swapaxes(1, 2) for flip in (images, *flips))
