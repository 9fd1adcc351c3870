"""A record as strict JSON."""

import json
from collections.abc import Mapping


def render(record: Mapping[str, object]) -> str:
    """NumPy's values become plain ones. NaN and the infinities, which JSON lacks, become null."""
    lax = json.dumps(record, default=lambda array: array.tolist())
    strict = json.loads(lax, parse_constant=lambda _: None)
    return json.dumps(strict, indent=2) + "\n"
