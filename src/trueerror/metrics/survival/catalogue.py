"""The metrics of a censored target, and which of them stands for a metric of two classes."""

from functools import partial

from trueerror.data.censored import Censored
from trueerror.data.predictions import Output
from trueerror.errors import InputError
from trueerror.metrics.metric import Metric
from trueerror.metrics.survival import risks
from trueerror.metrics.survival.base import CensoredMetric
from trueerror.metrics.survival.concordance import AucAtTime, Concordance, UnoConcordance
from trueerror.metrics.survival.slope import HazardSlope

_NO_PAIRS = "no set of test rows holds an event and a row that outlasted it"

# fmt: off
CENSORED: dict[str, CensoredMetric] = {metric.name: metric for metric in (
    *(kind(name=name, label=label, short_label=short, undefined=_NO_PAIRS, needs="score",
           direction="max", bounds=(0, 1), chance=0.5)
      for kind, name, label, short in (
          (Concordance, "concordance", "concordance", ""),
          (UnoConcordance, "uno_concordance", "Uno concordance", "Uno's C"),
          (AucAtTime, "auc", "AUC", ""))),
    risks.MeanAtTime(name="brier", label="Brier score", short_label="Brier", needs="risk",
                     bounds=(0, 1), terms=risks.squared),
    risks.IntegratedBrier(name="integrated_brier", label="integrated Brier score", needs="risk",
                          short_label="IBS", bounds=(0, 1), terms=risks.squared),
    risks.ObservedExpected(name="observed_expected", label="ratio of observed to expected",
                           short_label="O/E", needs="risk", direction=None,
                           bounds=(0, float("inf")), terms=risks.observed),
    HazardSlope(name="calibration_slope", label="calibration slope", short_label="cal. slope",
                needs="score", direction=None,
                undefined="the predictions do not vary, or order the events perfectly"),
)}
# fmt: on


def net_benefit(threshold: float) -> CensoredMetric:
    return risks.MeanAtTime(
        name="net_benefit",
        label=f"net benefit at a risk of {threshold:g}",
        needs="risk",
        direction="max",
        terms=partial(risks.benefit, threshold),
    )


def usual_names(y: Censored, output: Output) -> tuple[str, ...]:
    if output == "risk":
        return "concordance", "brier", "auc", "calibration_slope", "observed_expected"
    return "concordance", "auc", *["calibration_slope"] * y.proportional


def censored_form(metric: Metric, plain: Metric | None) -> CensoredMetric:
    """`plain` is the catalogue's metric of the same name, since a user's may have any name."""
    if isinstance(metric, CensoredMetric):
        return metric
    if metric.name == "net_benefit" and metric.risk_threshold is not None:
        return net_benefit(metric.risk_threshold)
    if metric != plain or metric.name not in CENSORED:
        raise InputError(
            f"The {metric.label} takes no account of censoring. The metrics of a censored target "
            f"are {', '.join(CENSORED)} and net_benefit."
        )
    return CENSORED[metric.name]
