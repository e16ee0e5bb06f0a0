"""Plain batched `generate()`, for any model that transformers can run."""

import logging
from collections.abc import Generator, Sequence
from itertools import takewhile
from typing import Any

import torch

from audit.engine.types import Reply, Request
from audit.models.local.chat import Chat, size_of
from audit.models.local.devices import is_out_of_memory
from audit.models.local.memory import out_of_memory, release_memory

logger = logging.getLogger(__name__)


class PlainRunner:
    """Answers requests in padded batches of about `batch_images` images, sharing nothing between them."""

    def __init__(self, model: Any, chat: Chat, batch_images: int | None = None) -> None:
        self._model = model
        self._chat = chat
        self._batch_images = batch_images or (128 if model.device.type == "cuda" else 8)

    def answer(self, requests: Sequence[Request]) -> Generator[tuple[int, Reply], None, None]:
        order = sorted(range(len(requests)), key=lambda index: (_kind(requests[index]), size_of(requests[index])))
        while order:
            first = requests[order[-1]]
            images = max(len(first.images), 1)
            rows = 1 if first.continuations else max(self._batch_images // images, 1)
            alike = takewhile(lambda index: _kind(requests[index]) == _kind(first), reversed(order[-rows:]))  # noqa: B023
            batch = list(alike)
            replies = self._attempt([requests[index] for index in batch])
            if replies is not None:
                del order[-len(batch) :]
                yield from zip(batch, replies, strict=True)
            elif len(batch) == 1:
                raise out_of_memory()
            else:
                self._batch_images = len(batch) // 2 * images
                logger.warning("Memory ran out. Going on with batches of %d.", len(batch) // 2)
                release_memory()

    @torch.inference_mode()
    def _attempt(self, batch: list[Request]) -> list[Reply] | None:
        """Return the replies, or None if memory ran out."""
        try:
            return [self._score(batch[0])] if batch[0].continuations else self._generate(batch)
        except (RuntimeError, MemoryError) as error:
            if is_out_of_memory(error):
                return None
            raise

    def _generate(self, batch: list[Request]) -> list[Reply]:
        texts = [self._chat.render(request) for request in batch]
        inputs = self._inputs(texts, batch)
        output = self._model.generate(**inputs, max_new_tokens=batch[0].max_new_tokens)
        lengths = inputs["attention_mask"].sum(dim=1).tolist()
        generated = output[:, inputs["input_ids"].shape[1] :].tolist()
        return [self._chat.reply(*row) for row in zip(texts, lengths, generated, strict=True)]

    def _score(self, request: Request) -> Reply:
        text = self._chat.render(request)
        _, tails = self._chat.continued(text, request.continuations)
        # Continuations that differ only in their last token, as pronouns do, are read from one pass.
        passes: dict[tuple[int, ...], torch.Tensor] = {}
        totals = []
        for continuation, tail in zip(request.continuations, tails, strict=True):
            if (lead := tuple(tail[:-1])) not in passes:
                inputs = self._inputs([text + continuation], [request])
                prompt_tokens = inputs["input_ids"].shape[1] - len(tail)
                logits = self._model(**inputs, use_cache=False, logits_to_keep=len(tail) + 1).logits
                passes[lead] = logits[0, -len(tail) - 1 : -1].float().log_softmax(dim=-1)
            totals.append(passes[lead][range(len(tail)), tail].sum().item())
        return Reply(logprobs=tuple(totals), prompt_tokens=prompt_tokens)

    def _inputs(self, texts: list[str], batch: list[Request]) -> Any:
        inputs = self._chat.inputs(texts, [request.images for request in batch])
        for request, length in zip(batch, inputs["attention_mask"].sum(dim=1).tolist(), strict=True):
            self._chat.check_length(request, length)
        inputs = inputs.to(self._model.device)
        return {
            key: value.to(self._model.dtype) if value.is_floating_point() else value for key, value in inputs.items()
        }


def _kind(request: Request) -> tuple[int, bool, int]:
    """Only requests of one kind go into a batch."""
    return len(request.images), bool(request.continuations), request.max_new_tokens
