"""Batches of tensors, to arrays and back. PyTorch is imported only by whoever made the tensors."""

import sys
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray


def is_tensor(value: Any) -> bool:
    return "torch" in sys.modules and isinstance(value, sys.modules["torch"].Tensor)


def untensored(value: Any) -> Any:
    """A tensor, on any device, as an array; anything else as it is."""
    if not is_tensor(value):
        return value
    tensor = value.detach().cpu()
    return (tensor.float() if tensor.is_floating_point() and tensor.element_size() < 4 else tensor).numpy()


def as_tensors(batch: Mapping[str, NDArray[Any]], device: Any, channels_first: bool) -> dict[str, Any]:
    """With `channels_first`, `image` is float32 from 0 to 1, of shape (..., 3, H, W)."""
    from_numpy = sys.modules["torch"].from_numpy
    narrow = device.type == "mps"  # It has no float64.
    if channels_first and "image" in batch and device.type == "cpu":  # NumPy does this in half the time.
        planes = np.ascontiguousarray(np.moveaxis(batch["image"], -1, -3))
        batch, channels_first = {**batch, "image": np.divide(planes, np.float32(255), dtype=np.float32)}, False
    tensors = {
        key: from_numpy(array.astype(np.float32) if narrow and array.dtype == np.float64 else array).to(device)
        for key, array in batch.items()
    }
    if channels_first and "image" in tensors:
        # The images travel as bytes, and grow fourfold only once they are on the device.
        tensors["image"] = unit_floats(tensors["image"].movedim(-1, -3).contiguous())
    return tensors


def unit_floats(images: Any) -> Any:
    """A tensor of bytes as float32 from 0 to 1, with the same values on CUDA as on the CPU."""
    floats = images.float()
    # Given a plain number, CUDA multiplies by its reciprocal, which is one bit off for half of the 256 values.
    return floats.div_(floats.new_full((), 255.0))


def in_form_of(given: Any, result: NDArray[Any]) -> Any:
    """As a tensor on the same device, if `given` is one."""
    return as_tensors({"result": result}, given.device, False)["result"] if is_tensor(given) else result
