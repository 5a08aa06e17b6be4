"""The one way in which an image file becomes pixels, and the protocol's resize."""

import io
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps

from ..errors import DataError, describe

Pixels = NDArray[np.uint8]
MAX_PIXELS = 50_000_000  # TextZoom's largest crop has 2 million
SUFFIXES = (".png", ".jpg", ".jpeg", ".jfif", ".bmp", ".tif", ".tiff", ".webp", ".avif", ".gif", ".ppm", ".pgm")


def decode(source: bytes | Path, where: str) -> Image.Image:
    """An upright 8-bit RGB image. Transparent parts lie on white."""
    try:
        with Image.open(io.BytesIO(source) if isinstance(source, bytes) else source) as file:
            if file.width * file.height > MAX_PIXELS:
                raise DataError(f"{where} is {file.width}x{file.height}; expected at most {MAX_PIXELS:,} pixels")
            image = ImageOps.exif_transpose(file)
    except Image.UnidentifiedImageError:
        raise DataError(f"{where} is not an image; expected PNG, JPEG or another format of Pillow") from None
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:
        raise DataError(f"{where} cannot be decoded ({describe(error)}); expected a whole image") from error
    if image.mode == "F":
        raise DataError(f"{where} has float pixels of unknown range; expected 8 or 16 bits a channel")
    if image.mode.startswith("I"):  # Pillow's own conversion clips 16-bit grey at 255
        image = Image.fromarray((np.asarray(image) / 257).round().clip(0, 255).astype(np.uint8))
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    return image if image.mode == "RGB" else image.convert("RGB")


def resize(image: Image.Image, size: tuple[int, int]) -> Pixels:
    """HxWx3 by Pillow's bicubic, whatever the aspect ratio."""
    return np.asarray(image.resize(size[::-1], Image.Resampling.BICUBIC))


def encode(pixels: Pixels, kind: str = "png", **options: object) -> bytes:
    buffer = io.BytesIO()
    Image.fromarray(pixels).save(buffer, kind, **options)
    return buffer.getvalue()
