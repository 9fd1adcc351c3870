import tracemalloc

import pytest

import trueerror as te
from tests.tables import table


@pytest.mark.parametrize(
    ("model", "metric"), [("y ~ x + z", "r2"), (te.linear("event ~ x + z", "binomial"), "auc")]
)
def test_a_bootstraps_memory_does_not_grow_with_its_resamples(model, metric):
    data, peaks = table(2000), []
    for resamples in (300, 1500):
        tracemalloc.start()
        te.estimate(model, data, method=te.Bootstrap(resamples=resamples), metric=metric)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < 1.1 * peaks[0]
