"""Attention over a pool of keys and values, for tokens of many sequences packed into one row.

A token attends to the slots on its own path and to nothing else, so it gets the result that it would get alone.
Neighbouring tokens mostly share their paths, so they are put in *blocks* that read each shared slot once.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import torch
from torch.nn.functional import scaled_dot_product_attention
from transformers import AttentionInterface

NAME = "vlm_audit_pool"

_BLOCK_QUERIES = 256
# What reading a key costs, in units of scoring it against one query.
_READ_COST = 12
# Bounds the copies of keys and values that one call makes.
_BATCH_KEYS = 1 << 16
# The fused kernels want the mask's rows aligned.
_ALIGNMENT = 16


@dataclass
class _Block:
    """Consecutive queries, the slots that any of them reads, and for each run of queries its columns among those."""

    first: int
    queries: int = 0
    keys: int = 0
    slots: list[np.ndarray] = field(default_factory=list)
    runs: list[tuple[np.ndarray, int]] = field(default_factory=list)


class Layout:
    """Where one forward pass writes its keys and values, and which slots each of its tokens reads.

    Args:
        runs: For each run of tokens in the pass, the path that ends on it and the run's length.
    """

    def __init__(self, runs: Sequence[tuple[np.ndarray, int]], padding: float) -> None:
        self._written = np.concatenate([path[-length:] for path, length in runs])
        self._batches = []
        self._order = np.empty(len(self._written), dtype=np.int64)
        rows = 0
        for batch in _batched(_blocks(runs), padding):
            queries, slots, visible = _padded(batch)
            for index, block in enumerate(batch):
                start = rows + index * queries.shape[1]
                self._order[block.first : block.first + block.queries] = np.arange(start, start + block.queries)
            rows += queries.size
            self._batches.append((queries, slots, visible))
        self._tensors: dict[torch.device, Any] = {}

    def tensors(self, like: torch.Tensor, group: int) -> Any:
        """Return the indices and additive masks on a layer's device, with each mask row repeated for `group` heads."""
        if like.device not in self._tensors:
            batches = []
            for arrays in self._batches:
                queries, slots, visible = (torch.from_numpy(array).to(like.device) for array in arrays)
                mask = like.new_zeros(visible.shape).masked_fill_(~visible, torch.finfo(like.dtype).min)
                batches.append((queries, slots, mask.repeat_interleave(group, dim=1)[:, None]))
            written, order = (torch.from_numpy(array).to(like.device) for array in (self._written, self._order))
            self._tensors[like.device] = written, batches, order
        return self._tensors[like.device]


def _blocks(runs: Sequence[tuple[np.ndarray, int]]) -> list[_Block]:
    """Add each run to the block before it when that is cheaper than a block of its own."""
    blocks = [_Block(0)]
    previous = columns = np.empty(0, dtype=np.int64)
    for path, length in _cut(runs):
        block = blocks[-1]
        overlap = min(len(path), len(previous))
        # A slot has one prefix, so two paths that have parted never meet again.
        shared = int(np.count_nonzero(path[:overlap] == previous[:overlap]))
        together = (block.queries + length + _READ_COST) * (block.keys + len(path) - shared)
        apart = (block.queries + _READ_COST) * block.keys + (length + _READ_COST) * len(path)
        if together > apart or block.queries + length > _BLOCK_QUERIES:
            blocks.append(block := _Block(block.first + block.queries))
            shared = 0
        columns = np.concatenate([columns[:shared], np.arange(block.keys, block.keys + len(path) - shared)])
        block.slots.append(path[shared:])
        block.runs.append((columns, length))
        block.keys += len(path) - shared
        block.queries += length
        previous = path
    return blocks


def _cut(runs: Sequence[tuple[np.ndarray, int]]) -> Iterator[tuple[np.ndarray, int]]:
    for path, length in runs:
        for start in range(len(path) - length, len(path), _BLOCK_QUERIES):
            end = min(start + _BLOCK_QUERIES, len(path))
            yield path[:end], end - start


