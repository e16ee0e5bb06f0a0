"""Scores in, estimates with intervals out."""
