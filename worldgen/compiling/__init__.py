"""How Numba code is compiled and cached. Nothing here is public.

A *kernel* is called from Python; *device* functions are called only from kernels and from each other. All are serial,
release the GIL and do without fastmath.
"""

from .dispatchers import allocating, device, inline
from .kernels import Kernel

__all__ = ["Kernel", "allocating", "device", "inline"]
