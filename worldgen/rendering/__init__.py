"""Where the engine meets a renderer. What `protocol` defines is public through `worldgen`; the rest is not."""
