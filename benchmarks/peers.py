"""What users of other libraries write to get the same answers."""

import numpy as np
import statsmodels.api as sm
from cvmatrix.cvmatrix import CVMatrix
from sklearn.linear_model import LogisticRegression, RidgeCV
from sklearn.model_selection import PredefinedSplit, cross_val_predict


def cross_validated(model, x, y, folds):
    return np.mean((y - cross_val_predict(model, x, y, cv=PredefinedSplit(folds))) ** 2)


def dense(x):
    return x.toarray() if hasattr(x, "toarray") else x


def by_cvmatrix(x, y, ridge=0):
    """Prepares the products once, and returns a function from a split to its predictions."""
    x, matrices = dense(x), CVMatrix(scale_X=bool(ridge), scale_Y=False, ddof=0, copy=False)
    matrices.fit(x, y[:, None])

    def predict(train, test):
        if len(train) + len(test) == len(y):
            rest = test
        else:
            counts = np.bincount(train, minlength=len(y))
            rest = np.flatnonzero(counts == 0)
            if counts.max() > 1:  # a resample is a set of weights
                matrices.fit(x, y[:, None], counts.astype(float))
                rest = rest[:0]
        (gram, side), (means, scales, level, _) = matrices.training_XTX_XTY(rest)
        slopes = np.linalg.solve(gram + ridge * np.eye(len(gram)), side)[:, 0]
        slopes /= scales[0] if ridge else 1
        return x[test] @ slopes + (level - means @ slopes).item()

    return predict


def folds_by_cvmatrix(x, y, folds):
    predict, squares = by_cvmatrix(x, y), 0.0
    for fold in range(folds.max() + 1):
        rows = np.flatnonzero(folds == fold)
        squares += np.sum((y[rows] - predict(range(len(y) - len(rows)), rows)) ** 2)
    return squares / len(y)


def press(x, y):
    return np.mean(sm.OLS(y, sm.add_constant(dense(x))).fit().get_influence().resid_press ** 2)


def by_ridge_cv(x, y, alpha=1e-9):
    return -RidgeCV(alphas=[alpha]).fit(x, y).best_score_


def one_gram(x):
    x.T @ x


def optimism_corrected(fit, x, y, resamples):
    """`fit(x, y)` returns a function that predicts. `resamples` are lists of rows."""
    optimism = []
    for rows in resamples:
        losses = (y - fit(x[rows], y[rows])(x)) ** 2
        optimism.append(losses.mean() - losses[rows].mean())
    return np.mean((y - fit(x, y)(x)) ** 2) + np.mean(optimism)


def logistic(x, y):
    model = LogisticRegression(C=np.inf, solver="newton-cholesky").fit(x, y)
    return lambda new: model.predict_proba(new)[:, 1]


def stepwise(x, y, terms=None):
    """Backward, by AIC. `terms` are lists of columns."""
    kept, x = terms or [[k] for k in range(x.shape[1])], dense(x)

    def design(rows, kept):
        return np.column_stack([np.ones(len(rows)), rows[:, [k for t in kept for k in t]]])

    best = sm.OLS(y, design(x, kept)).fit()
    while kept:
        tries = [[term for term in kept if term != dropped] for dropped in kept]
        fits = ((sm.OLS(y, design(x, tried)).fit(), tried) for tried in tries)
        fit, tried = min(fits, key=lambda pair: pair[0].aic)
        if fit.aic > best.aic:
            break
        best, kept = fit, tried
    return lambda new: design(dense(new), kept) @ best.params


def screened_noise(x, y, orders):
    """The mean R² of the second regression over shuffles, with all that an audit reports."""
    design, found = sm.add_constant(x), []
    for order in orders:
        kept = sm.OLS(y[order], design).fit().pvalues < 0.25
        kept[0] = True
        second = sm.OLS(y[order], design[:, kept]).fit()
        found.append((second.rsquared, second.f_pvalue, (second.pvalues[1:] < 0.05).sum()))
    return np.mean(found, axis=0)[0]


def criteria(x, y):
    fitted = sm.OLS(y, sm.add_constant(dense(x))).fit()
    return fitted.aic, fitted.bic, fitted.rsquared_adj, fitted.f_pvalue
