"""Where a model runs, and at what precision. On a machine with no GPU driver, none of this imports torch."""

import sys
from pathlib import Path

from audit.errors import InputError
from audit.models.settings import ModelConfig

# NVIDIA's driver, ROCm's, and the one that WSL passes through.
_DRIVERS = ("/dev/nvidiactl", "/dev/kfd", "/dev/dxg")


def resolve_dtype(config: ModelConfig) -> str:
    """Return the dtype that `auto` becomes: bfloat16 on CUDA (float16 on cards without it), and float32 elsewhere."""
    if config.dtype != "auto":
        return config.dtype
    if config.device in ("cpu", "mps") or not _has_cuda():
        return "float32"
    import torch

    return "bfloat16" if torch.cuda.is_bf16_supported(including_emulation=False) else "float16"


def resolve_device(config: ModelConfig) -> str:
    """Return one device's name, or `auto` for a model that is spread over all visible GPUs."""
    import torch

    present = ["cpu", *(["mps"] if torch.backends.mps.is_available() else [])]
    if _has_cuda():
        present += ["cuda", *(f"cuda:{index}" for index in range(torch.cuda.device_count()))]
    if config.device == "auto":
        return "auto" if "cuda" in present else present[-1]
    if config.device not in present:
        raise InputError(f"This machine has no device {config.device}. It has: {', '.join(present)}.")
    return config.device


def is_out_of_memory(error: BaseException) -> bool:
    """Say whether this is how Python, or torch on any kind of device, reports a failed allocation."""
    words = ("out of memory", "can't allocate memory", "not enough memory")
    return isinstance(error, MemoryError) or any(phrase in str(error) for phrase in words)


def _has_cuda() -> bool:
    if sys.platform != "win32" and not any(Path(driver).exists() for driver in _DRIVERS):
        return False
    import torch

    return torch.cuda.is_available()
