"""The censored metrics against their definitions, written as loops over rows and pairs."""

from dataclasses import replace

import numpy as np
import pytest

import trueerror as te
from tests.survival.cohorts import cohort
from trueerror.data.censored import Censored, Horizon
from trueerror.data.predictions import Predictions
from trueerror.metrics.survival.catalogue import CENSORED, net_benefit

AT, ROWS = 3.0, 70


def uncensored(d, w, time, before):
    """The chance of not being censored by a time, or before it. Events come first."""
    chance = 1.0
    for lost in np.unique(d.time[(d.event == 0) & ((d.time < time) if before else d.time <= time)]):
        here = w[(d.time == lost) & (d.event == 0)].sum()
        chance *= 1 - here / (here + w[d.time > lost].sum())
    return chance


def by_definition(name, d, w, order, risk, blocks):
    time, event = d.time.to_numpy(), d.event.to_numpy() == 1
    inverse = np.array([1 / uncensored(d, w, t, True) for t in time])
    cases, controls = event & (time <= AT), time > AT
    masses = w * (cases * inverse + controls / uncensored(d, w, AT, False)) / w.sum()
    if name in ("brier", "observed_expected", "net_benefit"):
        return {
            "brier": masses @ (cases - risk) ** 2,
            "observed_expected": masses @ cases / np.average(risk, weights=w),
            "net_benefit": masses @ ((risk >= 0.4) * (cases - controls * 0.4 / 0.6)),
        }[name]
    first = event[:, None] & ((time[:, None] < time) | ((time[:, None] == time) & ~event))
    pairs = first * np.outer(w, w) * (blocks[:, None] == blocks)
    if name == "auc":
        pairs, order = np.outer(masses * cases, masses * controls), risk
    pairs = pairs * inverse[:, None] ** (2 * (name == "uno_concordance"))
    return (pairs * (1 + np.sign(order[:, None] - order)) / 2).sum() / pairs.sum()


def given(seed):
    d = cohort(ROWS, seed, days=5)
    order, horizons = d.a.round(1).to_numpy(), tuple(Horizon(AT, 50).times(AT))
    risks = -np.expm1(-np.exp(order)[:, None] * np.array(horizons) / 5)
    y = Censored(
        "y", d.event.to_numpy(float), times=d.time.to_numpy(), at=AT, horizons=horizons,
        blocks=d.site.to_numpy() % (1 + seed), prior=d.w.to_numpy(),
    )  # fmt: skip
    return d, y, Predictions("risk", np.column_stack([order, risks]))


METRICS = {**CENSORED, "net_benefit": net_benefit(0.4)}


@pytest.mark.parametrize("seed", [0, 2])
@pytest.mark.parametrize("name", sorted(set(METRICS) - {"integrated_brier", "calibration_slope"}))
def test_values_with_ties_weights_and_strata(name, seed):
    d, y, p = given(seed)
    expected = by_definition(name, d, y.prior, p.scores[:, 0], p.scores[:, -1], y.blocks)
    assert METRICS[name].value(y, p, y.prior) == pytest.approx(expected, rel=1e-12)


@pytest.mark.parametrize("name", METRICS)
def test_a_batch_of_counts_equals_the_rows_written_out(name):
    _, y, p = given(1)
    counts = np.random.default_rng(0).poisson(1, (3, ROWS))
    several = Predictions("risk", np.array([p.scores**power for power in (1, 3, 5)]))
    found = METRICS[name].value(y, several, counts * y.prior)
    for k, rows in enumerate(np.repeat(np.arange(ROWS), each) for each in counts):
        plain = METRICS[name].value(y.take(rows), several[k][rows], y.prior[rows])
        assert found[k] == pytest.approx(plain, rel=1e-7)


@pytest.mark.parametrize("name", METRICS)
def test_influence_is_the_slope_in_each_rows_weight(name):
    _, y, p = given(1)
    if name == "calibration_slope":  # tied events share their weights, which R's residuals ignore
        y = replace(y, times=y.times + np.arange(ROWS) / 1000)
    metric, slopes = METRICS[name], []
    for step in 1e-3 * np.eye(ROWS)[::4]:
        sides = (y.prior * (1 + step), y.prior * (1 - step))
        up, down = (metric.loss(replace(y, prior=w), p, w) for w in sides)
        slopes.append((up - down) / 2e-3)
    assert metric.influence(y, p, y.prior)[::4] == pytest.approx(slopes, abs=2e-6)


def test_the_brier_score_of_unrelated_risks_is_the_mean_over_all_pairings():
    _, y, p = given(0)
    y, weights = replace(y, prior=None), np.ones(ROWS)
    turned = [
        METRICS["brier"].value(y, p[np.roll(np.arange(ROWS), k)], weights) for k in range(ROWS)
    ]
    assert METRICS["brier"].no_information(y, p, weights) == pytest.approx(np.mean(turned))


def test_the_integrated_brier_score_is_the_mean_over_time():
    d, formula = cohort(200), "Surv(time, event) ~ a"
    times = np.arange(0.5, 20) / 20
    metrics = [te.metric("integrated_brier", at=1), *(te.metric("brier", at=t) for t in times)]
    report = te.assess(formula, d, metrics=metrics, methods=te.Training(), effort="quick")
    whole, *each = (e.value for e in report.estimates if e.method == "training")
    assert whole == pytest.approx(np.mean(each), rel=0.01)


def test_a_study_that_ends_on_one_day_is_scored_as_two_classes():
    d = cohort(censoring=1e9)
    d["event"], d["time"], risk = (d.time <= 1) + 0, d.time.clip(upper=1), 1 / (1 + np.exp(-d.a))
    for name in ("brier", "auc", "observed_expected"):
        timed = te.score(te.censored(d.time, d.event), risk, metrics=te.metric(name, at=1))
        plain = te.score(d.event, risk, metrics=name)
        assert timed.headline.value == pytest.approx(plain.headline.value)
