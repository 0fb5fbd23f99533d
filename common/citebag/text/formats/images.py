"""Images, brought down to what MCP clients accept."""

import warnings
from io import BytesIO

import PIL
from PIL import ExifTags, Image, ImageOps

from citebag.model.errors import CitebagError
from citebag.text.document import Document, Picture
from citebag.text.formats import damaged

EXTRACTOR = {"name": "pillow", "version": PIL.__version__}
LONG_SIDE = 1568
# For all pictures of a document. Base64 adds a third, and Claude Desktop refuses results over 1 MB.
BUDGET_BYTES = 700_000
MAX_PIXELS = 25_000_000  # at four bytes each, within a worker's memory
MAX_TRANSPARENT_PIXELS = 18_000_000  # scaling these takes a second copy
SENDABLE = ("PNG", "JPEG", "GIF", "WEBP")
READABLE = (*SENDABLE, "BMP", "TIFF", "ICO", "AVIF")


def convert(body: bytes) -> Document:
    description, picture = read(body, 0, BUDGET_BYTES)
    return Document(f"[{description}]", "", EXTRACTOR, pictures=(picture,))


def read(body: bytes, offset: int, budget: int) -> tuple[str, Picture]:
    """An image file's description, and the image upright in at most `budget` bytes."""
    try:
        # Pillow warns of sizes that are checked here, and of odd metadata.
        with warnings.catch_warnings(action="ignore"), Image.open(BytesIO(body), formats=READABLE) as image:
            return _read(image, body, offset, budget)
    except Image.DecompressionBombError:
        raise _too_many_pixels(MAX_PIXELS) from None
    except PIL.UnidentifiedImageError:
        raise damaged("image", "its header cannot be read") from None
    except (OSError, SyntaxError, ValueError, EOFError) as error:
        raise damaged("image", error) from None


def _read(image: Image.Image, body: bytes, offset: int, budget: int) -> tuple[str, Picture]:
    width, height = image.size
    kind = "JPEG" if image.format == "MPO" else image.format  # a photo with a preview appended
    has_frames = kind != "JPEG" and getattr(image, "is_animated", False)
    scale = min(1, LONG_SIDE / max(image.size))
    image.draft(None, (int(width * scale) or 1, int(height * scale) or 1))  # a JPEG can be decoded smaller
    limit = MAX_TRANSPARENT_PIXELS if image.has_transparency_data else MAX_PIXELS
    if image.width * image.height > limit:
        raise _too_many_pixels(limit)
    image.load()
    orientation = image.getexif().get(ExifTags.Base.Orientation, 1)
    if orientation in (5, 6, 7, 8):
        width, height = height, width
    description = f"{kind} image, {width} × {height} pixels, {len(body):,} bytes"
    if has_frames:
        description += ", first frame shown"
    is_plain = kind in SENDABLE and image.mode != "CMYK" and orientation == 1 and not has_frames
    if is_plain and scale == 1 and len(body) <= budget:
        return description, Picture(offset, body, f"image/{str(kind).lower()}")
    image = _scaled(image)
    ImageOps.exif_transpose(image, in_place=True)
    return description, encode(image, offset, budget, is_photo=kind == "JPEG")


def _scaled(image: Image.Image) -> Image.Image:
    if image.mode.startswith(("I", "F")):  # converting deep greys directly would clip them to white
        image = image.convert("F")
        brightest = max(1e-9, *image.getextrema())
        image = image.point(lambda value: value * (255 / brightest)).convert("L")
    mode = "RGBA" if image.has_transparency_data else "L" if image.mode in ("1", "L") else "RGB"
    if image.mode != mode:
        image = image.convert(mode)
    image.thumbnail((LONG_SIDE, LONG_SIDE))
    return image


def encode(image: Image.Image, offset: int, budget: int, is_photo: bool = False) -> Picture:
    """PNG keeps small print sharp, so it is tried first; then JPEG, ever smaller until it fits."""
    if not is_photo and len(data := _saved(image, "PNG", compress_level=3, icc_profile=None)) <= budget:
        return Picture(offset, data, "image/png")
    if image.mode == "RGBA":
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image).convert("RGB")
    quality = 85
    while len(data := _saved(image, "JPEG", quality=quality, comment=b"")) > budget:
        if quality > 45:
            quality -= 20
        else:
            image = image.resize((image.width * 4 // 5 or 1, image.height * 4 // 5 or 1))
    return Picture(offset, data, "image/jpeg")


def _saved(image: Image.Image, kind: str, **options: object) -> bytes:
    file = BytesIO()
    image.save(file, kind, **options)
    return file.getvalue()


def _too_many_pixels(limit: int) -> CitebagError:
    cause = f"the image has more than {limit // 1_000_000} million pixels"
    return CitebagError("too_large", cause, "Use a smaller version of it.")
