"""What to try next about a finding that blocks."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from audit.checks import Finding


class Remedy(NamedTuple):
    """Advice in a sentence and, if there is one, a shell command that follows it."""

    text: str
    command: str = ""


def remedies(finding: Finding, settings: Mapping[str, Any]) -> list[Remedy]:
    """Return what fits a finding, best first. `settings` are the run's, as its report stores them."""
    if finding.verdict == "inconclusive" and finding.images_needed and settings.get("profile") == "quick":
        return [Remedy("Audit more images, with --profile release.")]
    return []
