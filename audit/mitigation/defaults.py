"""The sizes that each remedy takes, by profile, where the user set none. The quick profile's own are too small."""

from typing import Any

_POOL = {"pool": 12}
#: By command, the `defaults` of `load_config`.
REMEDY_DEFAULTS: dict[str, dict[str, Any]] = {
    "tune-demos": {"quick": {"sample": {"images": 200, **_POOL}}, "paper": {"sample": {"images": 2000}}},
    "compare-prompts": {
        "quick": {"sample": {"images": 60}},
        "release": {"sample": {"images": 600}},
        "paper": {"sample": {"images": 600}},
    },
    "synthesize": {"quick": {"sample": _POOL}},
    "compare-pools": {
        "quick": {"sample": {"images": 100, **_POOL}, "icl": {"clip_score": True}},
        "release": {"icl": {"clip_score": True}},
        "paper": {"icl": {"settings": ["ms", "fs"], "shots": [2, 4, 8]}},
    },
}
