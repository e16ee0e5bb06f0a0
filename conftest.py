"""Turns the gate on: --model and its fellow options, the fixtures, and the report."""

pytest_plugins = ["audit.pytest_plugin"]
