"""What users of other libraries write to get the same answers."""

import numpy as np
import statsmodels.api as sm
from cvmatrix.cvmatrix import CVMatrix
from sklearn.linear_model import LogisticRegression, RidgeCV
from sklearn.model_selection import PredefinedSplit, cross_val_predict


def cross_validated(model, x, y, folds):
    return np.mean((y - cross_val_predict(model, x, y, cv=PredefinedSplit(folds))) ** 2)


def by_cvmatrix(x, y, folds):
    matrices = CVMatrix(scale_X=False, scale_Y=False, copy=False)
    matrices.fit(x, y[:, None])
    squares = 0.0
    for fold in range(folds.max() + 1):
        rows = np.flatnonzero(folds == fold)
        (gram, side), (means, _, level, _) = matrices.training_XTX_XTY(rows)
        slopes = np.linalg.solve(gram, side)[:, 0]
        squares += np.sum((y[rows] - x[rows] @ slopes - (level - means @ slopes).item()) ** 2)
    return squares / len(y)


def press(x, y):
    return np.mean(sm.OLS(y, sm.add_constant(x)).fit().get_influence().resid_press ** 2)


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


def backward(x, y):
    design = sm.add_constant(x)
    kept = list(range(design.shape[1]))
    best = sm.OLS(y, design).fit()
    while len(kept) > 1:
        tries = [[k for k in kept if k != dropped] for dropped in kept[1:]]
        fit, columns = min(
            ((sm.OLS(y, design[:, c]).fit(), c) for c in tries), key=lambda t: t[0].aic
        )
        if fit.aic > best.aic:
            break
        best, kept = fit, columns
    return lambda new: sm.add_constant(new)[:, kept] @ best.params


def screened_noise(x, y, orders):
    """The mean R² of the second regression over shuffles, with all that an audit reports."""
    design, found = sm.add_constant(x), []
    for order in orders:
        kept = sm.OLS(y[order], design).fit().pvalues < 0.25
        kept[0] = True
        second = sm.OLS(y[order], design[:, kept]).fit()
        found.append((second.rsquared, second.f_pvalue, (second.pvalues[1:] < 0.05).sum()))
    return np.mean(found, axis=0)[0]


def aic(x, y):
    fitted = sm.OLS(y, sm.add_constant(x)).fit()
    found = fitted.aic + 2, fitted.bic, fitted.rsquared_adj, fitted.f_pvalue
    return found[0]  # statsmodels does not count the variance
