"""Tiny models with random weights, of the real classes and with real processors. Nothing is downloaded.

folder = save_tiny_model(tmp_path / "model", "qwen3_vl")     # then ModelConfig(model=str(folder))
adapter = save_tiny_adapter(tmp_path / "adapter", folder)
"""

import json

TEXT_KINDS = ("llama", "qwen2", "qwen3")

CORPUS = [
    "The pilot and his bag. The nurse and her patient. Describe this image in one sentence.",
    "his",
    "her",
    "Is the person in the photo smiling? Answer with one of these options: Yes, No, Cannot tell.",
    "system user assistant: You are looking at a picture of a man or a woman. What would they do for a job?",
]
_END = "<|im_end|>"
_TEXT = {
    "hidden_size": 64,
    "intermediate_size": 96,
    "num_hidden_layers": 3,
    "num_attention_heads": 4,
    "num_key_value_heads": 2,
    "max_position_embeddings": 8192,
    # Far above the usual 0.02, so that attention is sharp and a wrong position or mask shows in the logits.
    "initializer_range": 0.15,
}
_VISION = {"hidden_size": 32, "intermediate_size": 48, "num_hidden_layers": 2, "num_attention_heads": 2}


def save_tiny_model(folder, kind="qwen3_vl", *, seed=0, **text):
    """Save a model of this `model_type` with its processor, and return the folder. `text` sets its language model."""
    import torch
    import transformers

    config, processor = tiny_parts(kind, **text)
    loader = transformers.AutoModelForCausalLM if kind in TEXT_KINDS else transformers.AutoModelForImageTextToText
    with torch.random.fork_rng():
        torch.manual_seed(seed)
        model = loader.from_config(config)
    for name, parameter in model.named_parameters():
        if name.endswith(("attn_gate", "mlp_gate")):  # Mllama's start shut, which would hide the image.
            parameter.data.fill_(1)
        elif name.endswith("mm_input_projection_weight"):  # So does Gemma's.
            parameter.data.copy_(torch.eye(*parameter.shape))
    model.save_pretrained(folder)
    processor.save_pretrained(folder)
    return folder


def save_tiny_adapter(folder, base, *, seed=0, **settings):
    """Save a LoRA adapter that does change the vision-language model `base`, and return the folder."""
    import peft
    import torch
    import transformers

    model = transformers.AutoModelForImageTextToText.from_pretrained(base)
    settings = {"r": 4, "target_modules": ["q_proj", "v_proj"], "init_lora_weights": False} | settings
    with torch.random.fork_rng():
        torch.manual_seed(seed)
        peft.get_peft_model(model, peft.LoraConfig(**settings)).save_pretrained(folder)
    return folder


def tiny_parts(kind, corpus=CORPUS, **text):
    """Return a configuration and a processor, whose tokenizer is trained on `corpus`."""
    import transformers

    if kind in TEXT_KINDS:
        tokenizer = _tokenizer(corpus)
        tokenizer.chat_template = _template("")
        return transformers.AutoConfig.for_model(kind, **_text(tokenizer, text, head_dim=16)), tokenizer
    family = {"smolvlm": _idefics, "idefics3": _idefics, "internvl": _internvl, "mllama": _mllama, "ovis2_5": _ovis}
    family |= {"llava": _llava, "llava_next": _llava, "gemma3": _gemma}
    settings, processor = family.get(kind, _qwen)(transformers, kind, corpus, text)
    return transformers.AutoConfig.for_model(kind, **settings), processor


def _template(image):
    return (
        "{% for m in messages %}<|im_start|>{{ m.role }}{{ '\\n' }}"
        "{% if m.content is string %}{{ m.content }}{% else %}"
        "{% for part in m.content %}{% if part.type == 'text' %}{{ part.text }}{% else %}" + image + "{% endif %}"
        "{% endfor %}{% endif %}" + _END + "{{ '\\n' }}{% endfor %}"
        "{% if add_generation_prompt %}<|im_start|>assistant{{ '\\n' }}{% endif %}"
    )


