"""Start the explorer and a headless Chromium. The benchmark and the manual's screenshot use these too."""

import contextlib
import shutil
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

from playwright.sync_api import Browser, sync_playwright

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
_LAUNCHER = Path(__file__).parents[2] / "cli.py"
_OFFLINE = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]


@contextlib.contextmanager
def explorer(*arguments: object) -> Iterator[str]:
    """Its address."""
    command = [sys.executable, _LAUNCHER, "explore", *arguments, "--no-browser"]
    with subprocess.Popen(list(map(str, command)), stdout=subprocess.PIPE, text=True) as process:
        try:
            assert process.stdout
            yield process.stdout.readline().strip()
        finally:
            process.terminate()


@contextlib.contextmanager
def chromium() -> Iterator[Browser]:
    with sync_playwright() as playwright:
        flags = [*_OFFLINE, "--no-first-run", "--disable-gpu"]
        with contextlib.closing(playwright.chromium.launch(executable_path=CHROMIUM, args=flags)) as browser:
            yield browser
