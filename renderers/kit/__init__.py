"""What kernels share. Nothing here knows of a scene or of one renderer."""
