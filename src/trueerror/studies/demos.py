"""Lessons on simulated data, computed through the public verbs."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from trueerror.data.settings import Settings
from trueerror.display.numbers import show
from trueerror.display.page import Cell, Chart, Page, PageTable, Series
from trueerror.methods.nested import NestedInterval
from trueerror.methods.validation import CrossValidation, Holdout
from trueerror.results.curve import Curve
from trueerror.results.lesson import Lesson
from trueerror.selection.terms.procedures import screen
from trueerror.studies.assess import assess
from trueerror.studies.audit import audit
from trueerror.studies.curve import curve
from trueerror.studies.simulate import simulate
from trueerror.studies.verbs import criteria, fit

_PEOPLE = 25
_FRESH_ROWS = 100_000


def happiness(rows: int, random: np.random.Generator) -> pd.DataFrame:
    """Happiness rises with wealth, ever more slowly."""
    wealth = random.uniform(5, 200, rows)
    return pd.DataFrame(
        {"wealth": wealth, "happiness": 8 - 6 * np.exp(-wealth / 60) + random.normal(0, 0.7, rows)}
    )


def _true_error(model: object, data: pd.DataFrame, fresh: pd.DataFrame, target: str) -> float:
    return float(np.mean((fresh[target] - fit(model, data).predict(fresh)) ** 2))


def _error_chart(found: Curve, truths: list[float]) -> Chart:
    degrees, training = [p.setting for p in found.points], [p.training for p in found.points]
    optimism = np.subtract(truths, training).tolist()
    series = [
        Series("true error", degrees, truths),
        Series("training error", degrees, training),
        Series("optimism (true − training)", degrees, optimism),
        Series("leave-one-out estimate", degrees, [p.value for p in found.points]),
    ]
    marks = [("picked by leave-one-out", found.best)]
    # A high degree can miss by thousands, which would flatten all the others.
    y_range = (min(0.0, *optimism) - 0.05, 2 * max(truths[0], found.points[0].value))
    return Chart("Error against degree", "degree", found.metric_label, series, marks, y_range)


def overfitting(seed: int) -> Lesson:
    random = Settings(seed=seed).random("demo")
    people, fresh = happiness(_PEOPLE, random), happiness(_FRESH_ROWS, random)
    formula = "happiness ~ poly(wealth, {degree})"
    found = curve(formula, people, over={"degree": range(1, 11)}, seed=seed)
    truths = [
        _true_error(formula.format(degree=p.setting), people, fresh, "happiness")
        for p in found.points
    ]
    rows: list[list[Cell]] = [
        [p.setting, p.training, t, t - p.training, p.value]
        for p, t in zip(found.points, truths, strict=True)
    ]
    table = PageTable(
        "Mean squared error", ("degree", "training", "true", "optimism", "estimated"), rows
    )
    grid = pd.DataFrame({"wealth": np.linspace(people.wealth.min(), people.wealth.max(), 200)})
    fits = [
        Series(
            f"degree {degree}",
            grid.wealth.tolist(),
            fit(formula.format(degree=degree), people).predict(grid).tolist(),
        )
        for degree in sorted({1, found.best, 10})
    ]
    points = Series("", people.wealth.tolist(), people.happiness.tolist(), "points")
    errors = _error_chart(found, truths)
    page = Page(
        f"Overfitting: the happiness of {_PEOPLE} simulated people against their wealth",
        "Training error falls with every degree. True error is least at "
        f"degree {np.argmin(truths) + 1}. "
        f"From the {_PEOPLE} rows alone, leave-one-out picks degree {found.best}.",
        tables=[table],
        notes=[
            "Training error flatters on average, though not in every sample. "
            "The true error here comes "
            f"from {_FRESH_ROWS:,} fresh people. Save the charts with --report overfitting.html."
        ],
        charts=[
            Chart("Fits of rising degree", "wealth", "happiness", [points, *fits], y_range=(0, 11)),
            errors,
        ],
    )
    return Lesson(
        shown=page,
        parts={"curve": found.to_dict(), "true_errors": truths},
        provenance=found.provenance,
    )


def pure_noise(rows: int, random: np.random.Generator) -> pd.DataFrame:
    return pd.DataFrame(
        random.normal(size=(rows, 51)), columns=["y", *(f"x{k}" for k in range(1, 51))]
    )


def noise(seed: int) -> Lesson:
    random = Settings(seed=seed).random("demo")
    data, screened = pure_noise(100, random), screen("y ~ .", alpha=0.25)
    first, report = criteria("y ~ .", data), assess(screened, data, seed=seed)
    audited = audit(screened, data, shuffles=1000, seed=seed)
    second, truth = (
        report.criteria,
        _true_error(screened, data, pure_noise(_FRESH_ROWS, random), "y"),
    )
    rows: list[list[Cell]] = [
        ["all 50 predictors", 50, first.r2, first.adjusted_r2, first.f_pvalue],
        [
            "those with p < 0.25",
            int(audited.real["terms"]),
            second.r2,
            second.adjusted_r2,
            second.f_pvalue,
        ],
    ]
    facts = [
        ("Training error", show(report.training.value)),
        ("Validating only the final formula", show(getattr(report.selection, "naive", None))),
        ("Validating the whole procedure", report.headline.worded),
        ("The truth, from fresh rows", show(truth)),
        ("Predicting the mean", show(report.baseline)),
    ]
    page = Page(
        "Noise: 100 rows, and 50 predictors that have nothing to do with the target",
        "Keep the predictors with p < 0.25 and refit, and "
        f"{int(audited.real['significant'])} of them prove significant "
        "at 5%. Here is that model's mean squared error, as claimed and as it is.",
        facts=facts,
        tables=[
            PageTable(
                "What the regressions say",
                ("", "predictors", "R²", "adjusted R²", "F test p"),
                rows,
            )
        ],
        notes=[
            "On noise, R² averages p/(n − 1), which is 0.505 for the first "
            "regression. In 1,000 shuffles of "
            "the target, the second was significant "
            f"{audited.significant_share:.0%} of the time. Judged "
            f"against those, this one has p = {audited.p_value:.2g}."
        ],
        charts=audited.page().charts,
    )
    parts = {
        "first": first.to_dict(),
        "report": report.to_dict(),
        "audit": audited.to_dict(),
        "true_error": truth,
    }
    return Lesson(shown=page, parts=parts, provenance=report.provenance)


def twenty_predictors(rows: int, random: np.random.Generator) -> pd.DataFrame:
    x = random.normal(size=(rows, 20))
    return (
        pd.DataFrame(x)
        .add_prefix("x")
        .assign(y=x[:, :4].sum(axis=1) / 2 + random.normal(size=rows))
    )


def methods(seed: int, datasets: int) -> Lesson:
    size: Any = {"rows": 100, "datasets": datasets, "seed": seed}
    sweeps: dict[str, Any] = {
        "The classic methods": None,
        "The number of folds": [CrossValidation(folds) for folds in (2, 3, 5, 10, 20, 50)],
        "The holdout's size": [Holdout(share) for share in (0.1, 0.2, 0.3, 0.5, 0.7)],
        "Nested cross-validation, 5 repeats": [NestedInterval(repeats=5)],
    }
    found = {
        title: simulate("y ~ .", twenty_predictors, methods=sweep, **size)
        for title, sweep in sweeps.items()
    }
    main = found["The classic methods"]
    by_name = {record.method: record for record in main.methods}
    biases = {
        name: f"{by_name[name].bias / main.truth:+.0%}"
        for name in ("adjusted R²", "Cp", "GCV", "leave-one-out")
    }
    page = Page(
        f"Methods against the truth: {datasets:,} data sets of 100 rows and 20 predictors",
        f"The true mean squared error averaged {show(main.truth)}. The bias of "
        "each formula: adjusted R² "
        f"{biases['adjusted R²']}, Cp {biases['Cp']}, GCV {biases['GCV']}. That of "
        f"leave-one-out: {biases['leave-one-out']}.",
        tables=[each.summary(title) for title, each in found.items()],
        notes=[
            "Every assumption of the formulas holds in this world. Adjusted R² "
            "estimates the noise and Cp "
            "the error at the same predictors, "
            "so on average both fall short of the error on new rows."
        ],
        charts=[replace(each.chart(), title=title) for title, each in list(found.items())[:3]],
    )
    return Lesson(
        shown=page,
        parts={title: each.to_dict() for title, each in found.items()},
        provenance=main.provenance,
    )
