"""Measure worldgen against other ways to get an image. It prints tables and draws a chart.

A shared machine drifts, so the contenders of a table take turns in short windows, and best is compared with best.
Needs pip install '.[bench,torch]', and Mesa's EGL and OSMesa for the peers. What is missing is reported as missing.
"""

import argparse
import importlib.util
import json
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

import photos
import reading
import rendering
import report
import scaling
import storing
import studio
import video
from agents import agents
from canvas import canvas
from exporting import exports
from gpu import agreement, gpu
from sampling import sampling
from sections import Line, Session
from solver import physics
from startup import compiling, startup
from timing import machine

SECTIONS = {
    section.__name__: section
    for section in (
        storing.memory,  # First, because a child's peak memory starts from its parent's.
        photos.collections,
        startup,
        compiling,
        rendering.batches,
        rendering.sizes,
        rendering.threads,
        scaling.all_cores,
        rendering.scenes,
        rendering.geometry,
        rendering.objects,
        canvas,
        rendering.recipes,
        sampling,
        agents,
        physics,
        studio.teapot,
        studio.triangles,
        studio.clevr,
        studio.placement,
        studio.visibility,
        video.flow,
        reading.sources,
        reading.loader,
        reading.wrappers,
        reading.prefetching,
        storing.writing,
        storing.shuffling,
        exports,
        agreement,
        gpu,
        rendering.yardsticks,
    )
}


def parse_arguments() -> argparse.Namespace:
    epilog = "sections:\n" + "\n".join(f"  {name:<12}{section.__doc__}" for name, section in SECTIONS.items())
    parser = argparse.ArgumentParser(
        description=__doc__, epilog=epilog, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("sections", nargs="*", metavar="SECTION", help="default: all")
    parser.add_argument("--quick", action="store_true", help="only show that it runs; the figures mean little")
    parser.add_argument("--rounds", type=int, default=8, metavar="N", help="windows for each contender (default: 8)")
    parser.add_argument("--chart", type=Path, default=Path("benchmark.png"), help="default: %(default)s")
    parser.add_argument("--json", type=Path, help="also write the figures to this file")
    parser.add_argument(
        "--yardstick",
        type=Path,
        action="append",
        default=[],
        metavar="SCRIPT",
        help="a script whose last line starts with its images per second; may be repeated",
    )
    parser.add_argument(
        "--teapot", type=Path, metavar="FILE", help="a mesh for the studio (default: the built-in teapot)"
    )
    options = parser.parse_args()
    if unknown := [name for name in options.sections if name not in SECTIONS]:
        parser.error(f"unknown section {unknown[0]!r} (known: {', '.join(SECTIONS)})")
    inputs = filter(None, (*options.yardstick, options.teapot))
    for path in *inputs, *(out.parent for out in (options.chart, options.json) if out):
        if not path.exists():  # Now, and not after minutes of measuring.
            parser.error(f"{path} does not exist")
    return options


def main() -> None:
    options, start = parse_arguments(), time.perf_counter()
    title = machine() + (" (a quick run: the figures mean little)" if options.quick else "")
    print(f"{title}\nUnless a line says otherwise: shapes3d, 64x64, batch 1,024, one thread.\n", flush=True)
    tables: dict[str, list[Line]] = {}
    rounds = 1 if options.quick else max(1, options.rounds)
    with tempfile.TemporaryDirectory() as folder:
        for name in [name for name in SECTIONS if name in (options.sections or SECTIONS)]:
            with ExitStack() as stack:
                given = tuple(options.yardstick), rounds, options.teapot
                lines = SECTIONS[name](Session(options.quick, Path(folder), stack, *given))
            if lines:
                heading = str(SECTIONS[name].__doc__)
                tables[heading] = lines
                print(report.table(heading, lines), flush=True)
    if options.json:
        figures = {heading: [line._asdict() for line in lines] for heading, lines in tables.items()}
        options.json.write_text(json.dumps({"machine": title, "tables": figures}, indent=1))
    if not importlib.util.find_spec("matplotlib"):
        print("The chart is missing: it needs matplotlib.")
    elif tables:
        report.draw_chart(options.chart, title, tables)
        print(f"The chart is in {options.chart}.")
    print(f"It took {time.perf_counter() - start:.0f} s.")


if __name__ == "__main__":
    main()
