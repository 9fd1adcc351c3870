"""Each form of the normal equations against their plain inverse, and fits against peers'."""

import numpy as np
import pytest
import statsmodels.api as sm
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.sparse import eye_array
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.preprocessing import scale
from threadpoolctl import threadpool_info, threadpool_limits

import trueerror as te
from tests.tables import table, wide_table
from trueerror.data.matrix import Matrix, SparseMatrix
from trueerror.execution.threads import each_of
from trueerror.linalg.basis import Basis
from trueerror.linalg.equations import ByRows, Equations, whitener_of
from trueerror.linalg.grams import are_sound, inverses_of
from trueerror.linalg.levels import ByLevels, LevelBasis
from trueerror.linalg.ridge_path import RidgePath


@settings(max_examples=25, deadline=None, derandomize=True)
@given(st.integers(0, 10**6), st.sampled_from([Equations, ByRows.of, ByLevels]))
def test_steps_and_leverages(seed, form):
    random = np.random.default_rng(seed)
    x, dummies = random.normal(5, 2, (30, 3)), eye_array(6, format="csr")[np.arange(30) % 6][:, 1:]
    y, weights, scores = random.uniform(0.1, 3, (3, 30))
    if form is ByLevels:
        basis = LevelBasis(SparseMatrix([x[:, :1], dummies, x[:, 1:]], 30), True, y, None)
    else:
        basis = Basis(Matrix([x, dummies.toarray()], 30), True, y, None)
    penalty, start = np.append(0, random.uniform(0.1, 9, 8)), random.normal(size=9)
    equations, columns = form(basis, penalty).at(weights), basis.columns()
    inverse = np.linalg.inv(columns.T * weights @ columns + np.diag(penalty))
    hat, whitened = columns @ inverse @ columns.T, equations.whitened(slice(None))
    step = inverse @ (scores @ columns - penalty * start)
    assert equations.step(scores, start) == pytest.approx(step, abs=1e-9)
    assert equations.quadratic_forms() == pytest.approx(hat.diagonal())
    assert equations.degrees_of_freedom() == pytest.approx(weights @ hat.diagonal())
    assert whitened @ whitened.T == pytest.approx(hat, abs=1e-5)


def test_singular_matrices_raise_nothing():
    regular, singular = np.array([[2.0, 1], [1, 2]]), np.ones((2, 2))
    inverses = inverses_of(np.array([regular, singular]))
    assert inverses[0] @ regular == pytest.approx(np.eye(2))
    assert np.isnan(inverses[1]).all()
    assert not are_sound(regular[None], singular).any()
    whitened = np.ones(2) @ whitener_of(singular)  # the one row that makes this Gram matrix
    assert whitened @ whitened == pytest.approx(1)


def test_a_wide_logistic_ridge_equals_scikit_learn():
    data = wide_table().assign(y=table(24).event)
    x = scale(data.drop(columns="y"))
    theirs = LogisticRegression(C=1 / 3, solver="newton-cholesky", tol=1e-12).fit(x, data.y)
    ours = te.fit(te.linear("y ~ .", "binomial", ridge=3), data).predict(data)
    assert ours == pytest.approx(theirs.predict_proba(x)[:, 1], abs=1e-9)


@pytest.mark.parametrize("column", ["plain", "unseen", "separated"])
def test_a_tall_glm_equals_statsmodels_whatever_its_thinned_rows_show(column):
    data, rows = table(20_000), np.arange(20_000)
    thinned = rows % 16 == 0
    extra = {
        "plain": data.z,
        "unseen": rows % 16 == 3,
        "separated": np.where(thinned, data.event, data.z),
    }
    x = np.column_stack([data.x, extra[column]])
    theirs = sm.Logit(data.event, sm.add_constant(x)).fit(disp=0, tol=1e-12).params
    ours = te.fit(te.linear(family="binomial"), x, data.event).coefficients
    assert list(ours.values()) == pytest.approx(theirs.tolist(), abs=1e-9)


@pytest.mark.parametrize("model", ["y ~ x + z + far", te.linear("event ~ x + z", "binomial")])
def test_threads_change_no_digit(monkeypatch, model):
    monkeypatch.setattr("trueerror.data.arrays.blocks.__defaults__", (400, 1))

    def values(threads):
        with threadpool_limits(threads):
            return [e.value for e in te.assess(model, table(900), effort="quick").estimates]

    assert values(1) == values(3)


def test_a_failure_in_a_thread_leaves_blas_as_it_was():
    with threadpool_limits(2):
        before = threadpool_info()
        with pytest.raises(ZeroDivisionError):
            each_of(lambda k: 1 / (k - 20), range(50))
        assert threadpool_info() == before


@settings(max_examples=20, deadline=None, derandomize=True)
@given(st.integers(0, 10**6), st.sampled_from([4, 19, 20, 50]))
def test_a_ridge_path_equals_scikit_learn(seed, columns):
    random, alphas = np.random.default_rng(seed), np.array([0.01, 1, 100])
    x, (y, weights) = random.normal(5, 2, (20, columns)), random.uniform(0.1, 3, (2, 20))
    wanted = [Ridge(alpha).fit(x, y, weights).predict(x + 1) for alpha in alphas]
    found = RidgePath(x, y, alphas, weights=weights).predict(x + 1)
    assert found == pytest.approx(np.column_stack(wanted))
