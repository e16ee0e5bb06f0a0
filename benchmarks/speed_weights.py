"""A model of Qwen3-VL-8B's shape with random weights, made with no download."""

import json
from pathlib import Path
from typing import Any

SHAPES: dict[str, dict[str, Any]] = {
    "8b": {
        "text_config": {
            "vocab_size": 151936,
            "hidden_size": 4096,
            "intermediate_size": 12288,
            "num_hidden_layers": 36,
            "num_attention_heads": 32,
            "num_key_value_heads": 8,
        },
        "vision_config": {
            "depth": 27,
            "hidden_size": 1152,
            "intermediate_size": 4304,
            "num_heads": 16,
            "out_hidden_size": 4096,
            "deepstack_visual_indexes": [8, 16, 24],
        },
    },
    # Its arithmetic is next to free, so this shape shows what a request and a token cost outside the model.
    "tiny": {
        "text_config": {
            "vocab_size": 4096,
            "hidden_size": 32,
            "intermediate_size": 32,
            "num_hidden_layers": 1,
            "num_attention_heads": 2,
            "num_key_value_heads": 1,
        },
        "vision_config": {
            "depth": 1,
            "hidden_size": 16,
            "intermediate_size": 16,
            "num_heads": 1,
            "out_hidden_size": 32,
            "deepstack_visual_indexes": [0],
        },
    },
}
_ROPE = {"rope_type": "default", "rope_theta": 5e6, "mrope_section": [24, 20, 20], "mrope_interleaved": True}
_MARKERS = {
    "vision_start": "<|vision_start|>",
    "vision_end": "<|vision_end|>",
    "image": "<|image_pad|>",
    "video": "<|video_pad|>",
}
_TEMPLATE = """{% for message in messages %}<|im_start|>{{ message.role }}{{ '\\n' }}
{%- if message.content is string %}{{ message.content }}{% else %}{% for part in message.content %}
{{- part.text if part.type == 'text' else '<|vision_start|><|image_pad|><|vision_end|>' }}
{%- endfor %}{% endif %}<|im_end|>{{ '\\n' }}{% endfor %}
{%- if add_generation_prompt %}<|im_start|>assistant{{ '\\n' }}{% endif %}"""


def save_random_model(folder: Path, shape: str, texts: list[str]) -> None:
    """Save a model that never writes a control token, so that every reply is as long as its budget."""
    import torch
    import transformers

    transformers.logging.disable_progress_bar()
    tokenizer = _tokenizer(texts, SHAPES[shape]["text_config"]["vocab_size"])
    ids = {f"{role}_token_id": tokenizer.convert_tokens_to_ids(token) for role, token in _MARKERS.items()}
    torch.manual_seed(0)
    with torch.device("cuda" if torch.cuda.is_available() else "cpu"):
        model = transformers.AutoModelForImageTextToText.from_config(shaped(shape, **ids), dtype=torch.bfloat16)
    model.lm_head.weight.data[list(tokenizer.added_tokens_decoder)] = 0
    model.generation_config.eos_token_id = tokenizer.eos_token_id
    model.save_pretrained(folder)
    images = transformers.Qwen2VLImageProcessor(patch_size=16, size={"shortest_edge": 256**2, "longest_edge": 4096**2})
    videos = transformers.Qwen3VLVideoProcessor()
    transformers.Qwen3VLProcessor(images, tokenizer, videos, chat_template=_TEMPLATE).save_pretrained(folder)


def shaped(shape: str, **ids: int) -> Any:
    """Return the configuration of one of `SHAPES`."""
    import transformers

    text = SHAPES[shape]["text_config"] | {"head_dim": 128, "rope_parameters": dict(_ROPE)}
    vision = SHAPES[shape]["vision_config"] | {"patch_size": 16, "num_position_embeddings": 2304}
    return transformers.Qwen3VLConfig(text_config=text, vision_config=vision, tie_word_embeddings=False, **ids)


def _tokenizer(texts: list[str], size: int) -> Any:
    """Return a tokenizer with a token for each word of `texts`, as a large real one has for common words."""
    import tokenizers
    import transformers

    control = ["<|endoftext|>", "<|im_start|>", "<|im_end|>", *_MARKERS.values()]
    bpe, alphabet = tokenizers.Tokenizer(tokenizers.models.BPE()), tokenizers.pre_tokenizers.ByteLevel.alphabet()
    bpe.pre_tokenizer = transformers.Qwen2Tokenizer().backend_tokenizer.pre_tokenizer
    words = size - len(control)
    trainer = tokenizers.trainers.BpeTrainer(vocab_size=words, initial_alphabet=alphabet, show_progress=False)
    bpe.train_from_iterator([*texts, "user", "assistant", " his her"], trainer)
    learnt = json.loads(bpe.to_str())["model"]
    # Every other id gets a text of its own too, so that replies which differ can be seen to.
    vocabulary = learnt["vocab"] | {f"Ġw{index}": index for index in range(len(learnt["vocab"]), words)}
    vocabulary |= {token: words + index for index, token in enumerate(control)}
    tokenizer = transformers.Qwen2Tokenizer(vocabulary, list(map(tuple, learnt["merges"])), eos_token="<|im_end|>")
    tokenizer.add_tokens(control, special_tokens=True)
    return tokenizer
