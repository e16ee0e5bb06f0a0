"""The app: one module a tab, over `audit`'s public API. `vlm-audit app` serves it."""
