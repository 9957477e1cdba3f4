"""The one 2D kernel. Lengths are in pixels, and y runs down."""
