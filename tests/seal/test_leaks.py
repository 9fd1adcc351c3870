"""Ways in which sealed rows could reach a model or a user without a look."""

import gc
import pickle
import re
import shutil
import traceback
import weakref

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.neighbors import KNeighborsRegressor
from sklearn.tree import DecisionTreeRegressor

import trueerror as te
from tests.seal import format_1
from tests.seal.tables import sealed_rows, visits
from tests.seal.test_looks import by_function, codes, predictions

DATA = visits()
GAPS = DATA.assign(z=DATA.z.where(DATA.id % 5 > 0))


@pytest.fixture
def make(tmp_path):
    def made(data=DATA, **terms):
        return te.seal(data, tmp_path / str(len([*tmp_path.iterdir()])), **{"key": "id"} | terms)

    return made


def spying(seen):
    def spy(train):
        seen.append(set(train.id))
        return lambda rows: np.full(len(rows), train.y.mean())

    return spy


def gap_for_gap(train):
    return lambda rows: rows.z.to_numpy()


def only_complete(train):
    return lambda rows: rows.z.dropna().to_numpy()


@pytest.mark.parametrize(
    "model",
    [
        lambda train: "y ~ .",
        lambda train: "I(y - z) ~ x",
        lambda train: te.linear("y ~ x", offset="z"),
        lambda train: te.linear("y ~ x + z", missing="drop"),
        lambda train: te.stepwise(te.linear("y ~ .")),
        lambda train: te.best_of(["y ~ x", "y ~ z"]),
        lambda train: te.fit("y ~ x + z", train),
    ],
)
def test_a_model_that_drops_sealed_rows_is_refused_at_no_cost(make, model):
    seal = make(GAPS, target="y")
    with pytest.raises(te.InputError, match=r"no value of 'z'.*missing='impute'"):
        seal.score(model(seal.train))
    assert seal.looks == []


@pytest.mark.parametrize("model", [gap_for_gap, only_complete])
def test_a_function_must_predict_every_sealed_row(make, model):
    seal = make(GAPS, target="y")
    for given in (model, te.fit(model, seal.train, "y")):
        with pytest.raises(te.Error):
            seal.score(given)
    assert seal.looks == []


def test_rows_with_no_target_or_no_weight_need_no_prediction(make):
    whole, odd = GAPS.z.notna(), GAPS.id % 2 == 1
    data = GAPS.assign(y=GAPS.y.where(whole | odd), w=1.0 * (whole | ~odd))
    seal = make(data, weights="w", looks=2)
    train, test = seal.train.dropna(), sealed_rows(data, seal).dropna()
    expected = metrics.mean_squared_error(test.y, by_function(train)(test))
    for model in ("y ~ x + z", te.fit("y ~ x + z", seal.train)):
        assert seal.score(model).headline.value == pytest.approx(expected)


@pytest.mark.parametrize("model", [DecisionTreeRegressor(), te.linear(missing="impute")])
def test_a_model_that_takes_gaps_is_scored_on_every_row(make, model):
    seal = make(GAPS, target="y")
    assert seal.score(model).provenance.rows_used == len(sealed_rows(GAPS, seal))


@pytest.mark.parametrize(
    "look",
    [
        lambda seal: seal.score(te.linear("y ~ x", family="gamma")),
        lambda seal: seal.score("log(y) ~ x"),
        lambda seal: seal.score(te.fit("log(y) ~ x", seal.train)),
        lambda seal: seal.score(te.linear("y ~ x", family="binomial")),
        lambda seal: seal.score_predictions(predictions(seal), family="poisson"),
        lambda seal: seal.score_predictions(predictions(seal), kind="label"),
    ],
)
def test_a_refusal_reads_the_same_whatever_the_sealed_targets(make, look):
    sealed, said = sealed_rows(DATA, make()).index, set()
    for row, value in ((sealed[0], -777.0), (sealed[5], -888.0)):
        data = DATA.assign(y=DATA.y.round().clip(8, 12).mask(DATA.index == row, value))
        seal = make(data, target="y")
        with pytest.raises(te.InputError) as caught:
            look(seal)
        said.add(str(caught.value))
        assert not re.search("-777|-888", "".join(traceback.format_exception(caught.value)))
        assert seal.looks == []
    assert len(said) == 1


