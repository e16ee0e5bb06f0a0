"""A prompt as the language model takes it: tokens, their positions, and the images' features."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass

import numpy as np
import torch

from audit.models.local.encodings import Encoding


@dataclass(frozen=True)
class Tokens:
    """A run of tokens.

    Attributes:
        keys: What identifies each token after a given prefix: its id, or for an image token the image's digest.
        positions: `[tokens, axes]`.
        features: One tensor an image, with a row for each of its image tokens.
    """

    ids: list[int]
    keys: Sequence[Hashable]
    positions: np.ndarray
    features: Sequence[torch.Tensor] = ()


def text_tokens(ids: list[int], start: int, axes: int) -> Tokens:
    """Return text whose first token is at position `start`."""
    return Tokens(ids, ids, np.arange(start, start + len(ids))[:, None].repeat(axes, axis=1))


def with_images(ids: list[int], images: Sequence[tuple[str, Encoding]], placeholder: int | None, axes: int) -> Tokens:
    """Put each image, given by its digest and encoding, in the place of its placeholder."""
    parts, done, position = [], 0, 0
    for digest, encoding in images:
        assert placeholder is not None
        at = ids.index(placeholder, done)
        parts.append(text_tokens(ids[done:at], position, axes))
        position += at - done
        keys = [digest if token == placeholder else token for token in encoding.tokens]
        parts.append(Tokens(encoding.tokens, keys, encoding.offsets + position))
        position += int(encoding.offsets.max()) + 1
        done = at + 1
    parts.append(text_tokens(ids[done:], position, axes))
    return Tokens(
        [token for part in parts for token in part.ids],
        [key for part in parts for key in part.keys],
        np.concatenate([part.positions for part in parts]),
        [encoding.features for _, encoding in images],
    )
