"""Write a counterfactual question set for vision-language models: two images a row, with three questions about each.

One edit changes one answer, and leaves the other two. The rows go to clevr-questions.parquet, and in CLEVR's own form
to clevr-scenes.json, whose pictures are in clevr-questions.pngs.

python examples/clevr_questions.py [PAIRS]
"""

import json
import sys
from pathlib import Path
from typing import Any

import numpy as np

import worldgen as wg

# Each question must mean just one object, and "left of" must be plain to see.
world = wg.load(Path(__file__).with_suffix(".yaml")).given("like1 == 1 and like2 == 1 and abs(leftwards) > 1")
colors = world.levels["object1_color"]
next_color = ", ".join(f"{old}={new}" for old, new in zip(colors, colors[1:] + colors[:1], strict=True))
edits: list[dict[str, Any]] = [
    {name: f"-{name}" for name in ("object1_x", "object1_y", "object2_x", "object2_y")},  # Both cross the centre.
    {"removed": 3},
    {"object1_color": f"pick(object1_color, {next_color}) if object1_color == object2_color else object2_color"},
]
pairs = world.counterfactual_pairs(int(sys.argv[1]) if len(sys.argv) > 1 else 12, do=edits)
pairs.save("clevr-questions.parquet", overwrite=True)
pairs.save("clevr-questions.pngs", overwrite=True)


def clevr_scene(row: dict[str, Any], view: int) -> dict[str, Any]:
    """One image of a row, as CLEVR describes it. `relationships["left"][i]` lists the objects left of object i."""
    camera, lens = np.array(row["extrinsics"][view]), np.array(row["intrinsics"][view])
    objects = []
    for name in (f"object{number}" for number in range(1, 11) if row[f"present.object{number}_x"][view]):
        own = {key: row[f"{name}_{key}"][view] for key in ("shape", "size", "material", "color", "rotation")}
        centre = [row[f"{name}_x"][view], row[f"{name}_y"][view], 0.7 if own["size"] == "large" else 0.35]
        x, y, depth = lens @ (camera @ [*centre, 1])[:3]
        objects.append(own | {"3d_coords": centre, "pixel_coords": [round(x / depth), round(y / depth), depth]})

    right, behind = (axis / np.linalg.norm(axis) for axis in camera[[0, 2], :3] * [1, 1, 0])
    directions = {"left": -right, "right": right, "front": -behind, "behind": behind}
    centres = np.array([thing["3d_coords"] for thing in objects])
    relationships = {
        name: [np.flatnonzero((centres - centre) @ direction > 0.2).tolist() for centre in centres]
        for name, direction in directions.items()
    }
    return {
        "split": "new",
        "image_index": 2 * row["index"] + view,
        "image_filename": Path(row["image_file_names"][view]).name,
        "objects": objects,
        "directions": {name: own.tolist() for name, own in directions.items()}
        | {"above": [0, 0, 1], "below": [0, 0, -1]},
        "relationships": relationships,
    }


with Path("clevr-questions.pngs/metadata.jsonl").open() as lines:
    scenes = [clevr_scene(row, view) for row in map(json.loads, lines) for view in (0, 1)]
Path("clevr-scenes.json").write_text(json.dumps({"info": {"split": "new", "version": "1.0"}, "scenes": scenes}))

for kind in "left", "count", "color":
    questions, answers = pairs.select(f"{kind}_question", f"{kind}_answer")[0]
    print(questions[0], " -> ".join(answers))
