"""*Collections*: a folder or an array of many pictures or meshes, as one asset with classes."""
