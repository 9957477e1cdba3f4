import math

import pytest

from worldgen.tracing import load_kernel, programs


class Paths:
    """Chooses between NumPy and the kernel, and counts the kernel's runs."""

    def __init__(self, monkeypatch):
        load_kernel()
        self._patch, self.finished, self.stopped = monkeypatch, 0, 0
        run = programs._Compiled.run

        def counted(*arguments):
            results = run(*arguments)
            self.finished, self.stopped = self.finished + (results is not None), self.stopped + (results is None)
            return results

        monkeypatch.setattr(programs._Compiled, "run", counted)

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
