"""Make CLEVRER's missing half: pairs of videos with and without one object, each with a question and its true answer.

    python examples/clevrer_questions.py [PAIRS [HEIGHT]]

Each pair becomes a GIF, with what happened on the left and what would have happened on the right, and a line of
`questions.jsonl`.
"""

import itertools
import json
import sys
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

import worldgen as wg

wanted = int(sys.argv[1]) if len(sys.argv) > 1 else 4
height = int(sys.argv[2]) if len(sys.argv) > 2 else 160

world = wg.load("clevrer", size=(height, height * 3 // 2))
pairs = world.counterfactual_pairs(10**6, do=[{"removed": number} for number in (1, 2, 3, 4)], frames=128)
keys = "factors", "present", "confounders", "outcomes"
unrendered = pairs.select(*keys)  # Reading these draws no pixel. Each has the axes (video, frame, variable).


def objects_in(row: dict[str, Any]) -> dict[int, str]:
    """Each object of the true video, by its number, in words."""

    def label(name: str) -> str:
        return str(world.levels[name][int(row["factors"][0, 0, world.factors.index(name)])])

    numbers = [i for i in range(1, 11) if row["present"][0, 0, world.factors.index(f"object{i}_shape")]]
    return {i: " ".join(label(f"object{i}_{kind}") for kind in ("color", "material", "shape")) for i in numbers}


def question_about(index: int, answer: tuple[bool, bool]) -> dict[str, Any] | None:
    """A question on this pair, about two objects that did and would collide as `answer` says, or None."""
    row = dict(zip(keys, unrendered[index], strict=True))
    objects, removed = objects_in(row), int(row["confounders"][1, 0, world.confounders.index("removed")])
    if len(set(objects.values())) < len(objects):
        return None  # Two objects have the same description.
    for one, other in itertools.combinations(sorted(objects.keys() - {removed}), 2):
        did, would = row["outcomes"][:, -1, world.outcomes.index(f"object{one}_has_hit_object{other}")] == 1
        if (did, would) == answer:
            text = f"Without the {objects[removed]}, would the {objects[one]} and the {objects[other]} collide?"
            return {"question": text, "answer": bool(would), "did": bool(did), "removed": removed, "pair": [one, other]}
    return None


# Whether the two did collide and whether they would have take each combination in turn, so neither predicts the other.
rows, lines = iter(range(len(pairs))), []
for answer in itertools.islice(itertools.cycle([(True, False), (False, True), (True, True), (False, False)]), wanted):
    index, question = next((index, found) for index in rows if (found := question_about(index, answer)))
    frames = [Image.fromarray(np.hstack(both)) for both in pairs[index]["image"].swapaxes(0, 1)]
    frames[0].save(name := f"pair-{index}.gif", save_all=True, append_images=frames[1:], duration=40, loop=0)
    lines.append(json.dumps({"row": index, "video": name, **question}))
    print(name, question["question"], "Yes." if question["answer"] else "No.")
Path("questions.jsonl").write_text("\n".join(lines) + "\n")
