"""Data sets on disk. `formats` picks Zarr, HDF5 or PNGs by a path's ending. Nothing here is public."""
