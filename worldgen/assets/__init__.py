"""*Assets* are the meshes and pictures that a scene names. Each is decoded once, and only its arrays are kept."""
