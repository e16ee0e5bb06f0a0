import hashlib
import io

import pytest
from PIL import Image

from audit.data import DataConfig, DataError, load_data


def picture(seed):
    """A tiny picture that no other seed gives."""
    return Image.frombytes("RGB", (4, 2), hashlib.sha256(str(seed).encode()).digest()[:24])


def png(seed):
    buffer = io.BytesIO()
    picture(seed).save(buffer, "PNG")
    return buffer.getvalue()


def put(folder, *names):
    """Write a different picture under each name."""
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(png(name))
    return folder


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text.encode())
    return path


def load(*sources, **settings):
    return load_data(DataConfig(sources=tuple(map(str, sources)), **settings))


def refusal(*sources, **settings):
    with pytest.raises(DataError) as caught:
        load(*sources, **settings)
    return caught.value
