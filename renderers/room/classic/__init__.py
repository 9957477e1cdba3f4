"""The fast kernel for 3D Shapes: one upright convex shape in the middle of the room, seen by a level camera."""
