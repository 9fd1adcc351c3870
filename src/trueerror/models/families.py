"""The families, which live in `metrics` because their deviances are losses."""

from trueerror.metrics.families import FAMILIES, Family

__all__ = ["FAMILIES", "Family"]
