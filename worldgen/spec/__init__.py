"""The spec language: from YAML, JSON or a mapping to a checked `Scene`. Nothing here is public."""
