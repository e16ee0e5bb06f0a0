"""The language model, run once on each token that no earlier request has brought."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import torch

from audit.models.local import attention
from audit.models.local.memory import Budget
from audit.models.local.prompts import Tokens
from audit.models.local.scoring import in_float32
from audit.models.local.tree import PrefixTree

_MOST_SLOTS = 1 << 19


@dataclass(frozen=True)
class _Run:
    """Tokens that wait to be computed: the last `len(ids)` of `path`."""

    path: np.ndarray
    ids: list[int]
    positions: np.ndarray
    features: torch.Tensor | None


class Decoder:
    """Gives the logits after any sequence: `add` it, `compute`, and ask for `logits` at a slot of its path."""

    def __init__(self, model: Any, placeholder: int | None, budget: Budget, least_slots: int) -> None:
        self._body = model.get_decoder()
        self._body.config._attn_implementation = attention.NAME
        self._embed = model.get_input_embeddings()
        self._head = model.get_output_embeddings()
        self._placeholder = placeholder
        self._budget = budget
        self._queue: list[_Run] = []
        self.queued = 0

        config = self._body.config
        width = getattr(config, "head_dim", None) or config.hidden_size // config.num_attention_heads
        numbers = 2 * config.num_hidden_layers * config.num_key_value_heads * width + config.hidden_size
        capacity = max(min(budget.pool_bytes // (numbers * model.dtype.itemsize), _MOST_SLOTS), least_slots)
        self.tree = PrefixTree(capacity)
        self._pool = attention.Pool(capacity)
        # With each token's last hidden state at hand, logits are computed only where somebody reads them.
        self._hidden = torch.empty(capacity, config.hidden_size, dtype=model.dtype, device=model.device)

    def add(self, path: np.ndarray, tokens: Tokens) -> np.ndarray:
        """Hold `tokens` after `path`, queue those that are new, and return the longer path."""
        path, new = self.tree.extend(path, tokens.keys)
        total = len(tokens.ids)
        for start in range(total - new, total, self._budget.pass_tokens):
            end = min(start + self._budget.pass_tokens, total)
            ids, features = tokens.ids[start:end], None
            if tokens.features and self._placeholder is not None and (count := ids.count(self._placeholder)):
                before = tokens.ids[:start].count(self._placeholder)
                features = _rows(list(tokens.features), before, before + count)
            self._queue.append(_Run(path[: len(path) - total + end], ids, tokens.positions[start:end], features))
        self.queued += new
        return path

    def compute(self) -> None:
        """Run everything that is queued, in order, so that a token's prefix is always there before it."""
        runs: list[_Run] = []
        size = 0
        for run in self._queue:
            if size >= self._budget.pass_tokens:
                self._forward(runs)
                runs, size = [], 0
            runs.append(run)
            size += len(run.ids)
        if runs:
            self._forward(runs)
        self._queue, self.queued = [], 0

    def logits(self, slots: list[int]) -> torch.Tensor:
        """Return the next token's logits after each of these computed slots."""
        return self._head(self._hidden[slots])

    def logprobs(self, slots: list[int], tokens: list[int]) -> list[float]:
        """Return the log-probability of each token after its slot, in float32."""
        distinct, rows = np.unique(slots, return_inverse=True)
        logits = in_float32(self._head, self._hidden[distinct], self.logits(distinct.tolist()), tokens)
        return logits.log_softmax(dim=-1)[rows.tolist(), tokens].tolist()

    def _forward(self, runs: list[_Run]) -> None:
        device = self._hidden.device
        ids = torch.tensor([token for run in runs for token in run.ids], device=device)
        embeddings = self._embed(ids).to(device)
        extra: dict[str, Any] = {}
        if parts := [run.features for run in runs if run.features is not None]:
            # Told run by run, since a model may also generate the placeholder, as an ordinary token.
            visual = [run.features is not None and token == self._placeholder for run in runs for token in run.ids]
            mask = torch.tensor(visual, device=device)
            embeddings[mask], *deeper = torch.cat(parts).to(embeddings.dtype).unbind(dim=1)
            if deeper:
                extra = {"visual_pos_masks": mask[None], "deepstack_visual_embeds": deeper}
        positions = torch.from_numpy(np.concatenate([run.positions for run in runs]).T).to(device)
        hidden = self._body(
            inputs_embeds=embeddings[None],
            position_ids=positions if len(positions) == 1 else positions[:, None],
            use_cache=False,
            pool=self._pool,
            layout=attention.Layout([(run.path, len(run.ids)) for run in runs], self._budget.padding),
            **extra,
        ).last_hidden_state
        self._hidden[np.concatenate([run.path[-len(run.ids) :] for run in runs])] = hidden[0].to(device)


def _rows(parts: list[torch.Tensor], start: int, end: int) -> torch.Tensor:
    """Return `torch.cat(parts)[start:end]` without copying the rest."""
    taken = []
    for part in parts:
        taken.append(part[max(start, 0) : max(end, 0)])
        start, end = start - len(part), end - len(part)
    return torch.cat(taken)
