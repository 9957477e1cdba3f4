"""Flat drawings: the `sprites` renderer and its kernel."""
