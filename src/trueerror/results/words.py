"""How results name metrics, models and settings."""

from typing import Any

import numpy as np


def indefinite(label: str) -> str:
    return f"{'an' if label[:1] in tuple('aeiouAFR') else 'a'} {label}"


def plain(given: Any) -> Any:
    """A setting or a model's name, which may be any object, as JSON can hold it."""
    value = given.item() if isinstance(given, np.generic) else given
    finite = not isinstance(value, float) or np.isfinite(value)
    return value if isinstance(value, int | float | None) and finite else str(value)
