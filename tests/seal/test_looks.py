import getpass

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn import metrics
from sklearn.linear_model import LinearRegression, LogisticRegression, RidgeCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import trueerror as te
from tests.seal.tables import sealed_rows, visits

DATA = visits()


def codes(report):
    return {caution.code for caution in report.cautions}


@pytest.fixture
def make(tmp_path):
    return lambda data=DATA, **terms: te.seal(data, tmp_path / "s", **{"key": "id"} | terms)


def predictions(seal, slope=2.0):
    rows = seal.predictors("y")
    return pd.DataFrame({seal.key: rows[seal.key], "p": 10 + slope * rows.x + rows.z})


def by_function(train):
    fit = LinearRegression().fit(train[["x", "z"]], train.y)
    return lambda rows: fit.predict(rows[["x", "z"]])


@pytest.mark.parametrize(
    "model",
    [
        lambda train: "y ~ .",
        lambda train: LinearRegression(),
        lambda train: make_pipeline(StandardScaler(), LinearRegression()),
        lambda train: by_function,
        lambda train: RidgeCV([1e-9, 1e6]),
        lambda train: te.stepwise(te.linear("y ~ .")),
        lambda train: te.best_of(["y ~ x", "y ~ ."]),
        lambda train: te.fit(RidgeCV([1e-9, 1e6]), train[["x", "z", "y"]], "y"),
        lambda train: LinearRegression().fit(train[["z", "x"]], train.y),
        lambda train: LinearRegression().fit(train[["x", "z"]].to_numpy(), train.y),
        lambda train: te.fit("y ~ x + z", train),
        lambda train: te.fit(by_function, train, "y"),
        lambda train: te.fit(LinearRegression(), train[["x", "z"]].to_numpy(), train.y),
    ],
)
def test_every_kind_of_model_gets_scikit_learns_error(make, model):
    seal = make()
    train, test = seal.train, sealed_rows(DATA, seal)
    report = seal.score(model(train), "y")
    expected = metrics.mean_squared_error(test.y, by_function(train)(test))
    assert report.headline.value == pytest.approx(expected)
    assert report.baseline == pytest.approx(np.mean((test.y - train.y.mean()) ** 2))
    (look,) = te.open_seal(seal.path).looks
    assert (look.value, look.login) == (report.headline.value, getpass.getuser())


def test_a_fit_is_scored_on_the_scale_that_it_predicts(make):
    seal = make(looks=3)
    test = sealed_rows(DATA, seal)
    logged = te.fit("log(y) ~ x", seal.train)
    expected = np.mean((np.log(test.y) - logged.predict(test)) ** 2)
    assert seal.score(logged).headline.value == pytest.approx(expected)
    assert seal.score("log(y) ~ x").headline.value == pytest.approx(expected)
    picked = te.fit(te.best_of(["log(y) ~ x + z", "y ~ 1"]), seal.train)
    expected = np.mean((test.y - picked.predict(test)) ** 2)
    assert seal.score(picked).headline.value == pytest.approx(expected)


@pytest.mark.parametrize("classes", [2, 3])
def test_classifiers_match_scikit_learn(make, classes):
    data = DATA.assign(y=pd.qcut(DATA.y, classes, list("bac")[:classes]).astype(str))
    seal = make(data, looks=2, target="y")
    train, test = seal.train, sealed_rows(data, seal)
    fit = LogisticRegression().fit(train[["x", "z"]], train.y)
    expected = metrics.log_loss(test.y, fit.predict_proba(test[["x", "z"]]))
    for model in (fit, LogisticRegression()):
        assert seal.score(model, metrics="log_loss").headline.value == pytest.approx(expected)


def test_weights_fit_and_score(make):
    data = DATA.assign(w=DATA.id % 3)
    seal = make(data, weights="w")
    train, test = seal.train, sealed_rows(data, seal)
    fit = LinearRegression().fit(train[["x"]], train.y, train.w)
    report = seal.score("y ~ x")
    for rows, estimate in ((test, report.headline), (train, report.training)):
        expected = np.average((rows.y - fit.predict(rows[["x"]])) ** 2, weights=rows.w)
        assert estimate.value == pytest.approx(expected)


def test_a_function_never_sees_a_sealed_target(make):
    seal, seen = make(DATA.assign(y=(DATA.y > 10).astype(int))), set()

    def spy(train):
        seen.update(train.id)
        return lambda rows: np.full(len(rows), np.nan if "y" in rows else 0.5)

    assert seal.score(spy, "y").headline.value == 0.25
    assert seen == set(seal.train.id)


def test_the_budget_the_override_and_free_repeats(make):
    seal = make()
    first = seal.score("y ~ x")
    again = te.open_seal(seal.path).score("y ~ x")
    assert again.headline == first.headline and not again.contaminated
    with pytest.raises(te.InputError, match="budget of 1 look is spent"):
        seal.score("y ~ z")
    assert len(seal.looks) == 1
    for report in (seal.score("y ~ z", override=True), seal.score("y ~ x")):
        assert "contaminated" in codes(report.headline) and "Contaminated" in repr(report)
    assert [look.contaminated for look in seal.looks] == [False, True]


