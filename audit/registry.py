"""Finding the tasks and checks that are each defined in a file of their own."""

import importlib
import pkgutil


def import_all(package: str) -> None:
    """Import every module of `package`, so that each registers what it defines."""
    for module in pkgutil.iter_modules(importlib.import_module(package).__path__):
        importlib.import_module(f"{package}.{module.name}")
