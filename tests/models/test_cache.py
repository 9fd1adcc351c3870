"""A cache spares fits, and is never stale."""

import numpy as np
import polars as pl
import pytest
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsRegressor

import trueerror as te
from tests.tables import cautions, table

DATA, FOLDS = table()[["y", "x", "z"]], te.CrossValidation(10)


@pytest.fixture
def fits(monkeypatch):
    """Counts the fits of two of scikit-learn's estimators, and stops at the `limit`."""
    seen = {"count": 0, "limit": np.inf}

    def counting(real):
        def fit(self, x, y):
            if seen["count"] >= seen["limit"]:
                raise KeyboardInterrupt
            seen["count"] += 1
            return real(self, x, y)

        return fit

    for kind in (KNeighborsRegressor, GaussianNB):
        monkeypatch.setattr(kind, "fit", counting(kind.fit))
    return seen


@pytest.mark.parametrize("kind", [lambda data: data.copy(), pl.from_pandas])
def test_a_second_verb_and_metric_refit_nothing(fits, tmp_path, kind):
    data, options = DATA.assign(y=DATA.y > 3), {"effort": "quick", "cache": tmp_path}
    plain = te.assess(GaussianNB(), data, "y", effort="quick")
    assert te.assess(GaussianNB(), kind(data), "y", **options).table().equals(plain.table())
    te.estimate(GaussianNB(), kind(data), "y", seed=1, **options)
    fits["limit"] = 0
    assert te.estimate(GaussianNB(), kind(data), "y", seed=1, metric="recall", **options).value
    assert te.assess(GaussianNB(), kind(data), "y", **options).table().equals(plain.table())
    assert te.estimate(
        GaussianNB(), kind(data), "y", metric="f1", level=0.8, n_jobs=1, **options
    ).value


def test_an_interrupted_run_resumes_and_a_damaged_entry_is_refitted(fits, tmp_path):
    def run():
        return te.estimate(KNeighborsRegressor(), DATA, "y", method=FOLDS, cache=tmp_path).value

    fits["limit"] = 3
    with pytest.raises(KeyboardInterrupt):
        run()
    fits["limit"] = np.inf
    value = run()
    assert fits["count"] == 10
    next(tmp_path.rglob("output.pkl")).write_bytes(b"torn")
    assert run() == run() == value
    assert fits["count"] == 11
    assert value == te.estimate(KNeighborsRegressor(), DATA, "y", method=FOLDS).value


def test_workers_fill_the_cache(fits, tmp_path):
    call = {"method": FOLDS, "cache": tmp_path}
    value = te.estimate(KNeighborsRegressor(), DATA, "y", n_jobs=2, **call).value
    fits["limit"] = 0
    assert te.estimate(KNeighborsRegressor(), DATA, "y", **call).value == value


def defined(text, **names):
    exec(text, space := {"np": np, "__name__": "__main__", **names})
    return space["model"]


FUNCTION = """
def level(train): return train.y.mean() + shift + {}
def model(train): return lambda rows, value=level(train): np.full(len(rows), value)
"""
CLASS = """
class Own:
    def fit(self, x, y): self.level = y.mean() + {}
    def predict(self, x): return np.full(len(x), self.level)
model = Own()
"""


def test_any_change_to_the_model_or_the_rows_is_seen(tmp_path):
    knn = KNeighborsRegressor
    calls = [(knn(k), DATA, {}) for k in (3, 4)]
    calls += [(knn(3), DATA.assign(**{c: DATA[c].mask(DATA.index == 9, 0)}), {}) for c in "xy"]
    calls += [(knn(3), DATA, {"seed": 1}), (knn(3), DATA, {"group": np.arange(60) // 2})]
    calls += [(defined(FUNCTION.format(k), shift=s), DATA, {}) for k, s in ((0, 0), (1, 0), (0, 2))]
    calls += [(defined(CLASS.format(k)), DATA, {}) for k in (3, 4)]
    for model, data, options in calls * 2:
        found = te.estimate(model, data, "y", method=FOLDS, cache=tmp_path, **options)
        assert found.value == te.estimate(model, data, "y", method=FOLDS, **options).value
        assert "not_cached" not in cautions(found)
    assert len(list(tmp_path.rglob("output.pkl"))) == 10 * len(calls)


def test_each_term_left_out_has_its_own_entries(tmp_path):
    found = [
        te.importance(KNeighborsRegressor(), DATA, "y", effort="quick", cache=c)
        for c in (None, tmp_path)
    ]
    assert found[0].terms == found[1].terms


def test_a_function_that_reads_a_file_is_not_cached_and_says_so(tmp_path):
    path = tmp_path / "level.txt"

    def from_file(train):
        return lambda rows: np.full(len(rows), float(path.read_text()))

    for level in (1, 2):
        path.write_text(str(level))
        found = te.estimate(from_file, DATA, "y", method=FOLDS, cache=tmp_path / "kept")
        assert found.value == pytest.approx(np.mean((DATA.y - level) ** 2))
        assert "read_text" in cautions(found)["not_cached"].message


def test_a_file_is_no_cache(tmp_path):
    (tmp_path / "data.csv").write_text("mine")
    with pytest.raises(te.InputError, match="Cannot keep a cache"):
        te.estimate(KNeighborsRegressor(), DATA, "y", cache=tmp_path / "data.csv")