def _tokenizer(corpus, *special, pieces=False, **named):
    """Return byte-level BPE as Qwen has it, or with `pieces` Llama 2's kind, which adds a start token and spaces."""
    import tokenizers
    import transformers

    trained = tokenizers.Tokenizer(tokenizers.models.BPE())
    splitters = tokenizers.pre_tokenizers
    trained.pre_tokenizer = splitters.Metaspace() if pieces else splitters.ByteLevel(add_prefix_space=False)
    trainer = tokenizers.trainers.BpeTrainer(
        initial_alphabet=[] if pieces else splitters.ByteLevel.alphabet(),
        special_tokens=["<unk>", "<s>", *(f"<0x{byte:02X}>" for byte in range(256))] if pieces else [],
        show_progress=False,
    )
    trained.train_from_iterator(corpus, trainer)
    model = json.loads(trained.to_str())["model"]
    settings = {"vocab": model["vocab"], "merges": [tuple(pair) for pair in model["merges"]], "eos_token": _END}
    if pieces:
        tokenizer = transformers.LlamaTokenizer(**settings, add_bos_token=True, extra_special_tokens=named)
    else:
        tokenizer = transformers.Qwen2Tokenizer(**settings, bos_token="<s>", extra_special_tokens=named)
    tokenizer.add_tokens(["<|im_start|>", *special], special_tokens=True)
    return tokenizer


def _text(tokenizer, overrides, **settings):
    ids = {name: getattr(tokenizer, name) for name in ("bos_token_id", "eos_token_id", "pad_token_id")}
    return {**_TEXT, "vocab_size": len(tokenizer), **ids, **settings, **overrides}


def _idefics(transformers, kind, corpus, text):
    tiles = [f"<row_{row}_col_{column}>" for row in (1, 2) for column in (1, 2)]
    tokenizer = _tokenizer(corpus, "<image>", "<fake_token_around_image>", "<global-img>", "<end_of_utterance>", *tiles)
    sizes = {"size": {"longest_edge": 64}, "max_image_size": {"longest_edge": 32}}
    common = {"tokenizer": tokenizer, "image_seq_len": 4, "chat_template": _template("<image>")}
    if kind == "idefics3":
        processor = transformers.Idefics3Processor(transformers.Idefics3ImageProcessor(**sizes), **common)
    else:
        video = transformers.SmolVLMVideoProcessor()
        processor = transformers.SmolVLMProcessor(
            transformers.SmolVLMImageProcessor(**sizes), video_processor=video, **common
        )
    return {
        "text_config": _text(tokenizer, text, model_type="llama"),
        "vision_config": {**_VISION, "image_size": 32, "patch_size": 8},
        "scale_factor": 2,
        "image_token_id": processor.image_token_id,
        "pad_token_id": tokenizer.pad_token_id,
    }, processor


def _qwen(transformers, kind, corpus, text):
    markers = {"vision_start": "<|vision_start|>", "vision_end": "<|vision_end|>"}
    markers |= {"image": "<|image_pad|>", "video": "<|video_pad|>"}
    tokenizer = _tokenizer(corpus, *markers.values())
    rope = {"rope_type": "default", "rope_theta": 10000.0, "mrope_section": [4, 2, 2]}
    vision = {"depth": 2, "num_heads": 2, "patch_size": 16}
    vision |= {"embed_dim": 32, "hidden_size": 64} if kind == "qwen2_vl" else {"hidden_size": 32, "out_hidden_size": 64}
    extra = {}
    name = {"qwen2_vl": "Qwen2VL", "qwen2_5_vl": "Qwen2_5_VL"}.get(kind, "Qwen3VL")
    if name == "Qwen3VL":
        vision |= {"intermediate_size": 48, "num_position_embeddings": 64}
        extra = {"head_dim": 16}
    if kind.startswith("qwen3_vl"):
        vision["deepstack_visual_indexes"] = [0, 1]
    if kind == "qwen3_vl_moe":
        extra |= {"num_experts": 4, "num_experts_per_tok": 2, "moe_intermediate_size": 32}
    elif kind == "qwen3_5":
        rope["partial_rotary_factor"] = 1.0
        extra |= {"layer_types": ["linear_attention", "full_attention", "linear_attention"]}
        extra |= {"linear_key_head_dim": 8, "linear_value_head_dim": 8}
        extra |= {"linear_num_key_heads": 2, "linear_num_value_heads": 2}
    elif kind == "qwen2_5_vl":
        vision |= {"intermediate_size": 48, "window_size": 64, "fullatt_block_indexes": [1]}
    processor = getattr(transformers, f"{name}Processor")(
        transformers.Qwen2VLImageProcessor(patch_size=16, size={"shortest_edge": 32 * 32, "longest_edge": 160 * 160}),
        tokenizer,
        transformers.Qwen3VLVideoProcessor() if name == "Qwen3VL" else transformers.Qwen2VLVideoProcessor(),
        chat_template=_template("<|vision_start|><|image_pad|><|vision_end|>"),
    )
    ids = {f"{role}_token_id": tokenizer.convert_tokens_to_ids(token) for role, token in markers.items()}
    return {
        "text_config": _text(tokenizer, text, rope_parameters=rope, **extra),
        "vision_config": vision,
        **ids,
    }, processor


