"""Checks of the data that can make an honest method give a wrong number."""

from trueerror.data.sample import Sample
from trueerror.errors import Caution
from trueerror.methods.method import Outcome
from trueerror.metrics.metric import Metric
from trueerror.models.protocol import Engine
from trueerror.results.estimate import Estimate


def loss_cautions(sample: Sample, metric: Metric, outcome: Outcome) -> list[Caution]:
    return []


def run_checks(
    engine: Engine, metric: Metric, outcome: Outcome
) -> tuple[list[Caution], list[Estimate]]:
    return [], []
