"""A progress bar on standard error, for evaluations that take more than a moment."""

import os
from typing import Any

from ..errors import WorldgenError, quoted
from ..storage.progress import PlainBar


class Bar(PlainBar):
    def __init__(self, total: int, shown: Any, delay: float = 1.0) -> None:
        """Make the bar, which by default is `shown` if standard error is a terminal."""
        if not isinstance(shown, bool | None):
            raise WorldgenError(f"progress must be True, False or None, not {quoted(shown)}")
        super().__init__(
            total=total,
            disable=not (os.isatty(2) if shown is None else shown),
            leave=False,
            delay=delay,
            miniters=0,
            bar_format="{l_bar}{bar}| {n_fmt}/{total_fmt} [{elapsed}{postfix}]",  # The steps are too uneven for an ETA.
        )
        self._rows = 0

    def begin(self, step: str) -> None:
        self.set_description(step, refresh=False)
        self.update(0)

    def encoded(self, rows: int) -> None:
        self._rows += rows
        self.set_postfix_str(f"{self._rows:,} rows encoded", refresh=False)
        self.update(0)