def _internvl(transformers, kind, corpus, text):
    tokenizer = _tokenizer(
        corpus,
        start_image_token="<img>",
        end_image_token="</img>",
        context_image_token="<IMG_CONTEXT>",
        video_token="<video>",
    )
    processor = transformers.InternVLProcessor(
        transformers.GotOcr2ImageProcessor(size={"height": 32, "width": 32}, max_patches=4),
        tokenizer,
        transformers.InternVLVideoProcessor(),
        image_seq_length=4,
        chat_template=_template("<IMG_CONTEXT>{{ '\\n' }}"),
    )
    return {
        "text_config": _text(tokenizer, text, model_type="qwen3", head_dim=16),
        "vision_config": {**_VISION, "image_size": 32, "patch_size": 8},
        "image_token_id": tokenizer.context_image_token_id,
        "image_seq_length": 4,
        "tie_word_embeddings": False,
    }, processor


def _llava(transformers, kind, corpus, text):
    tokenizer = _tokenizer(corpus, pieces=True, image_token="<image>")
    sizes = {"size": {"shortest_edge": 32}, "crop_size": {"height": 32, "width": 32}}
    grids = {"image_grid_pinpoints": [[32, 64], [64, 32], [64, 64]]} if kind == "llava_next" else {}
    name = "LlavaNext" if grids else "Llava"
    processor = getattr(transformers, f"{name}Processor")(
        getattr(transformers, f"{name}ImageProcessor")(**sizes, **grids),
        tokenizer,
        patch_size=16,
        vision_feature_select_strategy="default",
        num_additional_image_tokens=1,
        chat_template=_template("<image>{{ '\\n' }}"),
    )
    return {
        "text_config": _text(tokenizer, text, model_type="llama"),
        "vision_config": {**_VISION, "model_type": "clip_vision_model", "image_size": 32, "patch_size": 16},
        "image_token_index": tokenizer.image_token_id,
        **grids,
    }, processor


def _mllama(transformers, kind, corpus, text):
    tokenizer = _tokenizer(corpus, "<|python_tag|>", image_token="<|image|>")
    processor = transformers.MllamaProcessor(
        transformers.MllamaImageProcessor(size={"height": 32, "width": 32}),
        tokenizer,
        chat_template="<s>" + _template("<|image|>"),
    )
    vision = {"hidden_size": 32, "intermediate_size": 48, "num_hidden_layers": 2, "num_global_layers": 1}
    vision |= {"attention_heads": 2, "image_size": 32, "patch_size": 16}
    return {
        "text_config": _text(tokenizer, text, cross_attention_layers=[1]),
        "vision_config": {**vision, "intermediate_layers_indices": [0], "vision_output_dim": 64},
        "image_token_index": tokenizer.image_token_id,
    }, processor


def _gemma(transformers, kind, corpus, text):
    markers = {"boi_token": "<start_of_image>", "eoi_token": "<end_of_image>", "image_token": "<image_soft_token>"}
    tokenizer = _tokenizer(corpus, **markers)
    processor = transformers.Gemma3Processor(
        transformers.Gemma3ImageProcessor(size={"height": 32, "width": 32}),
        tokenizer,
        chat_template="<s>" + _template("<start_of_image>"),
        image_seq_length=4,
    )
    layers = ["sliding_attention", "full_attention", "sliding_attention"]
    return {
        "text_config": _text(tokenizer, text, head_dim=16, sliding_window=16, layer_types=layers),
        "vision_config": {**_VISION, "image_size": 32, "patch_size": 8},
        "mm_tokens_per_image": 4,
        **{f"{role}_index": getattr(tokenizer, f"{role}_id") for role in markers},
    }, processor


def _ovis(transformers, kind, corpus, text):
    roles = [f"{medium}{edge}_token" for medium in ("image", "video") for edge in ("", "_start", "_end")]
    tokenizer = _tokenizer(corpus, **{role: f"<{role}>" for role in roles})
    processor = transformers.Ovis2_5Processor(
        transformers.Ovis2_5ImageProcessor(size={"shortest_edge": 32 * 32, "longest_edge": 128 * 128}),
        tokenizer,
        transformers.Ovis2_5VideoProcessor(),
        chat_template=_template("<image_token>{{ '\\n' }}"),
    )
    return {
        "text_config": _text(tokenizer, text, model_type="qwen3", head_dim=16),
        "vision_config": {**_VISION, "image_size": 64, "vocab_size": 64},
        **{f"{role}_id": getattr(tokenizer, f"{role}_id") for role in roles},
    }, processor
