"""What the room can give. A new per-pixel layer needs a line here, and code in `general.layers` to fill it."""

from worldgen import RendererOutput

LAYERS = {
    "mask": RendererOutput("uint8"),
    "depth": RendererOutput("float32"),
    "normal": RendererOutput("float32", (3,)),
}


def outputs_for(objects: int) -> dict[str, RendererOutput]:
    boxes = RendererOutput("int32", (objects, 4), per_pixel=False)
    return {"image": RendererOutput("uint8", (3,)), **LAYERS, "boxes": boxes}
