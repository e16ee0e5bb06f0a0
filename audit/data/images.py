"""Loading images."""

import io

from PIL import Image, ImageOps

from audit.data.types import ImageRef


def load_image(image: ImageRef) -> Image.Image:
    """Return the picture upright, in RGB, over white."""
    with Image.open(image.path if image.data is None else io.BytesIO(image.data)) as opened:  # type: ignore[arg-type]
        upright = ImageOps.exif_transpose(opened).convert("RGBA")
    return Image.alpha_composite(Image.new("RGBA", upright.size, "white"), upright).convert("RGB")
