import math

import pytest

from worldgen.tracing import programs
from worldgen.tracing.kernel import KERNEL


class Paths:
    """Chooses between NumPy and the kernel, and counts the kernel's runs."""

    def __init__(self, monkeypatch):
        self._patch, self.finished, self.stopped = monkeypatch, 0, 0
        kernel = KERNEL.load()

        def counted(*arguments):
            is_done = kernel(*arguments)
            self.finished, self.stopped = self.finished + is_done, self.stopped + (not is_done)
            return is_done

        monkeypatch.setattr(KERNEL, "_compiled", counted)
        monkeypatch.setattr(programs._Process, "kernel", counted)

    def plain(self, work):
        """`work` must make its own programs, or they may be compiled already."""
        self._patch.setattr(programs, "WARM_CALLS", math.inf)
        return work()

    def compiled(self, work):
        self._patch.setattr(programs, "WARM_CALLS", 0)
        return work()


@pytest.fixture
def paths(monkeypatch):
    return Paths(monkeypatch)
