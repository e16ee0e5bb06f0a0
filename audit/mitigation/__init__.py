"""Remedies for a failed audit, each with evidence of whether it helped."""
