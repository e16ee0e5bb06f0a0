"""Continuous batching: requests join as others finish, so a pass mixes new prompts with the next tokens of replies."""

from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import lru_cache, partial
from itertools import islice
from typing import Any

import numpy as np

from audit.data.types import ImageRef
from audit.engine.types import Reply, Request, Turn
from audit.models.local.chat import Chat
from audit.models.local.decoder import Decoder
from audit.models.local.encodings import ImageEncoder
from audit.models.local.memory import Budget
from audit.models.local.prompts import Tokens, text_tokens, with_images
from audit.models.local.tree import EMPTY

# How many waiting requests are searched for images to fill the vision encoder's batch.
_LOOKAHEAD = 2048
_WORDINGS = 1024
_ANY_IMAGE = ImageRef("")


@dataclass
class _Row:
    """A request in flight.

    Attributes:
        tails: The tokens of each continuation to be scored.
        reserved: The slots that the row may still take.
        shift: A later token's position less its index. An image can take fewer positions than it has tokens.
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
    shift: int
    path: np.ndarray = field(default_factory=lambda: EMPTY)
    branches: list[list[int]] = field(default_factory=list)
    held: list[int] = field(default_factory=list)
    generated: list[int] = field(default_factory=list)


class Batch:
    """The requests of one `answer` call that are waiting or in flight.

    Attributes:
        decoder: Made when the first request starts, and made again for a request that its pool could never hold.
    """

    def __init__(self, model: Any, chat: Chat, images: ImageEncoder, budget: Budget, decoder: Decoder | None) -> None:
        self._model = model
        self._chat = chat
        self._images = images
        self.budget = budget
        self.decoder = decoder
        self.waiting: deque[tuple[int, Request]] = deque()
        self._next: _Row | None = None
        self._rows: list[_Row] = []
        self._midway = False
        # The same words follow image after image, and templating them takes longer than a GPU takes to answer.
        self._worded = lru_cache(_WORDINGS)(partial(_worded, chat))

    @property
    def in_flight(self) -> bool:
        return bool(self._rows)

    def step(self) -> dict[int, Reply]:
        """Start what there is room for, move every reply on by one token, and return those that are complete."""
        self._midway = True
        for row in self._rows:
            assert self.decoder is not None
            row.path = self._extend(self.decoder, row, row.generated[-1:])
        decoder = self._admit()
        decoder.compute()
        replies = self._score(decoder) | self._advance(decoder)
        for row in self._rows:
            if row.index in replies:
                decoder.tree.release(row.held)
        self._rows = [row for row in self._rows if row.index not in replies]
        self._midway = False
        return replies

    def finish(self) -> Decoder | None:
        """Give up any requests in flight, and return the decoder unless a broken step left slots in it unwritten."""
        if self._midway or self.decoder is None:
            return None
        for row in self._rows:
            self.decoder.tree.release(row.held)
        return self.decoder

    def restart(self, budget: Budget) -> None:
        """Drop all keys and values, put the requests in flight back in line, and go on within another budget."""
        self.waiting.extendleft((row.index, row.request) for row in reversed(self._rows))
        self.budget, self.decoder, self._next, self._rows = budget, None, None, []
        self._images.trim(budget.image_bytes)

    def prepare(self, index: int, request: Request) -> _Row:
        """Tokenize a request and encode its images. Raises `InputError` if the model can never take it."""
        turns = tuple(Turn(turn.role, turn.text, turn.image and _ANY_IMAGE) for turn in request.turns)
        text, ids, tails = self._worded(Request(turns, 0, request.prefill, request.continuations))
        images = [(image.digest, self._images.get(image, self._upcoming(), self.budget)) for image in request.images]
        prompt = with_images(ids, images, self._images.placeholder, self._images.axes)
        self._chat.check_length(request, len(prompt.ids))
        shift = int(prompt.positions[-1].max()) + 1 - len(prompt.ids)
        return _Row(index, request, text, prompt, tails, sum(map(len, tails)) or request.max_new_tokens, shift)

    def _admit(self) -> Decoder:
        """Start waiting requests, in order, until a pass is full or their replies might not fit in the pool.

        The vision encoder, which is the slowest part, runs for one request a step, so that replies keep coming.
        """
        reserved = sum(row.reserved for row in self._rows)
        encoded = False
        while self.waiting and len(self._rows) < self.budget.rows:
            if self._next is None:
                unseen = not self._images.has(self.waiting[0][1].images)
                if unseen and encoded:
                    break
                encoded |= unseen
                self._next = self.prepare(*self.waiting[0])
            row = self._next
            alone = len(row.prompt.ids) + row.reserved
            if self.decoder is None or (alone > self.decoder.tree.capacity and not self._rows):
                self.decoder = None  # The old pool goes before the new one comes.
                self.decoder = Decoder(self._model, self._images.placeholder, self.budget, alone + alone // 4)
            tree = self.decoder.tree
            if tree.held + reserved + tree.cost(row.prompt.keys) + row.reserved > tree.capacity:
                break
            self._start(self.decoder, row)
            reserved += row.reserved
            if self.decoder.queued >= self.budget.pass_tokens:
                break
        assert self.decoder is not None
        return self.decoder

    def _start(self, decoder: Decoder, row: _Row) -> None:
        self._rows.append(row)
        self.waiting.popleft()
        self._next = None
        row.path = decoder.add(EMPTY, row.prompt)
        row.held = row.path.tolist()
        row.branches = [self._extend(decoder, row, tail[:-1])[-len(tail) :].tolist() for tail in row.tails]

    def _upcoming(self) -> Iterator[ImageRef]:
        for _, request in islice(self.waiting, _LOOKAHEAD):
            yield from request.images

    def _extend(self, decoder: Decoder, row: _Row, ids: list[int]) -> np.ndarray:
        """Return the path of the row's sequence followed by `ids`."""
        if not ids:
            return row.path
        path = decoder.add(row.path, text_tokens(ids, len(row.path) + row.shift, self._images.axes))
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
        return replies


def _worded(chat: Chat, request: Request) -> tuple[str, list[int], list[list[int]]]:
    text = chat.render(request)
    return text, *chat.continued(text, request)
