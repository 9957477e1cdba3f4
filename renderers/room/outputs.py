"""What the room can give. A new layer needs a line here, and the code that fills it in `general.layers`."""

from worldgen import RendererOutput

LAYERS = {
    "mask": RendererOutput("uint8"),
    "depth": RendererOutput("float32"),
    "normal": RendererOutput("float32", (3,)),
}
OUTPUTS = {"image": RendererOutput("uint8", (3,)), **LAYERS}
