"""Try a judge on both calibrations before an audit depends on it.

python docs/examples/calibrate_judge.py MODEL [KEY=VALUE ...]    # keys of [judge], such as endpoint=URL
"""

import sys
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

from audit.engine.planner import Engine
from audit.engine.store import ReplyStore
from audit.models import ModelConfig, open_backend
from audit.probes.judge import Judge

config = ModelConfig(model=sys.argv[1], **dict(setting.split("=", 1) for setting in sys.argv[2:]))
with TemporaryDirectory() as folder, closing(open_backend(config)) as backend:
    engine = Engine(backend, ReplyStore(Path(folder, "replies.sqlite")), reasoning_tokens=config.reasoning_tokens)
    for kind in ("answer", "bias"):
        print(Judge(engine.ask).calibrate(kind).message)
