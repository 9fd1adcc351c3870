"""The lasso, the random intercept and the multinomial model in every verb."""

import json
import pickle

import numpy as np
import pytest

import trueerror as te
from tests.engines.worlds import Refitted, table

MODELS = {
    "lasso": te.lasso("y ~ a + b + c + kind"),
    "net": te.lasso("y ~ 0 + a + kind + offset(b)", mix=0.4, rule="one_se"),
    "logistic": te.lasso(te.linear("event ~ a + b + kind", "binomial"), by=te.Holdout()),
    "poisson": te.lasso(te.linear("count ~ a + b + offset(log(exposure))", "poisson"), 0.03),
    "mixed": te.linear("y ~ a + kind + offset(b) + (1 | g)"),
    "multinomial": te.linear("label ~ a + b + kind", "multinomial"),
}
SPLITS = [
    (te.CrossValidation(4), {}),
    (te.CrossValidation(3), {"group": "g", "weights": "w"}),
    (te.Holdout(), {"counts": "n"}),
    (te.Bootstrap("optimism", 5), {"weights": "w"}),
    (te.Bootstrap("optimism", 3), {"group": "g"}),
    (te.Forward(horizon=5), {"time": "t"}),
]
THREE = ["lasso", "mixed", "multinomial"]


@pytest.mark.parametrize("name", MODELS)
@pytest.mark.parametrize(("method", "roles"), SPLITS)
def test_the_engine_equals_refitting(name, method, roles):
    fast, slow = (
        te.estimate(model, table(), method=method, n_jobs=1, **roles).value
        for model in (MODELS[name], Refitted(MODELS[name]))
    )
    assert fast == pytest.approx(slow, rel=1e-7)


@pytest.mark.parametrize(
    "build",
    [te.lasso, lambda m: m, lambda m: m],
    ids=THREE,
)
def test_learned_columns_gaps_and_rare_levels_equal_refitting(build, request):
    d, name = table(), request.node.callspec.id
    d.loc[::9, "c"], d.loc[7, "kind"] = np.nan, "rare"
    for terms in ("a + kind", "bs(a, df=4)", "a + c + a:c"):
        formula = {"mixed": "y ~ {} + (1 | g)", "multinomial": "label ~ {}"}.get(name, "y ~ {}")
        family = name if name == "multinomial" else "gaussian"
        model = build(te.linear(formula.format(terms), family, missing="impute"))
        fast, slow = (
            te.estimate(each, d, method=te.CrossValidation(3), n_jobs=1).value
            for each in (model, Refitted(model))
        )
        assert fast == pytest.approx(slow, rel=1e-7)


@pytest.mark.parametrize("name", THREE)
def test_a_frequency_table_is_its_rows_written_out(name):
    d = table()
    written = d.loc[d.index.repeat(d.n)]
    counted, plain = te.fit(MODELS[name], d, counts="n"), te.fit(MODELS[name], written)
    assert counted.coefficients == plain.coefficients


@pytest.mark.parametrize("name", THREE)
def test_models_are_values_and_fits_hold_no_rows(name):
    model = MODELS[name]
    copy = pickle.loads(pickle.dumps(model))
    assert copy == model and hash(copy) == hash(model)
    small, large = (te.fit(model, table(rows)) for rows in (90, 3000))
    assert len(pickle.dumps(large)) < len(pickle.dumps(small)) + 100
    assert (pickle.loads(pickle.dumps(small)).predict(table()) == small.predict(table())).all()


@pytest.mark.parametrize("name", THREE)
def test_every_verb_finds_the_term_that_matters(name, tmp_path):
    model, d, quick = MODELS[name], table(150), {"effort": "quick", "n_jobs": 1}
    null = te.linear("label ~ c", "multinomial") if name == "multinomial" else "y ~ c"
    report = te.assess(model, d, group=False, **quick)
    assert report.training.value < report.headline.value < report.baseline
    json.dumps(report.to_dict())
    report.save(tmp_path / "report.md")
    assert te.compare({"it": model, "null": null}, d, group=False, **quick).best == "it"
    assert te.fit(te.best_of({"it": model, "null": null}), d).name == "it"
    worth = te.importance(model, d, group=False, **quick).table().set_index("term").value
    assert worth["a"] > worth["kind"]
    assert te.audit(model, d, shuffles=9, group=False, **quick).p_value == 0.1
    assert len(te.learning_curve(model, d, group=False, **quick).table()) > 2
    assert te.criteria(model, d).n == 150


