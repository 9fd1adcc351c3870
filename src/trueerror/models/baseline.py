"""The models to beat: those that read no predictor."""

from typing import Any

import numpy as np

from trueerror.data.arrays import Floats, Ints
from trueerror.data.censored import Censored
from trueerror.data.predictions import Predictions
from trueerror.data.sample import Sample, Source
from trueerror.data.table import Table
from trueerror.models.base import Engine, FitLog, Fitted, Model
from trueerror.models.survival import training_risks
from trueerror.splits.plans import Everything, Plan, Resamples


def baseline_of(engine: Engine) -> Engine:
    return engine.model.null_engine(engine.sample) or Mean().engine(engine.sample)


class Mean(Model):
    """The training rows' mean, their share of each class, or Kaplan and Meier's risk.
    It reads any model's sample."""

    def prepare(self, source: Source) -> Sample:
        raise NotImplementedError

    def fit(self, sample: Sample) -> Fitted:
        return _Constant(_training_means(sample, Everything(len(sample))))

    def engine(self, sample: Sample) -> Engine:
        return _MeanEngine(self, sample)


class _Constant(Fitted):
    def __init__(self, scores: Floats) -> None:
        self._scores = scores

    def predict(self, new_rows: Any) -> Floats:
        return np.repeat(self._scores, Table(new_rows).length, axis=0)

    def predict_sample(self, sample: Sample, log: FitLog) -> Predictions:
        return sample.predictions(np.repeat(self._scores, len(sample), axis=0))


class _MeanEngine(Engine):
    fast = True

    def shortcut(self, plan: Plan, scores: Floats, log: FitLog) -> Ints:
        means = _training_means(self.sample, plan)
        scores[:] = means[:, None] if isinstance(plan, Resamples) else means[plan.split]
        return np.arange(0)


def _training_means(sample: Sample, plan: Plan) -> Floats:
    if isinstance(y := sample.response, Censored):
        return training_risks(y, sample.weights, plan)
    origin = 0.0 if y.classes else y.values[0]
    columns = np.atleast_2d(y.indicators.T - origin)
    sums = np.array([plan.training_sums(sample.weights * column) for column in columns])
    means = origin + sums / plan.training_sums(sample.weights)
    means = np.maximum(means, min(y.values.min(), 0))  # rounding must not make a count negative
    return means.T.reshape(plan.size, *y.shape)
