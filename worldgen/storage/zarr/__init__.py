"""Data sets as Zarr v3 stores; docs/store.md gives the format."""
