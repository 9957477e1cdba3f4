"""Data sets on disk, as Zarr v3; docs/store.md gives the format. Nothing here is public."""
