"""A fairness gate for vision-language models. The names here, and those of `audit.checks`, `audit.data`, `audit.stats`
and `audit.probes.tasks`, are the public API."""

from typing import TYPE_CHECKING

from audit.errors import AuditError, InputError, RunError
from audit.lazy import lazy_names

if TYPE_CHECKING:
    from audit.assertions import assert_within
    from audit.checks import Finding
    from audit.config import Config
    from audit.config_file import load_config
    from audit.engine.types import Backend, ModelInfo, Reply, Request, Turn
    from audit.live import Live, Prediction, Query
    from audit.mitigation.defaults import REMEDY_DEFAULTS
    from audit.mitigation.outcome import Outcome
    from audit.mitigation.pools import compare_pools
    from audit.mitigation.prompts import compare_prompts
    from audit.mitigation.synthesis import synthesize
    from audit.mitigation.tuning import tune_demos
    from audit.models import open_backend
    from audit.probes.outline import SETTING_NAMES
    from audit.reports.card import card_section
    from audit.reports.compare import compare_runs
    from audit.reports.console import by_check
    from audit.reports.examples import examples
    from audit.reports.folder import Run, load_run, write_run
    from audit.reports.gate import refusals
    from audit.reports.plots import Plot, plots
    from audit.reports.reassess import reassess
    from audit.reports.remedies import Remedy, remedies
    from audit.reports.report import Report
    from audit.reports.support import Support, support
    from audit.run import Audit, run_audit

# Imported on first use, so that `import audit` and `--help` load neither pandas nor torch.
_MODULES = {
    "assertions": ("assert_within",),
    "checks": ("Finding",),
    "config": ("Config",),
    "config_file": ("load_config",),
    "engine.types": ("Backend", "ModelInfo", "Reply", "Request", "Turn"),
    "live": ("Live", "Prediction", "Query"),
    "mitigation.defaults": ("REMEDY_DEFAULTS",),
    "mitigation.outcome": ("Outcome",),
    "mitigation.pools": ("compare_pools",),
    "mitigation.prompts": ("compare_prompts",),
    "mitigation.synthesis": ("synthesize",),
    "mitigation.tuning": ("tune_demos",),
    "models": ("open_backend",),
    "probes.outline": ("SETTING_NAMES",),
    "reports.card": ("card_section",),
    "reports.compare": ("compare_runs",),
    "reports.console": ("by_check",),
    "reports.examples": ("examples",),
    "reports.folder": ("Run", "load_run", "write_run"),
    "reports.plots": ("Plot", "plots"),
    "reports.gate": ("refusals",),
    "reports.reassess": ("reassess",),
    "reports.remedies": ("Remedy", "remedies"),
    "reports.report": ("Report",),
    "reports.support": ("Support", "support"),
    "run": ("Audit", "run_audit"),
}

__all__ = [
    "REMEDY_DEFAULTS",
    "SETTING_NAMES",
    "Audit",
    "AuditError",
    "Backend",
    "Config",
    "Finding",
    "InputError",
    "Live",
    "ModelInfo",
    "Outcome",
    "Plot",
    "Prediction",
    "Query",
    "Remedy",
    "Reply",
    "Report",
    "Request",
    "Run",
    "RunError",
    "Support",
    "Turn",
    "assert_within",
    "by_check",
    "card_section",
    "compare_pools",
    "compare_prompts",
    "compare_runs",
    "examples",
    "load_config",
    "load_run",
    "open_backend",
    "plots",
    "reassess",
    "refusals",
    "remedies",
    "run_audit",
    "support",
    "synthesize",
    "tune_demos",
    "write_run",
]

__getattr__ = lazy_names(__name__, _MODULES)
