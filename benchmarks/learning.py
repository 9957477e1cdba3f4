"""How well each reference model learns shapes3d. It prints a Markdown table, and takes about 20 minutes on two cores.

python benchmarks/learning.py FOLDER [--quick]

Two runs go side by side, with one thread each. FOLDER keeps them: run the script again to go on after a stop, or to
print the table again.
"""

import argparse
import json
import os
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from timing import machine

from worldgen.training.models import MODELS

LONG = ("gvae", "beta-vae")  # Every model's step has 64 images, or 63 of triplets, so equal steps are equal budgets.
UNFIT = ("glancenet", "ivae")  # They need an outcome or a confounder, and shapes3d has neither.
LIMIT_SECONDS = 15 * 60
WORLDGEN = [sys.executable, str(Path(__file__).resolve().parent.parent / "cli.py")]
ONE_THREAD = os.environ | {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1", "MKL_NUM_THREADS": "1"}


def measure(model: str, steps: int, options: argparse.Namespace) -> dict[str, Any]:
    """Train and evaluate, unless that is done. The record beside the run adds up its seconds over every sitting."""
    run, file = options.folder / model, options.folder / f"{model}.json"
    record: dict[str, Any] = json.loads(file.read_text()) if file.exists() else {"seconds": 0.0}
    if record.get("asked") != steps:
        size = ["--size", "16"] if options.quick else []
        flags = ["--model", model, "--steps", str(steps), "--seed", str(options.seed), "--threads", "1", *size]
        command = [*WORLDGEN, "train", "shapes3d", run, *flags, "--device", "cpu", "--resume"]
        started = time.monotonic()
        with subprocess.Popen(command, env=ONE_THREAD, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE) as process:
            try:
                errors = process.communicate(timeout=max(0, LIMIT_SECONDS - 5 - record["seconds"]))[1]
            except subprocess.TimeoutExpired:
                process.terminate()  # It saves the step that it has reached, and the table shows that step.
                errors = process.communicate()[1]
        record = {"seconds": record["seconds"] + time.monotonic() - started}
        if process.returncode in (0, 143):
            record["asked"] = steps
        else:
            record["error"] = errors.decode().strip()
        file.write_text(json.dumps(record))
    if "asked" in record and "evaluation" not in record:
        command = [*WORLDGEN, "evaluate", run, "--json", "--metrics", "irs,dci,mig", "--device", "cpu"]
        done = subprocess.run(command, env=ONE_THREAD, capture_output=True, text=True)
        record |= {"error": done.stderr.strip()} if done.returncode else {"evaluation": json.loads(done.stdout)}
        file.write_text(json.dumps(record))
    print(line_of(model, record), file=sys.stderr, flush=True)
    return record


def line_of(model: str, record: dict[str, Any]) -> str:
    if "evaluation" not in record:
        return f"| `{model}` | failed: {record['error'].rpartition(chr(10))[2]} |"
    facts = record["evaluation"]
    return row(f"`{model}`", f"{facts['step']:,}", f"{record['seconds'] / 60:.1f}", facts["metrics"])


def row(name: str, steps: str, minutes: str, results: dict[str, Any]) -> str:
    dci, irs = results["dci"]["details"], results["irs"]
    scores = [dci["disentanglement"], dci["completeness"], dci["informativeness"], results["mig"]["score"]]
    cells = [name, steps, minutes, *(f"{score:.2f}" for score in [*scores, irs["score"]])]
    return f"| {' | '.join(cells)} | {len(irs['details']['captured'])} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--quick", action="store_true", help="a few steps on small images, to check the script")
    parser.add_argument("--steps", type=int, default=16_000, help=f"of {' and '.join(LONG)}")
    parser.add_argument("--short-steps", type=int, default=1_700, help="of each other model")
    models = [*LONG, *(model for model in MODELS if model not in (*LONG, *UNFIT))]
    parser.add_argument("--models", nargs="+", choices=models, default=models)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    options.folder = options.folder / "quick" if options.quick else options.folder
    options.folder.mkdir(parents=True, exist_ok=True)
    steps = [10 if options.quick else options.steps if m in LONG else options.short_steps for m in options.models]

    started = time.monotonic()
    pool = ThreadPoolExecutor(2)
    try:
        records = list(pool.map(measure, options.models, steps, [options] * len(steps)))
    finally:
        pool.shutdown(cancel_futures=True)
    print("| Model | Steps | Minutes | DCI disentanglement | Completeness | Informativeness | MIG | IRS | Captured |")
    print("|---" * 9 + "|")
    print(*map(line_of, options.models, records), sep="\n")
    evaluated = [record["evaluation"]["metrics"] for record in records if "evaluation" in record]
    for baseline, name in (("floor", "noise"), ("ceiling", "true factors")) if evaluated else ():
        print(row(name, "", "", {metric: result[baseline] for metric, result in evaluated[0].items()}))
    print(f"\n{(time.monotonic() - started) / 60:.1f} minutes on {machine()}")
    sys.exit(len(evaluated) < len(records))


if __name__ == "__main__":
    main()