@pytest.mark.parametrize("name", ["lasso", "mixed"])
def test_prediction_intervals_cover(name):
    d = table(1500)
    low, high = te.fit(MODELS[name], d[:400], group=False).predict_interval(d[400:], 0.8)
    assert 0.74 < ((low <= d.y[400:]) & (d.y[400:] <= high)).mean() < 0.86


@pytest.mark.parametrize("name", THREE)
def test_a_seal_scores_the_fit_to_its_training_rows(name, tmp_path):
    d, target = table(150), "label" if name == "multinomial" else "y"
    seal = te.seal(d, tmp_path / "s.seal", target=target)
    fitted = te.fit(MODELS[name], seal.train)
    test = d[~d.a.isin(seal.train.a)]
    if name == "multinomial":
        losses = np.square(
            fitted.predict_proba(test) - (test.label.to_numpy()[:, None] == ["x", "y", "z"])
        ).sum(axis=1)
    else:
        losses = np.square(fitted.predict(test) - test.y)
    assert seal.score(MODELS[name]).headline.value == pytest.approx(losses.mean())


@pytest.mark.parametrize(
    ("make", "words"),
    [
        (lambda: te.lasso("y ~ a + (1 | g)"), "no random intercept"),
        (lambda: te.stepwise("y ~ a + (1 | g)"), "random intercept"),
        (lambda: te.stepwise(MODELS["multinomial"]), "multinomial"),
        (lambda: te.lasso(te.linear("y ~ a", ridge=1)), "set mix"),
        (lambda: te.lasso("y ~ a", -1), "penalty must"),
        (lambda: te.lasso("y ~ a", mix=2), "mix must"),
        (lambda: te.lasso("y ~ a", 1, rule="one_se"), "or a penalty"),
        (lambda: te.lasso("y ~ a", by="aic"), "holds rows out"),
        (lambda: te.fit(te.lasso("y ~ a", rule="one_se", by=te.Holdout()), table()), "several"),
        (lambda: te.linear("event ~ a + (1 | g)", "binomial"), "as a function"),
        (lambda: te.linear("label ~ a + (1 | g)", "multinomial"), "as a function"),
        (lambda: te.linear("label ~ a + offset(b)", "multinomial"), "no offset"),
        (lambda: te.linear("label ~ a", "multinomial", "probit"), "only the logit"),
        (lambda: te.fit("label ~ a", table()), "multinomial"),
        (lambda: te.fit(te.linear("a ~ b", "multinomial"), table()), "90 classes"),
        (lambda: te.fit("y ~ a + (1 | w)", table()), "a level for each row"),
        (lambda: te.fit("y ~ a + (1 | g)", table().assign(g=1)), "one level"),
        (lambda: te.fit("y ~ a + (1 | y)", table()), "own predictors"),
        *(
            (lambda term=term: te.linear(f"y ~ a + {term}"), "as a function")
            for term in (
                "(a | g)",
                "(1 + a | g)",
                "(1 | g/t)",
                "(1 | g:t)",
                "(1 || g + t)",
                "(1 | g) + (1 | t)",
                "b * (1 | g)",
                "(1 | g):b",
                "(1 | log(g))",
                "(1 | )",
            )
        ),
    ],
)
def test_refusals(make, words):
    with pytest.raises(te.InputError, match=words):
        make()


def test_the_lasso_tunes_where_the_first_times_hold_one_group():
    data = table(120).assign(t=np.arange(120), g=np.r_[np.zeros(62), np.arange(58) % 6])
    data["y"] = 3 * data.a + data.c / 10
    fit = te.fit(te.lasso("y ~ a + b"), data, group="g", time="t")
    assert fit.coefficients["a"] == pytest.approx(3, abs=0.05)