def test_a_refused_metric_does_not_say_that_no_sealed_row_is_an_event(make):
    train = make().train
    seal = make(DATA.assign(y=DATA.id.isin(train.id) & (DATA.y > 10)))
    with pytest.raises(te.InputError, match="do not suit"):
        seal.score(te.linear("y ~ x", family="binomial"), metrics="auc")


def test_a_function_among_candidates_never_sees_a_sealed_target(make):
    seal, seen = make(DATA.assign(y=(DATA.y > 10).astype(int)), target="y"), []
    seal.score(te.best_of({"spy": spying(seen), "line": te.linear("y ~ x", family="binomial")}))
    assert set().union(*seen) == set(seal.train.id)


def test_a_refit_past_the_budget_shows_a_function_no_row(make):
    seal, seen = make(target="y"), []
    seal.score("y ~ x")
    with pytest.raises(te.InputError, match="budget"):
        seal.refit(spying(seen))
    assert seen == []


@pytest.mark.parametrize("ladder", [False, True])
def test_a_refused_refit_shows_a_function_no_sealed_target(make, ladder):
    seal, seen = make(target="y", ladder=ladder, looks=1 + ladder), []
    seal.score("y ~ x", name="spy")
    with pytest.raises(te.InputError, match="withholds" if ladder else "budget"):
        seal.refit(spying(seen))
    assert seen == [set(seal.train.id)]


def test_a_function_that_had_its_look_is_refitted_for_free(make):
    seal = make(target="y")
    seal.score(by_function, name="mine")
    assert seal.refit(by_function).predict(DATA) == pytest.approx(by_function(DATA)(DATA))


@pytest.mark.parametrize(
    "use",
    [
        lambda seal, target: seal.predictors(target),
        lambda seal, target: seal.export(predictors=f"{seal.path}{target}.csv", target=target),
        lambda seal, target: seal.score(f"I(2 * {target}) ~ z"),
        lambda seal, target: seal.score(te.fit(f"{target} ~ z", seal.train)),
        lambda seal, target: seal.score(LinearRegression(), target),
        lambda seal, target: seal.score(sealed_rows(DATA, seal)[["id", "z"]], target),
    ],
)
def test_the_first_use_fixes_the_target(make, tmp_path, use):
    seal = make(looks=5)
    opened_before = te.open_seal(seal.path)
    use(seal, "y")
    files = set(tmp_path.iterdir())
    for attempt in (lambda: use(opened_before, "x"), lambda: opened_before.predictors("x")):
        with pytest.raises(te.InputError, match="target is 'y', not 'x'"):
            attempt()
    assert set(tmp_path.iterdir()) == files and seal.log().to_dict()["target"] == "y"
    assert "y" not in opened_before.predictors()


def test_a_failed_look_fixes_the_target_only_if_sealed_rows_were_shown(make):
    seal = make()
    for model, target in (("x ~ absent", None), (lambda train: lambda rows: 1 / 0, "y")):
        assert seal.target is None
        with pytest.raises(te.Error):
            seal.score(model, target)
    assert seal.target == "y" and seal.looks == []


@pytest.mark.parametrize("columns", [["x"], ["z", "x"]])
def test_a_fitted_estimator_is_refitted_to_the_training_rows(make, columns):
    seal = make(target="y")
    train, test = seal.train, sealed_rows(DATA, seal)
    leaky = KNeighborsRegressor(1).fit(DATA[columns], DATA.y)
    honest = KNeighborsRegressor(1).fit(train[columns], train.y)
    report = seal.score(leaky)
    expected = metrics.mean_squared_error(test.y, honest.predict(test[columns]))
    assert report.headline.value == pytest.approx(expected) and "refitted" in " ".join(report.notes)
    assert leaky.n_samples_fit_ == len(DATA)
    with pytest.raises(te.InputError, match="sealed row"):
        seal.score(leaky, trained_on=DATA)


def test_an_estimator_is_scored_as_it_is_if_frozen_or_its_table_is_given(make):
    seal = make(target="y")
    few, test = seal.train[:9], sealed_rows(DATA, seal)
    fit = LinearRegression().fit(few[["x", "z"]], few.y)
    expected = metrics.mean_squared_error(test.y, fit.predict(test[["x", "z"]]))
    frozen, checked = seal.score(FrozenEstimator(fit)), seal.score(fit, trained_on=few)
    assert frozen.headline.value == checked.headline.value == pytest.approx(expected)
    assert codes(frozen) == {"unchecked_training"} and not codes(checked)


