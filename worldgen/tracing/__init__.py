"""Runs the NumPy code that draws rows as one list of instructions. Nothing here is public.

A call of NumPy costs a microsecond, however few rows it has, and a row takes hundreds. So a function that is called
often is *traced*: it is called once with arrays that only record what is done to them. One kernel, the same for every
scene, then carries out that record. Each instruction is one exactly rounded operation, so the bits are NumPy's.
"""

from .programs import Arrays, Program, Programs, load_kernel
from .searches import Places, first_allowed, least_allowed

__all__ = ["Arrays", "Places", "Program", "Programs", "first_allowed", "least_allowed", "load_kernel"]
