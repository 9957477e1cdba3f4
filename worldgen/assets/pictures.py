"""Pictures and textures, through Pillow."""

import io
import warnings
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps, UnidentifiedImageError

from ..errors import WorldgenError, listing
from . import limits
from .decoded import Picture

ENDINGS = (".png", ".jpg", ".jpeg", ".webp", ".tif", ".tiff", ".bmp", ".gif", ".tga", ".ppm", ".pgm")
_FORMATS = ("PNG", "JPEG", "WEBP", "TIFF", "BMP", "GIF", "PPM", "TGA")  # Not all of Pillow's: EPS runs a program.


def size_of(source: Path | bytes) -> tuple[int, int]:
    """Read a picture's width and height from its header alone."""
    with _opened(source) as image:
        return image.size


def read_picture(source: Path | bytes, *, upright: bool) -> Picture:
    """Decode a picture. `upright` turns it as its EXIF data say, which would be wrong for a texture."""
    with _opened(source) as image:
        image.verify()  # Decoding a PNG does not look at its checksums.
    with _opened(source) as image:
        if upright:
            ImageOps.exif_transpose(image, in_place=True)
        if image.mode == "RGB" and "transparency" not in image.info:
            image.putalpha(255)  # In place, which saves a photo a third of its time.
            return Picture(np.array(image))
        return Picture(np.array(_in_bytes(image).convert("RGBA")))


def _opened(source: Path | bytes) -> Image.Image:
    side = limits.PICTURE_SIDE
    too_large = WorldgenError(f"it is more than {side:,} pixels wide or high, which is the limit")
    try:
        with warnings.catch_warnings(action="ignore", category=Image.DecompressionBombWarning):
            image = Image.open(io.BytesIO(source) if isinstance(source, bytes) else source, formats=_FORMATS)
    except Image.DecompressionBombError:
        raise too_large from None
    except UnidentifiedImageError:
        raise WorldgenError(f"it is damaged, or is none of {listing(_FORMATS)}") from None
    if max(image.size) > side:
        image.close()
        raise too_large
    return image


def _in_bytes(image: Image.Image) -> Image.Image:
    """Scale greys of more than 8 bits to bytes. Pillow would clip them at 255."""
    if not image.mode.startswith(("I", "F")):
        return image
    values, white = np.asarray(image), 1 if image.mode == "F" else 65535
    if not ((values >= 0) & (values <= white)).all():
        raise WorldgenError(f"its values are not all from 0 to {white}; save it with 8 or 16 bits")
    grey = np.rint(values.astype(np.float32) * np.float32(255 / white)).astype(np.uint8)
    opacity = np.uint8(255) * (values != image.info.get("transparency", -1))
    return Image.fromarray(np.dstack([grey, opacity]))
