"""Score a trained model, and write a report."""

import argparse
import json
import os
from typing import Any

from numpy.typing import NDArray

from .. import rng
from ..errors import require_extra
from ..tables import table
from .recipe_flags import names


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("run_dir", metavar="RUN_DIR", help="made by worldgen train; report.html is written there")
    parser.add_argument("--json", action="store_true", help="print JSON, with every setting, instead of a table")
    parser.add_argument("--metrics", metavar="NAMES", help="separated by commas, as in irs,dci (default: all)")
    parser.add_argument("--factors", metavar="NAMES", help="score only these, and count the others as nuisance")
    parser.add_argument("--seed", type=int, default=0, metavar="S", help="of the evaluation's rows (default: 0)")
    parser.add_argument("--device", metavar="D", help="cpu, cuda, cuda:1 or mps (default: a GPU if there is one)")


def run(options: argparse.Namespace) -> None:
    from tqdm import tqdm

    seed = rng.checked_seed(options.seed)
    metrics, factors = (None if text is None else names(text) for text in (options.metrics, options.factors))
    require_extra("torch", "torch", "worldgen evaluate")
    from ..training import encoder, report, runs, scoring

    path = runs.run_path(options.run_dir)
    trained = runs.load(path)
    encode = encoder.Encoder(trained, encoder.checked_device(options.device))
    world = scoring.world_of(trained, options.run_dir)
    with tqdm(desc="encoded", unit=" rows", unit_scale=True, disable=not os.isatty(2), leave=False) as bar:

        def counted(observations: NDArray[Any]) -> NDArray[Any]:
            bar.update(len(observations))
            return encode(observations)

        facts = scoring.facts_of(trained, world, counted, metrics, seed, factors)

    # The scores come first, so that they are not lost if the folder cannot be written.
    try:
        print(json.dumps(facts, indent=2) if options.json else _text(facts))
    finally:  # Nor is the report lost if `head` closes the pipe.
        page = report.write(path, trained, world, facts)
    if not options.json:
        print(f"report: {page}")


def _text(facts: dict[str, Any]) -> str:
    from ..training import scoring

    rows = scoring.score_table(facts)
    lines = table(rows, right=range(1, len(rows[0])))
    return "\n".join([scoring.title_of(facts), "", *lines, "", *scoring.notes_on(facts)])
