"""Time the explorer's redraw after a slider moves, in headless Chromium: python benchmarks/explorer.py

Each time runs from the slider's event until the frame with all three new panels has been painted. No value comes twice,
so no answer is cached.
"""

import statistics
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))

from tests.explorer.driving import CHROMIUM, chromium, explorer

_TARGET_MS = 100
_SLIDERS = ("orientation", "scale", "object_hue", "floor_hue")
_DRAG = """async (slider) => {
    const times = [];
    for (let stop = 0; stop <= slider.max; stop++) {
        const replaced = new Promise((resolve) => new MutationObserver((_, observer) => resolve(observer.disconnect()))
            .observe(document.querySelector("#counterfactual .rows"), { childList: true }));
        const start = performance.now();
        slider.value = stop;
        slider.dispatchEvent(new Event("input"));
        await replaced;
        await new Promise((resolve) => requestAnimationFrame(() => setTimeout(resolve)));
        times.push(performance.now() - start);
    }
    return times;
}"""


def main() -> None:
    if not CHROMIUM:
        raise SystemExit("this benchmark needs chromium on PATH")
    times: list[float] = []
    with explorer("shapes3d") as address, chromium() as browser:
        page = browser.new_page(viewport={"width": 1440, "height": 900})
        page.goto(f"{address}&at.shape=cube")
        page.wait_for_selector("#joint img", timeout=120_000)
        for name in _SLIDERS:
            page.get_by_role("button", name="Clear").click()
            page.wait_for_selector("#invitation")
            times += page.get_by_role("slider", name=name).evaluate(_DRAG)
    within = sum(time <= _TARGET_MS for time in times)
    print(
        f"shapes3d, {len(times)} moves of a slider: median {statistics.median(times):.0f} ms, most {max(times):.0f} ms"
    )
    print(f"{within} of {len(times)} were within the target of {_TARGET_MS} ms")


if __name__ == "__main__":
    main()
