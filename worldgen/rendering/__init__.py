"""Where the engine meets a renderer. `Renderer` and `RendererInput` are public through `worldgen`; the rest is not."""
