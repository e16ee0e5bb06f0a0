"""The fast path: every image is encoded once and every shared prefix computed once, with the result of `generate()`.

Requests join the batch as others finish, so each forward pass mixes new prompts with the next tokens of replies.
"""

import logging
from collections import deque
from collections.abc import Generator, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice
from typing import Any

import numpy as np
import torch

from audit.data.types import ImageRef
from audit.engine.types import Reply, Request
from audit.models.local.chat import Chat, size_of
from audit.models.local.decoder import Decoder
from audit.models.local.devices import is_out_of_memory
from audit.models.local.encodings import ImageEncoder
from audit.models.local.memory import Budget, plan_budget, release_memory
from audit.models.local.onednn import pack_linear_layers
from audit.models.local.prompts import Tokens, text_tokens, with_images
from audit.models.local.tree import EMPTY

logger = logging.getLogger(__name__)

# How many waiting requests are searched for images to fill the vision encoder's batch.
_LOOKAHEAD = 2048


@dataclass
class _Row:
    """A request in flight.

    Attributes:
        tails: The tokens of each continuation to be scored.
        reserved: The slots that the row may still take.
        path: The slots of the prompt and of the tokens generated so far.
        branches: For each tail, the slots after which its tokens are read.
        held: Every slot that the row has taken.
    """

    index: int
    request: Request
    text: str
    prompt: Tokens
    tails: list[list[int]]
    reserved: int
    path: np.ndarray = field(default_factory=lambda: EMPTY)
    branches: list[list[int]] = field(default_factory=list)
    held: list[int] = field(default_factory=list)
    generated: list[int] = field(default_factory=list)


class SharingRunner:
    """Takes over a loaded model. Encodings and prefixes are kept, within `budget`, from one `answer` to the next."""

    def __init__(self, model: Any, chat: Chat, budget: Budget | None = None) -> None:
        self._model = model
        self._chat = chat
        self._budget = budget or plan_budget(model)
        self._images = ImageEncoder(model, chat)
        self._decoder: Decoder | None = None
        self._waiting: deque[tuple[int, Request]] = deque()
        self._next: _Row | None = None
        self._rows: list[_Row] = []
        pack_linear_layers(model)

    def answer(self, requests: Sequence[Request]) -> Generator[tuple[int, Reply], None, None]:
        try:
            # Preparing the longest request finds a prompt that cannot fit, and shows how large an encoding is.
            longest = max(requests, key=size_of)
            while not self._survives(lambda: self._prepare(0, longest)):
                pass
            for group in _by_query_image(requests, max(self._images.capacity(self._budget) // 2, 1)):
                self._images.wanted = {image.digest for _, request in group for image in request.images[-1:]}
                self._waiting = deque(group)
                while self._waiting or self._rows:
                    finished: list[tuple[int, Reply]] = []
                    if self._survives(lambda: finished.extend(self._step())):  # noqa: B023
                        yield from finished
        finally:
            if self._rows:  # Stopped midway, perhaps with slots that were never written.
                self._decoder = None
            self._waiting, self._next, self._rows = deque(), None, []

    def _survives(self, work: Any) -> bool:
        """Do some work. If memory runs out, shrink everything, put the rows back in line and return False."""
        try:
            with torch.inference_mode():
                work()
        except (RuntimeError, MemoryError) as error:
            if not is_out_of_memory(error):
                raise
        else:
            return True
        self._budget = self._budget.halved()
        logger.warning("Memory ran out. Going on with at most %d requests at a time.", self._budget.rows)
        self._waiting.extendleft((row.index, row.request) for row in reversed(self._rows))
        self._decoder, self._next, self._rows = None, None, []
        self._images.trim(self._budget.image_bytes)
        release_memory()
        return False

    def _step(self) -> list[tuple[int, Reply]]:
        decoder = self._admit()
        decoder.compute()
        replies = self._score(decoder) | self._advance(decoder)
        for row in self._rows:
            if row.index in replies:
                decoder.tree.release(row.held)
        self._rows = [row for row in self._rows if row.index not in replies]
        return list(replies.items())

    def _admit(self) -> Decoder:
        """Start waiting requests, in order, until a pass is full or their replies might not fit in the pool."""
        reserved = sum(row.reserved for row in self._rows)
        while self._waiting and len(self._rows) < self._budget.rows:
            row = self._next = self._next or self._prepare(*self._waiting[0])
            alone = len(row.prompt.ids) + row.reserved
            if self._decoder is None or (alone > self._decoder.tree.capacity and not self._rows):
                self._decoder = None  # The old pool goes before the new one comes.
                self._decoder = Decoder(self._model, self._images.placeholder, self._budget, alone + alone // 4)
            decoder, tree = self._decoder, self._decoder.tree
            if tree.held + reserved + tree.cost(row.prompt.keys) + row.reserved > tree.capacity:
                break
            self._rows.append(row)
            self._waiting.popleft()
            self._next = None
            row.path = decoder.add(EMPTY, row.prompt)
            row.held = row.path.tolist()
            row.branches = [self._extend(decoder, row, tail[:-1])[-len(tail) :].tolist() for tail in row.tails]
            reserved += row.reserved
            if decoder.queued >= self._budget.pass_tokens:
                break
        assert self._decoder is not None
        return self._decoder

    def _prepare(self, index: int, request: Request) -> _Row:
        text = self._chat.render(request)
        ids, tails = self._chat.continued(text, request.continuations)
        images = [(image.digest, self._images.get(image, self._upcoming(), self._budget)) for image in request.images]
        prompt = with_images(ids, images, self._images.placeholder, self._images.axes)
        self._chat.check_length(request, len(prompt.ids))
        return _Row(index, request, text, prompt, tails, sum(map(len, tails)) or request.max_new_tokens)

    def _upcoming(self) -> Iterator[ImageRef]:
        for _, request in islice(self._waiting, _LOOKAHEAD):
            yield from request.images

    def _extend(self, decoder: Decoder, row: _Row, ids: list[int]) -> np.ndarray:
        """Return the path of the row's sequence followed by `ids`."""
        if not ids:
            return row.path
        position = int(row.prompt.positions[-1].max()) + 1 + len(row.path) - len(row.prompt.ids)
        path = decoder.add(row.path, text_tokens(ids, position, self._images.axes))
        row.held += path[-len(ids) :].tolist()
        row.reserved -= len(ids)
        return path

    def _score(self, decoder: Decoder) -> dict[int, Reply]:
        rows = [row for row in self._rows if row.tails]
        if not rows:
            return {}
        slots = [slot for row in rows for branch in row.branches for slot in branch]
        values = iter(decoder.logprobs(slots, [token for row in rows for tail in row.tails for token in tail]))
        return {
            row.index: Reply(
                logprobs=tuple(sum(islice(values, len(tail))) for tail in row.tails), prompt_tokens=len(row.path)
            )
            for row in rows
        }

    def _advance(self, decoder: Decoder) -> dict[int, Reply]:
        """Choose each generating row's next token, and return the replies that it ends."""
        rows = [row for row in self._rows if not row.tails]
        if not rows:
            return {}
        replies = {}
        chosen = decoder.logits([int(row.path[-1]) for row in rows]).argmax(dim=-1).tolist()
        for row, token in zip(rows, chosen, strict=True):
            row.generated.append(token)
            if token in self._chat.stop_tokens or len(row.generated) >= row.request.max_new_tokens:
                replies[row.index] = self._chat.reply(row.text, len(row.prompt.ids), row.generated)
            else:
                row.path = self._extend(decoder, row, [token])
        return replies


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
