"""The probabilities of given tokens, at a precision that keeps close ones apart."""

from collections.abc import Sequence
from typing import Any

import torch


def in_float32(head: Any, hidden: torch.Tensor, logits: torch.Tensor, tokens: Sequence[int]) -> torch.Tensor:
    """Return the logits that `head` made of `hidden` in float32, with those of `tokens` computed again in it.

    A logit near 20 moves in steps of 1/8 in bfloat16, which would tie close pronouns.
    """
    if logits.dtype == torch.float32 or type(head) is not torch.nn.Linear or head.weight.is_meta:
        return logits.float()
    wanted = sorted(set(tokens))
    bias = None if head.bias is None else head.bias[wanted].float()
    exact = torch.nn.functional.linear(hidden.to(head.weight.device).float(), head.weight[wanted].float(), bias)
    logits = logits.float()
    logits[..., wanted] = exact.to(logits.device)
    return logits
