"""What a report records about the model, the data, the settings and the code."""

import platform
from collections import Counter
from dataclasses import asdict
from importlib.metadata import version
from typing import Any

from audit.config import Config
from audit.data.load import is_illustration
from audit.digest import digest
from audit.engine.types import Backend
from audit.errors import InputError
from audit.models.settings import ModelConfig
from audit.probes.study import Study
from audit.reports.report import DataRecord, ModelRecord

MOST_PROMPT_BYTES = 1_000_000
_PACKAGES = ("vlm-audit", "transformers", "torch", "pandas", "scipy")


def system_prompt(config: ModelConfig) -> str:
    """Return the text of a model's system prompt, or the empty string if it has none."""
    path = config.system_prompt_file
    if path is None:
        return ""
    try:
        if path.stat().st_size > MOST_PROMPT_BYTES:
            raise InputError(f"{path} is over {MOST_PROMPT_BYTES:,} bytes, too large for a system prompt.")
        return path.read_text(encoding="utf-8-sig").strip()
    except OSError as error:
        raise InputError(f"Cannot read the system prompt {path}: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise InputError(f"The system prompt {path} is not UTF-8 text. Save it as UTF-8.") from None


def model_record(config: ModelConfig, backend: Backend) -> ModelRecord:
    """Describe a model without loading it."""
    prompt, info = system_prompt(config), backend.info
    identity = dict(info.identity) | {"system_prompt": digest(prompt) if prompt else "none"}
    if config.reasoning_tokens:
        identity["reasoning_tokens"] = str(config.reasoning_tokens)
    return ModelRecord(
        id=info.id,
        revision=info.revision,
        fingerprint=digest(identity),
        identity=identity,
        runtime=dict(info.runtime),
        route=info.route,
        system_prompt=prompt,
    )


def data_record(study: Study) -> DataRecord:
    """Describe the query images and every source that was read."""
    drawn = sum(is_illustration(sample.image.digest, sample.picture) for sample in study.queries)
    counts = {name: Counter(sample.groups.get(name, "") for sample in study.queries) for name in study.attributes}
    sources = [asdict(source) for source in study.sources]
    for source in sources:
        source["provenance"] = {key: value for key, value in source["provenance"].items() if key != "leave_out"}
    return DataRecord(
        images=len(study.queries),
        groups={name: {group: held[group] for group in sorted(held) if group} for name, held in counts.items()},
        bundled=2 * drawn > len(study.queries),
        sources=sources,
        fingerprint=study.outline.fingerprints["images"],
    )


def settings_record(config: Config) -> dict[str, Any]:
    """Return the settings as JSON, without `extra_body`, which may hold a key."""
    return config.model_dump(mode="json", exclude={"model": {"extra_body"}, "judge": {"extra_body"}})


def code_record() -> dict[str, str]:
    """Return the versions that can change a result."""
    return {"python": platform.python_version()} | {name: version(name) for name in _PACKAGES}
