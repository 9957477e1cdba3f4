"""The bundled renderers. The engine finds them through entry points; nothing here is public."""
