"""Take the explorer's screenshot again: python docs/screenshot.py"""

import sys
from pathlib import Path

DOCS = Path(__file__).resolve().parent
sys.path.insert(0, str(DOCS.parent))

from tests.explorer.driving import chromium, explorer  # noqa: E402

if __name__ == "__main__":
    with explorer("chain") as address, chromium() as browser:
        page = browser.new_page(viewport={"width": 1400, "height": 960})
        page.goto(f"{address}&at.paint=red")
        page.wait_for_selector("#joint img", timeout=120_000)
        page.wait_for_selector("#working:empty", state="attached")
        page.screenshot(path=DOCS / "pictures" / "explorer.png")
