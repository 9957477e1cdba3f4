"""Draw the manual's pictures again: python docs/draw.py [NAME...]

A name is one of the functions in `DRAWINGS`. `tutorial` trains a model, which takes a minute or two.
"""

import base64
import contextlib
import io
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import yaml
from numpy.typing import NDArray
from PIL import Image

import worldgen as wg
from worldgen.commands.main import main as command
from worldgen.inspection.pictures.layers import picture_of
from worldgen.inspection.pictures.page import GAP, INK, LINE, blank_page, font
from worldgen.spec.sources import bundled_names

DOCS = Path(__file__).resolve().parent
PICTURES, EXAMPLES = DOCS / "pictures", DOCS.parent / "examples"
THUMBNAILS = DOCS.parent / "worldgen" / "explorer" / "thumbnails"
ACROSS, SIDE = 8, 96


def strips(name: str, lines: Mapping[str, Iterable[NDArray[Any]]]) -> None:
    """A line of images under each heading."""
    pitch = SIDE + LINE + 2 * GAP
    sheet, pen = blank_page("", ACROSS * (SIDE + GAP) + GAP, len(lines) * pitch + GAP)
    for line, (heading, images) in enumerate(lines.items()):
        pen.text((GAP, line * pitch + GAP), heading, INK, font())
        for place, image in enumerate(images):
            corner = GAP + place * (SIDE + GAP), line * pitch + LINE + GAP + 3
            sheet.paste(Image.fromarray(image).resize((SIDE, SIDE), Image.Resampling.NEAREST), corner)
    sheet.save(PICTURES / f"{name}.png", optimize=True)


def blocks(page: str, language: str) -> list[str]:
    return re.findall(rf"```{language}\n(.*?)```", (DOCS / f"{page}.md").read_text(), re.DOTALL)


def run(line: str) -> None:
    if status := command(shlex.split(line, comments=True)):
        raise SystemExit(status)


def worlds() -> None:
    """The README's picture: one row of each of ten scenes."""
    side, solid = (
        168,
        {"shapes3d": 6, "causal3dident": 0, "clevr": 1, "three-objects": 6, "causal3dident-multimodal": 3},
    )
    flat = {"dsprites": 2, "multi-dsprites": 7, "kandinsky": 7, "pendulum": 7, "flow": 6}
    width, height = side + GAP, side + LINE + GAP + 3
    sheet, pen = blank_page("", 5 * width + GAP, 2 * height + GAP)
    for place, (name, row) in enumerate((solid | flat).items()):
        x, y = place % 5 * width + GAP, place // 5 * height + GAP
        pen.text((x, y), name, INK, font())
        sheet.paste(Image.fromarray(wg.load(name, size=side).samples(8)[row]["image"]), (x, y + LINE + 3))
    sheet.save(PICTURES / "worlds.png", optimize=True)


def seeing_and_doing(page: str = "interventions", name: str = "seeing-and-doing") -> None:
    world = wg.load(yaml.safe_load(blocks(page, "yaml")[0]), size=SIDE)
    batch = world.samples(ACROSS)[:]
    batches = {
        "batch = world.samples(8)[:]": batch,
        'world.counterfactual(batch, do={"shape": "sphere"})': world.counterfactual(batch, do={"shape": "sphere"}),
        """world.given("shape == 'sphere'")""": world.given("shape == 'sphere'").samples(ACROSS)[:],
        'world.do(shape="sphere")': world.do(shape="sphere").samples(ACROSS)[:],
    }
    strips(name, {heading: rows["image"] for heading, rows in batches.items()})


def sequences() -> None:
    world = wg.load("causal3d-temporal", size=SIDE)
    films = world.sequences(2, frames=ACROSS)[:]
    other = world.counterfactual(films, do={"wall_hue": "wall_hue + 0.5"}, frame=2)
    lines = {}
    for row in range(2):
        lines[f"sequence {row}"] = films["image"][row]
        lines[f"sequence {row}, had the wall's hue been turned half way round in the third frame"] = other["image"][row]
    strips("sequences", lines)


def rows_of(scenes: str) -> dict[str, Iterable[NDArray[Any]]]:
    """A line for each output of each scene."""
    lines: dict[str, Iterable[NDArray[Any]]] = {}
    for name in scenes.split():
        batch = wg.load(name, size=SIDE).samples(ACROSS)[:]
        for number, key in enumerate(list(batch)[: list(batch).index("factors")]):
            pictures = [picture_of({key: row}, {key: np.ndim(row) > 1}) for row in batch[key]]
            lines[f"{name}: {key}" if number else name] = pictures
    return lines


def gallery() -> None:
    scenes = "shapes3d shapes3d-confounded chain three-objects causal3d causal3d-temporal sprites mixing"
    strips("gallery", rows_of(scenes))


def canvas() -> None:
    pendulum = wg.load("pendulum")
    variants = wg.load("dsprites", size=SIDE, parameters={"color": 1, "noisy": 1})
    shadowed = pendulum.counterfactual(pendulum.samples(ACROSS)[:], do={"shadow_length": 15})
    lines = {
        **rows_of("dsprites"),
        "dsprites --set color=1 --set noisy=1": variants.samples(ACROSS)[:]["image"],
        **rows_of("multi-dsprites pendulum"),
        "pendulum, had shadow_length been 15": shadowed["image"],
        **rows_of("flow"),
        "kandinsky": rows_of("kandinsky")["kandinsky"],
        "pong, every second frame": wg.load("pong", size=SIDE).sequences(2, frames=2 * ACROSS)[1]["image"][::2],
    }
    strips("canvas-scenes", lines)
    spec = blocks("canvas", "yaml")[0]
    strips("canvas", {"kites": wg.load(yaml.safe_load(spec), size=SIDE).samples(ACROSS)[:]["image"]})


