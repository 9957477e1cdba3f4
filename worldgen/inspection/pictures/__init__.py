"""Labelled pictures of data sets, for `worldgen preview` and for notebooks. Nothing here is public."""
