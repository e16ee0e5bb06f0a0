"""`report.html`."""

import html

from audit.reports.console import summary
from audit.reports.folder import Run


def render_html(run: Run) -> str:
    """Return the page."""
    return f"<!doctype html><meta charset=utf-8><title>vlm-audit</title><pre>{html.escape(summary(run))}</pre>"
