import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, LeaveOneOut, PredefinedSplit, cross_val_predict
from sklearn.neighbors import KNeighborsRegressor
from sklearn.tree import DecisionTreeClassifier

import trueerror as te
from tests.tables import table

FORMULAS = ["y ~ 1", "y ~ x", "y ~ x + z + g", "y ~ poly(x, 5) + poly(z, 5) + g"]


def test_it_is_nested_cross_validation_in_scikit_learn():
    data, folds, sizes = table(30), np.arange(30) % 3, (1, 4, 12)
    x = data[["x", "z"]].to_numpy()
    search = GridSearchCV(
        KNeighborsRegressor(),
        {"n_neighbors": sizes},
        cv=LeaveOneOut(),
        scoring="neg_mean_squared_error",
    )
    wanted = np.mean(
        (data.y - cross_val_predict(search, x, data.y, cv=PredefinedSplit(folds))) ** 2
    )
    model = te.best_of([KNeighborsRegressor(size) for size in sizes], by=te.LeaveOneOut())
    assert te.estimate(model, x, data.y, method=te.CrossValidation(folds)).value == pytest.approx(
        wanted
    )


@pytest.mark.parametrize("by", ["aic", "aicc", "bic", "adjusted_r2"])
def test_a_criterion_picks_its_own_best(by):
    data, sign = table(), -1 if by == "adjusted_r2" else 1
    wanted = min(FORMULAS, key=lambda formula: sign * getattr(te.criteria(formula, data), by))
    found = te.fit(te.best_of(FORMULAS, by), data)
    assert (found.name, found.terms) == (wanted, te.fit(wanted, data).terms)


def test_the_one_se_rule_prefers_the_simpler_in_any_order():
    data, candidates = table(), ["y ~ x + z + g + h", "y ~ x + z + g", "y ~ 1"]
    for order in (candidates, candidates[::-1]):
        assert te.fit(te.best_of(order, rule="one_se"), data).name == "y ~ x + z + g"


@pytest.mark.parametrize("options", [{}, {"group": "unit"}, {"time": "day"}])
def test_mixed_classifiers_under_any_sampling(options):
    data = table(80)[["event", "x", "z", *options.values()]]
    candidates = {
        "tree": DecisionTreeClassifier(),
        "sklearn": LogisticRegression(),
        "ours": te.linear("event ~ x", "binomial"),
    }
    report = te.assess(te.best_of(candidates), data, "event", effort="quick", **options)
    assert report.headline.metric == "brier"
    assert sum(report.selection.shares.values()) == pytest.approx(1)
    assert report.selection.shares.get("tree", 0) < 0.5


def test_a_transformed_candidate_predicts_on_the_original_scale():
    data = table().assign(y=lambda d: np.exp(2 * d.x + d.z / 10))
    found = te.fit(te.best_of(["y ~ x", "log(y) ~ x"], by="aic"), data)
    line = np.polyval(np.polyfit(data.x, np.log(data.y), 1), data.x)
    assert found.predict(data) == pytest.approx(np.exp(line) * np.mean(data.y / np.exp(line)))


def test_choosing_fits_each_candidate_once_a_fold():
    sizes = []

    def mean(train):
        sizes.append(len(train))
        return lambda rows: np.full(len(rows), train.y.mean())

    model = te.best_of([mean, "y ~ x"], by=te.CrossValidation(3))
    te.fit(model, table(60)[["y", "x"]], "y", n_jobs=1)
    assert [size for size in sizes if size < 60] == [40] * 3
