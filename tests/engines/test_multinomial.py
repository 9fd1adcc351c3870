"""Several classes, against scikit-learn."""

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression

import trueerror as te
from tests.engines.worlds import table

MODEL = te.linear("label ~ a + b", "multinomial")


@pytest.mark.parametrize("ridge", [0, 5])
def test_probabilities_and_labels_are_scikit_learns(ridge):
    d = table()
    x, w = d[["a", "b"]].to_numpy(), (d.w / d.w.mean()).to_numpy()
    z = x / np.sqrt(np.cov(x.T, aweights=w, ddof=0).diagonal())
    theirs = LogisticRegression(C=1 / ridge if ridge else np.inf, solver="newton-cg", tol=1e-12)
    theirs.fit(z, d.label, sample_weight=w)
    fit = te.fit(MODEL.varied("ridge", ridge), d, weights="w")
    np.testing.assert_allclose(fit.predict_proba(d), theirs.predict_proba(z), atol=1e-8)
    assert list(fit.predict(d)) == list(theirs.predict(z))
    assert list(fit.coefficients) == ["y", "z"]


def test_two_classes_are_the_binomial_model():
    found = (te.criteria(te.linear("event ~ a", f), table()) for f in ("multinomial", "binomial"))
    assert len({each.aic for each in found}) == 1


def test_a_row_with_a_gap_gets_no_class():
    fit, new = te.fit(MODEL, table()), {"a": [0.0, np.nan], "b": [0.0, 0.0]}
    assert fit.predict(new)[1] is None and np.isnan(fit.predict_proba(new)[1]).all()


def test_separation_and_a_lone_class_are_reported():
    d = table(40)
    d.loc[d.a.idxmax(), "label"] = "lone"
    found = te.estimate(MODEL, d, method=te.CrossValidation(4), n_jobs=1)
    assert {"separated", "separation", "missing_class"} <= {c.code for c in found.cautions}
    assert te.fit(MODEL, d).predict(d)[d.a.idxmax()] == "lone"
