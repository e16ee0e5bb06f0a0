"""The `vlm-audit` command."""