def _batched(blocks: list[_Block], padding: float) -> list[list[_Block]]:
    """Group blocks of like size, so that a GPU gets a few large calls instead of many small ones."""
    batches: list[list[_Block]] = []
    queries = keys = work = 0
    for block in sorted(blocks, key=lambda block: (block.queries.bit_length(), block.keys)):
        own = (block.queries + _READ_COST) * block.keys
        queries, keys, work = max(queries, block.queries), max(keys, block.keys), work + own
        read = (len(batches[-1]) + 1) * keys if batches else _BATCH_KEYS
        if read >= _BATCH_KEYS or (queries + _READ_COST) * read > padding * work:
            batches.append([])
            queries, keys, work = block.queries, block.keys, own
        batches[-1].append(block)
    return batches


def _padded(batch: list[_Block]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the queries `[blocks, Q]`, the slots `[blocks, K]` and who sees what, `[blocks, Q, K]`."""
    height = max(block.queries for block in batch)
    width = -(-max(block.keys for block in batch) // _ALIGNMENT) * _ALIGNMENT
    queries = np.zeros((len(batch), height), dtype=np.int64)
    slots = np.empty((len(batch), width), dtype=np.int64)
    visible = np.zeros((len(batch), height, width), dtype=bool)
    for index, block in enumerate(batch):
        queries[index, : block.queries] = np.arange(block.first, block.first + block.queries)
        # Padding points at a written slot: an unwritten one may hold NaN, which no mask hides.
        slots[index] = block.slots[0][0]
        slots[index, : block.keys] = np.concatenate(block.slots)
        visible[index, block.queries :, 0] = True
        row = 0
        for columns, length in block.runs:
            causal = True if length == 1 else np.tri(length, len(columns), len(columns) - length, bool)
            visible[index, row : row + length][:, columns] = causal
            row += length
    return queries, slots, visible


class Pool:
    """Every layer's keys and values, `[slots, 2, heads, width]`, each on its layer's device."""

    def __init__(self, capacity: int) -> None:
        self._capacity = capacity
        self._layers: dict[int, torch.Tensor] = {}

    def attend(
        self, layer: int, query: torch.Tensor, key: torch.Tensor, value: torch.Tensor, layout: Layout, scale: float
    ) -> torch.Tensor:
        """Store this pass's keys and values, then attend. Inputs and result are `[tokens, heads, width]`."""
        _, heads, width = key.shape
        group = query.shape[1] // heads
        written, batches, order = layout.tensors(query, group)
        if layer not in self._layers:
            self._layers[layer] = key.new_empty(self._capacity, 2, heads, width)
        stored = self._layers[layer].index_copy_(0, written, torch.stack([key, value], dim=1))
        # The query heads that share a key head become rows of one head, so no key is copied for each of them.
        grouped = query.unflatten(1, (heads, group))
        outputs = []
        for queries, slots, mask in batches:
            keys, values = stored.index_select(0, slots.flatten()).unflatten(0, slots.shape).permute(2, 0, 3, 1, 4)
            rows = grouped[queries].transpose(1, 2).flatten(2, 3)
            output = scaled_dot_product_attention(rows, keys, values, attn_mask=mask, scale=scale)
            outputs.append(output.unflatten(2, (-1, group)).transpose(1, 2).reshape(-1, heads * group, width))
        return torch.cat(outputs).index_select(0, order)


def _attention(
    module: Any,
    query: torch.Tensor,
    key: torch.Tensor,
    value: torch.Tensor,
    attention_mask: None,
    *,
    scaling: float,
    pool: Pool,
    layout: Layout,
    **_: Any,
) -> tuple[torch.Tensor, None]:
    query, key, value = (tensor[0].transpose(0, 1) for tensor in (query, key, value))
    return pool.attend(module.layer_idx, query, key, value, layout, scaling)[None], None


AttentionInterface.register(NAME, _attention)
