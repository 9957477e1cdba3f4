"""Arrays of pictures, with their labels, as a collection: from a program, an .npz file or an .npy file."""

import math
import re
import zipfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...errors import WorldgenError, listing
from .. import limits
from ..decoded import Folder, Picture
from ..packing import digest
from .members import PARTS, Members, class_fields

ENDINGS = (".npz", ".npy")
_PICTURES = ("images", "image", "imgs", "pictures", "x", "data", "arr_0")
_LABELS = ("labels", "label", "y", "targets", "target", "arr_1")
_CLASS_NAMES = ("classes", "class_names", "label_names")
_CHANNELS = {1: [0, 0, 0], 2: [0, 0, 0, 1], 3: [0, 1, 2], 4: [0, 1, 2, 3]}  # Those that give red, green, blue, opacity.


class _Pixels(Members):
    def __init__(self, arrays: Sequence[NDArray[np.uint8]]) -> None:
        super().__init__(sum(map(len, arrays)))
        self._arrays = arrays

    def decoded(self, index: int) -> Picture:
        for array in self._arrays:
            if index < len(array):
                break
            index -= len(array)
        pixels, channels = np.full((*array.shape[1:3], 4), 255, np.uint8), _CHANNELS[array.shape[3]]
        pixels[..., : len(channels)] = array[index][..., channels]
        return Picture(pixels)


def read_arrays(path: Path) -> Folder:
    if path.suffix.lower() == ".npy":
        return of_arrays({"images": np.load(path, "r")})
    with zipfile.ZipFile(path) as archive:
        limits.at_most(limits.SCENE_BYTES, sum(each.file_size for each in archive.infolist()), "bytes once unpacked")
    with np.load(path) as arrays:
        return of_arrays(arrays)


def of_arrays(arrays: Mapping[str, Any]) -> Folder:
    """Find pictures and labels by their keys, which may also name a part, as `x_train` and `test_labels` do."""
    parts: dict[str, dict[str, str]] = {}  # For each part, the keys by what is left of them.
    for written in arrays:
        words = re.split("[-_ ]", str(written).lower())
        part = next((word for word in words if word in PARTS), "")
        parts.setdefault(part, {})["_".join(word for word in words if word != part)] = written
    stacks, names, named, held_out = [], list[str](), list[str | None](), list[bool]()
    for part in sorted(parts, key=lambda part: (PARTS.get(part, False), part)):
        if (key := _key_among(parts[part], _PICTURES)) is None:
            continue
        stacks.append(stack := _as_bytes(key, _array(arrays, key)))
        limits.at_most(limits.MEMBERS, len(names) + len(stack), "pictures")
        names += [f"{key}[{index}]" for index in range(len(stack))]
        held_out += [PARTS.get(part, False)] * len(stack)
        label_key, names_key = _key_among(parts[part], _LABELS), _key_among(parts.get("", {}), _CLASS_NAMES)
        if label_key is None:
            named += [None] * len(stack)
        else:
            spelled = None if names_key is None else _array(arrays, names_key)
            named += _classes(label_key, _array(arrays, label_key), len(stack), spelled)
    if not stacks:
        raise WorldgenError(
            f"none of its arrays ({listing(arrays)}) is named as pictures are: use 'images' and 'labels'"
        )
    members = _Pixels(stacks)
    return Folder(
        members,  # type: ignore[arg-type]
        names=tuple(names),
        held_out=tuple(held_out) if len(set(held_out)) == 2 else (),
        areas=tuple(area for stack in stacks for area in [math.prod(stack.shape[1:3])] * len(stack)),
        hashes=tuple(map(digest, members)),
        **class_fields(named),
    )


def _key_among(keys: Mapping[str, str], wanted: Sequence[str]) -> str | None:
    return next((keys[name] for name in wanted if name in keys), None)


def _array(arrays: Mapping[str, Any], key: str) -> NDArray[Any]:
    try:
        return np.asarray(arrays[key])
    except (ValueError, TypeError, RuntimeError) as error:
        raise WorldgenError(f"{key!r} is not a plain array of numbers or text ({error})") from None


def _as_bytes(key: str, array: NDArray[Any]) -> NDArray[np.uint8]:
    """Copy pictures as (count, height, width, channels)."""
    if array.ndim == 4 and array.shape[3] not in _CHANNELS and array.shape[1] in _CHANNELS:  # As PyTorch has them.
        array = array.transpose(0, 2, 3, 1)
    shape = array.shape
    array = array[..., None] if array.ndim == 3 and shape[2] not in (3, 4) else array
    if array.ndim != 4 or array.shape[3] not in _CHANNELS or not array.size or array.dtype.kind not in "buif":
        raise WorldgenError(
            f"{key!r} is {array.dtype} of shape {shape}, but pictures are numbers of shape (count, height, width),"
            " with or without an axis of 1 to 4 channels"
        )
    limits.at_most(limits.PICTURE_SIDE, max(array.shape[1:3]), "pixels a side")
    limits.at_most(limits.SCENE_BYTES, array.size, "values")
    low, high = float(array.min()), float(array.max())
    white = 1 if high <= 1 else 65535 if array.dtype == np.uint16 and high > 255 else 255
    # Fractions a little above 1 are more likely an overshoot than pictures that are almost black.
    if not 0 <= low <= high <= white or (array.dtype.kind == "f" and 1 < high < 16):
        raise WorldgenError(
            f"the values of {key!r} go from {low:g} to {high:g}, but pictures go from 0 to 1 or from 0 to 255;"
            " undo any normalising"
        )
    if array.dtype == np.uint8 and white == 255:
        return np.array(array, order="C")
    result = np.empty(array.shape, np.uint8)
    for start in range(0, len(array), 256):
        result[start : start + 256] = np.rint(array[start : start + 256] * np.float32(255 / white))
    return result


def _classes(key: str, labels: NDArray[Any], count: int, spelled: NDArray[Any] | None) -> list[str]:
    """Each picture's class, from numbers, text or one-hot rows. `spelled` has the numbers' names."""
    if labels.ndim == 2 and labels.shape[1] == 1:
        labels = labels[:, 0]
    elif labels.ndim == 2 and labels.dtype.kind in "buif" and np.isin(labels, (0, 1)).all():
        labels = labels.argmax(axis=1) if (labels.sum(axis=1) == 1).all() else labels
    if labels.shape != (count,):
        raise WorldgenError(f"{key!r} has the shape {labels.shape}, but {count:,} pictures need one label each")
    if labels.dtype.kind not in "buif":
        return _texts(key, labels)
    if not (is_whole := np.isfinite(labels) & (labels == np.rint(labels))).all():
        raise WorldgenError(f"{key}[{is_whole.argmin()}] is {labels[is_whole.argmin()]}, which is no whole number")
    numbers = labels.astype(np.int64)
    if spelled is None or spelled.ndim != 1 or spelled.dtype.kind not in "SUO":
        return list(map(str, numbers.tolist()))
    if not 0 <= numbers.min() <= numbers.max() < len(spelled):
        raise WorldgenError(
            f"{key!r} goes from {numbers.min()} to {numbers.max()}, but {len(spelled)} classes have names"
        )
    return _texts(key, spelled[numbers])


def _texts(key: str, labels: NDArray[Any]) -> list[str]:
    texts = [label.decode(errors="replace") if isinstance(label, bytes) else label for label in labels.tolist()]
    for index, text in enumerate(texts):
        if not isinstance(text, str | int) or not str(text).strip():
            raise WorldgenError(f"{key}[{index}] is {text!r}, but a label is a whole number or text")
    return [str(text).strip() for text in texts]
