import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("seeded")

REFERENCE = Path(__file__).resolve().parents[2] / "shared" / "reference"


@pytest.fixture(scope="session")
def reference():
    """The folder of public data, with R's and NIST's values."""
    if not REFERENCE.is_dir():
        absent = "../shared/reference, the public data with R's and NIST's values, is absent"
        (pytest.fail if os.environ.get("CI") else pytest.skip)(absent)
    return REFERENCE