def studio() -> None:
    clevr = wg.load("clevr", size=SIDE)
    metal = clevr.counterfactual(clevr.samples(ACROSS)[:], do={f"object{i}_material": "metal" for i in range(1, 11)})
    lines = {
        "causal3dident": rows_of("causal3dident")["causal3dident"],
        "causal3dident-temporal": wg.load("causal3dident-temporal", size=SIDE).sequences(1, frames=ACROSS)[0]["image"],
        **{heading: row for heading, row in rows_of("clevr").items() if "boxes" not in heading},
        "clevr, had every object been metal": metal["image"],
        "clevr-hans, the first class in training": wg.load("clevr-hans", size=SIDE)
        .split("train")
        .given("target == first")
        .samples(ACROSS)[:]["image"],
    }
    strips("studio-scenes", lines)


def physics() -> None:
    def film(name: str, row: int, every: int, **do: Any) -> NDArray[Any]:
        world = wg.load(name, size=SIDE)
        batch = world.sequences(row + 1, frames=ACROSS * every)[row:]
        return np.asarray((world.counterfactual(batch, do=do) if do else batch)["image"][0, ::every])

    lines = {
        "movi-a, every third frame": film("movi-a", 1, 3),
        "clevrer, every twelfth frame": film("clevrer", 0, 12),
        "the same, had object 1 been removed": film("clevrer", 0, 12, removed=1),
        "pusht, every fifth frame": film("pusht", 0, 5),
    }
    strips("physics", lines)


def moving() -> None:
    """One video of each scene with physics, side by side."""
    side, frames = 192, 48
    films = [
        wg.load("movi-a", size=side).sequences(2, frames=frames)[1]["image"],
        wg.load("clevrer", size=(side, side * 3 // 2)).sequences(1, frames=2 * frames)[0]["image"][::2],
        wg.load("pusht", size=side).sequences(1, frames=frames)[0]["image"],
    ]
    first, *others = map(Image.fromarray, np.concatenate(films, axis=2))
    first.save(PICTURES / "moving.webp", save_all=True, append_images=others, duration=80, loop=0, quality=90)


def thumbnails() -> None:
    """The pictures in the explorer's menu of scenes."""
    for name in bundled_names():
        batch = wg.load(name, size=SIDE).samples(ACROSS)[:]
        key = next(iter(batch))
        row = batch[key][bundled_names().index(name) % ACROSS]  # So that a scene and its variants differ.
        Image.fromarray(picture_of({key: row}, {key: row.ndim > 1})).save(THUMBNAILS / f"{name}.webp", quality=90)


def previews() -> None:
    for name, flags in {
        "traversals": "shapes3d --traversals",
        "pairs": "shapes3d -n 4 --change 1",
        "joint": "shapes3d-confounded --joint floor_hue,object_hue,scale,shape",
    }.items():
        scene, rest = flags.split(maxsplit=1)
        run(f"preview {scene} {shlex.quote(str(PICTURES / name))}.png --overwrite {rest}")


def tutorial() -> None:
    """What the tutorial's own commands draw."""
    seeing_and_doing("tutorial", "tutorial-questions")
    Path("habitat.yaml").write_text(blocks("tutorial", "yaml")[0])
    for line in re.findall(r"^worldgen (.*)", "".join(blocks("tutorial", "sh")), re.MULTILINE):
        run(line)
    shutil.copy("habitat.png", PICTURES / "tutorial-rows.png")
    shutil.copy("pairs.png", PICTURES / "tutorial-pairs.png")
    found = re.findall(r'alt="a traversal of \w+" src="[^,]*,([^"]*)', Path("run/report.html").read_text())
    lines = [np.asarray(Image.open(io.BytesIO(base64.b64decode(picture))).convert("RGB")) for picture in found]
    Image.fromarray(np.vstack(lines)).save(PICTURES / "tutorial-traversals.png", optimize=True)


def guides() -> None:
    for script in "own_mesh.py", "clevr_edits.py 3", "clock.py", "replay.py":
        name, *arguments = script.split()
        subprocess.run([sys.executable, EXAMPLES / name, *arguments], check=True)
    for name in "clevr-edits.png", "clocks.png", "replay.gif":
        shutil.copy(name, PICTURES)
    arm, film = shlex.quote(str(EXAMPLES / "arm.yaml")), shlex.quote(str(PICTURES / "arm.gif"))
    run(f"preview {arm} {film} --overwrite --frames 24 -n 4 --layers flow")
    strips("turntable", {"turntable": wg.open_dataset("turntable.zarr")[:ACROSS]["image"]})
    world = wg.load(EXAMPLES / "shortcut.yaml", parameters={"agreement": 0.99}, size=32)
    groups = {"agreement=0.99": world, 'do(shape="cube", paint="blue")': world.do(shape="cube", paint="blue")}
    strips("shortcut", {heading: group.samples(ACROSS)[:]["image"] for heading, group in groups.items()})


DRAWINGS: list[Callable[..., None]] = [worlds, moving, seeing_and_doing, sequences, gallery, studio, canvas, physics]
DRAWINGS += [thumbnails, previews, tutorial, guides]

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        for name in sys.argv[1:] or [draw.__name__ for draw in DRAWINGS]:
            {draw.__name__: draw for draw in DRAWINGS}[name]()
