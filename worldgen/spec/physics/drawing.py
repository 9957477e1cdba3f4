"""Keep a body and the renderer's object of its name the same thing, so that the picture shows what collides."""

from collections.abc import Mapping

from ..domains import Domain
from ..expressions import Parser
from ..nodes import Node
from . import keys
from .outline import BodyOutline, Outline

_DISPLACING = (*keys.ROTATIONS, "pivot_x", "pivot_y", "pivot_z", "parent")


def shared_inputs(outline: Outline, domains: Mapping[str, Domain]) -> dict[str, Node]:
    """The inputs that physics offers to the renderer. Those that would draw a body elsewhere are refused."""
    inputs = {f"ground_{key}": node for key in ("present", "z") if (node := outline.space.get(f"floor_{key}"))}
    for body in outline.bodies:
        if "parts" not in body.written:
            inputs |= {f"{body.name}_{key}": body.properties[key] for key in keys.DRAWN if key in body.properties}
        following = {name: name for name in body.state.values()}  # The variable that each input has to read.
        if angle := body.state.get("angle"):
            degrees = f"{angle} * {360 / (domains[angle].period or 360)!r}"
            # The canvas's y runs down, so it turns the other way.
            for name, text in {f"{body.name}_rotation_z": degrees, f"{body.name}_rotation": f"-{degrees}"}.items():
                inputs[name], following[name] = body.key._replace(content=text, written=""), angle
        _check_following(body, outline, following, domains)
    for name, node in inputs.items():  # A mesh may well collide as a plainer shape.
        drawn = outline.inputs.get(name)
        is_shared = name.startswith("ground_") or name.endswith(tuple(f"_{key}" for key in ("present", *keys.SIZES)))
        if drawn and is_shared and drawn.text().strip() != node.text().strip():
            raise node.error(f"render.inputs gives {name} another value, so the picture would not show what collides")
    return inputs


def _check_following(
    body: BodyOutline, outline: Outline, following: Mapping[str, str], domains: Mapping[str, Domain]
) -> None:
    for name, variable in following.items():
        if node := outline.inputs.get(name):
            (parser := Parser(node, domains)).check()
            if variable not in parser.mentions:
                raise node.error(
                    f"this does not read {variable}, so the picture would not follow the body. Remove it, and give the"
                    f" starting value under physics.bodies.{body.name}"
                )
    for name in (f"{body.name}_{key}" for key in _DISPLACING):
        if name not in following and (node := outline.inputs.get(name) or outline.declared.get(name)):
            raise node.error(
                f"{name} would turn or shift the picture, and not the body. Remove or rename it, and give the starting"
                f" rotation under physics.bodies.{body.name}"
            )