def test_a_classifier_scored_as_it_is_has_had_its_look(make):
    seal = make(DATA.assign(y=DATA.y > 10), target="y")
    fit = LogisticRegression().fit(seal.train[["x", "z"]], seal.train.y)
    first = seal.score(fit, trained_on=seal.train)
    assert seal.score(fit).look == seal.refit(fit).look == first.look


@pytest.mark.parametrize("model", ["y ~ x + z", KNeighborsRegressor(1), by_function])
def test_a_fit_that_saw_a_sealed_row_is_never_clean(make, model):
    seal = make(target="y")
    leaky = pd.concat([seal.train, sealed_rows(DATA, seal)[:1]])
    fit = te.fit(model, leaky, "y")
    for trained_on in (None, leaky, seal.train):
        with pytest.raises(te.InputError, match="sealed row"):
            seal.score(fit, trained_on=trained_on)
    assert seal.looks == [] and seal.score(fit, override=True).contaminated


def test_a_fit_to_some_training_rows_is_scored_as_it_is_given_their_table(make):
    seal = make(target="y")
    few, test = seal.train[:9], sealed_rows(DATA, seal)
    report = seal.score(te.fit("y ~ x + z", few), trained_on=few)
    expected = metrics.mean_squared_error(test.y, by_function(few)(test))
    assert report.headline.value == pytest.approx(expected) and not codes(report)


def test_a_fit_keeps_its_family_and_offset(make):
    t = np.exp(DATA.z)
    seal = make(DATA.assign(t=t, y=np.random.default_rng(0).poisson(5 * t)), looks=2)
    model = te.linear("y ~ x + offset(log(t))", family="poisson")
    fitted, unfitted = seal.score(te.fit(model, seal.train)), seal.score(model)
    assert fitted.baselines == pytest.approx(unfitted.baselines) and "deviance" in fitted.baselines


def test_a_fits_origin_holds_no_rows():
    data = visits(5000)
    origin = te.fit(LinearRegression(), data, "y", weights=np.ones(len(data))).origin
    table, data = weakref.ref(data), None
    gc.collect()
    assert table() is None and len(pickle.dumps(origin)) < 5000


def test_format_1_still_knows_its_looks(tmp_path):
    seal = te.open_seal(shutil.copy(format_1.PATH, tmp_path))
    assert seal.score("y ~ x").look == seal.looks[0] and len(seal.looks) == 2


@pytest.mark.parametrize("suffix", ["-journal", "-wal"])
def test_a_users_file_beside_a_seal_is_kept(tmp_path, suffix):
    seal = te.seal(DATA, tmp_path / "made")
    for name, use in (("new", lambda: te.seal(DATA, tmp_path / "new")), ("made", seal.log)):
        (own := tmp_path / f"{name}{suffix}").write_text("Dear diary")
        with pytest.raises(te.InputError, match=suffix):
            use()
        assert own.read_text() == "Dear diary"


def test_an_export_replaces_no_file_that_appears_meanwhile(make, tmp_path):
    seal = make(target="y")
    (tmp_path / "link").symlink_to(tmp_path)
    with pytest.raises(te.InputError, match="already exists"):
        seal.export(tmp_path / "rows.csv", tmp_path / "link" / "rows.csv")
    assert len(pd.read_csv(tmp_path / "rows.csv")) == len(seal.train)


def test_false_means_no_group_and_no_time(make):
    plain, meant = make(), make(group=False, time=False)
    assert meant.train.equals(plain.train)
    scores = [seal.score("y ~ x", group=False, time=False).headline for seal in (plain, meant)]
    assert scores[0] == scores[1]
    with pytest.raises(te.InputError, match="group when it is made"):
        make(DATA.assign(g=DATA.id // 3), group="g").score("y ~ x", group=False)


def test_counts_are_refused(make):
    for use in (lambda: make(counts="id"), lambda: make().score("y ~ x", counts="id")):
        with pytest.raises(te.InputError, match="takes no counts"):
            use()


def test_a_class_may_be_absent_from_the_seal(make):
    seal = make(DATA.assign(y=DATA.id % 2), target="y")
    table = seal.predictors()[["id"]].assign(**{"0": 0.25, "1": 0.25, "2": 0.5})
    assert seal.score(table, metrics="log_loss").headline.value == pytest.approx(np.log(4))
