"""The kernel for every input of the room: any camera, any light, up to eight objects, and the layers."""
