"""How large an asset may be. Each limit is checked before the memory that it guards is taken."""

from ..errors import WorldgenError

FILE_BYTES = 2**30
TRIANGLES = 4_000_000
VERTICES = 3 * TRIANGLES
CORNERS = 10_000  # Of one face.
PARTS = 100_000
LARGEST_UV = 2.0**20  # Beyond it, float32 cannot tell a texture's pixels apart.
PICTURE_SIDE = 8192
TEXTURE_PIXELS = 4 * PICTURE_SIDE**2  # Of all of a mesh's textures together.
MEMBERS = 1_000_000  # Of a collection.
FOLDER_FILES = 2 * MEMBERS  # Of any kind.
KEPT_PIXELS = 2**26  # A folder with more stays on the disk, and is decoded as it is drawn.
SCENE_BYTES = 2**32  # Of all of a scene's decoded assets together.


def at_most(limit: int, count: int, things: str) -> None:
    if count > limit:
        raise WorldgenError(f"it has more than {limit:,} {things}, which is the limit")
