"""The rigid-body solver, on plain arrays. Nothing here is public, and nothing here knows of specs.

A *frame* is one call of `advance`, and is made of *steps*. Only position, orientation, velocity and spin carry over to
the next frame. The arithmetic is + - * / and square roots in a fixed order, so every CPU gives the same bits. A contact
without an impulse writes to no body, and every tolerance belongs to one contact, so a body's bits do not depend on
another's until a chain of touches links them.
"""

from .calls import advance, load, overlaps
from .records import BODY, SPACE
from .shapes import Part, Shapes

__all__ = ["BODY", "SPACE", "Part", "Shapes", "advance", "load", "overlaps"]
