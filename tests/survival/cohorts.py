import numpy as np
import pandas as pd

FORMULA = "Surv(time, event) ~ a + b + kind"


def cohort(rows=120, seed=0, days=None, censoring=2.0):
    """Exponential times, whose log hazard is a − b/2. `days` makes ties."""
    random = np.random.default_rng(seed)
    a, b = random.normal(size=(2, rows))
    ends, lost = random.exponential(np.exp(b / 2 - a)), random.exponential(censoring, rows)
    time = np.minimum(ends, lost)
    return pd.DataFrame(
        {
            "time": time if days is None else np.ceil(time * days),
            "event": (ends <= lost).astype(int),
            "a": a,
            "b": b,
            "kind": random.choice(list("xyz"), rows),
            "site": random.integers(3, size=rows),
            "w": random.uniform(0.5, 3, rows),
        }
    )
