"""The fast path: each image is encoded once and each shared prefix computed once, with the result of `generate()`."""

import logging
from collections.abc import Callable, Generator, Sequence
from typing import Any, TypeVar

import torch

from audit.data.types import ImageRef
from audit.engine.types import Reply, Request
from audit.models.local.batch import Batch
from audit.models.local.chat import Chat, size_of
from audit.models.local.decoder import Decoder
from audit.models.local.devices import is_out_of_memory
from audit.models.local.encodings import ImageEncoder
from audit.models.local.memory import plan_budget, release_memory
from audit.models.local.onednn import pack_linear_layers

logger = logging.getLogger(__name__)

Result = TypeVar("Result")


class SharingRunner:
    """Takes over a loaded model. Encodings and prefixes are kept, within `budget`, from one `answer` to the next."""

    def __init__(self, model: Any, chat: Chat) -> None:
        self.budget = plan_budget(model)
        self._model = model
        self._chat = chat
        self._images = ImageEncoder(model, chat)
        self._decoder: Decoder | None = None
        pack_linear_layers(model)

    def answer(self, requests: Sequence[Request]) -> Generator[tuple[int, Reply], None, None]:
        # The batch owns the decoder meanwhile, so a call that is abandoned midway cannot disturb the next one.
        batch = Batch(self._model, self._chat, self._images, self.budget, self._decoder)
        self._decoder = None
        try:
            # Preparing the longest request finds a prompt that cannot fit, and shows how large an encoding is.
            self._within_memory(batch, lambda: batch.prepare(0, max(requests, key=size_of)))
            for group in _by_query_image(requests, max(self._images.capacity(self.budget) // 2, 1)):
                self._images.wanted = {image.digest for _, request in group for image in request.images[-1:]}
                batch.waiting.extend(group)
                while batch.waiting or batch.in_flight:
                    yield from self._within_memory(batch, batch.step).items()
        finally:
            self._decoder = batch.finish()

    def _within_memory(self, batch: Batch, work: Callable[[], Result]) -> Result:
        """Do some work, halving the budget for as long as memory runs out."""
        while True:
            try:
                with torch.inference_mode():
                    return work()
            except (RuntimeError, MemoryError) as error:
                if not is_out_of_memory(error):
                    raise
            self.budget = self.budget.halved()
            logger.warning("Memory ran out. Going on with at most %d requests at a time.", self.budget.rows)
            batch.restart(self.budget)
            release_memory()


def _by_query_image(requests: Sequence[Request], size: int) -> list[list[tuple[int, Request]]]:
    """Split requests into groups that each hold all the requests about at most `size` query images.

    A group's encodings fit in the cache, so each is computed once, and its requests stay in the order of their
    prefixes. Images that follow the same demonstrations go into the same group, so few prefixes are computed again.
    """
    rank: dict[tuple[ImageRef, ...], int] = {}
    for request in sorted(requests, key=lambda request: -len(request.images)):
        rank.setdefault(request.images[-1:], len(rank))
    groups: list[list[tuple[int, Request]]] = [[] for _ in range(0, len(rank), size)]
    for index, request in enumerate(requests):
        groups[rank[request.images[-1:]] // size].append((index, request))
    return groups