@pytest.mark.parametrize(
    ("model", "options"),
    [
        ("y ~ absent", {}),
        ("y ~ x", {"metrics": "auc"}),
        ("y ~ x", {"group": "z"}),
        (lambda train: 1 / 0, {}),
        (lambda train: lambda rows: np.full(len(rows), np.nan), {}),
    ],
)
def test_a_failure_costs_nothing(make, model, options):
    seal = make(target="y")
    with pytest.raises(te.Error):
        seal.score(model, **options)
    assert seal.looks == []


def test_intervals_allow_for_the_number_of_looks(make):
    seal = make(DATA.assign(y=DATA.y > 10), looks=5)
    rows = seal.predictors("y")
    rate = seal.score(pd.DataFrame({"id": rows.id, "p": rows.x > 0}), "y").headline
    wilson = stats.binomtest(round(rate.value * len(rows)), len(rows)).proportion_ci(0.99, "wilson")
    assert (rate.low, rate.high) == pytest.approx(tuple(wilson))


def test_the_ladder_follows_its_definition(make):
    seal = make(looks=12, ladder=True, target="y")
    y, leader, shown = sealed_rows(DATA, seal).y.to_numpy(), None, []
    for slope in (0, 1, 1.01, 0.5, 1.7, 1.72, 1.9, 1.95, 2, 3):
        table = predictions(seal, slope)
        losses = (y - table.p.to_numpy()) ** 2
        improves = leader is None or losses.mean() < leader.mean() - stats.sem(losses - leader)
        leader = losses if improves else leader
        report = te.open_seal(seal.path).score(table)
        assert [e.value for e in report.estimates] == pytest.approx([leader.mean()])
        assert not report.sections and report.look.withheld != improves
        shown.append(report.headline.value)
    assert [look.value for look in seal.looks] == shown and 2 < len(set(shown)) < 10
    assert seal.score(predictions(seal, 0.5)).headline.value == shown[-1]
    with pytest.raises(te.InputError, match="first metric"):
        seal.score(predictions(seal, 0.5), metrics="mae")


def test_refit_uses_all_rows_and_ends_the_looks(make):
    seal = make(looks=3)
    holdout, final = seal.score("y ~ x + z"), seal.refit("y ~ x + z")
    assert final.headline == holdout.headline and len(seal.looks) == 1
    assert final.predict(DATA) == pytest.approx(by_function(DATA)(DATA))
    with pytest.raises(te.InputError, match="refitted"):
        seal.score("y ~ x")


@pytest.mark.parametrize("key", ["id", None])
def test_predictions_are_joined_by_key(make, key):
    seal = make(key=key, target="y")
    test, table = sealed_rows(DATA, seal), predictions(seal).sample(frac=1, random_state=0)
    assert "y" not in seal.predictors()
    expected = np.mean((test.y - 10 - 2 * test.x - test.z) ** 2)
    for kind in (int, float, str):
        report = seal.score_predictions(table.astype({seal.key: kind}))
        assert report.headline.value == pytest.approx(expected)


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda t: t[1:], "1 missing"),
        (lambda t: pd.concat([t, t[:1]]), "1 repeated"),
        (lambda t: pd.concat([t, t[:1].assign(id=5)]), r"1 not sealed \('5'\)"),
        (lambda t: t.drop(columns="id"), "need the column 'id'"),
        (lambda t: t.assign(p=t.p.where(t.p > 9)), "no value"),
        (lambda t: t.assign(q=t.p + 1), "several"),
        (lambda t: t.assign(remark="checked"), "several"),
    ],
)
def test_faulty_predictions_cost_nothing(make, spoil, cause):
    seal = make(target="y")
    with pytest.raises(te.InputError, match=cause):
        seal.score_predictions(spoil(predictions(seal)))
    assert seal.looks == []


@pytest.mark.parametrize("columns", [["id", "x", "y"], ["x", "y"]])
def test_training_on_sealed_rows_is_detected(make, columns):
    seal = make(target="y")
    leaky = pd.concat([seal.train, sealed_rows(DATA, seal)[:2]])[columns].round(13)
    with pytest.raises(te.InputError, match="hold 2 rows"):
        seal.score(te.fit("y ~ x", leaky), trained_on=leaky)
    with pytest.raises(te.InputError, match="hold 2 rows"):
        seal.score_predictions(predictions(seal), trained_on=leaky)
    assert seal.looks == []
    assert "unchecked_training" in codes(seal.score(predictions(seal)))
    assert not codes(seal.score(predictions(seal), trained_on=seal.train[columns]))
    assert seal.score(te.fit("y ~ x", leaky), override=True).contaminated


def test_copies_on_both_sides_are_named(make):
    seal = make(pd.concat([DATA, DATA.assign(id=DATA.id + 1000)]))
    assert "copied_rows" in codes(seal.score("y ~ x + z"))


def test_exports_read_back_as_they_were(make, tmp_path):
    data = DATA.assign(id=[f"{i:04}" for i in range(300)], note=['a,"b"', "-", "=1+1"] * 100)
    seal = make(data, target="y")
    train, test = tmp_path / "train.csv", tmp_path / "test.parquet"
    with pytest.raises(te.InputError, match="formula"):
        seal.export(train, test)
    seal.export(train, test, verbatim=True)
    back = pd.read_csv(train, dtype={"id": str})
    pd.testing.assert_frame_equal(back, seal.train.reset_index(drop=True))
    hidden = sealed_rows(data, seal).drop(columns="y").reset_index(drop=True)
    pd.testing.assert_frame_equal(pd.read_parquet(test), hidden)
    with pytest.raises(te.InputError, match="already exists"):
        seal.export(train)
