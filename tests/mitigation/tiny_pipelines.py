"""FLUX and SD3 pipelines of the real classes, with tiny random weights and a vocabulary of single characters."""

import string

import diffusers
import torch
import transformers
from tokenizers import Regex, Tokenizer, models, pre_tokenizers

WIDTH = 16


def _tokenizer():
    vocabulary = {token: number for number, token in enumerate(["<pad>", "<unk>", *string.printable])}
    tokenizer = Tokenizer(models.WordLevel(vocabulary, unk_token="<unk>"))
    tokenizer.pre_tokenizer = pre_tokenizers.Split(Regex("."), "isolated")
    return transformers.PreTrainedTokenizerFast(
        tokenizer_object=tokenizer, pad_token="<pad>", unk_token="<unk>", model_max_length=77
    )


def _clip(kind):
    sizes = {"hidden_size": WIDTH, "intermediate_size": WIDTH, "projection_dim": WIDTH, "vocab_size": 128}
    tokens = {"bos_token_id": 1, "eos_token_id": 0, "pad_token_id": 0}
    return kind(transformers.CLIPTextConfig(**sizes, **tokens, num_hidden_layers=2, num_attention_heads=2))


def _t5(width):
    config = transformers.T5Config(vocab_size=128, d_model=width, d_kv=8, d_ff=16, num_layers=1, num_heads=2)
    return transformers.T5EncoderModel(config)


def _shared():
    vae = diffusers.AutoencoderKL(
        block_out_channels=(4, 4),
        down_block_types=("DownEncoderBlock2D",) * 2,
        up_block_types=("UpDecoderBlock2D",) * 2,
        latent_channels=4,
        norm_num_groups=1,
        shift_factor=0.06,
        scaling_factor=1.5,
    )
    return {"vae": vae, "scheduler": diffusers.FlowMatchEulerDiscreteScheduler()}


def flux():
    transformer = diffusers.FluxTransformer2DModel(
        in_channels=16,
        num_layers=1,
        num_single_layers=1,
        attention_head_dim=16,
        num_attention_heads=2,
        joint_attention_dim=WIDTH,
        pooled_projection_dim=WIDTH,
        guidance_embeds=True,
        axes_dims_rope=(4, 4, 8),
    )
    return diffusers.FluxPipeline(
        transformer=transformer,
        text_encoder=_clip(transformers.CLIPTextModel),
        text_encoder_2=_t5(WIDTH),
        tokenizer=_tokenizer(),
        tokenizer_2=_tokenizer(),
        **_shared(),
    )


def sd3():
    transformer = diffusers.SD3Transformer2DModel(
        sample_size=16,
        in_channels=4,
        out_channels=4,
        num_layers=2,
        attention_head_dim=8,
        num_attention_heads=2,
        caption_projection_dim=16,
        joint_attention_dim=2 * WIDTH,
        pooled_projection_dim=2 * WIDTH,
        pos_embed_max_size=16,
    )
    return diffusers.StableDiffusion3Pipeline(
        transformer=transformer,
        text_encoder=_clip(transformers.CLIPTextModelWithProjection),
        text_encoder_2=_clip(transformers.CLIPTextModelWithProjection),
        text_encoder_3=_t5(2 * WIDTH),
        tokenizer=_tokenizer(),
        tokenizer_2=_tokenizer(),
        tokenizer_3=_tokenizer(),
        **_shared(),
    )


def save(build, folder):
    torch.manual_seed(0)
    build().save_pretrained(folder)
    return folder
