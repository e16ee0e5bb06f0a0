"""The `[model]` and `[judge]` tables of `audit.toml`."""

from typing import Any, Literal

from pydantic import Field

from audit.settings import ConfigPath, Section

DEFAULT_MODEL = "smolvlm"


class ModelConfig(Section):
    """A model as it ships, and how to reach it."""

    #: An alias, a hub id, a folder, the served name at `endpoint`, or `python:module:factory`.
    model: str = DEFAULT_MODEL
    revision: str | None = None
    system_prompt_file: ConfigPath | None = None
    max_pixels: int | None = Field(default=None, gt=0)
    #: Tokens added to every reply's budget, for a model that reasons before it answers.
    reasoning_tokens: int = Field(default=0, ge=0)

    # In process, or on Ray workers.
    adapter: str | None = None
    dtype: Literal["auto", "float32", "bfloat16", "float16"] = "auto"
    device: str = "auto"
    trust_remote_code: bool = False
    workers: int | None = Field(default=None, ge=1)
    ray_address: str | None = None

    # Behind an endpoint.
    endpoint: str | None = None
    api_key_env: str = "OPENAI_API_KEY"
    concurrency: int = Field(default=16, ge=1, le=1024)
    retries: int = Field(default=5, ge=0, le=20)
    timeout: float = Field(default=300, gt=0)
    reasoning_effort: str | None = None
    extra_body: dict[str, Any] = Field(default_factory=dict)
