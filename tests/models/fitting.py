"""Data, and the predictions that an engine makes on given folds."""

import numpy as np
import pandas as pd
from sklearn.model_selection import PredefinedSplit

from trueerror.models.base import FitLog
from trueerror.splits.plans import Partition
from trueerror.studies.setup import engine_for, source_of

RANDOM = np.random.default_rng(0)
X = RANDOM.normal(size=(120, 4)) * [1, 2, 0.5, 1] + [0, 1, 0, -1]
Y = X @ [1, 0.3, 0, -0.5] + RANDOM.normal(size=120)
TWO = np.where(Y + RANDOM.normal(size=120) > 1, "yes", "no")
THREE = np.array(["low", "mid", "top"])[np.digitize(Y, [0, 1.5])]
WEIGHTS = RANDOM.uniform(0.2, 3, 120)
FRAME = pd.DataFrame(X, columns=list("abcd"))
MIXED = FRAME.assign(town=RANDOM.choice(list("pqr"), 120), a=FRAME.a.mask(FRAME.b > 4))
FOLDS = np.arange(120) % 4
SPLITS = PredefinedSplit(FOLDS)


def engine_of(model, data, target, **options):
    return engine_for(model, source_of(data, target, options, ["mse"]))


def held_out(engine, folds=FOLDS):
    return engine.held_out(Partition(folds), FitLog()).scores
