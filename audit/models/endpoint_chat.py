"""The chat-completions format: requests to messages, and responses to replies."""

import base64
import io
import re
from collections.abc import Callable, Sequence
from typing import Any

from PIL import Image
from pydantic import BaseModel, Field

from audit.data.types import ImageRef
from audit.engine.types import Finish, Reply, Turn

OUT_OF_BUDGET = (
    "The model used its whole token budget before it answered. If it reasons first, raise `[model] reasoning_tokens` "
    "(for the judge, `[judge] reasoning_tokens`)."
)

_FINISHES: dict[str, Finish] = {
    **dict.fromkeys(("", "stop", "eos", "eos_token", "end_turn", "stop_sequence", "tool_calls"), "stop"),
    **dict.fromkeys(("length", "max_tokens", "model_length"), "length"),
    "content_filter": "filtered",
    "refusal": "refused",
}
#: Reasoning that the server left in the content. A chat template may open the tag, and the budget may end inside it.
_THOUGHT = re.compile(r"\A(.*</think>|\s*<think>.*)", re.DOTALL)


def shrunk(picture: Image.Image, max_pixels: int | None) -> Image.Image:
    """Return the picture with at most `max_pixels` pixels, in the same proportions."""
    if max_pixels is None or picture.width * picture.height <= max_pixels:
        return picture
    scale = (max_pixels / (picture.width * picture.height)) ** 0.5
    return picture.resize((max(1, int(picture.width * scale)), max(1, int(picture.height * scale))))


def data_url(picture: Image.Image) -> str:
    """Return the picture as a PNG, so that the server sees these very pixels."""
    buffer = io.BytesIO()
    picture.save(buffer, "PNG", compress_level=1)
    return "data:image/png;base64," + base64.b64encode(buffer.getvalue()).decode()


def image_part(url: str) -> dict[str, Any]:
    return {"type": "image_url", "image_url": {"url": url}}


def to_messages(turns: Sequence[Turn], encode: Callable[[ImageRef], str]) -> list[dict[str, Any]]:
    def content(turn: Turn) -> str | list[dict[str, Any]]:
        if turn.image is None:
            return turn.text
        return [image_part(encode(turn.image)), *([{"type": "text", "text": turn.text}] if turn.text else [])]

    return [{"role": turn.role, "content": content(turn)} for turn in turns]


class _Part(BaseModel):
    type: str
    text: str = ""


class _Message(BaseModel):
    """`reasoning` and `reasoning_content` are left out on purpose: a thought is never read as the answer."""

    content: str | list[_Part] | None = None
    refusal: str | None = None


class _Choice(BaseModel):
    message: _Message | None = None
    finish_reason: str | None = None


class _Usage(BaseModel):
    prompt_tokens: int | None = None
    completion_tokens: int | None = None


class _Completion(BaseModel):
    choices: list[_Choice] = Field(min_length=1)
    usage: _Usage | None = None


def to_reply(response: str) -> Reply:
    """Read the body of a successful response. Raises `ValueError` if it is not a finished chat completion."""
    completion = _Completion.model_validate_json(response)
    choice, usage = completion.choices[0], completion.usage or _Usage()
    finish = _FINISHES.get((choice.finish_reason or "").partition(":")[0].lower())
    if finish is None or (finish == "stop" and choice.message is None):
        raise ValueError("the completion did not finish")
    message = choice.message or _Message()
    content = message.content or ""
    if not isinstance(content, str):
        content = "".join(part.text for part in content if part.type == "text")
    text, detail = _THOUGHT.sub("", content).strip(), ""
    if finish == "filtered":
        text, detail = "", "The server's content filter withheld the reply."
    elif message.refusal or finish == "refused":
        text, finish, detail = message.refusal or text, "refused", "The server marked the reply as a refusal."
    elif finish == "length" and not text:
        detail = OUT_OF_BUDGET
    return Reply(text, finish, (), usage.prompt_tokens or 0, usage.completion_tokens or 0, detail)
