"""Data sets as HDF5 files; docs/formats.md gives the format."""
