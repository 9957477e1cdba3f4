"""The bundled scenes: one YAML file each, named after the scene."""
