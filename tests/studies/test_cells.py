"""Every cell of the side table, for every role of a column, by plain refits and scikit-learn."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy.special import expit, logit, xlogy
from sklearn import metrics as sk
from sklearn.tree import DecisionTreeClassifier

import trueerror as te
from tests.tables import sample_of, table
from trueerror.splits import draws

DATA = table(96).sort_values("day", ignore_index=True)
X = np.column_stack([np.ones(96), DATA.x, DATA.z])
FOR_NUMBERS = ["mse", "rmse", "r2", "mae", "deviance"]
FOR_CLASSES = ["brier", "log_loss", "error_rate", "accuracy", "auc", "calibration_slope"]
FOR_CLASSES += ["calibration_intercept", "mse", "r2"]
MODELS = {
    "numbers": ("y", "gaussian", None, FOR_NUMBERS),
    "an offset": ("count", "poisson", "log(exposure)", FOR_NUMBERS),
    "classes": ("event", "binomial", None, FOR_CLASSES),
    "trials": ("share", "binomial", None, FOR_CLASSES),
}
ROLES = [{}, {"group": "unit"}, {"time": "day"}, {"group": "unit", "time": "day"}]
MEANS = {"gaussian": lambda eta: eta, "poisson": np.exp, "binomial": expit}


def refit(family, x, y, weights, offset):
    beta = np.zeros(x.shape[1])
    for _ in range(25):
        mean = MEANS[family](x @ beta + offset)
        variance = {"gaussian": 1, "poisson": mean, "binomial": mean * (1 - mean)}[family]
        step = np.linalg.solve(x.T * (weights * variance) @ x, x.T @ (weights * (y - mean)))
        beta += step / max(1, np.abs(step).max())
    return MEANS[family](x @ beta + offset)


def row_losses(metric, family, y, p):
    if metric == "deviance" and family == "poisson":
        return 2 * (xlogy(y, y / p) - y + p)
    if metric == "log_loss":
        return -y * np.log(p) - (1 - y) * np.log(1 - p)
    if metric == "brier":
        return y * (1 - p) ** 2 + (1 - y) * p**2
    if metric in ("error_rate", "accuracy"):
        return np.where(p > 0.5, 1 - y, y)
    return np.abs(y - p) if metric == "mae" else (y - p) ** 2


def finished(metric, loss, null):
    return {"rmse": loss**0.5, "r2": 1 - loss / null, "accuracy": 1 - loss}.get(metric, loss)


def pairs(y, p, weights, counted=True):
    masses = np.outer(weights * y, weights * (1 - y)) * counted
    return np.array([np.sum(masses * (1 + np.sign(p[:, None] - p)) / 2), masses.sum()])


def of_set(metric, y, p, weights):
    if metric == "auc":
        both = np.r_[weights * y, weights * (1 - y)]
        if not both[: len(y)].any() or not both[len(y) :].any():
            return np.nan
        return sk.roc_auc_score(np.repeat([1, 0], len(y)), np.r_[p, p], sample_weight=both)
    events, others = p[y > 0], p[y < 1]
    if events.min() > others.max() or events.max() < others.min():
        return None
    line = sm.GLM(y, sm.add_constant(logit(p)), sm.families.Binomial(), var_weights=weights)
    return line.fit(tol=1e-10).params[int(metric == "calibration_slope")]


class Oracle:
    def __init__(self, name, options):
        target, self.family, offset, self.metrics = MODELS[name]
        self.model = te.linear(f"{target} ~ x + z", self.family, offset=offset)
        self.y, self.sample = DATA[target].to_numpy(float), sample_of(self.model, DATA, **options)
        self.w = DATA[options["weights"]].to_numpy(float) if "weights" in options else np.ones(96)
        self.offset = np.log(DATA.exposure.to_numpy()) if offset else 0

    def fits(self, counts):
        return [refit(self.family, x, self.y, counts * self.w, self.offset) for x in (X, X[:, :1])]

    def held_out(self, plan):
        splits = np.arange(plan.size)
        fits = np.array([self.fits(counts) for counts in plan.counts(splits)])
        return fits[plan.split, :, plan.rows].T

    def validated(self, method):
        plan = method.plans(self.sample)[0]
        (p, null), y, w = self.held_out(plan), self.y[plan.rows], self.w[plan.rows]
        for metric in self.metrics:
            if metric == "auc":
                yield metric, self.auc(method, plan, y, p, w)
            elif metric.startswith("calibration"):
                yield metric, of_set(metric, y, p, w)
            else:
                losses = (row_losses(metric, self.family, y, each) for each in (p, null))
                yield metric, finished(metric, *(np.average(e, weights=w) for e in losses))

    def auc(self, method, plan, y, p, w):
        sample = self.sample
        if isinstance(method, te.Forward):
            apart = (sample.times if sample.groups is None else sample.groups)[plan.rows]
            counted = apart[:, None] != apart
            if sample.groups is not None:
                folds = draws.shuffled_folds(sample, 5).split[plan.rows]
                counted &= folds[:, None] == folds
            return np.divide(*pairs(y, p, w, counted))
        if sample.groups is not None and plan.size > 1:
            folds, total = draws.shuffled_folds(sample, 10).split, np.zeros(2)
            for a, b in zip(*np.triu_indices(10, 1), strict=True):
                out = np.isin(folds, (a, b))
                counted = folds[out, None] != folds[out]
                total += pairs(self.y[out], self.fits(~out)[0][out], self.w[out], counted)
            return np.divide(*total)
        if isinstance(method, te.LeaveOneOut):
            return None
        each = (plan.split == k for k in range(plan.size))
        return np.nanmean([of_set("auc", y[e], p[e], w[e]) for e in each])

    def bootstrapped(self, kind):
        counts = np.vstack([plan.drawn for plan in draws.resamples(self.sample, 12)])
        fits, own, y, w = np.array(list(map(self.fits, counts))), self.fits(1), self.y, self.w
        for metric in self.metrics:
            if metric != "auc" and not metric.startswith("calibration"):
                losses = [
                    self.bootstrapped_loss(kind, metric, counts, fits[:, k], own[k]) for k in (0, 1)
                ]
                yield metric, finished(metric, *losses)
            elif kind == "optimism":
                gaps = [
                    of_set(metric, y, p, c * w) - of_set(metric, y, p, w)
                    for c, p in zip(counts, fits[:, 0], strict=True)
                ]
                yield metric, of_set(metric, y, own[0], w) - np.mean(gaps)
            elif metric == "auc" and self.sample.groups is None:
                each = zip(counts, fits[:, 0], strict=True)
                yield metric, np.mean([of_set(metric, y, p, (c == 0) * w) for c, p in each])
            else:
                yield metric, None

    def bootstrapped_loss(self, kind, metric, counts, fits, own):
        losses, w = row_losses(metric, self.family, self.y, fits), self.w
        if kind == "optimism":
            gaps = losses @ w / w.sum() - (losses * counts) @ w / (counts @ w)
            return np.average(row_losses(metric, self.family, self.y, own), weights=w) + gaps.mean()
        ever = (counts == 0).any(axis=0)
        means = (losses * (counts == 0)).sum(axis=0)[ever] / (counts == 0).sum(axis=0)[ever]
        return np.average(means, weights=w[ever])


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("roles", ROLES, ids=lambda roles: "+".join(roles))
@pytest.mark.parametrize("name", MODELS)
def test_each_cell_equals_plain_refitting_or_is_empty_with_a_reason(name, roles, weighted):
    options = {**roles, **({"weights": "trials" if name == "trials" else "w"} if weighted else {})}
    oracle = Oracle(name, options)
    methods = [te.Training(), te.Holdout(), te.Forward(horizon=5)]
    if "time" not in roles:
        methods[2:] = [te.CrossValidation(), te.LeaveOneOut()]
        methods += [te.Bootstrap(kind, 12) for kind in ("optimism", "out_of_bag")]
    for method in methods:
        resampled = isinstance(method, te.Bootstrap)
        cells = oracle.bootstrapped(method.kind) if resampled else oracle.validated(method)
        for metric, wanted in cells:
            call = {"method": method, "metric": metric, **options}
            if wanted is None:
                with pytest.raises(te.InputError, match=r"There is no .* by .*: \w+"):
                    te.estimate(oracle.model, DATA, **call)
            else:
                found = te.estimate(oracle.model, DATA, **call).value
                assert found == pytest.approx(wanted, rel=1e-6, abs=1e-7), (method, metric)


def figures(result):
    return pd.DataFrame(result.table()).select_dtypes("number").to_numpy()


@pytest.mark.parametrize("roles", ROLES, ids=lambda roles: "+".join(roles))
@pytest.mark.parametrize(
    "study",
    [
        lambda data, **o: te.assess(te.linear("event ~ g + h", "binomial"), data, **o),
        lambda data, **o: te.assess(te.stepwise("y ~ g + h + x"), data, weights="w", **o),
        lambda data, **o: te.compare(["y ~ g", "y ~ g + x", "log(y + 9) ~ x"], data, **o),
        lambda data, **o: te.learning_curve("y ~ x", data, **o),
        lambda data, **o: te.audit("y ~ x", data, shuffles=20, **o),
    ],
)
def test_counts_give_the_results_of_the_rows_written_out(study, roles):
    data = DATA.assign(n=np.arange(96) % 4, x=DATA.x.mask(DATA.index == 5))
    roles = {"group": False, "time": False, **roles}
    written = data.loc[data.index.repeat(data.n)]
    np.testing.assert_allclose(
        figures(study(data, counts="n", **roles)), figures(study(written, **roles))
    )


def test_counted_copies_stay_together_where_chance_cannot_explain_them():
    data, tree = DATA[["x", "z", "event", "trials"]], DecisionTreeClassifier()
    written = data.loc[data.index.repeat(data.trials)].drop(columns="trials")
    found = te.estimate(tree, data, "event", counts="trials", effort="quick").value
    assert found == te.estimate(tree, written, "event", effort="quick").value > 0.25


def test_counts_are_no_predictor_and_must_be_whole():
    data = DATA[["x", "event", "trials"]]
    fitted = te.fit(DecisionTreeClassifier(), data, "event", counts="trials")
    assert fitted.estimator.n_features_in_ == 1
    assert fitted.estimator.tree_.n_node_samples[0] == data.trials.sum()
    with pytest.raises(te.InputError, match="Counts must be whole"):
        te.estimate("y ~ x", DATA, counts="w")
    with pytest.raises(te.InputError, match="past the limit"):
        te.estimate("y ~ x", DATA, counts=np.full(96, 10**9))
