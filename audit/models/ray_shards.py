"""Cutting requests into the work that is sent to one Ray worker."""

import itertools
import math
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import replace

from audit.data.images import image_bytes
from audit.data.types import ImageRef
from audit.engine.types import Request

#: Enough requests to fill a GPU's batches, and few enough that the workers finish at about the same time.
SHARD_REQUESTS = 2048
SHARDS_A_WORKER = 4
PARCEL_BYTES = 32 * 2**20


def shards(requests: Sequence[Request], workers: int) -> list[list[int]]:
    """Return runs of indices. Requests that share their demonstrations, or else their image, stay in one run."""
    size = min(SHARD_REQUESTS, math.ceil(len(requests) / (workers * SHARDS_A_WORKER)))
    runs: list[list[int]] = []
    for _, group in itertools.groupby(range(len(requests)), lambda index: _prefix(requests[index])):
        if not runs or len(runs[-1]) >= size:
            runs.append([])
        runs[-1].extend(group)
    return runs


def _prefix(request: Request) -> Hashable:
    *earlier, last = request.turns
    if any(turn.image for turn in earlier):
        return tuple(earlier)
    return last.image or request


def parcel(requests: Sequence[Request], indices: Iterable[int]) -> dict[int, Request]:
    """Return the first of these requests with their images' bytes inside, stopping once `PARCEL_BYTES` are packed."""
    images: dict[ImageRef, ImageRef] = {}
    packed: dict[int, Request] = {}
    size = 0
    for index in indices:
        request = requests[index]
        new = [image for image in dict.fromkeys(request.images) if image not in images]
        if new and size >= PARCEL_BYTES:
            break
        for image in new:
            data = image_bytes(image)
            images[image] = ImageRef(image.digest, data=data)
            size += len(data)
        turns = tuple(replace(turn, image=images[turn.image]) if turn.image else turn for turn in request.turns)
        packed[index] = replace(request, turns=turns)
    return packed
