"""The `lasso` preset's learner for a quantity or two classes: `te.lasso` on encoded columns."""

from dataclasses import dataclass, replace
from typing import Any

import pandas as pd

from trueerror.data.arrays import Floats
from trueerror.data.columns import Columns
from trueerror.data.formulas.expression import column
from trueerror.data.formulas.predictors import Predictors
from trueerror.data.matrix import Matrix
from trueerror.data.predictions import Predictions
from trueerror.data.sample import Sample
from trueerror.models.base import FitLog, Fitted
from trueerror.models.lasso.model import Lasso


def _as_terms(x: Floats) -> Predictors:
    names = [f"x{place}" for place in range(x.shape[1])]
    terms = tuple((column(name),) for name in names)
    return Predictors(Columns(names, Matrix([x], len(x)), {}), True, terms, ())


@dataclass(frozen=True)
class EncodedLasso:
    model: Lasso

    def plain_fit(self, sample: Sample) -> "EncodedLassoFit":
        return EncodedLassoFit(self.model.fit(replace(sample, x=_as_terms(sample.x))))


@dataclass(frozen=True, repr=False)
class EncodedLassoFit:
    estimator: Fitted
    events = ()

    def __repr__(self) -> str:
        return "<fit of lasso>"

    def predict_from(self, x: Floats) -> Any:
        return self.estimator.predict(pd.DataFrame(x).add_prefix("x"))

    def predict_sample(self, sample: Sample, log: FitLog) -> Predictions:
        return self.estimator.predict_sample(replace(sample, x=_as_terms(sample.x)), log)
